"""Works out each person's calendar, from the directory, the company's offices and what they told the bot."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import cached_property

from pydantic import BaseModel, ConfigDict, field_validator
from sqlalchemy import Engine

from deskmate_tools.gazetteer import name_key
from deskmate_tools.people.directory import Directory
from deskmate_tools.people.employee import Employee
from deskmate_tools.people.person import Person
from deskmate_tools.regions import country_of, possible_regions, read_region, region_in
from deskmate_tools.working_days import BY_EMPLOYER, Calendar
from deskmate_tools.working_week import Week, read_week

_WHERE_THE_BOT_IS_SPOKEN = ("GB-ENG", "DE", "ES", "FR")
"""With no country known at all, a holiday in one of these is reason to ask for it."""
_NOBODY = Employee(email="")


class Office(BaseModel):
    """One of the company's offices. Its name is a location in the directory."""

    model_config = ConfigDict(extra="forbid")

    region: str | None = None
    """Whose public holidays it has, such as `GB-SCT`."""
    holidays: dict[date, str] = {}
    """Its own days off: each name by its date. They replace all other holidays in the years that they cover."""

    @field_validator("region")
    @classmethod
    def _is_a_region(cls, text: str) -> str:
        if not (region := read_region(text)):
            raise ValueError("use a code such as IE, DE-BY or GB-SCT")
        return region

    @field_validator("holidays", mode="before")
    @classmethod
    def _may_have_no_names(cls, days: object) -> object:
        return dict.fromkeys(map(str, days), "") if isinstance(days, list) else days


@dataclass(frozen=True)
class Company:
    """What the settings say about where people work."""

    region: str | None = None
    offices: Mapping[str, Office] = field(default_factory=dict)
    by_employer: Collection[str] = BY_EMPLOYER


@dataclass(frozen=True)
class _Place:
    country: str | None
    region: str | None
    """None when the part of the country is not known."""


class Calendars:
    """It reads the directory once, so make a new one for each errand. Its methods block."""

    def __init__(self, engine: Engine, company: Company) -> None:
        self._directory = Directory(engine)
        self._company = company
        self._offices = {name_key(name): (name, office) for name, office in company.offices.items()}

    def of(self, entry: Employee | None, told: Person | None = None) -> Calendar:
        """The directory comes first. What the person said fills its gaps, and the company's own region the rest."""
        entry, told = entry or _NOBODY, told or Person()
        name, office = self._office(entry.location)
        region, could_be = self._region(entry, told)
        week = own_week(entry, told)
        return Calendar(region, could_be, week, name, office.holidays, by_employer=self._company.by_employer)

    def of_the_company(self) -> Calendar:
        """For a team, whose members are not known. An office in the company's own region lends its holidays."""
        region = self._company.region
        lists = [office.holidays for office in self._company.offices.values() if region and office.region == region]
        return Calendar(
            region, office_holidays=lists[0] if len(lists) == 1 else {}, by_employer=self._company.by_employer
        )

    def takes_one_list(self, calendar: Calendar) -> bool:
        """Whether a list of the company's holidays that names no place can be this person's."""
        if calendar.country in self._company.by_employer:
            return True
        return len(self._countries | set(filter(None, [calendar.country]))) <= 1

    def _region(self, entry: Employee, told: Person) -> tuple[str | None, tuple[str, ...]]:
        own, usual = self._place(entry.country, entry.region, entry.location), self._company.region
        country = own.country or told.country or (told.region or "")[:2]
        if not country and len(self._countries) != 1:
            possible = (region for one in sorted(self._countries) for region in possible_regions(one))
            return None, tuple(possible) or _WHERE_THE_BOT_IS_SPOKEN
        country = country or next(iter(self._countries))
        own = self._place(country, entry.region, entry.location)
        if region := own.region or (told.region if (told.region or "")[:2] == country else None):
            return region, ()
        is_all_there_is = {one.region for one in self._places if one.country == country} <= {None, usual}
        if usual and usual.startswith(f"{country}-") and is_all_there_is and not (entry.region or entry.location):
            return usual, ()
        possible_here = () if country in self._company.by_employer else possible_regions(country)
        return country, possible_here if len(possible_here) > 1 else ()

    def _office(self, location: str | None) -> tuple[str, Office]:
        return self._offices.get(name_key(location or ""), ("", Office()))

    def _place(self, country: str | None, state: str | None, location: str | None) -> _Place:
        """A listed office decides, because an HR system's country and state may be those of the home address."""
        if listed := self._office(location)[1].region:
            if "-" in listed:
                return _Place(listed[:2], listed)
            country = listed
        usual = (self._company.region or "")[:2]
        country = country or (usual if usual and region_in(usual, state or "") else None)
        if not (country := country or country_of(state or "") or country_of(location or "")):
            return _Place(None, None)
        return _Place(country, region_in(country, state or "") or region_in(country, location or ""))

    @cached_property
    def _places(self) -> set[_Place]:
        return {self._place(*place) for place in self._directory.places()}

    @cached_property
    def _countries(self) -> set[str]:
        listed = [self._company.region, *(office.region for office in self._company.offices.values())]
        return {region[:2] for region in [*listed, *(place.country for place in self._places)] if region}


def own_week(entry: Employee, told: Person) -> Week:
    pattern = "; ".join(dict.fromkeys(filter(None, [entry.working_pattern, entry.workload])))
    week = read_week(pattern, entry.contract or "")
    if not week.days and entry.work_days:  # An HR system may give the days with no pattern that names them.
        week = replace(week, days=tuple(entry.work_days))
    if not week.days and told.week and (said := read_week(told.week)).days:
        weekly = week.weekly_hours or said.weekly_hours
        week = replace(week, days=said.days, hours=said.hours, from_the_clock=said.from_the_clock, weekly_hours=weekly)
    if told.weekly_hours and not (week.weekly_hours or week.hours):
        week = replace(week, weekly_hours=Decimal(told.weekly_hours))
    return week


def lacks_region(calendar: Calendar, year: int) -> bool:
    """Whether not knowing the region leaves a day of that year in doubt."""
    days = (date.fromordinal(n) for n in range(date(year, 1, 1).toordinal(), date(year + 1, 1, 1).toordinal()))
    return bool(calendar.could_be) and any(calendar.in_doubt([day]) for day in days)
