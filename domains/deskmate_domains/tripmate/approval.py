"""Sending a trip for approval: the request, who decides it, and what their decision does."""

import asyncio
from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field

from deskmate_domains.contract import (
    Decider,
    File,
    Message,
    Proposal,
    Resources,
    Run,
    TeamDecision,
    ToolError,
    ToolResult,
    tool,
)
from deskmate_domains.tripmate import party, policy, trip_wording, trips
from deskmate_domains.tripmate.tools import Number
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _
from deskmate_tools.people.person import People
from deskmate_tools.text import literal
from deskmate_tools.travel.itinerary import Itinerary
from deskmate_tools.travel.trips import Request, Trip, Trips


async def record(resources: Resources, decision: TeamDecision) -> Message:
    store = Trips(resources.database)
    verdict = _("Approved by {name}.") if decision.approved else _("Declined by {name}.")
    parts = [f"**{literal(verdict.format(name=decision.by_name))}**"]
    reason = [f"> {literal(' '.join(decision.reason.split()))}"] if decision.reason.strip() else []
    if not (sent := await asyncio.to_thread(store.sent_as, decision.approval_id)):  # Sent before trips were kept.
        return Message(text="\n\n".join([*parts, *reason]))
    trip = await asyncio.to_thread(store.change, sent.id, lambda stored: _decided(stored, decision))
    what = ", ".join(filter(None, [trip_wording.title(trip), trip_wording.dates(trip)]))
    parts = [f"{parts[0]} {literal(what)}", *reason]
    if not decision.approved:
        return Message(text="\n\n".join([*parts, _("You can change the trip and send it again.")]))
    links = "\n".join(f"- {link}" for link in trip_wording.booking_links(trip))
    parts += (
        [_("Nothing is booked, and prices can change. Book it here:"), links] if links else [_("Nothing is booked.")]
    )
    from deskmate_tools.travel.calendar_file import calendar_file  # Its library is slow to load.

    calendar = calendar_file(trip.plan, trip.requests[0].approval_id, trip.revision, trip.requests[-1].sent_at)
    files = [File(name=f"trip-{trip.id}.ics", content=calendar)] if trip.plan.start else []
    return Message(text="\n\n".join(parts), files=files)


def _decided(trip: Trip, decision: TeamDecision) -> Trip:
    request = trip.request
    if not request or request.approval_id != decision.approval_id or trip.status == "cancelled":
        raise ToolError(_("That request no longer stands: the trip was changed or withdrawn."))
    if decision.by in (trip.user_id, trip.traveller_id):
        raise ToolError(_("Somebody else must decide on your own trip."))
    status = "approved" if decision.approved else "declined"
    if trip.status != "waiting" and (trip.status, request.decided_by) != (status, decision.by):
        raise ToolError(_("That trip was already {status}.").format(status=trip_wording.status(trip)))
    request.decided_by, request.decided_by_name, request.reason = decision.by, decision.by_name, decision.reason
    return trip.model_copy(update={"status": status})


def decider(resources: Resources, approval_id: str) -> Decider | None:
    """The traveller's manager, as the directory has it today, or else the approvers."""
    if not (trip := Trips(resources.database).sent_as(approval_id)):
        return None
    if not trip.request or trip.request.approval_id != approval_id or trip.status == "cancelled":
        raise ToolError(_("That request no longer stands: the trip was changed or withdrawn."))
    people, channel = People(resources.database), resources.options.approvers_channel or ""
    email = people.email_of(trip.traveller_id)
    entry = people.entry(email)
    if email and trip.request.manager_email and not entry:
        raise ToolError(_("That request no longer stands: {name} has left.").format(name=trip.traveller_name))
    manager = entry.manager_email if entry else trip.request.manager_email
    return Decider(channel, deciding_manager(resources, manager, people.email_of(trip.user_id)))


def deciding_manager(resources: Resources, manager: str | None, asker_email: str | None) -> str | None:
    """Nobody decides on what they sent themselves."""
    is_asker = (manager or "").lower() == (asker_email or "").lower()
    return manager.lower() if manager and resources.options.trips_to_manager and not is_asker else None


Summary = Annotated[str, Field(max_length=1000, description="Anything else that the asker wants the approver told")]
Purpose = Annotated[str, Field(max_length=300, description="In the asker's words")]


async def _meant(run: Run, number: int | None, *, has_summary: bool) -> Trip:
    """The trip that was chosen, or else a new one with the only fare that was shown."""
    if number:
        return await trips.numbered(run, number)
    trip, fares = await trips.current(run), await trips.shown(run, "fare")
    listed = [trips.with_items(Itinerary(), [fare.item]) for fare in fares]
    if trip and (not listed or not trip.costing or any(trip.plan.shares_a_stop(one, or_home=True) for one in listed)):
        return trip
    draft = trips.new(run, await (party.of(run, fares[0].traveller_id) if fares else party.travelling(run)))
    if len(listed) != 1 and not has_summary:
        raise BadInputError(_("Which fare do you choose?") if fares else _("Where and when do you want to go?"))
    return draft.model_copy(update={"plan": listed[0]}) if len(listed) == 1 else draft


