"""A trip as a record: its versions, what each costs, and what became of those that were sent for approval."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator
from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select, update

from deskmate_tools.errors import ToolError
from deskmate_tools.language import _
from deskmate_tools.referrals import ReferralRow, Referrals
from deskmate_tools.travel.costs import Costing
from deskmate_tools.travel.itinerary import Itinerary
from deskmate_tools.travel.money import Money, Price, add_up
from deskmate_tools.travel.options import Scope
from deskmate_tools.travel.tables import TripRow

Status = Literal["planned", "waiting", "approved", "declined", "confirmed", "booked", "cancelled"]
GOING_AHEAD = ("approved", "confirmed", "booked")


class Booking(BaseModel):
    """What was really paid for everything but the allowance."""

    paid: Price
    in_books: Price


class Version(BaseModel):
    plan: Itinerary = Field(default_factory=Itinerary)
    costing: Costing | None = None
    """None while nothing has a price."""
    books: Costing | None = None
    """The same for finance: in English, and in the company's currency."""
    booking: Booking | None = None

    def whole_cost(self, *, in_books: bool = False) -> list[Money]:
        """Once it is booked, what was paid and the allowance. These stay apart only if a rate was missing."""
        costing = (self.books or self.costing) if in_books else self.costing
        if not self.booking:
            return [costing.total] if costing else []
        paid = (self.booking.in_books if in_books else self.booking.paid).shown
        if not (costing and (allowance := costing.share(self.plan, "allowance"))):
            return [paid]
        return add_up([paid, Money(amount=allowance, currency=costing.total.currency)])


class Request(BaseModel):
    """One time that a trip was sent for approval. A decision belongs to this, and is never changed."""

    approval_id: str
    sent_at: datetime
    version: Version | None = None
    manager_email: str | None = None
    decision: Literal["approved", "declined"] | None = None
    decided_at: datetime | None = None
    decided_by: str = ""
    decided_by_name: str = ""
    reason: str = ""


class Trip(Version):
    """Its own plan is the version on record, of which the status speaks."""

    id: int = 0
    """0 until it is stored."""
    user_id: str
    """Who planned it: the traveller, or a coordinator."""
    traveller_id: str
    traveller_name: str
    email: str = ""
    department: str = ""
    cost_centre: str = ""
    """With the two before it, as the directory had them at the time."""
    thread: str
    private: bool
    personal: bool | None = False
    """None until the traveller has said whether it is for work."""
    trial: bool = False
    """A made-up person planned it."""
    status: Status = "planned"
    draft: Version | None = None
    """Changes that have not been sent or confirmed since the status was reached."""
    purpose: str = ""
    summary: str = ""
    revision: int = 0
    """Counts the changes, so that what is sent is what was shown."""
    requests: list[Request] = []
    calendar_id: str = ""
    """Fixed when it is confirmed, as it may be sent for approval later."""

    @model_validator(mode="after")
    def _complete_a_request_stored_without_its_version(self) -> Self:
        if self.requests and not self.requests[-1].version and self.status in ("waiting", "approved", "declined"):
            self.requests[-1].version = self.version
            self.requests[-1].decision = self.status if self.status in ("approved", "declined") else None
        return self

    @property
    def is_company_travel(self) -> bool:
        """Any other trip is seen by its traveller alone."""
        return self.personal is False and not self.trial

    @property
    def calendar_uid(self) -> str:
        """It never changes, so that a calendar replaces the trip's events."""
        first = self.requests[0].approval_id if self.requests else f"{self.traveller_id}-trip-{self.id}"
        return self.calendar_id or first

    @property
    def version(self) -> Version:
        return Version(**{name: getattr(self, name) for name in Version.model_fields})

    @property
    def latest(self) -> "Trip":
        """With its draft in place of the version on record."""
        return self.as_of(self.draft, "planned") if self.draft else self

    @property
    def request(self) -> Request | None:
        """The one that the status speaks of."""
        last = self.requests[-1] if self.requests and self.status not in ("planned", "confirmed") else None
        return last if last and (not last.version or last.version.plan == self.plan) else None

    def as_of(self, version: Version, status: Status) -> "Trip":
        return self.model_copy(update=dict(version) | {"status": status, "draft": None})

    def is_between(self, first: date | None, last: date | None) -> bool:
        """Whether any of its days is."""
        if not (self.plan.start and self.plan.end):
            return not (first or last)
        return self.plan.start <= (last or date.max) and (first or date.min) <= self.plan.end


class Trips:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def add(self, trip: Trip) -> Trip:
        with Session(self._engine) as session, session.begin():
            session.add(row := TripRow(**_columns(trip)))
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
        return self._where((col(TripRow.user_id) == user_id) | (col(TripRow.traveller_id) == user_id))

    def within(self, scope: Scope) -> list[Trip]:
        """Those that a message may speak of without a number. The thread's own come first."""
        own = self._where(col(TripRow.user_id) == scope.user_id)
        here = [trip for trip in own if trip.thread == scope.thread]
        return here or [trip for trip in own if trip.private and scope.continues_a_dm][:1]

    def listed(self, status: Status | None = None, first: date | None = None, last: date | None = None) -> list[Trip]:
        """Everyone's work trips."""
        stored = self._where(col(TripRow.status).in_([status, "waiting"])) if status else self._where()
        return [t for t in stored if t.is_company_travel and status in (None, t.status) and t.is_between(first, last)]

    def books_currency(self) -> str | None:
        """That of the earliest trip which has one."""
        currency = col(TripRow.trip)["books"]["total"]["currency"].as_string()
        with Session(self._engine) as session:
            return session.exec(select(currency).where(currency.is_not(None)).order_by(col(TripRow.id))).first()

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
        return [trip.latest if trip.status == "planned" else trip for trip in trips]


def erase(session: Session, user_id: str, email: str | None) -> int:
    """Deletes a person's trips, and takes their name and words off those that they planned or decided for others."""
    gone = session.exec(delete(TripRow).where(col(TripRow.traveller_id) == user_id)).rowcount
    for row in session.exec(select(TripRow)).all():
        trip = _trip(row)
        if trip.user_id == user_id:
            trip.user_id, trip.summary, trip.thread = trip.traveller_id, "", ""
        for request in trip.requests:
            if request.decided_by == user_id:
                request.decided_by = request.decided_by_name = request.reason = ""
            if email and request.manager_email == email.lower():
                request.manager_email = None
        if trip != _trip(row):
            row.user_id, row.trip, row.writes = trip.user_id, _columns(trip)["trip"], row.writes + 1
    return int(gone)


def prune(session: Session, cutoff: datetime, *, company_travel: bool) -> None:
    """Deletes the trips of that kind which had ended, and were last changed, before the cutoff."""
    for row in session.exec(select(TripRow).where(col(TripRow.changed_at) < cutoff)).all():
        trip = _trip(row)
        ends = [version.plan.end for version in (trip, trip.latest) if version.plan.end and not trip.trial]
        if trip.is_company_travel == company_travel and all(end < cutoff.date() for end in ends):
            session.delete(row)


def _columns(trip: Trip) -> dict[str, Any]:
    return {
        "user_id": trip.user_id,
        "traveller_id": trip.traveller_id,
        "status": trip.status,
        "trip": trip.model_dump(mode="json", exclude={"id"}),
        "changed_at": datetime.now(UTC),
    }


def _trip(row: TripRow) -> Trip:
    return Trip.model_validate(row.trip | {"id": row.id})
