"""`upreel verify`: are these outputs still as they were made?"""

import click

from upreel.cli.batch import paths_argument
from upreel.cli.printing import complain, json_option, plain, print_json
from upreel.errors import UpreelError


@click.command()
@paths_argument
@json_option
def verify(paths: tuple[str, ...], as_json: bool) -> None:
    """Check outputs against the reports that --report wrote beside them.

    A PATH is an output, a report, or a folder or URL to search for reports. Every file that a report covers
    is checked, and any that is missing or changed is named. No database is needed.

    \b
    Example:
      upreel verify out/reel12.mkv
    """
    from upreel.service.verify import verify as verdicts_on

    verdicts = []
    for verdict in verdicts_on(paths):
        if isinstance(verdict, UpreelError):
            complain(verdict)
            continue
        verdicts.append(verdict)
        if not as_json:
            lines = [f"{problem.path}: {problem.trouble}" for problem in verdict.problems]
            for line in lines or [f"{verdict.report}: all {verdict.files:,} files are intact"]:
                click.echo(plain(line))
    if as_json:
        print_json(verdicts)
    if any(verdict.problems for verdict in verdicts):
        raise click.exceptions.Exit(1)
