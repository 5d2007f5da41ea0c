"""The flags that say what a job makes, shared by every command that takes them."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from upreel.cli.printing import complain
from upreel.errors import OptionError
from upreel.options import OPTION_SPECS
from upreel.options.spec import OptionSpec
from upreel.presets import BUILT_IN, resolve_options

Command = TypeVar("Command", bound=Callable[..., Any])


def job_options(*, without: str = "") -> Callable[[Command], Command]:
    """Add a flag for each option. The command takes them as keywords and passes them to `read_options`."""

    def decorate(command: Command) -> Command:
        for spec in reversed(OPTION_SPECS.values()):
            if spec.name != without:
                command = _flag(spec)(command)
        presets = f"{', '.join(BUILT_IN)} or your own. Repeatable: later ones and flags override it."
        return click.option("--preset", metavar="NAME", multiple=True, help=presets)(command)

    return decorate


def _flag(spec: OptionSpec) -> Callable[[Command], Command]:
    """click is given no default, because a flag that was not typed must not override a preset."""
    help = spec.help + " Repeatable." * spec.repeatable + f"  [default: {spec.default}]" * bool(spec.default)
    if spec.kind == "switch":
        return click.option(f"{spec.flag}/--no-{spec.flag[2:]}", default=None, help=help)
    types: dict[str, Any] = {
        "choice": click.Choice(spec.choices, case_sensitive=False),
        "integer": int,
        "number": float,
        "text": str,
    }
    return click.option(
        spec.flag, type=types[spec.kind], metavar=spec.metavar, multiple=spec.repeatable, help=help
    )


def device_options(command: Command) -> Command:
    """Add `device` and `gpu_memory`, for commands that run models themselves."""
    command = click.option(
        "--gpu-memory",
        type=click.FloatRange(0, min_open=True),
        metavar="GB",
        help="The most device memory to use.  [default: what is free]",
    )(command)
    return click.option(
        "--device", default="auto", metavar="cpu|cuda:N|xpu:N|mps", help="[default: the best there is]"
    )(command)


def given_options(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Only the flags that the user typed."""
    return {name: value for name, value in flags.items() if value not in (None, ())}


def read_options(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that were typed, once checked. A wrong value is a wrong command line, with exit status 2."""
    given = given_options(flags)
    try:
        resolve_options(given)
    except OptionError as error:
        complain(error)
        raise click.exceptions.Exit(2) from None
    return given
