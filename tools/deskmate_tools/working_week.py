"""Reads a working pattern as HR systems and people write it. What is not certain is left unknown."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache

from babel.dates import get_day_names

from deskmate_tools.language import LANGUAGES, _, current_language
from deskmate_tools.text import fold

FULL_WEEK = 5
_FULL_TIME_HOURS = 35
_LONGEST_USUAL_DAY, _LONGEST_SHIFT = 10, 12
_NUMBER = r"(\d{1,3}(?:[.,]\d+)?)"
_HOURS = r"(?:hours?|hrs?|h|std|stunden|horas|heures)\b\.?"
_A_WEEK = r"(?:(?:a|per|pro|por|par|/) ?(?:week|wk|woche|semana|semaine)|weekly|pw)\b"
_PART_TIME = re.compile(r"part[ _-]?time|teilzeit|temps partiel|tiempo parcial|media jornada|job[ -]?shar\w+|minijob")
_FULL_TIME = re.compile(r"full[ _-]?time|vollzeit|temps plein|(?:tiempo|jornada) complet[oa]|standard|regular")
# A bare number is stored with its column's heading, as in "0.8 (FTE)".
_SHARE = re.compile(rf"{_NUMBER} ?(?:%(?: ?\([^)]*\))?|\(?fte\b[^);]*\)?|\([^)]*%\))|fte:? ?{_NUMBER}")
_DAY_COUNT = re.compile(
    rf"{_NUMBER}[ -]?(?:\([^)]*(?:days|tage)\b[^)]*\)|(?:days?|tage?|dias|jours)\b[ -]?(?:{_A_WEEK}|week|woche)?)"
)
_WEEKLY = re.compile(rf"{_NUMBER} ?(?:\([^)]*(?:hours|stunden|arbeitszeit)[^)]*\)|{_HOURS} ?{_A_WEEK})")
_CLOCK = r"(\d{1,2})(?:[:.h](\d\d))?(?: ?([ap])\.?m\b\.?|h\b)?"
_TOKEN = re.compile(
    rf"(?P<times>{_CLOCK} ?(?:[-–]|to|bis) ?{_CLOCK}(?: ?uhr)?)"
    rf"|(?P<amount>\d{{1,3}}(?::\d\d|[.,]\d{{1,2}}(?!\d))?)(?: ?{_HOURS})?(?: ?(?:a|per|/) ?day\b)?"
    r"|(?P<word>[^\W\d_]+|[-–])"
)
_THROUGH = ("-", "–", "to", "through", "thru", "bis", "a", "au")
_FILLERS = ("and", "und", "y", "et", "from", "von", "de", "du", "on", "only", "each")


@dataclass(frozen=True)
class Week:
    days: tuple[int, ...] | None = None
    """Monday is 0. None unless they are named."""
    hours: Mapping[int, Decimal] = field(default_factory=dict)
    """Of the days whose hours are given."""
    from_the_clock: bool = False
    """The hours are from start to finish, so they may include a break."""
    weekly_hours: Decimal | None = None
    share: Decimal | None = None
    """Of a full-time job."""
    part_time: bool = False
    unusual: bool = False
    """Something says that these may not be the usual five days."""

    @property
    def is_known(self) -> bool:
        return self.days is not None or not self.unusual

    @property
    def lacks_hours(self) -> bool:
        """Part-time on every day of the week, so the company's hours are surely wrong."""
        given = self.hours or self.weekly_hours or self.share
        return self.part_time and not given and len(self.days or range(FULL_WEEK)) >= FULL_WEEK

    def hours_on(self, weekday: int, company: Sequence[Decimal] | None = None) -> Decimal | None:
        """The length of that working day. `company` has a full-timer's hours, from Monday to Sunday."""
        days, usual = self.days or range(FULL_WEEK), company[weekday] if company else None
        if own := self.hours.get(weekday):
            if self.weekly_hours and len(self.hours) == len(days):
                return round(own * self.weekly_hours / sum(self.hours.values()), 2)
            return usual if usual and self.from_the_clock and 0 < own - usual <= 1 else own
        if self.weekly_hours and len(days) > len(self.hours):
            return round((self.weekly_hours - sum(self.hours.values())) / (len(days) - len(self.hours)), 2)
        if company and self.share and self.share < 1:
            return round(self.share * sum(company[:FULL_WEEK]) / len(days), 2)
        return usual


