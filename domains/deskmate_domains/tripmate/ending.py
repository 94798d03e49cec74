"""How a trip ends: confirmed where it needs no approval, booked at its real price, or withdrawn."""

import asyncio
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from deskmate_domains.contract import Choice, Proposal, Run, ToolError, ToolResult, tool
from deskmate_domains.tripmate import approval, party, trip_wording, trips
from deskmate_domains.tripmate.decisions import calendar_of, tell_the_traveller
from deskmate_domains.tripmate.planning import Amount, Currency, Number, as_stated
from deskmate_domains.tripmate.providers import TravelProviders
from deskmate_domains.tripmate.reports import Report
from deskmate_tools.language import _
from deskmate_tools.text import literal
from deskmate_tools.travel.money import Money
from deskmate_tools.travel.trips import GOING_AHEAD, Booking, Trip, Trips

_WELL_ABOVE = Decimal("1.1")
_Reason = Annotated[str, Field(max_length=1000, description="Only if they said why it is over policy")]


def needs_approval(run: Run, trip: Trip) -> bool:
    """With no approvers, nobody could give it."""
    return bool(run.resources.options.approvers_channel and trip.costing and trip.costing.needs_approval)


@tool("read", name="confirmTrip")
async def confirm_trip(run: Run, trip: Number | None = None) -> ToolResult:
    """Confirm a trip that needs no approval, which gives its calendar file. Use it when the asker says that they are
    going. Do not use it unasked."""
    before = await trips.meant(run, trip)
    latest, remarks = before.latest, []
    if latest.personal is None:
        return Report(trip=before).result(private=run.private)
    if latest.status not in GOING_AHEAD:
        if latest.status != "planned" or before.status == "declined":
            raise ToolError(
                _("Only its approver can let this trip go ahead. {trip}").format(trip=trip_wording.brief(before))
            )
        who = await party.of(run, latest.traveller_id)
        version = await trips.costed(run, who, latest.plan, for_work=not latest.personal)
        if needs_approval(run, latest.as_of(version, "planned")):
            raise ToolError(_("This trip needs approval, so send it for approval instead."))
        latest = await _stored(run, latest.as_of(version, "confirmed"))
        await trips.take_back(run.resources, before, _("{trip} has changed, so this request no longer stands."))
        remarks = [_("It is confirmed. Once you have booked, mark it as booked, with the real price.")]
    files = await asyncio.to_thread(calendar_of, latest, datetime.now(UTC))
    if remarks:
        await tell_the_traveller(run.resources, latest, literal(trip_wording.brief(latest)), files)
    return Report(trip=latest, remarks=remarks, files=files).result(private=run.private)


async def _propose_booking(run: Run, amount: float, currency: str, trip: int | None, reason: str | None) -> Proposal:
    before = await trips.meant(run, trip)
    meant, paid = before.latest.model_copy(), as_stated(run, amount, currency)
    if meant.personal is None:
        raise ToolError(trip_wording.standing(meant)[0])
    rates = run.resources.shared(TravelProviders).rates
    own, in_books = (one.total.currency if one else None for one in (meant.costing, meant.books or meant.costing))
    meant.booking = Booking(
        paid=await rates.priced(paid, own),
        in_books=await rates.priced(paid, in_books),
    )
    if why := await _why_it_goes_to_the_approver(run, before, meant):
        meant.summary = reason or (before.summary if not before.draft else "")
        if meant.costing and meant.costing.is_over_policy and not meant.summary:
            values = {"trip": str(meant.id), "amount": str(paid.amount), "currency": paid.currency}
            form = Choice(label=_("Give a reason"), message=_("Mark as booked"), form="booking_reason", values=values)
            raise approval.needs_a_reason(meant.costing, form)
        return await approval.proposal_of(run, meant.model_copy(update={"status": "waiting"}), [why])
    meant.status = "waiting" if meant.status == "waiting" else "booked"
    text = _("Mark as booked for {price}, without the allowance: {trip}")
    return Proposal(
        where=_("the record of trips"),
        text=text.format(price=meant.booking.paid, trip=trip_wording.brief(before.latest)),
        button=_("Mark as booked"),
        data={"trip": meant.model_dump(mode="json")},
    )


