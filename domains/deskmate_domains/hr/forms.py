"""The forms that start and correct a request for leave."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from zoneinfo import ZoneInfo

from deskmate_domains.contract import Asker, Choice, Form, FormField, Resources, Submission, ToolError
from deskmate_domains.hr import wording
from deskmate_domains.hr.proposal import PARTS, REQUEST_LEAVE, Wish, require_sensible
from deskmate_tools.dates import read_day
from deskmate_tools.language import N_, _
from deskmate_tools.working_days import days_from


def _submit_request(_resources: Resources, asker: Asker, values: Mapping[str, str]) -> Submission:
    days: dict[str, date] = {}
    errors = {}
    for name in ("start_date", "end_date") if values["end_date"].strip() else ("start_date",):
        try:
            days[name] = read_day(values[name], today_of(asker))
        except ToolError as error:
            errors[name] = str(error)
    if errors:
        return Submission(errors=errors)
    start, end = days["start_date"], days.get("end_date", days["start_date"])
    if end < start:
        return Submission(errors={"end_date": _("The last day is before the first. Which dates do you mean?")})
    return _submission(Wish(type=values["type"], start_date=start, end_date=end), values)


def _submit_days(_resources: Resources, asker: Asker, values: Mapping[str, str]) -> Submission:
    half_day = next((part for part, label in PARTS.items() if label == values["part"]), None)
    hours = values["hours"].strip().replace(",", ".")
    if hours and not (re.fullmatch(r"\d{1,2}(\.\d{1,2})?", hours) and 0 < float(hours) <= 24):
        return Submission(errors={"hours": _("Write a number of hours, such as 2.5.")})
    if hours and half_day:
        return Submission(errors={"hours": _("Is it half a day, or a number of hours?")})
    try:
        periods = [_read_period(text, today_of(asker)) for text in re.split(r"[,;]", values["days"].strip(" ,;"))]
    except ToolError as error:
        return Submission(errors={"days": str(error)})
    days = sorted({day for first, last in periods for day in days_from(first, last)})
    wish = Wish(
        type=values["type"],
        start_date=days[0],
        end_date=days[-1],
        only_dates=days if len(periods) > 1 else None,
        half_day=half_day,
        hours=float(hours) if hours else None,
        worked_dates=[first for first, last in periods if first == last] or None,
    )
    return _submission(wish, values)


def _read_period(text: str, today: date) -> tuple[date, date]:
    ends = [read_day(one, today) for one in re.split(r"–|\s(?:-|to|bis|al?|au)\s", text, maxsplit=1)]
    require_sensible(Wish(type="", start_date=ends[0], end_date=ends[-1]), today)
    return ends[0], ends[-1]


def _submission(wish: Wish, values: Mapping[str, str]) -> Submission:
    kept = {name: values[name] for name in ("note", "replaces") if values.get(name)}
    goal = f"{_('Request leave')}: {wish.type}, {wording.period(wish.start_date, wish.end_date)}"
    return Submission(goal=goal, tool=REQUEST_LEAVE, arguments=wish.arguments | kept)


def request_button(types: list[str]) -> Choice:
    label = _("Request leave")
    return Choice(label=label, message=label, form="leave", options={"type": types})


def today_of(asker: Asker) -> date:
    return datetime.now(ZoneInfo(asker.timezone)).date()


LEAVE_FORM = Form(
    title=N_("Request leave"),
    button=N_("Continue"),
    fields=[
        FormField("type", N_("Kind of leave"), required=True),
        FormField("start_date", N_("First day"), N_("Such as 2030-03-25."), required=True),
        FormField("end_date", N_("Last day"), N_("Leave it empty for a single day. Half days can be chosen next.")),
        FormField("note", N_("Note for your manager")),
    ],
    submit=_submit_request,
)
_DAYS_HINT = N_(
    "Dates and periods, with commas between. A date on its own always counts, even on a weekend or holiday."
)
DAYS_FORM = Form(
    title=N_("Change the days"),
    button=N_("Continue"),
    fields=[
        FormField("days", N_("Days off"), _DAYS_HINT, required=True),
        FormField("part", N_("Part of each day"), choices=list(PARTS.values())),
        FormField("hours", N_("Or hours on each day")),
    ],
    submit=_submit_days,
)
