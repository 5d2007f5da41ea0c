"""`upreel metrics`: the fleet's figures, for Prometheus."""

import json

import click

from upreel.cli.printing import json_option


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True),
    default="-",
    help="Replace this file in one move, so that a collector never reads a part of it.",
)
@json_option
def metrics(output: str, as_json: bool) -> None:
    """Print backlog, rates, failures and workers as Prometheus text.

    \b
    Example:
      upreel metrics -o /var/lib/node_exporter/upreel.prom
    """
    from upreel.service.metrics import gauges
    from upreel.service.resources import open_fleet

    measured = gauges(open_fleet())
    if as_json:
        text = json.dumps({gauge.name: gauge.value for gauge in measured}, indent=2)
    else:
        text = "\n".join(line for gauge in measured for line in gauge.lines())
    with click.open_file(output, "w", atomic=True) as file:
        click.echo(text, file)
