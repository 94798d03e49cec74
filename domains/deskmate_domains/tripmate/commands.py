"""The terminal commands that import and list travellers, fares, hotels and trips, and `profile`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Any

import typer
from sqlalchemy import Engine

from deskmate_domains.common.import_commands import Columns, DayFirst, FileArgument, run_import
from deskmate_domains.contract import TERMINAL, Terminal, ToolError
from deskmate_domains.tripmate import finance, trip_wording, wording
from deskmate_tools.records import Answers, Layout
from deskmate_tools.text import as_csv_text
from deskmate_tools.travel.fare_table import FareTable
from deskmate_tools.travel.fares import Fare
from deskmate_tools.travel.hotels import HotelTable
from deskmate_tools.travel.importing import FARES, HOTELS, TRAVELLERS, preview_fares, preview_hotels, preview_travellers
from deskmate_tools.travel.money import Price
from deskmate_tools.travel.travellers import Travellers, read_profile
from deskmate_tools.travel.trips import Status, Trips

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON only.")]
Record = dict[str, Any]


def _day(flag: str, meaning: str) -> Any:
    return typer.Option(flag, formats=["%Y-%m-%d"], help=meaning)


@dataclass(frozen=True)
class Listings:
    terminal: Terminal

    def travellers(self, as_json: JsonFlag = False) -> None:
        """List the travellers' profiles. Budgets are private, and are left out."""
        with self.terminal.database() as engine:
            profiles = Travellers(engine).listed()
        records = [{"id": key, **one.model_dump(mode="json", exclude={"budget"})} for key, one in profiles.items()]
        self._show(
            records, [_line(key, one.name, one.home_city, one.interests) for key, one in profiles.items()], as_json
        )

    def fares(self, as_json: JsonFlag = False) -> None:
        """List the fare table."""
        with self.terminal.database() as engine:
            rows = [
                (Fare.model_validate(row.fare), row.valid_from, row.valid_until) for row in FareTable(engine).rows()
            ]
        internal = {"ends", "home_token", "flying_minutes", "via"}
        records = [fare.model_dump(mode="json", exclude=internal) | _validity(*days) for fare, *days in rows]
        lines = [
            _line(
                wording.timetable(fare),
                wording.ticket(Price(shown=fare.price), fare),
                wording.carrier(fare),
                _valid(*days),
            )
            for fare, *days in rows
        ]
        self._show(records, lines, as_json)

    def hotels(self, as_json: JsonFlag = False) -> None:
        """List the hotel table."""
        with self.terminal.database() as engine:
            rates = HotelTable(engine).rates()
        lines = [
            _line(r.city, r.name, f"{r.nightly} a night", r.notes, _valid(r.valid_from, r.valid_until)) for r in rates
        ]
        self._show([rate.model_dump(mode="json", exclude={"point"}) for rate in rates], lines, as_json)

    def trips(
        self,
        status: Annotated[Status | None, typer.Option(help="Only the trips with this status.")] = None,
        as_json: JsonFlag = False,
        as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
        since: Annotated[datetime | None, _day("--from", "Only trips that end on or after this day.")] = None,
        until: Annotated[datetime | None, _day("--to", "Only trips that start on or before this day.")] = None,
    ) -> None:
        """List everyone's work trips, the last changed first."""
        first, last = since and since.date(), until and until.date()
        with self.terminal.database() as engine:
            if first and last and last < first:
                raise ToolError("--to is before --from.")
            records = finance.rows(engine, status, first, last)
            lines = (
                [] if as_json or as_csv else list(map(trip_wording.brief, Trips(engine).listed(status, first, last)))
            )
        if not as_csv:
            return self._show(records, lines, as_json)
        return typer.echo(as_csv_text(finance.COLUMNS, records), nl=False)

    def _show(self, records: list[Record], lines: Sequence[str], as_json: bool) -> None:
        if as_json:
            self.terminal.say_json(records)
        else:
            self.terminal.say("\n".join(lines) or "There are none yet.")


def _validity(first: date | None, last: date | None) -> Record:
    return {"valid_from": first and first.isoformat(), "valid_until": last and last.isoformat()}


