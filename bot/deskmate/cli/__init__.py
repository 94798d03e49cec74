"""The `deskmate` command. Each command imports what it needs when it runs."""

import atexit
import gc
import sys

import typer

from deskmate.cli import admin, evaluation, handbook, questions, runs, service, spend
from deskmate.cli.console import complain, start_logging
from deskmate.cli.domains import WithDomainCommands
from deskmate.errors import SetupError

cli = typer.Typer(
    cls=WithDomainCommands,
    help="A Slack bot whose agents answer within hard limits and show their work.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _command in (
    questions.ask,
    questions.chat,
    questions.route,
    evaluation.check,
    service.serve,
    service.doctor,
    service.manifest,
    admin.review,
    admin.erase,
    admin.backup,
    admin.restore,
):
    cli.command()(_command)
cli.command("eval")(evaluation.evaluate)
cli.add_typer(handbook.commands, name="handbook")
cli.add_typer(runs.commands, name="runs")
cli.add_typer(spend.commands, name="spend")
cli.add_typer(admin.database, name="database")


def main(arguments: list[str] | None = None) -> None:
    # Loading the libraries makes many objects that all stay. Looking for garbage among them, then and at exit, is slow.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    start_logging()
    try:
        cli(arguments, prog_name="deskmate")
    except SetupError as error:
        complain(str(error))
        sys.exit(2)
