"""The company's hotels and their nightly rates."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from pydantic import BaseModel
from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select

from deskmate_tools.travel.money import Money
from deskmate_tools.travel.places import Place, Point
from deskmate_tools.travel.tables import HotelRow

NEAR_KM = 20


class HotelRate(BaseModel):
    """One row of the table: a hotel's price for one room for a night, between two dates."""

    name: str
    city: str
    point: Point
    nightly: Money
    notes: str | None = None
    link: str | None = None
    valid_from: date | None = None
    valid_until: date | None = None

    def holds_on(self, night: date) -> bool:
        return (self.valid_from or night) <= night <= (self.valid_until or night)


class Stay(BaseModel):
    """One room at one hotel, priced night by night."""

    hotel: HotelRate
    check_in: date
    nights: list[Money]

    @property
    def check_out(self) -> date:
        return self.check_in + timedelta(len(self.nights))

    @property
    def price(self) -> Money:
        return Money(amount=sum(night.amount for night in self.nights), currency=self.nights[0].currency)

    @property
    def dearest_night(self) -> Money:
        return max(self.nights, key=lambda night: night.amount)


def stays(table: Iterable[HotelRate], place: Place, check_in: date, check_out: date) -> list[Stay]:
    """The hotels near a place that have a rate for every night. A season's rate comes before the year's."""
    hotels: dict[tuple[str, str, str], list[HotelRate]] = defaultdict(list)
    for rate in table:
        if place.km_to(rate.point) <= NEAR_KM:
            hotels[rate.name, rate.city, rate.nightly.currency].append(rate)
    nights = [check_in + timedelta(n) for n in range((check_out - check_in).days)]
    found = []
    for rates in hotels.values():
        rates.sort(key=lambda r: ((r.valid_until or date.max) - (r.valid_from or date.min), r.nightly.amount))
        priced = [first for night in nights if (first := next((r for r in rates if r.holds_on(night)), None))]
        if nights and len(priced) == len(nights):
            found.append(Stay(hotel=priced[0], check_in=check_in, nights=[rate.nightly for rate in priced]))
    return found


class HotelTable:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def rates(self) -> list[HotelRate]:
        with Session(self._engine) as session:
            return [
                HotelRate.model_validate(row.rate) for row in session.exec(select(HotelRow).order_by(col(HotelRow.id)))
            ]

    def replace(self, rates: Sequence[HotelRate]) -> None:
        with Session(self._engine) as session, session.begin():
            session.exec(delete(HotelRow))
            session.add_all(HotelRow(rate=rate.model_dump(mode="json")) for rate in rates)

    def is_empty(self) -> bool:
        with Session(self._engine) as session:
            return session.exec(select(HotelRow.id).limit(1)).first() is None
