"""What a trip is made of: journeys, stays and stated costs, and who is where on which day."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from pydantic import BaseModel

from deskmate_tools.text import fold
from deskmate_tools.travel.fares import Fare, FlightQuery
from deskmate_tools.travel.hotels import Stay
from deskmate_tools.travel.money import Money
from deskmate_tools.travel.places import Place
from deskmate_tools.travel.wishes import Wishes

_SAME_AREA_KM = 100
_STILL_NEEDS_A_BED = "04:00"
"""Whoever lands before this has the rest of the night to sleep."""

StatedKind = Literal["hotel_night", "fee", "travel", "other"]


@dataclass(frozen=True)
class Leg:
    """One direction of a ticket. It has no fare while the way home is not chosen."""

    day: date
    fare: Fare | None

    @property
    def arrives_on(self) -> date:
        return self.day + timedelta(self.fare.days_later if self.fare else 0)

    @property
    def nights_aboard(self) -> list[date]:
        nights = days_between(self.day, self.arrives_on)[:-1]
        return nights[:-1] if self.fare and (self.fare.arrives or "12:00") < _STILL_NEEDS_A_BED else nights

    def leaves_before_arrival_of(self, earlier: "Leg") -> bool:
        """Both times are local to the same place."""
        leaves, arrives = self.fare and self.fare.departs, earlier.fare and earlier.fare.arrives
        return (self.day, leaves or "24:00") <= (earlier.arrives_on, arrives or "")


class Journey(BaseModel):
    """One ticket: one way, or out and back."""

    query: FlightQuery
    fare: Fare
    home: Fare | None = None
    """The way home of a return, once chosen. Its price is the final one for both ways."""
    home_wishes: Wishes = Wishes()
    link: str | None = None
    dates_assumed: bool = False
    negotiated: bool = False
    """It is from the company's table, and stands beside live fares."""
    travellers: int = 1
    """How many take it. Its price is for one of them."""
    group: int = 0
    """Those who travel together have the same."""

    @property
    def price(self) -> Money:
        return (self.home or self.fare).price

    @property
    def legs(self) -> list[Leg]:
        back = self.query.back if self.fare.round_trip else None
        return [Leg(self.query.depart, self.fare), *([Leg(back, self.home)] if back else [])]

    @property
    def is_possible(self) -> bool:
        out, *home = self.legs
        return not any(leg.leaves_before_arrival_of(out) for leg in home)


class Lodging(BaseModel):
    place: Place
    stay: Stay


class Visit(BaseModel):
    """A place and dates, which make a trip without any ticket."""

    place: Place
    start: date
    end: date
    travellers: int = 1
    origin: Place | None = None


class Stated(BaseModel):
    """A cost that the traveller knows. A hotel night's is for one room, and any other is for everyone."""

    kind: StatedKind
    amount: Money
    note: str = ""


@dataclass(frozen=True)
class Group:
    """Those who make the same journeys."""

    travellers: int
    journeys: list[Journey]
    days: list[date]
    """Without personal days."""
    nights: list[date]
    """Those that need a bed at the company's cost: none aboard, and none before a personal day."""

    @property
    def comes_home(self) -> bool:
        return _comes_home(self.journeys)


