"""The commands that keep TripMate's data: `profile`, `travellers import` and `fares import`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from deskmate.cli.console import JsonFlag, complain, say, say_json
from deskmate.errors import SetupError

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from deskmate_tools.travel.importing import Imported

travellers = typer.Typer(help="Load travellers' profiles.", no_args_is_help=True)
fares = typer.Typer(help="Load the company's fare table.", no_args_is_help=True)

SheetArgument = Annotated[Path, typer.Argument(help="A CSV or Excel file with a header row.")]
Text = str | None


@contextmanager
def _database(subject: str) -> Iterator["Engine"]:
    from deskmate.settings import load_settings
    from deskmate.store.database import open_database
    from deskmate_tools.errors import ToolError

    with open_database(load_settings()) as engine:
        try:
            yield engine
        except ToolError as error:
            raise SetupError(f"{subject}: {str(error).rstrip('.')}. Nothing was changed.".replace("?.", "?")) from None


def _report(imported: "Imported[Any]") -> None:
    if imported.ignored_columns:
        complain(f"Columns that I do not use: {', '.join(imported.ignored_columns)}")
    for number, problem in sorted(imported.bad_rows.items()):
        complain(f"Row {number}: {problem}")


def profile(
    name: Text = None,
    home_city: Text = None,
    country: Text = None,
    interests: Text = None,
    budget: Annotated[Text, typer.Option(help="With its currency, such as '450 GBP'.")] = None,
    units: Annotated[Text, typer.Option(help="metric or imperial.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the terminal user's travel profile, or change it. An empty value clears a field."""
    from deskmate_domains.contract import TERMINAL
    from deskmate_tools.travel.travellers import Traveller, Travellers, read_profile

    flags = {
        "name": name,
        "home_city": home_city,
        "country": country,
        "interests": interests,
        "budget": budget,
        "units": units,
    }
    with _database("Your profile") as engine:
        stored = Travellers(engine)
        current = stored.find(TERMINAL) or Traveller(name="Traveller")
        if changes := {field: value for field, value in flags.items() if value is not None}:
            current = read_profile(current.as_text() | changes)
            stored.save({TERMINAL: current})
    if as_json:
        say_json(current.model_dump(mode="json"))
    else:
        say(
            "\n".join(
                f"{field.replace('_', ' ').capitalize():<11}{value or '-'}"
                for field, value in current.as_text().items()
            )
        )


@travellers.command("import")
def import_travellers(file: SheetArgument) -> None:
    """Columns: Slack ID and name, then any of home city, country, interests, budget, currency and units."""
    from deskmate_tools.text import count
    from deskmate_tools.travel.importing import read_travellers
    from deskmate_tools.travel.travellers import Travellers

    with _database(str(file)) as engine:
        imported = read_travellers(file, Travellers(engine))
        Travellers(engine).save(dict(imported.items))
    _report(imported)
    good, bad = count(len(dict(imported.items)), "traveller"), count(len(imported.bad_rows), "bad row")
    say(f"Imported {good}; {bad} left out.")
    if imported.bad_rows:
        raise typer.Exit(1)


@fares.command("import")
def import_fares(
    file: SheetArgument,
    day_first: Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 03/04/2030.")] = None,
    skip_bad: Annotated[bool, typer.Option("--skip-bad", help="Import the good rows even if some are bad.")] = False,
) -> None:
    """Replace the fare table. It needs the columns from, to, price, currency and trip (return or one way)."""
    from deskmate_tools.text import count
    from deskmate_tools.travel.fare_table import FareTable
    from deskmate_tools.travel.importing import read_fares

    with _database(str(file)) as engine:
        imported = read_fares(file, day_first)
        _report(imported)
        if not imported.items or (imported.bad_rows and not skip_bad):
            complain(
                "The fare table was not changed. "
                + ("Fix them, or add --skip-bad." if imported.items else "No row is a fare.")
            )
            raise typer.Exit(1)
        FareTable(engine).replace(imported.items)
    say(f"The fare table now has {count(len(imported.items), 'fare')}.")
