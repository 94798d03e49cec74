"""What a traveller can choose, and what they have chosen: journeys and stays."""

from datetime import date

from pydantic import BaseModel

from deskmate_tools.travel.fares import Fare, FlightQuery
from deskmate_tools.travel.hotels import Stay
from deskmate_tools.travel.money import Money
from deskmate_tools.travel.places import Place

_SAME_AREA_KM = 100


class Journey(BaseModel):
    """One ticket: one way, or out and back."""

    query: FlightQuery
    fare: Fare
    home: Fare | None = None
    """The flight home of a live return, once chosen. Its price is the final one for both ways."""
    link: str | None = None
    dates_assumed: bool = False
    travellers: int = 1
    """How many are going. Every price is for one of them."""

    @property
    def price(self) -> Money:
        return (self.home or self.fare).price


class Lodging(BaseModel):
    place: Place
    stay: Stay


class Itinerary(BaseModel):
    journeys: list[Journey] = []
    lodgings: list[Lodging] = []

    @property
    def start(self) -> date | None:
        return min(self._days(), default=None)

    @property
    def end(self) -> date | None:
        return max(self._days(), default=None)

    @property
    def comes_home(self) -> bool:
        if not self.journeys:
            return False
        first, last = self.journeys[0], self.journeys[-1]
        return first.fare.round_trip or (first is not last and _near(last.query.destination, first.query.origin))

    @property
    def destinations(self) -> list[Place]:
        stops = [journey.query.destination for journey in self.journeys]
        if len(stops) > 1 and _near(stops[-1], self.journeys[0].query.origin):
            stops.pop()
        return stops or [lodging.place for lodging in self.lodgings]

    def shares_a_stop(self, other: "Itinerary", *, or_home: bool = False) -> bool:
        """With `or_home`, the other may also be the way back to where this one began."""
        stops = [*self.destinations, *(journey.query.origin for journey in self.journeys[:1] if or_home)]
        return any(_near(stop, theirs) for stop in stops for theirs in other.destinations)

    def is_like(self, other: "Itinerary") -> bool:
        """The same choices, by whatever search they were found."""
        return self._choices() == other._choices()

    def _choices(self) -> list[object]:
        journeys = [
            (
                j.query.depart,
                j.query.back,
                [fare.model_dump(exclude={"home_token"}) for fare in (j.fare, j.home) if fare],
            )
            for j in self.journeys
        ]
        return [*journeys, *(lodging.stay for lodging in self.lodgings)]

    def with_journey(self, new: Journey) -> "Itinerary":
        """A journey that joins on is another leg. Any other replaces the one from the same place, or them all."""
        kept = [old for old in self.journeys if not _same(old.query.origin, new.query.origin)]
        diverted = any(
            not _near(old.query.destination, new.query.destination) for old in self.journeys if old not in kept
        )
        if diverted or not any(_follows(old, new) or _follows(new, old) for old in kept):
            kept = []
        journeys = sorted([*kept, new], key=lambda journey: journey.query.depart)
        ends = [journey.query.destination for journey in journeys]
        first = journeys[0].query.depart
        last = max(journey.query.back or journey.query.depart for journey in journeys) if new.query.back else date.max
        # A hotel stays in the plan only while the traveller is still there on its nights.
        lodgings = [
            one
            for one in self.lodgings
            if any(_near(one.place, end) for end in ends) and first <= one.stay.check_in and one.stay.check_out <= last
        ]
        return Itinerary(journeys=journeys, lodgings=lodgings)

    def with_lodging(self, new: Lodging) -> "Itinerary":
        """It replaces those that share a night or a town with it."""
        kept = [
            old
            for old in self.lodgings
            if not _same(old.place, new.place)
            and (old.stay.check_out <= new.stay.check_in or new.stay.check_out <= old.stay.check_in)
        ]
        return Itinerary(journeys=self.journeys, lodgings=sorted([*kept, new], key=lambda one: one.stay.check_in))

    def place_on(self, day: date) -> Place:
        """Where a day is spent. The day of the journey home belongs to the last stop."""
        for lodging in self.lodgings:
            if lodging.stay.check_in <= day < lodging.stay.check_out:
                return lodging.place
        stops = self.destinations
        reached = [j.query.destination for j in self.journeys if j.query.depart <= day and j.query.destination in stops]
        return reached[-1] if reached else stops[0] if self.journeys else stops[-1]

    def _days(self) -> list[date]:
        travel = [day for j in self.journeys for day in (j.query.depart, j.query.back) if day]
        return travel + [day for one in self.lodgings for day in (one.stay.check_in, one.stay.check_out)]


def _same(one: Place, other: Place) -> bool:
    return one.km_to(other.point) <= _SAME_AREA_KM / 2


def _near(one: Place, other: Place) -> bool:
    return one.km_to(other.point) <= _SAME_AREA_KM or bool({*one.airports} & {*other.airports})


def _follows(first: Journey, then: Journey) -> bool:
    """`then` goes on from where `first` arrived, or comes back to where it began."""
    joins = _near(first.query.destination, then.query.origin) or _near(first.query.origin, then.query.destination)
    return joins and first.query.depart <= then.query.depart
