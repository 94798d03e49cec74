"""The `deskmate` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from deskmate.cli import admin, asking, evaluating, handbook, operating, runs, travel
from deskmate.cli.console import complain, start_logging
from deskmate.errors import SetupError

cli = typer.Typer(
    help="A Slack bot whose agents answer within hard limits and show their work.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _command in (
    asking.ask,
    asking.chat,
    asking.route,
    operating.serve,
    operating.doctor,
    operating.manifest,
    admin.review,
    admin.erase,
):
    cli.command()(_command)
cli.command("eval")(evaluating.evaluate)
cli.add_typer(handbook.commands, name="handbook")
cli.command()(travel.profile)
cli.add_typer(travel.travellers, name="travellers")
cli.add_typer(travel.fares, name="fares")
cli.add_typer(runs.commands, name="runs")
cli.add_typer(admin.database, name="database")


def main(arguments: list[str] | None = None) -> None:
    start_logging()
    try:
        cli(arguments, prog_name="deskmate")
    except SetupError as error:
        complain(str(error))
        sys.exit(2)
