"""Reads dates: in a table's cell, a form's field, a document or a message. What is ambiguous raises an error."""

import calendar
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from babel.dates import format_skeleton
from dateutil import parser

from deskmate_tools.errors import BadInputError, ToolError
from deskmate_tools.language import _, current_language

_RECENT = timedelta(30)
"""A date without a year that passed this recently is a mistake, not a plan for next year."""
MONTHS = "january february march april may june july august september october november december".split()
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
COUNTS = {"a": 1, "an": 1} | {w: n for n, w in enumerate("one two three four five six seven eight nine ten".split(), 1)}

_MONTH = rf"(?:{'|'.join(MONTHS)}|sept|{'|'.join(month[:3] for month in MONTHS)})\b\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_THROUGH = r"\s*(?:[-–—&]|to|until|till|and|or)\s*(?:the\s+)?"
_YEAR = r"(?:,?\s+(?P<year>\d{4}))?"
_ISO = re.compile(r"\b(?P<year>\d{4})-(?P<month>\d\d)-(?P<days>\d\d)(?!\d)")
_NAMED = [
    re.compile(rf"(?<![\w£$€])(?P<days>{_DAY}(?:(?:{_THROUGH}|,\s*){_DAY})?)\s*(?:of\s+)?(?P<month>{_MONTH}){_YEAR}"),
    re.compile(rf"\b(?P<month>{_MONTH})\s+(?:the\s+)?(?P<days>{_DAY}(?:{_THROUGH}{_DAY})?)\b{_YEAR}"),
]
_NUMERIC = re.compile(
    r"\b(?P<first>\d{1,2})(?:/|[.-](?=\d{1,2}[.-](?:\d{4}|\d\d)\b))(?P<second>\d{1,2})(?:[/.-](?P<year>\d{4}|\d\d))?\b"
)
_WRITTEN = [_ISO, _NUMERIC, *_NAMED]
_LISTED = re.compile(r"(?:\s*(?:[,&]|\b(?:and|or)\b)\s*)+(?:(?:on|the|next|this) )*")
"""Between two days, it makes them two days and no period."""
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_RELATIVE = re.compile(
    rf"\b(day after tomorrow|tomorrow|today|tonight|yesterday|(?:(next|last) )?({'|'.join(WEEKDAYS)}))\b"
)
LENGTH = re.compile(rf"(?<!in )\b(\d{{1,2}}|{'|'.join(COUNTS)})[ -](night|day|week)s?\b")


@dataclass(frozen=True)
class Period:
    start: date
    end: date | None = None
    vague: bool = False
    """The words name no day, as "in March" does not, so the start is only one that fits them."""


def read_date(text: str, day_first: bool | None = None) -> date:
    """A cell that holds one whole date. `day_first` says how its file writes 03/04/2030."""
    if re.fullmatch(r"\d{5}", text):  # A spreadsheet's date that lost its format.
        return _SPREADSHEET_EPOCH + timedelta(int(text))
    numeric = _NUMERIC.match(text)
    if numeric and day_first is None and _reads_both_ways(numeric):
        raise ToolError("the day and the month could be either way round; add --day-first or --month-first")
    try:
        # Parsed against two defaults, which differ in the result when a part is missing.
        defaults = (datetime(2000, 1, 1), datetime(2004, 3, 2))  # noqa: DTZ001
        [day] = {parser.parse(text, default=one, dayfirst=bool(numeric and day_first)).date() for one in defaults}
    except (ValueError, OverflowError):
        raise ToolError("write a whole date, such as 2030-03-25") from None
    return date(day.year, day.month, day.day)


