"""Sending a version of a trip for approval."""

import asyncio
from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field

from deskmate_domains.contract import Choice, NeedsAnswerError, Proposal, Question, Run, ToolError, ToolResult, tool
from deskmate_domains.tripmate import party, policy, trip_wording, trips
from deskmate_domains.tripmate.decisions import deciding_manager
from deskmate_domains.tripmate.planning import Number
from deskmate_domains.tripmate.providers import LIVE_SEARCH_SECONDS
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _
from deskmate_tools.people.person import People
from deskmate_tools.travel.costs import Costing
from deskmate_tools.travel.marks import verdict
from deskmate_tools.travel.trips import Request, Trip, Trips

Summary = Annotated[
    str, Field(max_length=1000, description="Only what else the asker wants said, such as why it is over policy")
]
Purpose = Annotated[str, Field(max_length=300, description="In the asker's words")]


async def _meant(run: Run, number: int | None, *, has_summary: bool) -> Trip:
    """The trip that was chosen, or else a new one with the only fare that was shown."""
    if number:
        return await trips.numbered(run, number)
    trip, fares = await trips.current(run), await trips.shown(run, "fare")
    listed, plan = [trips.plan_of([fare]) for fare in fares], trip and trip.latest.plan
    if trip and plan:
        joined = any(plan.group_for(journey) is not None for one in listed for journey in one.journeys)
        if not listed or not plan.journeys or joined or any(map(plan.shares_a_stop, listed)):
            return trip
    draft = trips.new(run, await (party.of(run, fares[0].traveller_id) if fares else party.travelling(run)))
    if len(listed) != 1 and not has_summary:
        raise BadInputError(_("Which fare do you choose?") if fares else _("Where and when do you want to go?"))
    return draft.model_copy(update={"plan": listed[0], "personal": fares[0].personal}) if len(listed) == 1 else draft


async def _propose(run: Run, summary: str | None, purpose: str | None, trip: int | None) -> Proposal:
    stored = await _meant(run, trip, has_summary=bool(summary))
    meant = stored.latest
    if meant.personal:
        raise ToolError(_("A personal trip needs no approval."))
    if meant.status in ("waiting", "approved", "booked"):
        raise ToolError(_("There is nothing to send. {trip}").format(trip=trip_wording.brief(meant)))
    if meant.plan.start and meant.plan.start < run.today:
        raise BadInputError(_("That date has passed. Which dates do you mean?"))
    # The days of notice have run on since it was chosen.
    version = await trips.costed(run, await party.of(run, meant.traveller_id), meant.plan, for_work=True)
    meant = meant.as_of(version.model_copy(update={"booking": meant.booking}), "planned")
    meant.summary, meant.purpose, meant.personal = summary or "", purpose or meant.purpose, False
    if meant.costing and meant.costing.is_over_policy and not summary:
        raise needs_a_reason(meant.costing, reason_form(meant, _("Give a reason")))
    return await proposal_of(run, meant, await policy.for_the_approver(run, meant))


def needs_a_reason(costing: Costing, form: Choice) -> NeedsAnswerError:
    question = _("{marks}. What is your reason? Your approver reads it.").format(marks=verdict(costing.marks))
    return NeedsAnswerError(Question(text=question), [form])


def reason_form(trip: Trip, label: str) -> Choice:
    message = _("Send trip {n} for approval").format(n=trip.id)
    return Choice(label=label, message=message, form="reason", values={"trip": str(trip.id), "purpose": trip.purpose})


async def proposal_of(run: Run, trip: Trip, closing: list[str]) -> Proposal:
    """`trip` is the version to send."""
    return Proposal(
        where=run.resources.options.approvers_channel,
        text=_request_text(run, trip, closing),
        subject=trip_wording.where(trip),
        recipient_email=await asyncio.to_thread(_manager, run, trip),
        about=trip.traveller_id,
        data={"trip": trip.model_dump(mode="json")},
    )


