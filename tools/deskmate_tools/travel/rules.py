"""The company's travel rules, as the operator writes them in the settings."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, NonNegativeFloat, NonNegativeInt

from deskmate_tools import gazetteer
from deskmate_tools.errors import ToolError
from deskmate_tools.travel import places
from deskmate_tools.travel.money import Money, read_money
from deskmate_tools.travel.places import Place
from deskmate_tools.travel.wishes import Cabin

_CONTINENTS = {
    "africa": "AF",
    "asia": "AS",
    "europe": "EU",
    "north america": "NA",
    "oceania": "OC",
    "south america": "SA",
}
_CITY_KM = 20
_KINDS = ("city", "country", "continent", "elsewhere")


@dataclass(frozen=True)
class _Area:
    kind: Literal["city", "country", "continent", "elsewhere"]
    code: str = ""
    city: Place | None = None
    both_ends: bool = False

    def holds(self, place: Place) -> bool:
        if self.city:
            return place.country == self.city.country and place.km_to(self.city.point) <= _CITY_KM
        return self.code in ("", place.country if self.kind == "country" else gazetteer.continent(place.country))


@cache
def _area(name: str) -> _Area:
    key = gazetteer.name_key(name)
    both_ends, key = key.startswith("within "), key.removeprefix("within ").removeprefix("the ")
    if key == "elsewhere":
        return _Area("elsewhere")
    if key in _CONTINENTS:
        return _Area("continent", _CONTINENTS[key], both_ends=both_ends)
    if country := places.country_code(key):
        return _Area("country", country, both_ends=both_ends)
    return _Area("city", city=places.resolve_as_spelt(name))


def _known_area(name: str) -> str:
    try:
        _area(name)
    except ToolError as error:
        raise ValueError(str(error)) from None
    return name


def _amount(value: object) -> object:
    try:
        return value if isinstance(value, Money | dict) else read_money(str(value))
    except ToolError as error:
        raise ValueError(str(error)) from None


Amount = Annotated[Money, BeforeValidator(_amount)]
ByArea = dict[Annotated[str, AfterValidator(_known_area)], Amount]
"""By city, country, continent or "elsewhere". "Within Europe" needs both ends of the journey there."""


class TravelRules(BaseModel):
    model_config = ConfigDict(extra="forbid")

    fare_caps: ByArea = {}
    """The most for one ticket, by area."""
    cabins: dict[Cabin, NonNegativeFloat] = {}
    """The hours of flying from which each cabin is allowed. None above the highest listed one is allowed."""
    rail_class: Literal["standard", "first"] | None = None
    """The highest class that is allowed on a train: `standard` or `first`."""
    nightly_caps: ByArea = {}
    """The most for a night in a hotel, by area."""
    daily_allowances: ByArea = {}
    """The allowance for a day, by area."""
    part_day_allowances: ByArea = {}
    """In place of the daily one, on a trip's first, last or only day."""
    notice_days: NonNegativeInt | None = None
    """How many days ahead a trip must be planned."""
    approval_above: Amount | None = None
    """A trip needs approval when its total is above this amount, or when it is over policy."""

    @property
    def are_set(self) -> bool:
        return self != TravelRules()

    @property
    def currency(self) -> str | None:
        """The one that the company writes its limits in."""
        limits = [self.approval_above, *self.fare_caps.values(), *self.nightly_caps.values()]
        return next((limit.currency for limit in limits if limit), None)


def amount_for(table: ByArea, place: Place, origin: Place | None = None) -> tuple[str, Money] | None:
    """The narrowest area that holds the place, as the operator named it, and its amount."""
    fitting = [
        (_KINDS.index(area.kind), not area.both_ends, place.km_to(area.city.point) if area.city else 0, name)
        for name in table
        if (area := _area(name)).holds(place) and (not area.both_ends or area.holds(origin or place))
    ]
    return (min(fitting)[-1], table[min(fitting)[-1]]) if fitting else None
