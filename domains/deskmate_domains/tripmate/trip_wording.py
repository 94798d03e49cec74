"""A trip in plain text, for its traveller, its approver and the model."""

from deskmate_domains.tripmate import wording
from deskmate_tools.language import N_, _, ngettext
from deskmate_tools.text import link, shorten
from deskmate_tools.travel.marks import verdict
from deskmate_tools.travel.trips import Trip

_STATUSES = {
    "planned": N_("planned"),
    "waiting": N_("waiting for approval"),
    "approved": N_("approved"),
    "declined": N_("declined"),
    "confirmed": N_("confirmed"),
    "booked": N_("booked"),
    "cancelled": N_("cancelled"),
}


def where(trip: Trip) -> str:
    return "; ".join(dict.fromkeys(place.local_label for place in trip.plan.destinations)) or shorten(trip.summary, 80)


def title(trip: Trip) -> str:
    return _("Trip {number}: {where}").format(number=trip.id, where=where(trip)) if trip.id else where(trip)


def dates(trip: Trip) -> str:
    if not trip.plan.start:
        return ""
    text = wording.span(trip.plan.start, trip.plan.end)
    assumed = any(journey.dates_assumed for journey in trip.plan.journeys)
    return _("{dates} (dates assumed)").format(dates=text) if assumed else text


def status(trip: Trip) -> str:
    text, request = _(_STATUSES[trip.status]), trip.request
    if request and request.decision and request.decided_by_name and trip.status != "cancelled":
        decided = _("{status} by {name}").format(status=_(_STATUSES[request.decision]), name=request.decided_by_name)
        text = decided if trip.status == request.decision else f"{text}, {decided}"
        text += f" (“{request.reason}”)" if request.reason else ""
    return text


def about(trip: Trip) -> list[str]:
    """What a card says of a trip before its costs."""
    days = ", ".join(map(wording.short_day, trip.plan.personal_days))
    said = [
        trip.purpose and _("Purpose: {purpose}").format(purpose=trip.purpose),
        days and _("Personal days: {days}").format(days=days),
    ]
    return list(filter(None, said))


def standing(trip: Trip) -> list[str]:
    """What is still open about it, for its traveller."""
    if trip.status == "cancelled":
        return []
    if trip.personal is None:
        return [_("Is this trip for work, or personal? Until you say, nobody else sees it.")]
    if trip.personal:
        return [_("This is a personal trip. The company's rules do not apply, and it is in no list but yours.")]
    stands = _("This is a change. Until you send or confirm it, the earlier version stands: {version}.")
    return [stands.format(version=", ".join(filter(None, [total(trip), status(trip)])))] if trip.draft else []


def total(trip: Trip) -> str:
    return " + ".join(map(str, trip.whole_cost()))


def changes(before: Trip, after: Trip) -> list[str]:
    """The lines that only one of two versions has."""
    old, new = ([where(t), dates(t), *about(t), *map("; ".join, costs(t)), *totals(t)[:1]] for t in (before, after))
    gone = [_("Before: {what}").format(what=line) for line in old if line not in new]
    return gone + [_("Now: {what}").format(what=line) for line in new if line not in old]


def outline(trip: Trip, *, with_total: bool = True) -> list[str]:
    """The first line is its title."""
    kind, changed = _("personal") if trip.personal else "", _("with unsent changes") if trip.draft else ""
    facts = [trip.traveller_name, total(trip) if with_total else "", kind, status(trip), changed]
    return list(filter(None, [title(trip), dates(trip), " · ".join(filter(None, facts))]))


def brief(trip: Trip) -> str:
    return " · ".join(outline(trip))


def costs(trip: Trip) -> list[list[str]]:
    """For each thing that costs money: a line with its price, then its details."""
    plan = trip.plan
    details = []
    for journey in plan.journeys:
        legs = [(journey.query.depart, journey.fare), (journey.query.back, journey.home)]
        described = [
            line
            for day, fare in legs
            if day and fare
            for line in (", ".join(filter(None, [wording.day(day), wording.carrier(fare)])), wording.timetable(fare))
        ]
        if journey.fare.round_trip and journey.query.back and not journey.home:
            described.append(_("Back on {day}, time not chosen").format(day=wording.day(journey.query.back)))
        details.append(described)
    details += [
        [wording.span(one.stay.check_in, one.stay.check_out), wording.nights(one.stay)] for one in plan.lodgings
    ]
    priced = enumerate(trip.costing.costs if trip.costing else [])
    return [[f"{cost.what}: {cost.price}", *(details[n] if n < len(details) else [])] for n, cost in priced]


def totals(trip: Trip) -> list[str]:
    """The first is the total."""
    if not (costing := trip.costing):
        return []
    said = [
        ngettext("Total for one person: {total}", "Total for {n} people: {total}", costing.travellers).format(
            n=costing.travellers, total=costing.total
        ),
        _("Booked for {price}, without the allowance.").format(price=trip.booking.paid) if trip.booking else "",
        _("It leaves out: {costs}.").format(costs="; ".join(costing.left_out)),
        *wording.exchange_note((cost.price for cost in costing.costs), None),
        verdict(costing.marks),
        costing.approval if trip.status == "planned" else "",
    ]
    return list(filter(None, said))


def lines(trip: Trip) -> list[str]:
    """Of its latest version."""
    now = trip.latest
    return [brief(now), *about(now), *map("; ".join, costs(now)), *totals(now), *standing(trip)]


def booking_links(trip: Trip) -> list[str]:
    """Markdown."""
    plan = trip.plan
    links = [link(f"{j.query.origin.local_name} – {j.query.destination.local_name}", j.link) for j in plan.journeys]
    return list(filter(None, [*links, *(link(one.stay.hotel.name, one.stay.hotel.link) for one in plan.lodgings)]))