class Itinerary(BaseModel):
    journeys: list[Journey] = []
    lodgings: list[Lodging] = []
    visit: Visit | None = None
    stated: list[Stated] = []
    personal_days: list[date] = []

    @property
    def start(self) -> date | None:
        return min(self._days(), default=None)

    @property
    def end(self) -> date | None:
        return max(self._days(), default=None)

    @property
    def comes_home(self) -> bool:
        return all(group.comes_home for group in self.groups)

    @property
    def travellers(self) -> int:
        return sum(group.travellers for group in self.groups)

    @property
    def destinations(self) -> list[Place]:
        stops = [stop for route in self._routes() for stop in _stops(route)]
        stops = stops or [*([self.visit.place] if self.visit else []), *(one.place for one in self.lodgings)]
        return list({stop.label: stop for stop in stops}.values())

    @property
    def groups(self) -> list[Group]:
        """Those with no ticket come last."""
        routes = self._routes()
        sizes = [max(journey.travellers for journey in route) for route in routes]
        others = (self.visit.travellers if self.visit else 1) - sum(sizes)
        found = [self._group(size, route, alone=len(routes) == 1) for size, route in zip(sizes, routes, strict=True)]
        return found + ([self._group(others, [], alone=True)] if others > 0 else [])

    def rooms_on(self, night: date) -> int:
        return sum(group.travellers for group in self.groups if night in group.nights)

    @property
    def nights(self) -> list[date]:
        return sorted({night for group in self.groups for night in group.nights})

    @property
    def nights_with_no_lodging(self) -> list[date]:
        return [n for n in self.nights if not any(o.stay.check_in <= n < o.stay.check_out for o in self.lodgings)]

    def shares_a_stop(self, other: "Itinerary") -> bool:
        return any(self.goes_to(theirs) for theirs in other.destinations)

    def goes_to(self, place: Place) -> bool:
        return any(_near(stop, place) for stop in self.destinations)

    def is_like(self, other: "Itinerary") -> bool:
        """The same choices, by whatever search they were found."""
        return self._choices() == other._choices()

    def group_for(self, new: Journey) -> int | None:
        """The group whose journey this one replaces or joins on to."""
        routes, start, end = self._routes(), new.query.origin, new.query.destination
        fitting = (
            [route for route in routes if _near(route[0].query.origin, end) and self.goes_to(start)],
            [r for r in routes if any(_same(j.query.origin, start) and _near(j.query.destination, end) for j in r)],
            [route for route in routes if any(_follows(old, new) or _follows(new, old) for old in route)],
        )
        return next((found[0][0].group for found in fitting if found), None)

    def leaves_too_early(self, new: Journey) -> bool:
        """Whether it starts from a place before its travellers have got there."""
        return any(
            _near(old.query.destination, new.query.origin)
            and old.query.destination in self.destinations
            and new.legs[0].leaves_before_arrival_of(old.legs[0])
            for old in self.journeys
            if old.group == self.group_for(new)
        )

    def with_journey(self, new: Journey, *, as_another_group: bool = False) -> "Itinerary":
        """A journey that joins on is another leg. Any other replaces its group's from the same place, or them all."""
        number = self.group_for(new)
        if number is None and as_another_group:
            number = max((journey.group for journey in self.journeys), default=-1) + 1
        others = [old for old in self.journeys if number not in (None, old.group)]
        own = [old for old in self.journeys if old.group == number]
        kept = [old for old in own if not _same(old.query.origin, new.query.origin)]
        diverted = any(not _near(old.query.destination, new.query.destination) for old in own if old not in kept)
        if diverted or not any(_follows(old, new) or _follows(new, old) for old in kept):
            kept = []
        # A search that names no number is for the same people as before.
        size = new.travellers if new.travellers > 1 else max((old.travellers for old in own), default=1)
        new = new.model_copy(update={"group": number or 0, "travellers": size})
        journeys = sorted([*others, *kept, new], key=lambda journey: (journey.group, journey.query.depart))
        bare = Itinerary(journeys=journeys)
        first, last = bare.start or date.min, (bare.comes_home and bare.end) or date.max
        # A hotel stays in the plan only while the traveller is still there on its nights.
        lodgings = [o for o in self.lodgings if bare.goes_to(o.place) and first <= o.stay.check_in < last]
        lodgings = [one for one in lodgings if one.stay.check_out <= last]
        return self.model_copy(update={"journeys": journeys, "lodgings": lodgings})

    def with_lodging(self, new: Lodging) -> "Itinerary":
        """It replaces those that share a night or a town with it, and a stated rate that has no night left."""
        kept = [
            old
            for old in self.lodgings
            if not _same(old.place, new.place)
            and (old.stay.check_out <= new.stay.check_in or new.stay.check_out <= old.stay.check_in)
        ]
        plan = self.model_copy(update={"lodgings": sorted([*kept, new], key=lambda one: one.stay.check_in)})
        plan.stated = [one for one in self.stated if one.kind != "hotel_night" or plan.nights_with_no_lodging]
        return plan

    def with_stated(self, new: Stated) -> "Itinerary":
        """It replaces one of the same kind and note, and an amount of 0 only removes that."""

        def is_replaced(old: Stated) -> bool:
            same_note = fold(old.note) == fold(new.note)
            if not new.amount.amount:
                return same_note or not new.note
            return new.kind == "hotel_night" or (same_note and (bool(new.note) or old.amount == new.amount))

        kept = [old for old in self.stated if not (old.kind == new.kind and is_replaced(old))]
        plan = self.model_copy(update={"stated": [*kept, new] if new.amount.amount else kept})
        if new.kind == "hotel_night" and new.amount.amount and self.lodgings and not self.nights_with_no_lodging:
            dates = Visit(place=self.lodgings[0].place, start=self._days()[0], end=self._days()[-1])
            plan.lodgings, plan.visit = [], self.visit or (None if self.comes_home else dates)
        return plan

    def place_on(self, day: date) -> Place:
        """Where a day is spent. The day of the journey home belongs to the last stop."""
        for lodging in self.lodgings:
            if lodging.stay.check_in <= day < lodging.stay.check_out:
                return lodging.place
        stops = self.destinations
        reached = [j.query.destination for j in self.journeys if j.query.depart <= day and j.query.destination in stops]
        return reached[-1] if reached else stops[0] if self.journeys else stops[-1]

    def _routes(self) -> list[list[Journey]]:
        numbers = dict.fromkeys(journey.group for journey in self.journeys)
        return [[journey for journey in self.journeys if journey.group == number] for number in numbers]

    def _group(self, size: int, route: list[Journey], *, alone: bool) -> Group:
        known = self._days() if alone else _travel_days(route) + ([] if _comes_home(route) else self._days()[-1:])
        days = days_between(min(known), max(known)) if known else []
        aboard = {night for journey in route for leg in journey.legs for night in leg.nights_aboard}
        nights = [day for day in days[:-1] if day not in aboard and day + timedelta(1) not in self.personal_days]
        return Group(size, route, [day for day in days if day not in self.personal_days], nights)

    def _days(self) -> list[date]:
        """Tickets there and back settle the dates that a visit only announced."""
        routes = self._routes()
        visit = None if routes and all(map(_comes_home, routes)) else self.visit
        stays = [day for one in self.lodgings for day in (one.stay.check_in, one.stay.check_out)]
        return sorted([*_travel_days(self.journeys), *stays, *([visit.start, visit.end] if visit else [])])

    def _choices(self) -> list[object]:
        journeys = [
            (j.travellers, [(leg.day, leg.fare and leg.fare.model_dump(exclude={"home_token"})) for leg in j.legs])
            for j in self.journeys
        ]
        return [journeys, [one.stay for one in self.lodgings], self.visit, self.stated, self.personal_days]