def _manager(run: Run, trip: Trip) -> str | None:
    people = People(run.resources.database)
    own = trip.traveller_id == run.asker.id
    traveller = run.person if own else people.find(trip.traveller_id, people.email_of(trip.traveller_id))
    return deciding_manager(run.resources, traveller.manager_email, run.asker.email)


def _request_text(run: Run, trip: Trip, closing: list[str]) -> str:
    own = trip.traveller_id == run.asker.id
    asks = (
        _("{traveller} asks for approval of this trip:")
        if own
        else _("{name} asks for approval of {traveller}'s trip:")
    )
    is_over = trip.costing and trip.costing.is_over_policy and trip.summary
    head = [
        asks.format(name=run.asker.name, traveller=trip.traveller_name),
        *([trip_wording.where(trip), trip_wording.dates(trip)] if trip.plan.start else []),
        *([] if trip.purpose else [_("Purpose: {purpose}").format(purpose=_("not given"))]),
        *trip_wording.about(trip),
        _("Reason for going over policy: {reason}").format(reason=trip.summary) if is_over else trip.summary,
    ]
    totals = trip_wording.totals(trip) or [_("No fare was chosen, so there is no total.")]
    parts = [head, _what_changed(trip), *trip_wording.costs(trip), totals, *([line] for line in closing)]
    return "\n\n".join("\n".join(filter(None, lines)) for lines in parts if lines)


def _what_changed(trip: Trip) -> list[str]:
    """Since the last version that was decided, or else sent."""
    sent = [request for request in reversed(trip.requests) if request.version]
    if not (last := next((request for request in sent if request.decision), next(iter(sent), None))):
        return []
    before = trip.as_of(last.version or trip.version, last.decision or "waiting").model_copy(
        update={"requests": [last]}
    )
    lines = trip_wording.changes(before, trip)
    return [_("Changed since it was {status}:").format(status=trip_wording.status(before)), *lines] if lines else []


async def send(run: Run, shown: Trip) -> Trip:
    """Makes the version that the asker approved the one on record, and posts it."""
    store, before = Trips(run.resources.database), shown
    request = Request(
        approval_id=run.approval_id,
        sent_at=datetime.now(UTC),
        version=shown.version,
        manager_email=run.proposal.recipient_email,
    )

    def sent(stored: Trip) -> Trip:
        nonlocal before
        if (before := stored).revision != shown.revision:
            raise ToolError(_("Nothing was sent: the trip has changed since. Ask me to send it again."))
        facts = {"purpose": shown.purpose, "summary": shown.summary, "personal": False, "revision": shown.revision + 1}
        waiting = stored.as_of(shown.version, "waiting")
        return trips.with_directory_facts(
            run, waiting.model_copy(update=facts | {"requests": [*stored.requests, request]})
        )

    waiting = await asyncio.to_thread(store.sent_as, run.approval_id) if run.retrying else None
    if not waiting:
        waiting = await asyncio.to_thread(lambda: store.change(shown.id, sent) if shown.id else store.add(sent(shown)))
    await trips.take_back(run.resources, before, _("{trip} has changed, so this request no longer stands."))
    await run.send_approved("decision")
    return waiting


@tool(
    "act",
    uses_handbook=True,
    offered=lambda options: bool(options.approvers_channel),
    propose=_propose,
    idempotent=True,
    timeout=LIVE_SEARCH_SECONDS,
)
async def request_trip_approval(
    run: Run, summary: Summary | None = None, purpose: Purpose | None = None, trip: Number | None = None
) -> ToolResult:
    """Send this thread's trip, or one of myTrips, for approval. Its dates, choices, total and policy marks are added
    for you. Use it once you know the purpose, and else ask for that. Do not use it unasked."""
    if stored := run.proposal.data.get("trip"):
        shown = Trip.model_validate(stored)
    else:  # Proposed by a release that kept no trips.
        shown = trips.new(run, await party.of(run, run.asker.id)).model_copy(update={"summary": summary or ""})
    waiting = await send(run, shown)
    return ToolResult(
        text=_("I sent trip {n} for approval. The decision will appear in this thread.").format(n=waiting.id)
    )