async def _why_it_goes_to_the_approver(run: Run, before: Trip, booked: Trip) -> str:
    """Empty if it does not."""
    options, rates = run.resources.options, run.resources.shared(TravelProviders).rates
    if booked.personal or not (options.approvers_channel and booked.booking):
        return ""
    paid, costing = booked.booking.paid.shown, booked.costing
    allowance = costing.share(booked.plan, "allowance") if costing else Decimal(0)
    if costing and paid.currency != costing.total.currency:
        return _("I have no exchange rate to compare the price that was paid.")
    if booked.request and booked.status != "declined":
        sent = Money(amount=costing.total.amount - allowance if costing else 0, currency=paid.currency)
        above = _("It was booked for {price}, which is well above the {sent} in the earlier request.")
        return above.format(price=paid, sent=sent) if paid.amount > sent.amount * _WELL_ABOVE else ""
    limit = options.travel_rules.approval_above
    real = limit and await rates.exchanged(
        Money(amount=paid.amount + allowance, currency=paid.currency), limit.currency
    )
    is_above = limit and (not real or real.amount > limit.amount)
    is_over = costing and costing.is_over_policy
    unapproved = _("It was booked for {price}, and needs an approval that it does not have.").format(price=paid)
    return unapproved if is_above or is_over or before.status == "declined" else ""


@tool("act", name="markBooked", propose=_propose_booking, idempotent=True)
async def mark_booked(
    run: Run, amount: Amount, currency: Currency, trip: Number | None = None, reason: _Reason | None = None
) -> ToolResult:
    """Record that the asker has booked this thread's trip, or one of myTrips. Use it with the real price that they
    gave, for everything but the allowance. Do not use it unasked."""
    shown = Trip.model_validate(run.proposal.data["trip"])
    if run.proposal.channel:
        await approval.send(run, shown.model_copy(update={"status": "planned"}))
        return ToolResult(text=_("The price is on record, and I sent trip {n} to its approver.").format(n=shown.id))
    before = await trips.numbered(run, shown.id)
    if not (run.retrying and before.booking == shown.booking):
        if before.status in GOING_AHEAD and shown.status == "waiting":  # It was approved since the proposal.
            shown.status = "booked"
        elif before.status == "declined":
            raise ToolError(trip_wording.brief(before))
        await _stored(run, shown)
    if shown.status == "booked":
        await trips.take_back(run.resources, before, _("{trip} has changed, so this request no longer stands."))
    return ToolResult(text=_("{trip} is marked as booked.").format(trip=trip_wording.title(shown)))


async def _stored(run: Run, shown: Trip) -> Trip:
    """Makes this version and status the trip's, unless it has changed since it was read."""

    def changed(stored: Trip) -> Trip:
        if stored.revision != shown.revision:
            raise ToolError(_("The trip has changed since. Please ask me again."))
        facts = {"revision": stored.revision + 1, "calendar_id": stored.calendar_uid}
        return stored.as_of(shown.version, shown.status).model_copy(update=facts)

    return await asyncio.to_thread(Trips(run.resources.database).change, shown.id, changed)


async def _propose_withdrawal(run: Run, trip: int | None) -> Proposal:
    meant = await trips.meant(run, trip)
    where = _("the approvers") if meant.request and meant.status != "declined" else _("the record of trips")
    text = _("Withdraw: {trip}").format(trip=trip_wording.brief(meant))
    return Proposal(where=where, text=text, button=_("Withdraw"), data={"number": meant.id})


@tool("act", name="withdrawTrip", propose=_propose_withdrawal, idempotent=True)
async def withdraw_trip(run: Run, trip: Number | None = None) -> ToolResult:
    """Cancel this thread's trip, or one of myTrips. Use it to withdraw a request too. Do not use it unasked."""
    before, news = await trips.numbered(run, run.proposal.data["number"]), _("{trip} was withdrawn.")
    await trips.take_back(run.resources, before, news)
    if (request := before.request) and request.decision == "approved" and request.decided_by:
        await run.resources.messenger.tell(
            f"{request.approval_id}:withdrawn", request.decided_by, trips.told_of(before, news)
        )

    def cancelled(stored: Trip) -> Trip:
        return stored.model_copy(update={"status": "cancelled", "draft": None, "revision": stored.revision + 1})

    ended = await asyncio.to_thread(Trips(run.resources.database).change, before.id, cancelled)
    if before.status in GOING_AHEAD and run.asker.id != before.traveller_id:
        await tell_the_traveller(run.resources, ended, literal(trip_wording.brief(ended)))
    done = _("{trip} is cancelled. If you booked anything, cancel that yourself.")
    return ToolResult(text=done.format(trip=trip_wording.title(before)))
