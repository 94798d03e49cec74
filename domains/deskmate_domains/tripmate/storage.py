"""TripMate's tables, and its share of erasure and retention."""

import asyncio
from datetime import UTC, datetime, timedelta

from sqlmodel import Session, col, delete

from deskmate_domains.contract import Job, Resources, Storage
from deskmate_tools.text import count
from deskmate_tools.travel import options, trips
from deskmate_tools.travel.tables import FareRow, FlightSearchesRow, HotelRow, OptionRow, TravellerRow, TripRow


def _erase(session: Session, member_id: str, email: str | None) -> list[str]:
    keys = [member_id, (email or member_id).lower()]
    profiles = session.exec(delete(TravellerRow).where(col(TravellerRow.user_id).in_(keys))).rowcount
    options.erase(session, member_id)
    gone = trips.erase(session, member_id, email)
    return [count(profiles, "profile"), *([count(gone, "trip")] if gone else [])]


def _prune(session: Session, cutoff: datetime) -> None:
    options.prune(session, cutoff)
    trips.prune(session, cutoff, company_travel=False)


async def _prune_work_trips(resources: Resources) -> None:
    def prune() -> None:
        cutoff = datetime.now(UTC) - timedelta(resources.options.trip_retention_days)
        with Session(resources.database) as session, session.begin():
            trips.prune(session, cutoff, company_travel=True)

    await asyncio.to_thread(prune)


RETENTION = Job("trip_retention", lambda _options: timedelta(days=1), _prune_work_trips, at_start=True)


STORAGE = Storage(
    tables=[TravellerRow, FareRow, FlightSearchesRow, HotelRow, OptionRow, TripRow],
    migrations="deskmate_domains.tripmate:migrations",
    erase=_erase,
    prune=_prune,
)
