"""The command line: each command parses, calls the service and prints.

Command modules import the service inside their functions, so that `--help` and completion are quick.
"""

import atexit
import gc
from importlib import import_module

import click

from upreel import __version__
from upreel.cli.printing import HAS_FAILED, complain, print_in_utf8, show_warnings
from upreel.cli.repeats import StrictGroup
from upreel.errors import UpreelError

# Each command and its module, in the order that `--help` lists them.
_COMMANDS = {
    "serve": "serve",
    "restore": "restore",
    "preview": "preview",
    "inspect": "inspect",
    "compare": "compare",
    "verify": "verify",
    "models": "models",
    "doctor": "doctor",
    "submit": "submit",
    "ingest": "ingest",
    "worker": "worker",
    "status": "status",
    "wait": "submit",
    "cancel": "control",
    "retry": "control",
    "redo": "redo",
    "forget": "control",
    "pause": "control",
    "resume": "control",
    "drain": "control",
    "gc": "control",
    "metrics": "metrics",
    "notify": "control",
}


class Commands(StrictGroup):
    """Finds commands by name, and turns what they raise into one line and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f"upreel.cli.commands.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except BrokenPipeError:
            raise  # click exits quietly on a closed pipe
        except (UpreelError, OSError) as error:
            complain(error)
        except KeyboardInterrupt:
            advice = " Finished work is kept: run the same command again to resume."
            resumes = ctx.invoked_subcommand in ("restore", "ingest", "submit")
            click.echo(f"Interrupted.{advice if resumes else ''}", err=True)
            ctx.exit(130)
        ctx.exit(int(HAS_FAILED in ctx.meta))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="upreel")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Restore and upscale video: every frame, in sync, and safe from crashes.

    \b
    Example:
      upreel restore holiday.mp4
    """
    print_in_utf8()
    ctx.with_resource(show_warnings())
    # Full collections of torch's objects would add most of a second to the start, and again to the exit.
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    atexit.register(gc.freeze)
