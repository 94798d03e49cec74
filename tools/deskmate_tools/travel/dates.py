"""The dates of a trip."""

from dataclasses import dataclass
from datetime import date, timedelta

from babel.dates import format_skeleton

from deskmate_tools.dates import read_period
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _, current_language

ASSUMED_NIGHTS = 3


@dataclass(frozen=True)
class TripDates:
    start: date
    end: date | None
    assumed: bool = False


def read_dates(text: str, today: date) -> TripDates | None:
    """None when the text says nothing of when. Vague words, such as "in March", give assumed dates."""
    if not (period := read_period(text, today)):
        return None
    usual_end = period.start + timedelta(ASSUMED_NIGHTS) if period.vague else None
    return TripDates(period.start, period.end or usual_end, period.vague)


def spell(day: date) -> str:
    if (language := current_language()) != "en":
        return format_skeleton("yMMMEd", day, locale=language)
    return f"{day:%a} {day.day} {day:%b} {day.year}"


def checked(dates: TripDates, today: date) -> TripDates:
    if dates.start < today:
        raise BadInputError(_("{day} is in the past. Which dates do you mean?").format(day=spell(dates.start)))
    if dates.end and dates.end < dates.start:
        text = _("The return, {end}, is before the departure, {start}. Which dates do you mean?")
        raise BadInputError(text.format(start=spell(dates.start), end=spell(dates.end)))
    if (dates.end or dates.start).year > today.year + 100:
        raise BadInputError(_("That is too far ahead. Which dates do you mean?"))
    return dates
