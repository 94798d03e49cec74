"""Who decides on a trip, and what their decision does."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime

from deskmate_domains.contract import Decider, File, Message, Resources, TeamDecision, ToolError
from deskmate_domains.tripmate import trip_wording
from deskmate_tools.language import _
from deskmate_tools.people.person import People
from deskmate_tools.text import literal
from deskmate_tools.travel.trips import Request, Trip, Trips


async def record(resources: Resources, decision: TeamDecision) -> Message:
    store = Trips(resources.database)
    verdict = _("Approved by {name}.") if decision.approved else _("Declined by {name}.")
    parts = [f"**{literal(verdict.format(name=decision.by_name))}**"]
    reason = [f"> {literal(' '.join(decision.reason.split()))}"] if decision.reason.strip() else []
    if not (sent := await asyncio.to_thread(store.sent_as, decision.approval_id)):  # Sent before trips were kept.
        return Message(text="\n\n".join([*parts, *reason]))
    trip = await asyncio.to_thread(store.change, sent.id, lambda stored: _decided(stored, decision))
    what = ", ".join(filter(None, [trip_wording.title(trip), trip_wording.dates(trip), trip_wording.total(trip)]))
    parts = [f"{parts[0]} {literal(what)}", *reason]
    parts += [_("This is for the version that you sent, and not for your later changes.")] if trip.draft else []
    files = calendar_of(trip, trip.requests[-1].sent_at) if decision.approved else []
    await tell_the_traveller(resources, trip, "\n\n".join(parts[: 1 + len(reason)]), files)
    if not decision.approved:
        return Message(text="\n\n".join([*parts, _("You can change the trip and send it again.")]))
    if not trip.booking:
        links = "\n".join(f"- {link}" for link in trip_wording.booking_links(trip))
        to_book = [_("Nothing is booked, and prices can change. Book it here:"), links]
        parts += to_book if links else [_("Nothing is booked.")]
        parts.append(_("Once you have booked, ask me for “my trips” and mark it as booked."))
    return Message(text="\n\n".join(parts), files=files)


async def tell_the_traveller(resources: Resources, trip: Trip, news: str, files: Sequence[File] = ()) -> None:
    """If a coordinator planned the trip, the traveller is not in its thread."""
    if trip.traveller_id != trip.user_id and not trip.trial:
        text = "\n\n".join([_("A colleague has planned this trip for you."), news])
        await resources.messenger.tell(f"trip:{trip.id}:{trip.revision}:{trip.status}", trip.traveller_id, text, files)


def calendar_of(trip: Trip, now: datetime) -> list[File]:
    from deskmate_tools.travel.calendar_file import calendar_file  # Its library is slow to load.

    content = calendar_file(trip.plan, trip.calendar_uid, trip.revision, now)
    return [File(name=f"trip-{trip.id}.ics", content=content)] if trip.plan.start else []


def _decided(trip: Trip, decision: TeamDecision) -> Trip:
    request, verdict = _standing_request(trip, decision.approval_id), "approved" if decision.approved else "declined"
    if decision.by in (trip.user_id, trip.traveller_id):
        raise ToolError(_("Somebody else must decide on your own trip."))
    if (request.decision, request.decided_by) == (verdict, decision.by):
        return trip
    if trip.status != "waiting":
        raise ToolError(_("That trip was already {status}.").format(status=trip_wording.status(trip)))
    request.decision, request.decided_at = "approved" if decision.approved else "declined", datetime.now(UTC)
    request.decided_by, request.decided_by_name, request.reason = decision.by, decision.by_name, decision.reason
    return trip.model_copy(update={"status": "booked" if decision.approved and trip.booking else verdict})


def _standing_request(trip: Trip, approval_id: str) -> Request:
    if not trip.request or trip.request.approval_id != approval_id or trip.status == "cancelled":
        raise ToolError(_("That request no longer stands: the trip was changed or withdrawn."))
    return trip.request


def decider(resources: Resources, approval_id: str) -> Decider | None:
    """The traveller's manager, as the directory has it today, or else the approvers."""
    if not (trip := Trips(resources.database).sent_as(approval_id)):
        return None
    request = _standing_request(trip, approval_id)
    people, channel = People(resources.database, sample=resources.sample), resources.options.approvers_channel or ""
    email = people.email_of(trip.traveller_id)
    entry = people.entry(email)
    if email and request.manager_email and not entry:
        raise ToolError(_("That request no longer stands: {name} has left.").format(name=trip.traveller_name))
    manager = entry.manager_email if entry else request.manager_email
    return Decider(channel, deciding_manager(resources, manager, people.email_of(trip.user_id)))


def deciding_manager(resources: Resources, manager: str | None, asker_email: str | None) -> str | None:
    """Nobody decides on what they sent themselves."""
    is_asker = (manager or "").lower() == (asker_email or "").lower()
    return manager.lower() if manager and resources.options.trips_to_manager and not is_asker else None
