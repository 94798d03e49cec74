"""The company's own fare table."""

import asyncio
from collections.abc import Sequence

from sqlalchemy import Engine
from sqlmodel import Session, select

from deskmate_tools.travel.fares import Fare, FlightQuery, Quote
from deskmate_tools.travel.tables import FareRow


class FareTable:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def quote(self, query: FlightQuery) -> Quote:
        rows = await asyncio.to_thread(self._rows)
        return Quote(source="the company's fare table, not live prices", fares=matching(rows, query))

    def is_empty(self) -> bool:
        with Session(self._engine) as session:
            return session.exec(select(FareRow.id).limit(1)).first() is None

    def _rows(self) -> Sequence[FareRow]:
        with Session(self._engine) as session:
            return session.exec(select(FareRow)).all()


def matching(rows: Sequence[FareRow], query: FlightQuery) -> list[Fare]:
    return [
        Fare.model_validate(row.fare)
        for row in rows
        if set(row.origin_airports) & set(query.origin.airports)
        and set(row.destination_airports) & set(query.destination.airports)
        and (row.valid_from or query.depart) <= query.depart <= (row.valid_until or query.depart)
    ]