def days_between(first: date, last: date) -> list[date]:
    return [first + timedelta(n) for n in range((last - first).days + 1)]


def _travel_days(journeys: list[Journey]) -> list[date]:
    days = [day for journey in journeys for leg in journey.legs for day in (leg.day, max(leg.day, leg.arrives_on))]
    return days + [journey.query.back for journey in journeys if journey.query.back]


def _comes_home(route: list[Journey]) -> bool:
    return bool(route) and (route[0].fare.round_trip or len(_stops(route)) < len(route))


def _stops(route: list[Journey]) -> list[Place]:
    stops = [journey.query.destination for journey in route]
    return stops[:-1] if len(stops) > 1 and _near(stops[-1], route[0].query.origin) else stops


def _same(one: Place, other: Place) -> bool:
    return one.km_to(other.point) <= _SAME_AREA_KM / 2


def _near(one: Place, other: Place) -> bool:
    return one.km_to(other.point) <= _SAME_AREA_KM or bool({*one.airports} & {*other.airports})


def _follows(first: Journey, then: Journey) -> bool:
    """`then` goes on from where `first` arrived, or comes back to where it began."""
    joins = _near(first.query.destination, then.query.origin) or _near(first.query.origin, then.query.destination)
    return joins and first.query.depart <= then.query.depart
