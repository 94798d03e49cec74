"""The company's own fare table."""

import asyncio
from collections.abc import Sequence

from sqlalchemy import Engine
from sqlmodel import Session, delete, select

from deskmate_tools.travel.fares import Fare, FlightQuery, Quote
from deskmate_tools.travel.tables import FareRow


class FareTable:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def quote(self, query: FlightQuery) -> Quote:
        rows = await asyncio.to_thread(self._matching, query)
        fares = [Fare.model_validate(row.fare) for row in rows]
        # A one-way fare must not win as the cheapest return. The other kind is shown only when it is all there is.
        wanted = [fare for fare in fares if fare.round_trip == (query.back is not None)]
        imported_at = rows[0].imported_at if rows else None
        return Quote(source="the company's fare table", fares=wanted or fares, quoted_at=imported_at)

    def replace(self, rows: Sequence[FareRow]) -> None:
        with Session(self._engine) as session, session.begin():
            session.exec(delete(FareRow))
            session.add_all(rows)

    def is_empty(self) -> bool:
        with Session(self._engine) as session:
            return session.exec(select(FareRow.id).limit(1)).first() is None

    def _matching(self, query: FlightQuery) -> list[FareRow]:
        with Session(self._engine) as session:
            return [
                row
                for row in session.exec(select(FareRow))
                if set(row.origin_airports) & set(query.origin.airports)
                and set(row.destination_airports) & set(query.destination.airports)
                and (row.valid_from or query.depart) <= query.depart <= (row.valid_until or query.depart)
            ]
