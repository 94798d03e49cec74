"""One person's working calendar: their week, and the holidays of their region, office or employer."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from deskmate_tools.errors import ToolError
from deskmate_tools.language import _, current_language
from deskmate_tools.regions import region_name
from deskmate_tools.working_week import Week

MAX_DAYS = 3660
BY_EMPLOYER = ("US", "IN")
"""Where each employer chooses its holidays, so that a public one is no day off by itself."""
_WEEKEND = frozenset({5, 6})


@dataclass(frozen=True)
class Calendar:
    region: str | None = None
    """A country's code, perhaps with a part of the country: DE, GB-ENG, US-CA."""
    could_be: tuple[str, ...] = ()
    """The regions that are possible, when the exact one is not known."""
    week: Week = field(default_factory=Week)
    office: str = ""
    office_holidays: Mapping[date, str] = field(default_factory=dict)
    """In each year that they name, there are no others."""
    company_holidays: Mapping[date, str] = field(default_factory=dict)
    """From the HR system, beside the public ones."""
    by_employer: Collection[str] = BY_EMPLOYER

    @property
    def country(self) -> str | None:
        return self.region and self.region[:2]

    @property
    def knows_holidays(self) -> bool:
        """Whether the region has a calendar of public holidays."""
        return bool(self.region and _public(self.region, 2000, "en"))

    @property
    def place(self) -> str:
        return self.office if self.office_holidays else region_name(self.region) if self.region else ""

    @property
    def weekdays(self) -> tuple[int, ...]:
        """Their own, or else their country's."""
        public = self.region and _public(self.region, 2030, "en")
        return self.week.days or tuple(day for day in range(7) if day not in (public.weekend if public else _WEEKEND))

    def has_own_list(self, year: int) -> bool:
        return any(day.year == year for day in self.office_holidays)

    def holiday(self, day: date) -> str | None:
        """Its name, if it surely is one."""
        if self.has_own_list(day.year):
            return self.office_holidays[day] or _("Holiday") if day in self.office_holidays else None
        names = [self._public_name(region, day) for region in self.could_be or filter(None, [self.region])]
        return (names[0] if self.region and names and all(names) else None) or self.company_holidays.get(day)

    def in_doubt(self, days: Iterable[date]) -> dict[date, str]:
        """Those that are holidays in only some of the places where the person may work."""
        unsure = (day for day in days if not self.has_own_list(day.year) and not self.holiday(day))
        return {day: name for day in unsure for one in reversed(self.could_be) if (name := self._public_name(one, day))}

    def in_week(self, day: date) -> bool:
        """Some countries move a working day to a weekend, to make a bridge."""
        public = _public(self.region, day.year, "en") if self.region and not self.week.days else None
        return day.weekday() in self.weekdays or bool(public and day in public.weekend_workdays)

    def works(self, day: date) -> bool:
        return self.in_week(day) and not self.holiday(day)

    def holidays(self, days: Iterable[date]) -> dict[date, str]:
        return {day: name for day in days if (name := self.holiday(day))}

    def count(self, first: date, last: date) -> int:
        """Both days are included."""
        if not 0 <= (last - first).days <= MAX_DAYS:
            raise ToolError("Give the earlier date first, at most ten years before the other.")
        return sum(map(self.works, days_from(first, last)))

    def add(self, start: date, days: int) -> date:
        """The start itself is not counted."""
        if abs(days) > MAX_DAYS:
            raise ToolError(f"I can add at most {MAX_DAYS:,} working days.")
        step = timedelta(1 if days > 0 else -1)
        for _day in range(abs(days)):
            start += step
            while not self.works(start):
                start += step
        return start

    def _public_name(self, region: str, day: date) -> str | None:
        public = None if region[:2] in self.by_employer else _public(region, day.year, current_language())
        return public.names.get(day) if public else None


def days_from(first: date, last: date) -> list[date]:
    return [first + timedelta(offset) for offset in range((last - first).days + 1)]


class _Year(NamedTuple):
    names: Mapping[date, str]
    weekend: Collection[int]
    weekend_workdays: Collection[date]


@lru_cache(2048)
def _public(region: str, year: int, language: str) -> _Year | None:
    import holidays

    country, _dash, part = region.partition("-")
    try:
        known = holidays.country_holidays(country)
        spoken = (one for one in (known.default_language or "", *known.supported_languages) if one[:2] == language)
        # The library gives a part in capitals, unless it is a city.
        subdiv = next((one for one in known.subdivisions if one.upper() == part.upper()), part or None)
        found = holidays.country_holidays(country, subdiv=subdiv, years=year, language=next(spoken, "en_US"))
    except NotImplementedError:
        return None
    return _Year(dict(found), frozenset(found.weekend), frozenset(found.weekend_workdays))
