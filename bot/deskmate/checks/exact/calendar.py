"""What follows from the dates and times in the sources: other dates and times, and how far apart they are."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from itertools import combinations, pairwise, permutations

from deskmate.checks.exact import vocabulary as words
from deskmate.checks.exact.figures import Figure
from deskmate.checks.exact.sources import Source
from deskmate_tools.text import content_words

_NEAR = timedelta(14)
"""As far as "next Friday" reaches."""
_DAYS_IN = {"day": 1, "night": 1, "week": 7, "month": 30, "year": 365}
_DAY = 24 * 60
_MOST_MOMENTS = 30
_FIRST_YEAR, _LAST_YEAR = 1900, 2100
_MINUTES_IN = {"minute": 1, "hour": 60}


def date_may_follow(figure: Figure, sources: Sequence[Source], asker: Sequence[Source], today: date) -> bool:
    figures = [own for source in (*sources, *asker) for own in source.figures]
    text = "\n".join(source.text for source in (*sources, *asker)).lower()
    if figure.unit and abs(int(figure.unit) - today.year) > 1 and figure.unit not in text:
        return False
    spans = [int(own.numbers[0] * _DAYS_IN[own.unit]) for own in figures if own.numbers and own.unit in _DAYS_IN]
    dated = any(own.kind == "date" for message in asker for own in message.figures)
    if spans and (dated or any(words.MONTH_WORDS.intersection(content_words(message.text)) for message in asker)):
        return True  # Counting from the asker's date needs a calendar of working days.
    for day in _days(figure, today):
        month = words.MONTHS[day.month - 1]
        whole_month = re.search(rf"(?<!\d )\b{month}[a-z]*\b(?!\.? \d\d?\b)", text)
        whole_year = day.month in (1, 12) and "year" in text
        if 1 in (day.day, (day + timedelta(1)).day) and (whole_month or whole_year):
            return True
        gaps = [abs((day - start).days) for start in (today, *_dates(figures, today))]
        if gaps[0] <= _NEAR.days or any(abs(gap - span) <= 1 for gap in gaps for span in (0, *spans)):
            return True
        if any(first <= day <= last and last - first <= _NEAR for first, last in _ranges(sources, today)):
            return True
        # A month's name in a language that code does not read leaves the day as a plain number.
        if any(s.language == "other" and any(own.value == day.day for own in s.figures) for s in (*sources, *asker)):
            return True
    return False


def time_may_follow(figure: Figure, sources: Sequence[Source]) -> bool:
    """Whether it is a known time, moved by a known number of hours or minutes."""
    figures = [own for source in sources for own in source.figures]
    spans = {own.numbers[0] * _MINUTES_IN[own.unit] for own in figures if own.numbers and own.unit in _MINUTES_IN}
    known = [minutes for own in figures if own.kind == "time" for minutes in _minutes(own)]
    return any(way * (said - other) % _DAY in spans for said in _minutes(figure) for other in known for way in (1, -1))


def distances(sources: Sequence[Source], spoken: Sequence[Figure], today: date) -> set[tuple[Decimal, str]]:
    """Between any two times, and two dates or years that stand side by side or that the asker or the reply names."""
    figures = [*spoken, *(own for source in sources for own in source.figures)]
    clocks = list(dict.fromkeys(minutes for own in figures if own.kind == "time" for minutes in _minutes(own)))
    found: set[tuple[Decimal | int, str]] = set()
    for start, end in permutations(clocks[:_MOST_MOMENTS], 2):
        hours, minutes = divmod(apart := (end - start) % _DAY, 60)
        found |= {(apart, "minute"), (hours, "hour"), (minutes, "minute")}
    named = sorted({today, *_dates(spoken, today)[:_MOST_MOMENTS]})
    for first, last in {*combinations(named, 2), *_ranges(sources, today)}:
        if (days := (last - first).days) > 0:
            weekdays = days // 7 * 5 + sum((first.weekday() + day) % 7 < 5 for day in range(days % 7 + 1))
            found |= {(days, "night"), (days, "day"), (days + 1, "day"), (weekdays, "day")}
    years = sorted({today.year, *years_in(figures)})[-_MOST_MOMENTS:]
    found |= {(last - first - short, "year") for first, last in combinations(years, 2) for short in (0, 1)}
    return {(Decimal(number), unit) for number, unit in found if number}


def years_in(figures: Sequence[Figure]) -> set[int]:
    dated = (int(own.unit) for own in figures if own.kind == "date" and own.unit)
    return {*dated, *(int(n) for own in figures if not own.unit for n in own.numbers if _FIRST_YEAR <= n <= _LAST_YEAR)}


def _ranges(sources: Sequence[Source], today: date) -> Iterator[tuple[date, date]]:
    for source in sources:
        yield from pairwise(_dates(source.figures, today))


def _dates(figures: Sequence[Figure], today: date) -> list[date]:
    return [day for own in figures if own.kind == "date" for day in list(_days(own, today))[:1]]


def _days(figure: Figure, today: date) -> Iterator[date]:
    for reading in figure.readings:
        month, day = map(int, str(reading).split("-"))
        for year in [int(figure.unit)] if figure.unit else (today.year, today.year + 1):
            with suppress(ValueError):
                yield date(min(year, 9998), month, day)


def _minutes(figure: Figure) -> list[int]:
    return [60 * int(hour) + int(minute) for hour, minute in (str(one).split(":") for one in figure.readings)]
