"""A trip as a record: what was chosen, what it costs, and what became of its approval."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select, update

from deskmate_tools.errors import ToolError
from deskmate_tools.language import _
from deskmate_tools.referrals import ReferralRow, Referrals
from deskmate_tools.travel.costs import Costing
from deskmate_tools.travel.itinerary import Itinerary
from deskmate_tools.travel.options import Scope
from deskmate_tools.travel.tables import TripRow

Status = Literal["planned", "waiting", "approved", "declined", "cancelled"]


class Request(BaseModel):
    """One time that a trip was sent for approval."""

    approval_id: str
    sent_at: datetime
    manager_email: str | None = None
    decided_by: str = ""
    decided_by_name: str = ""
    reason: str = ""


class Trip(BaseModel):
    id: int = 0
    """0 until it is stored."""
    user_id: str
    """Who planned it: the traveller, or a coordinator."""
    traveller_id: str
    traveller_name: str
    thread: str
    private: bool
    status: Status = "planned"
    plan: Itinerary = Field(default_factory=Itinerary)
    costing: Costing | None = None
    """None when the trip is known only by its summary."""
    purpose: str = ""
    summary: str = ""
    revision: int = 0
    """Counts the changes to the plan. An approval is for one revision."""
    requests: list[Request] = []

    @property
    def request(self) -> Request | None:
        """The one that the status speaks of."""
        return self.requests[-1] if self.requests and self.status != "planned" else None


class Trips:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def add(self, trip: Trip) -> Trip:
        with Session(self._engine) as session, session.begin():
            session.add(row := TripRow(user_id=trip.user_id, traveller_id=trip.traveller_id, **_columns(trip)))
            session.flush()
            return _trip(row)

    def change(self, number: int, changed: Callable[[Trip], Trip]) -> Trip:
        """Stores what `changed` makes of the trip as it is now. It is asked again if someone else wrote first."""
        while True:
            with Session(self._engine) as session:
                row = session.get(TripRow, number)
            if row is None:
                raise ToolError(_("That trip is no longer on record."))
            trip = changed(self._as_they_stand([row])[0])
            unchanged = update(TripRow).where(col(TripRow.id) == number, col(TripRow.writes) == row.writes)
            with self._engine.begin() as connection:
                if connection.execute(unchanged.values(writes=row.writes + 1, **_columns(trip))).rowcount:
                    return trip

    def of(self, user_id: str) -> list[Trip]:
        """Those that a person takes or planned. Like every list here, the last changed comes first."""
        return self._where(_involves(user_id))

    def current(self, scope: Scope) -> Trip | None:
        own = self._where(col(TripRow.user_id) == scope.user_id)
        earlier = [trip for trip in own if trip.private and scope.continues_a_dm]
        return next((trip for trip in [*(one for one in own if one.thread == scope.thread), *earlier]), None)

    def listed(self, status: Status | None = None) -> list[Trip]:
        stored = self._where(col(TripRow.status).in_([status, "waiting"])) if status else self._where()
        return [trip for trip in stored if status in (None, trip.status)]

    def sent_as(self, approval_id: str) -> Trip | None:
        """The trip that this approval sent, even if it has changed since."""
        lists = (self.listed(status) for status in ("waiting", None))
        return next(
            (t for trips in lists for t in trips if any(r.approval_id == approval_id for r in t.requests)), None
        )

    def _where(self, *conditions: Any) -> list[Trip]:
        query = select(TripRow).where(*conditions).order_by(col(TripRow.changed_at).desc())
        with Session(self._engine) as session:
            rows = session.exec(query).all()
        return self._as_they_stand(rows)

    def _as_they_stand(self, rows: Sequence[TripRow]) -> list[Trip]:
        """A trip waits for only as long as its referral does. The decision is kept here, as it outlives that."""
        trips = list(map(_trip, rows))
        if sent := {trip.requests[-1].approval_id: trip for trip in trips if trip.status == "waiting"}:
            is_live = col(ReferralRow.id).in_(sent), col(ReferralRow.state) != "closed"
            for ended in sent.keys() - {referral.id for referral in Referrals(self._engine).where(*is_live)}:
                sent[ended].status = "planned"
        return trips


def erase(session: Session, user_id: str, email: str | None) -> int:
    """Deletes a person's trips, and takes their name and words off those that they were asked to decide."""
    gone = session.exec(delete(TripRow).where(_involves(user_id))).rowcount
    for row in session.exec(select(TripRow)).all():
        trip = _trip(row)
        for request in trip.requests:
            if request.decided_by == user_id:
                request.decided_by = request.decided_by_name = request.reason = ""
            if email and request.manager_email == email.lower():
                request.manager_email = None
        if trip != _trip(row):
            row.trip, row.writes = _columns(trip)["trip"], row.writes + 1
    return int(gone)


def prune(session: Session, cutoff: datetime) -> None:
    session.exec(delete(TripRow).where(col(TripRow.changed_at) < cutoff))


def _involves(user_id: str) -> Any:
    return (col(TripRow.user_id) == user_id) | (col(TripRow.traveller_id) == user_id)


def _columns(trip: Trip) -> dict[str, Any]:
    return {
        "status": trip.status,
        "trip": trip.model_dump(mode="json", exclude={"id"}),
        "changed_at": datetime.now(UTC),
    }


def _trip(row: TripRow) -> Trip:
    return Trip.model_validate(row.trip | {"id": row.id})
