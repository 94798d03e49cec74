"""The travel tables."""

from datetime import date, datetime

from sqlalchemy import JSON
from sqlmodel import Field, SQLModel


class TravellerRow(SQLModel, table=True):
    __tablename__ = "traveller"

    user_id: str = Field(primary_key=True)
    profile: dict[str, object] = Field(sa_type=JSON)


class FareRow(SQLModel, table=True):
    __tablename__ = "fare"

    id: int | None = Field(default=None, primary_key=True)
    origin_airports: list[str] = Field(sa_type=JSON)
    destination_airports: list[str] = Field(sa_type=JSON)
    valid_from: date | None = None
    valid_until: date | None = None
    fare: dict[str, object] = Field(sa_type=JSON)
    imported_at: datetime


class FlightSearchesRow(SQLModel, table=True):
    __tablename__ = "flight_searches"

    month: str = Field(primary_key=True)
    used: int
