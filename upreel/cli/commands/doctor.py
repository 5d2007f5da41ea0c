"""`upreel doctor`: is this machine ready?"""

import click

from upreel.cli.printing import columns, json_option, print_json


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check devices, encoders, servers, disks and models, and say how to mend them.

    \b
    Example:
      upreel doctor
    """
    from upreel.service.doctor import examine

    findings = list(examine())
    if as_json:
        print_json(findings)
    else:
        click.echo(columns([(each.result, each.check, each.detail) for each in findings]))
    raise click.exceptions.Exit(int(any(finding.result == "failed" for finding in findings)))