def _valid(first: date | None, last: date | None) -> str:
    return " ".join(f"{word} {day}" for word, day in (("from", first), ("until", last)) if day)


def _line(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))


SkipBad = Annotated[bool, typer.Option("--skip-bad", help="Import the good rows even if some are bad.")]
Text = str | None


def build(terminal: Terminal) -> typer.Typer:
    own, lists, commands = _Commands(terminal), Listings(terminal), typer.Typer()
    commands.command()(own.profile)

    def group(name: str, about: str, lister: Callable[..., None], importer: Callable[..., None] | None = None) -> None:
        commands.add_typer(verbs := typer.Typer(help=about, no_args_is_help=True), name=name)
        verbs.command("list")(lister)
        if importer:
            verbs.command("import")(importer)

    group("travellers", "Load and list travellers' profiles.", lists.travellers, own.import_travellers)
    group("fares", "Load and list the company's fare table.", lists.fares, own.import_fares)
    group("hotels", "Load and list the company's hotels.", lists.hotels, own.import_hotels)
    group("trips", "List and export trips.", lists.trips)
    return commands


@dataclass(frozen=True)
class _Commands:
    terminal: Terminal

    @contextmanager
    def _database(self, subject: str) -> Iterator[Engine]:
        with self.terminal.database() as engine:
            try:
                yield engine
            except ToolError as error:
                reason = f"{subject}: {str(error).rstrip('.')}. Nothing was changed.".replace("?.", "?")
                raise ToolError(reason) from None

    def profile(
        self,
        name: Annotated[Text, typer.Option(help="The traveller's name.")] = None,
        home_city: Annotated[Text, typer.Option(help="Where their trips start.")] = None,
        country: Annotated[Text, typer.Option(help="Where they live.")] = None,
        interests: Annotated[Text, typer.Option(help="Such as 'jazz, food'.")] = None,
        budget: Annotated[Text, typer.Option(help="With its currency, such as '450 GBP'.")] = None,
        units: Annotated[Text, typer.Option(help="metric or imperial.")] = None,
        as_json: JsonFlag = False,
    ) -> None:
        """Show the terminal user's travel profile, or change it. An empty value clears a field."""
        flags = {
            "name": name,
            "home_city": home_city,
            "country": country,
            "interests": interests,
            "budget": budget,
            "units": units,
        }
        with self._database("Your profile") as engine:
            stored = Travellers(engine)
            current = stored.find_or_new(TERMINAL, "Traveller")
            if changes := {field: value for field, value in flags.items() if value is not None}:
                current = read_profile(current.as_text() | changes)
                stored.save({TERMINAL: current})
        if as_json:
            self.terminal.say_json(current.model_dump(mode="json"))
        else:
            self.terminal.say(
                "\n".join(
                    f"{field.replace('_', ' ').capitalize():<11}{value or '-'}"
                    for field, value in current.as_text().items()
                )
            )

    def import_travellers(self, file: FileArgument, column: Columns = None) -> None:
        """Columns: Slack ID or email, and name, then any of home city, country, interests, budget and units."""
        run_import(self.terminal, file, lambda engine: preview_travellers(engine, file, _answers(TRAVELLERS, column)))

    def import_fares(
        self, file: FileArgument, day_first: DayFirst = None, skip_bad: SkipBad = False, column: Columns = None
    ) -> None:
        """Replace the fare table. It needs the columns from, to, price, currency and trip (return or one way)."""
        run_import(
            self.terminal,
            file,
            lambda engine: preview_fares(engine, file, _answers(FARES, column), day_first, skip_bad=skip_bad),
        )

    def import_hotels(
        self, file: FileArgument, day_first: DayFirst = None, skip_bad: SkipBad = False, column: Columns = None
    ) -> None:
        """Replace the hotel table. It needs the columns city, hotel, rate (for a night) and currency."""
        run_import(
            self.terminal,
            file,
            lambda engine: preview_hotels(engine, file, _answers(HOTELS, column), day_first, skip_bad=skip_bad),
        )


def _answers(layout: Layout, columns: list[str] | None) -> Answers:
    return Answers(columns=layout.choose(columns or ()))