async def _propose(run: Run, summary: str | None, purpose: str | None, trip: int | None) -> Proposal:
    meant = await _meant(run, trip, has_summary=bool(summary))
    _require_unsent(meant)
    if meant.plan.start and meant.plan.start < run.today:
        raise BadInputError(_("That date has passed. Which dates do you mean?"))
    meant.summary, meant.purpose = summary or "", purpose or meant.purpose
    if meant.plan.start:  # The days of notice have run on since it was chosen.
        meant.costing = await trips.costed(run, await party.of(run, meant.traveller_id), meant.plan)
    text = _request_text(run, meant, await asyncio.to_thread(policy.for_the_approver, run))
    manager = await asyncio.to_thread(_manager, run, meant)
    channel, data = run.resources.options.approvers_channel, {"trip": meant.model_dump(mode="json")}
    return Proposal(
        where=channel,
        text=text,
        subject=trip_wording.where(meant),
        recipient_email=manager,
        about=meant.traveller_id,
        data=data,
    )


def _require_unsent(trip: Trip) -> None:
    if trip.status in ("waiting", "approved"):
        raise ToolError(_("There is nothing to send. {trip}").format(trip=trip_wording.brief(trip)))


def _manager(run: Run, trip: Trip) -> str | None:
    people = People(run.resources.database)
    own = trip.traveller_id == run.asker.id
    traveller = run.person if own else people.find(trip.traveller_id, people.email_of(trip.traveller_id))
    return deciding_manager(run.resources, traveller.manager_email, run.asker.email)


def _request_text(run: Run, trip: Trip, clauses: list[str]) -> str:
    own = trip.traveller_id == run.asker.id
    asks = (
        _("{traveller} asks for approval of this trip:")
        if own
        else _("{name} asks for approval of {traveller}'s trip:")
    )
    head = [
        asks.format(name=run.asker.name, traveller=trip.traveller_name),
        *([trip_wording.where(trip), trip_wording.dates(trip)] if trip.costing else []),
        trip.summary,
        _("Purpose: {purpose}").format(purpose=trip.purpose or _("not given")),
    ]
    totals = trip_wording.totals(trip) or [_("No fare was chosen, so there is no total.")]
    parts = [head, *trip_wording.costs(trip), totals, *([clause] for clause in clauses)]
    return "\n\n".join("\n".join(filter(None, lines)) for lines in parts)


@tool(
    "act",
    uses_handbook=True,
    offered=lambda options: bool(options.approvers_channel),
    propose=_propose,
    idempotent=True,
)
async def request_trip_approval(
    run: Run, summary: Summary | None = None, purpose: Purpose | None = None, trip: Number | None = None
) -> ToolResult:
    """Send this thread's trip, or one of myTrips, for approval. Its dates, choices, total and policy marks are added
    for you. Use it once you know the purpose, and else ask for that. Do not use it unasked."""
    store = Trips(run.resources.database)
    if shown := run.proposal.data.get("trip"):
        draft = Trip.model_validate(shown)
    else:  # Proposed by a release that kept no trips.
        draft = trips.new(run, await party.of(run, run.asker.id)).model_copy(update={"summary": summary or ""})
    request = Request(
        approval_id=run.approval_id, sent_at=datetime.now(UTC), manager_email=run.proposal.recipient_email
    )

    def sent(stored: Trip) -> Trip:
        _require_unsent(stored)
        if stored.revision != draft.revision:
            raise ToolError(_("Nothing was sent: the trip has changed since. Ask me to send it again."))
        facts = {name: getattr(draft, name) for name in ("purpose", "summary", "costing")}
        return stored.model_copy(update=facts | {"status": "waiting", "requests": [*stored.requests, request]})

    waiting = await asyncio.to_thread(store.sent_as, run.approval_id) if run.retrying else None
    if not waiting:
        waiting = await asyncio.to_thread(lambda: store.change(draft.id, sent) if draft.id else store.add(sent(draft)))
    await run.send_approved("decision")
    return ToolResult(
        text=_("I sent trip {n} for approval. The decision will appear in this thread.").format(n=waiting.id)
    )


async def _propose_withdrawal(run: Run, trip: int | None) -> Proposal:
    meant = await trips.numbered(run, trip) if trip else await trips.current(run)
    if meant is None:
        raise BadInputError(_("Which trip do you want to withdraw? Give me its number."))
    if meant.status == "cancelled":
        raise ToolError(trip_wording.brief(meant))
    where = _("the approvers") if meant.status in ("waiting", "approved") else _("the record of trips")
    text = _("Withdraw: {trip}").format(trip=trip_wording.brief(meant))
    return Proposal(where=where, text=text, button=_("Withdraw"), data={"number": meant.id})


@tool("act", name="withdrawTrip", propose=_propose_withdrawal, idempotent=True)
async def withdraw_trip(run: Run, trip: Number | None = None) -> ToolResult:
    """Cancel this thread's trip, or one of myTrips. Use it to withdraw a request too. Do not use it unasked."""
    before = await trips.numbered(run, run.proposal.data["number"])
    await trips.take_back(run.resources, before, _("{trip} was withdrawn."))

    def cancelled(stored: Trip) -> Trip:
        return stored.model_copy(update={"status": "cancelled", "revision": stored.revision + 1})

    await asyncio.to_thread(Trips(run.resources.database).change, before.id, cancelled)
    done = _("{trip} is cancelled. If you booked anything, cancel that yourself.")
    return ToolResult(text=done.format(trip=trip_wording.title(before)))