def read_week(pattern: str, contract: str = "") -> Week:
    """From "Mo-Do", "Mon-Fri 9:00-13:00", "Mon 8, Tue 8, Fri 0", "20 hours a week" or "0.8 FTE"."""
    text = fold(pattern)
    share, count, weekly = (_number_in(text, one) for one in (_SHARE, _DAY_COUNT, _WEEKLY))
    share = share / 100 if share and share > 2 else share
    rest = text
    for known in (_SHARE, _DAY_COUNT, _WEEKLY, _PART_TIME, _FULL_TIME):
        rest = known.sub(" ", rest)
    # "Di" is Tuesday in German and Sunday in French, so a pattern counts only if its languages agree.
    readings = [week for language in (*LANGUAGES, "nl") if (week := _named_days(rest, language))]
    is_read = bool(readings) and all(one == readings[0] for one in readings)
    week = readings[0] if is_read else Week()
    weekly = weekly or week.weekly_hours
    if week.days and count and math.ceil(count) != len(week.days):  # As in "3 days, Mon-Fri".
        week, is_read = Week(), False
    part_time = bool(
        _PART_TIME.search(f"{text} {fold(contract)}") or (share and share < 1) or (weekly and weekly < _FULL_TIME_HOURS)
    )
    unusual = not is_read or (count != FULL_WEEK if count else part_time)
    return replace(week, weekly_hours=weekly, share=share, part_time=part_time, unusual=unusual)


def spell_weekdays(days: Iterable[int]) -> str:
    """Such as "Monday to Friday"."""
    names, chosen = get_day_names("wide", locale=current_language()), set(days)
    firsts = [day for day in chosen if (day - 1) % 7 not in chosen]
    if len(firsts) == 1 and len(chosen) > 2:
        return _("{first} to {last}").format(first=names[firsts[0]], last=names[(firsts[0] + len(chosen) - 1) % 7])
    return ", ".join(names[day] for day in sorted(chosen))


def _number_in(text: str, pattern: re.Pattern[str]) -> Decimal | None:
    match = pattern.search(text)
    return Decimal(next(filter(None, match.groups())).replace(",", ".")) if match else None


def _named_days(text: str, language: str) -> Week | None:
    """None when the text says more than days and their hours, as "Fridays off" does."""
    days: list[int] = []
    waiting: list[list[int]] = []  # The days and ranges that the next hours are for.
    hours: dict[int, Decimal] = {}
    loose, in_range, from_the_clock = [], False, False
    for token in _TOKEN.finditer(text):
        if word := token["word"]:
            if (day := _weekday(word, language)) is None:
                if word not in (*_THROUGH, *_FILLERS):
                    return None
            elif not in_range:
                waiting.append([day])
                days.append(day)
            elif len(waiting[-1]) > 1:  # "Mon-Wed-Fri" may be a list or a range.
                return None
            else:
                waiting[-1] += (more := [(days[-1] + step) % 7 for step in range(1, (day - days[-1]) % 7 + 1)])
                days += more
            in_range = bool(waiting) and word in _THROUGH
            continue
        amount, in_range = _length(token["times"]) if token["times"] else _hours(token["amount"]), False
        from_the_clock |= bool(token["times"])
        if not waiting or (amount > _LONGEST_SHIFT and not token["times"]):
            loose.append(amount)
            continue
        # In "Mon, Wed 9-5" the hours are both days'. In "Mon-Thu, Fri 4" they are Friday's.
        meant = waiting if amount and all(len(one) == 1 for one in waiting) else waiting[-1:]
        if not token["times"] and amount > _LONGEST_USUAL_DAY and sum(map(len, meant)) > 1:
            return None  # It could be each day's hours, or the week's.
        hours |= {day: amount for one in meant for day in one}
        waiting = []
    if (
        len(loose) > 1
        or len(set(days)) < len(days)
        or (loose and not days and loose[0] <= _LONGEST_SHIFT and not from_the_clock)
    ):
        return None
    weekly = loose[0] if loose and loose[0] > _LONGEST_SHIFT else None
    if loose and not weekly:
        if hours:  # A second stretch of one day, which nothing ties to its days.
            return None
        hours = dict.fromkeys(days or range(FULL_WEEK), loose[0])
    worked = tuple(sorted(day for day in days if hours.get(day) != 0))
    if days and not worked:
        return None
    are_hours = max(hours.values(), default=0) > 1  # Some systems write 1 for a whole day.
    return Week(worked or None, {d: h for d, h in hours.items() if h and are_hours}, from_the_clock, weekly)


def _weekday(word: str, language: str) -> int | None:
    named = [day for day, name in _day_names(language).items() if f"{name}s".startswith(word)]
    return named[0] if len(named) == 1 and (len(word) > 1 or language == "en") else None


@cache
def _day_names(language: str) -> dict[int, str]:
    return {day: fold(name) for day, name in get_day_names("wide", locale=language).items()}


def _hours(text: str) -> Decimal:
    whole, _colon, minutes = text.replace(",", ".").partition(":")
    return round(Decimal(whole) + Decimal(minutes or 0) / 60, 2)


def _length(times: str) -> Decimal:
    (start, start_half), (end, end_half) = (
        (_hours(f"{int(hour) % 12 + 12 * (half == 'p') if half else hour}:{minutes or 0}"), half)
        for hour, minutes, half in re.findall(_CLOCK, times)
    )
    length = (end - start + 24) % 24
    return length - 12 if length > _LONGEST_SHIFT and not (start_half and end_half) else length  # 9-5 ends at 17:00.
