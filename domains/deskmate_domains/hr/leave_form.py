"""The form for a leave request."""

from collections.abc import Mapping
from datetime import date, datetime
from zoneinfo import ZoneInfo

from deskmate_domains.contract import Asker, Form, FormField, Resources, Submission, ToolError
from deskmate_domains.hr import wording
from deskmate_domains.hr.leave_requests import request_leave
from deskmate_tools.dates import read_day
from deskmate_tools.language import N_, _


def _submit(_resources: Resources, asker: Asker, values: Mapping[str, str]) -> Submission:
    today = datetime.now(ZoneInfo(asker.timezone)).date()
    days: dict[str, date] = {}
    errors = {}
    for name in ("start_date", "end_date") if values["end_date"].strip() else ("start_date",):
        try:
            days[name] = read_day(values[name], today)
        except ToolError as error:
            errors[name] = str(error)
    if errors:
        return Submission(errors=errors)
    start, end = days["start_date"], days.get("end_date", days["start_date"])
    if end < start:
        return Submission(errors={"end_date": _("The last day is before the first. Which dates do you mean?")})
    return Submission(
        goal=f"{_('Request leave')}: {values['type']}, {wording.period(start, end)}",
        tool=request_leave.name,
        arguments={
            "type": values["type"],
            "start_date": str(start),
            "end_date": str(end),
            "note": values["note"] or None,
        },
    )


LEAVE_FORM = Form(
    title=N_("Request leave"),
    button=N_("Continue"),
    fields=[
        FormField("type", N_("Kind of leave"), required=True),
        FormField("start_date", N_("First day"), N_("Such as 2030-03-25."), required=True),
        FormField("end_date", N_("Last day"), N_("Leave it empty for a single day.")),
        FormField("note", N_("Note for your manager")),
    ],
    submit=_submit,
)
