"""Travellers' profiles."""

from collections.abc import Mapping

from pydantic import BaseModel
from sqlalchemy import Engine
from sqlmodel import Session, select

from deskmate_tools.travel.money import Money
from deskmate_tools.travel.tables import TravellerRow


class Traveller(BaseModel):
    name: str
    home_city: str | None = None
    country: str | None = None
    interests: str | None = None
    budget: Money | None = None
    """Private: it may be used only where nobody but the traveller can read."""


class Travellers:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def find(self, user_id: str) -> Traveller | None:
        with Session(self._engine) as session:
            row = session.get(TravellerRow, user_id)
            return Traveller.model_validate(row.profile) if row else None

    def save(self, profiles: Mapping[str, Traveller]) -> None:
        with Session(self._engine) as session, session.begin():
            for user_id, profile in profiles.items():
                session.merge(TravellerRow(user_id=user_id, profile=profile.model_dump(mode="json")))

    def is_empty(self) -> bool:
        with Session(self._engine) as session:
            return session.exec(select(TravellerRow.user_id).limit(1)).first() is None
