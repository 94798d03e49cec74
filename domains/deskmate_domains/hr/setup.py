"""What an admin sets up for HR in the browser."""

from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path

from sqlalchemy import Engine

from deskmate_domains.common.import_commands import DATES, day_first
from deskmate_domains.contract import Import, Setting
from deskmate_domains.hr.directory import has_directory
from deskmate_tools.dates import read_date
from deskmate_tools.imports import Preview
from deskmate_tools.people.employee import Unit
from deskmate_tools.people.headings import PEOPLE
from deskmate_tools.people.importing import Conventions, preview_people
from deskmate_tools.records import Answers

_CHANNEL = Setting("", "Channel", "channel")
SETTINGS = [
    Setting(
        "people_channel",
        "The People team's channel",
        "channel",
        "Staff can pass on a question that the bot could not answer, and it arrives here.",
        to_do="Choose where questions go to a person",
    ),
    Setting(
        "people_channels",
        "Other channels, by the asker's country",
        columns=[Setting("", "Country", "country"), _CHANNEL],
    ),
    Setting(
        "teams", "Other teams that staff can choose", hint="Such as Payroll.", columns=[Setting("", "Team"), _CHANNEL]
    ),
    Setting(
        "leave_approval_in_slack",
        "Managers decide on leave in Slack",
        "yes_no",
        "The HR system then records each decision as made by the user of its key.",
    ),
]
_UNITS: dict[str, Unit] = {"days": "days", "hours": "hours"}


def _preview(engine: Engine, file: Path, answers: Answers, said: Mapping[str, str]) -> Preview:
    as_of: date | None = read_date(said["as-of"]) if said["as-of"] else None
    conventions = Conventions(datetime.now().astimezone().date(), as_of, _UNITS.get(said["unit"]), day_first(said))
    return preview_people(engine, file, conventions, answers, replace=said["replace"] == "yes")


IMPORT = Import(
    PEOPLE,
    "A work email, then any of name, country, location, start date, contract, working pattern, manager and balances.",
    _preview,
    has_directory,
    [
        Setting("replace", "Remove everyone else", "yes_no"),
        Setting("unit", "Balances with no unit are", choices={"": "Not said", "days": "Days", "hours": "Hours"}),
        Setting("as-of", "The balances' date, if not today", "day"),
        DATES,
    ],
)
