"""Dates and look-ups that the errands' tests share."""

from datetime import UTC, date, datetime, timedelta

from deskmate_domains.hr.examples import ERRAND_EXAMPLES
from tests.standins.people import until

TODAY = datetime.now(UTC).date()
MONDAY = date.fromisocalendar(TODAY.year + 1, 7, 1) if TODAY.month > 2 else date.fromisocalendar(TODAY.year, 30, 1)
"""Within the next year, and weeks from any German public holiday."""


def day(offset):
    return MONDAY + timedelta(offset)


def days(*offsets):
    return {day(offset): 1 for offset in offsets}


def tools_offered(model):
    return [name for name in model.requests[-1].tools if name in ERRAND_EXAMPLES]


async def in_dm(slack, text):
    """The message in Ann's DM that says this, once it has been posted."""
    return await until(
        lambda: next((m for m in slack.messages if m["channel"] == "DUANN" and text in m.get("text", "")), None)
    )
