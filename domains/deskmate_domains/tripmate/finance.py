"""The list of work trips that finance gets: in English, with numbers as numbers in one currency."""

from datetime import date, datetime
from typing import get_args

from sqlalchemy import Engine

from deskmate_domains.contract import Register
from deskmate_domains.tripmate import trip_wording
from deskmate_tools.language import speaking
from deskmate_tools.people.person import People
from deskmate_tools.travel.costs import Category
from deskmate_tools.travel.marks import verdict
from deskmate_tools.travel.trips import Status, Trip, Trips

Row = dict[str, str | int | None]
COLUMNS = (
    "trip status traveller_id traveller planned_by destination start end purpose choices total currency left_out "
    "policy sent_at decided_by reason email department cost_centre travellers decision decided_at policy_reason "
    "fare hotel allowance other booked rate"
).split()


def rows(engine: Engine, status: str | None, first: date | None, last: date | None) -> list[Row]:
    wanted = next((one for one in get_args(Status) if one == status), None)
    with speaking("en"):
        return [_row(trip, People(engine)) for trip in Trips(engine).listed(wanted, first, last)]


def _row(stored: Trip, people: People) -> Row:
    trip = stored.model_copy(update={"costing": stored.books or stored.costing})
    email = trip.email or people.email_of(trip.traveller_id)
    entry = None if trip.department and trip.cost_centre else people.entry(email)
    row: Row = dict.fromkeys(COLUMNS) | dict.fromkeys(("left_out", "policy", "decided_by", "reason"), "")
    row |= {
        "trip": trip.id,
        "status": trip.status,
        "traveller_id": trip.traveller_id,
        "traveller": trip.traveller_name,
        "planned_by": trip.user_id,
        "destination": trip_wording.where(trip),
        "start": trip.plan.start.isoformat() if trip.plan.start else None,
        "end": trip.plan.end.isoformat() if trip.plan.end else None,
        "purpose": trip.purpose,
        "choices": " | ".join("; ".join(cost) for cost in trip_wording.costs(trip)),
        "email": email,
        "department": trip.department or (entry.department if entry else None),
        "cost_centre": trip.cost_centre or (entry.cost_centre if entry else None),
    }
    if request := trip.request:
        row |= {"sent_at": _moment(request.sent_at), "decided_by": request.decided_by_name, "reason": request.reason}
        row |= {"decision": request.decision, "decided_at": _moment(request.decided_at)}
    return row | _amounts(trip)


def _amounts(trip: Trip) -> Row:
    if not (costing := trip.costing):
        return {}
    paid = trip.booking.in_books if trip.booking else None
    prices = [*(cost.price for cost in costing.costs), *([paid] if paid else [])]
    rates = {
        f"1 {price.original.currency} = {price.rate or round(price.shown.amount / price.original.amount, 4)} "
        f"{price.shown.currency} on {price.rate_of}": None
        for price in prices
        if price.original and price.original.amount
    }
    return {
        "total": str(costing.total.amount),
        "currency": costing.total.currency,
        "left_out": "; ".join(costing.left_out),
        "policy": verdict(costing.marks),
        "policy_reason": trip.summary if costing.is_over_policy and trip.request else None,
        "travellers": costing.travellers,
        **{category: str(costing.share(trip.plan, category)) for category in get_args(Category)},
        # With no rate, the amount keeps its currency, so that no sum takes it for the others'.
        "booked": str(paid.shown.amount if paid.shown.currency == costing.total.currency else paid.shown)
        if paid
        else None,
        "rate": "; ".join(rates),
    }


def _moment(at: datetime | None) -> str | None:
    return at.isoformat("T", "seconds") if at else None


REGISTER = Register(
    title="Trips",
    columns=COLUMNS,
    shown=("trip", "traveller", "department", "destination", "start", "end", "status", "total", "currency", "booked"),
    statuses=get_args(Status),
    rows=lambda resources, status, first, last: rows(resources.database, status, first, last),
)
