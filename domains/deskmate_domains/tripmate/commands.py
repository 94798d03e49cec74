"""The terminal commands that import and list travellers, fares, hotels and trips, and `profile`."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any

import typer
from sqlalchemy import Engine

from deskmate_domains.common.import_commands import Columns, DayFirst, FileArgument, run_import
from deskmate_domains.contract import TERMINAL, Terminal, ToolError
from deskmate_domains.tripmate import trip_wording, wording
from deskmate_tools.records import Answers, Layout
from deskmate_tools.text import spreadsheet_cell
from deskmate_tools.travel.fare_table import FareTable
from deskmate_tools.travel.fares import Fare
from deskmate_tools.travel.hotels import HotelTable
from deskmate_tools.travel.importing import FARES, HOTELS, TRAVELLERS, preview_fares, preview_hotels, preview_travellers
from deskmate_tools.travel.marks import verdict
from deskmate_tools.travel.money import Price
from deskmate_tools.travel.travellers import Travellers, read_profile
from deskmate_tools.travel.trips import Status, Trip, Trips

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON only.")]
Record = dict[str, Any]
_TRIP_COLUMNS = (
    "trip status traveller_id traveller planned_by destination start end purpose choices total currency left_out "
    "policy sent_at decided_by reason"
).split()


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
    ) -> None:
        """List everyone's trips, the last changed first."""
        with self.terminal.database() as engine:
            trips = Trips(engine).listed(status)
        records = [_record(trip) for trip in trips]
        if not as_csv:
            return self._show(records, [trip_wording.brief(trip) for trip in trips], as_json)
        rows = [[spreadsheet_cell(record[column]) for column in _TRIP_COLUMNS] for record in records]
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows([_TRIP_COLUMNS, *rows])
        return typer.echo(text.getvalue(), nl=False)

    def _show(self, records: list[Record], lines: Sequence[str], as_json: bool) -> None:
        if as_json:
            self.terminal.say_json(records)
        else:
            self.terminal.say("\n".join(lines) or "There are none yet.")


def _record(trip: Trip) -> Record:
    costing, request = trip.costing, trip.request
    values = [
        *(trip.id, trip.status, trip.traveller_id, trip.traveller_name, trip.user_id, trip_wording.where(trip)),
        *(day and day.isoformat() for day in (trip.plan.start, trip.plan.end)),
        trip.purpose,
        " | ".join("; ".join(cost) for cost in trip_wording.costs(trip)),
        *((str(costing.total.amount), costing.total.currency) if costing else (None, None)),
        *(("; ".join(costing.left_out), verdict(costing.marks)) if costing else ("", "")),
        *(
            (request.sent_at.isoformat("T", "seconds"), request.decided_by_name, request.reason)
            if request
            else (None, "", "")
        ),
    ]
    return dict(zip(_TRIP_COLUMNS, values, strict=True))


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
        name: Text = None,
        home_city: Text = None,
        country: Text = None,
        interests: Text = None,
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
