"""What follows a request for approval: who decides it, and their decision."""

import asyncio

from deskmate_domains.contract import Decider, File, Message, Resources, TeamDecision, ToolError
from deskmate_domains.tripmate import trip_wording
from deskmate_tools.language import _
from deskmate_tools.people.person import People
from deskmate_tools.text import literal
from deskmate_tools.travel.trips import Trip, Trips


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
