"""What an admin sets up for TripMate in the browser."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import get_args

from sqlalchemy import Engine

from deskmate_domains.common.import_commands import DATES, day_first
from deskmate_domains.contract import TERMINAL, Import, Setting
from deskmate_tools.imports import Preview
from deskmate_tools.records import Answers
from deskmate_tools.travel.fare_table import FareTable
from deskmate_tools.travel.hotels import HotelTable
from deskmate_tools.travel.importing import FARES, HOTELS, TRAVELLERS, preview_fares, preview_hotels, preview_travellers
from deskmate_tools.travel.travellers import Travellers
from deskmate_tools.travel.wishes import Cabin

_BY_PLACE = [Setting("", "Place"), Setting("", "Amount", "money")]
_CABINS = {"": "", **{cabin: cabin.replace("_", " ").capitalize() for cabin in get_args(Cabin)}}
SETTINGS = [
    Setting("approvers_channel", "The channel where trips are approved", "channel", to_do="Choose who approves trips"),
    Setting("trips_to_manager", "A trip goes to the traveller's manager first", "yes_no"),
    Setting("travel_coordinators", "Who may plan trips for colleagues", "people"),
    Setting("trip_reminder_hours", "Hours before an approver is reminded", "number"),
    Setting(
        "travel_rules.fare_caps",
        "Most for a fare",
        hint="A place is a city, a country, a continent, “within Europe” or “elsewhere”. An amount is like 400 EUR.",
        columns=_BY_PLACE,
    ),
    Setting(
        "travel_rules.nightly_caps", "Most for a night in a hotel", columns=_BY_PLACE, to_do="Set the travel rules"
    ),
    Setting("travel_rules.daily_allowances", "Daily allowance", columns=_BY_PLACE),
    Setting("travel_rules.part_day_allowances", "Allowance on the first and last day", columns=_BY_PLACE),
    Setting(
        "travel_rules.cabins",
        "Cabins that are allowed",
        columns=[Setting("", "Cabin", choices=_CABINS), Setting("", "From this many hours of flying", "number")],
    ),
    Setting(
        "travel_rules.rail_class",
        "Highest class on a train",
        choices={"": "Any", "standard": "Standard", "first": "First"},
    ),
    Setting("travel_rules.notice_days", "Days of notice for a trip", "number"),
    Setting("travel_rules.approval_above", "A trip needs approval above", "money"),
]


def _whole_table(
    preview: Callable[..., Preview], engine: Engine, file: Path, answers: Answers, said: Mapping[str, str]
) -> Preview:
    return preview(engine, file, answers, day_first(said), skip_bad=said["skip-bad"] == "yes")


_CHOICES = [Setting("skip-bad", "Leave out bad rows", "yes_no"), DATES]
IMPORTS = [
    Import(
        TRAVELLERS,
        "A Slack ID or email, and a name, then any of home city, country, interests, budget and units.",
        lambda engine, file, answers, _said: preview_travellers(engine, file, answers),
        lambda engine: Travellers(engine).any_but(TERMINAL),
    ),
    Import(
        FARES,
        "From, to, price, currency and trip (return or one way). It replaces the whole table.",
        partial(_whole_table, preview_fares),
        lambda engine: not FareTable(engine).is_empty(),
        _CHOICES,
    ),
    Import(
        HOTELS,
        "City, hotel, rate for a night, and currency. It replaces the whole table.",
        partial(_whole_table, preview_hotels),
        lambda engine: not HotelTable(engine).is_empty(),
        _CHOICES,
    ),
]
