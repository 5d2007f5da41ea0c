"""Prints the command reference, from the commands themselves."""

from collections.abc import Iterator

import click

from upreel.cli import main


def sections(group: click.Group, parent: click.Context) -> Iterator[str]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        assert command
        context = click.Context(command, parent, name, terminal_width=100)
        if isinstance(command, click.Group):
            yield from sections(command, context)
        else:
            yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```"


if __name__ == "__main__":
    print("# Commands\n\nThis page is each command's `--help`; `make docs` writes it.\n")
    print("\n\n".join(sections(main, click.Context(main, info_name="upreel"))))