def day_first_in(texts: Iterable[str]) -> bool | None:
    """A file with 25/03 in it also means the third of April by 03/04."""
    pairs = [(int(match["first"]), int(match["second"])) for text in texts if (match := _NUMERIC.match(text))]
    orders = {first > second for first, second in pairs if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None


def find_date(text: str) -> date | None:
    """The first whole date in a document's words. Nobody can be asked, so 01/02/2030 is left alone."""
    found = (match for pattern in (_ISO, *_NAMED) for match in pattern.finditer(text.lower()) if match["year"])
    if not (first := min(found, key=lambda match: match.start(), default=None)):
        return None
    try:
        return date(int(first["year"]), _month(first["month"]), _days(first)[-1])
    except ValueError:
        return None


def read_day(text: str, today: date) -> date:
    """A form's field that holds one day, and nothing else."""
    period = read_period(text, today)
    if not period or period.end or period.vague or re.search(r"\w", without_dates(text)):
        raise BadInputError(_("Write one day, such as 2030-03-25."))
    if any(name in text.lower() for name in WEEKDAYS if name != WEEKDAYS[period.start.weekday()]):
        raise BadInputError(_("That date falls on another day of the week."))
    return period.start


def read_period(text: str, today: date) -> Period | None:
    """The day or the period in an English message. None when it says nothing of when."""
    text = text.lower()[:1000]
    stay = None
    if length := LENGTH.search(text):
        number = COUNTS.get(length[1]) or int(length[1])
        stay = timedelta({"night": number, "day": max(number - 1, 0), "week": 7 * number}[length[2]])
    try:
        if days := _written(text, today) or _relative(text, today):
            return Period(days[0], days[1] if len(days) > 1 else None if stay is None else days[0] + stay)
    except (ValueError, OverflowError):
        raise BadInputError(_("That is not a date in the calendar. Which dates do you mean?")) from None
    if period := _period(text, today):
        start, end = period
        return Period(start, end if stay is None else start + stay, vague=not end)
    return None if stay is None else Period(today + timedelta(1), today + timedelta(1) + stay, vague=True)


def without_dates(text: str, instead: str = " ") -> str:
    """The text with `instead` in place of each day, period or list of days that it names."""
    for pattern in (*_WRITTEN, _RELATIVE):
        text = re.sub(pattern.pattern, "¤", text, flags=re.IGNORECASE)
    return re.sub(rf"¤(?:(?:{_THROUGH}|[, ]+)¤)*", instead, text)


def _written(text: str, today: date) -> list[date]:
    found: list[tuple[tuple[int, int], int, int, str | None]] = []
    rest = text
    for pattern in _WRITTEN:
        for match in pattern.finditer(rest):
            if pattern is not _NUMERIC:
                for number in re.finditer(_DAY, match["days"]):
                    at = match.start("days")
                    span = match.span() if len(_days(match)) == 1 else (at + number.start(), at + number.end())
                    found.append((span, _month(match["month"]), int(number[0].rstrip("stndrh")), match["year"]))
            elif _reads_both_ways(match):
                question = _("{typed} can be read two ways. Which dates do you mean, with the month's name?")
                raise BadInputError(question.format(typed=match[0]))
            else:
                month, day = sorted(map(int, match.group("first", "second")))
                found.append((match.span(), month, day, match["year"]))
        rest = pattern.sub(lambda match: "¤" * len(match[0]), rest)
    found.sort(key=lambda one: one[0])
    _require_one_period(text, [one[0] for one in found])
    stated = [(month, int(year) + (2000 if len(year) == 2 else 0)) for _at, month, _day, year in found if year]
    days: list[date] = []
    for _at, month, day, year in found:
        if year:
            days.append(date(int(year) + (2000 if len(year) == 2 else 0), month, day))
        elif days:  # A return in January follows a departure in December.
            days.append(date(days[0].year + (days[0].month - month > 6), month, day))
        elif stated:
            days.append(date(stated[0][1] - (month - stated[0][0] > 6), month, day))
        else:
            years = [y for y in range(today.year - 1, today.year + 5) if day <= calendar.monthrange(y, month)[1]]
            days.append(min(date(y, month, day) for y in years if date(y, month, day) >= today - _RECENT))
    return days


def _relative(text: str, today: date) -> list[date]:
    days: list[date] = []
    offsets = {"yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1, "day after tomorrow": 2}
    _require_one_period(text, [match.span() for match in _RELATIVE.finditer(text)])
    for phrase, which, weekday in _RELATIVE.findall(text):
        if not weekday:
            days.append(today + timedelta(offsets[phrase]))
        elif days:
            days.append(days[0] + timedelta((WEEKDAYS.index(weekday) - days[0].weekday() - 1) % 7 + 1))
        elif which == "next" or "next week" in text:
            days.append(today + timedelta(7 - today.weekday() + WEEKDAYS.index(weekday)))
        else:
            days.append(today + timedelta((WEEKDAYS.index(weekday) - today.weekday()) % 7 - 7 * (which == "last")))
    return days


def _require_one_period(text: str, spans: list[tuple[int, int]]) -> None:
    if len(spans) < 2:
        return
    before, between = text[: spans[0][0]], _RELATIVE.sub("", text[spans[0][1] : spans[1][0]])
    if len(spans) > 2 or (_LISTED.fullmatch(between) and "between" not in before.split()[-2:]):
        raise BadInputError(_("I can read one day or one period, such as 12-15 March. Which dates do you mean?"))


def _reads_both_ways(numeric: re.Match[str]) -> bool:
    first, second = int(numeric["first"]), int(numeric["second"])
    return first != second and max(first, second) <= 12


def _days(match: re.Match[str]) -> list[int]:
    return [int(day) for day in re.findall(r"\d+", match["days"])]


def _period(text: str, today: date) -> tuple[date, date | None] | None:
    """With no end, the start is only a guess inside the period."""
    monday = today - timedelta(today.weekday())
    if match := re.search(r"\b(this|next|last|the) (weekend|week)\b", text):
        monday += timedelta(weeks={"next": 1, "last": -1}.get(match[1], 0))
        start = monday + timedelta(5 if match[2] == "weekend" else 0)
        end = monday + timedelta(4 if match[0] == "next week" else 6)
        return start if match[1] == "last" else max(start, today), end
    if match := re.search(rf"\bin (\d{{1,2}}|{'|'.join(COUNTS)}) (day|week)s?\b", text):
        return today + timedelta((COUNTS.get(match[1]) or int(match[1])) * (7 if match[2] == "week" else 1)), None
    if "next month" in text:
        return (today.replace(day=1) + timedelta(32)).replace(day=12), None
    if match := re.search(rf"\b(?:in|during|for|next|this|early|mid|late)[ -]({_MONTH})(?: (20\d\d))?", text):
        month = _month(match[1])
        middle = date(int(match[2] or today.year + (month < today.month)), month, 12)
        return max(middle, today) if (middle.year, month) == (today.year, today.month) else middle, None
    return None


def _month(name: str) -> int:
    return int(name) if name.isdigit() else [month[:3] for month in MONTHS].index(name[:3]) + 1


def moment(at: datetime) -> str:
    """In the current language, with its time zone, so that nobody has to guess whose nine o'clock it is."""
    language = current_language()
    day = f"{at:%a} {at.day} {at:%b %Y}" if language == "en" else format_skeleton("yMMMEd", at.date(), locale=language)
    return f"{day}, {at:%H:%M} ({at.tzname()})"
