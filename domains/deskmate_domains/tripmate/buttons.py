"""The buttons under a card: an option to choose, and what can happen to a trip next."""

from itertools import chain
from typing import Any

from deskmate_domains.contract import Choice, Run
from deskmate_domains.tripmate import wording
from deskmate_domains.tripmate.approval import reason_form
from deskmate_domains.tripmate.ending import needs_approval
from deskmate_domains.tripmate.reports import Listing, Report
from deskmate_tools.language import _
from deskmate_tools.text import shorten
from deskmate_tools.travel.options import Kind, Option, as_shown, is_comparison
from deskmate_tools.travel.trips import GOING_AHEAD, Trip

_KINDS: tuple[Kind, ...] = ("fare", "flight_home", "hotel")


def under(run: Run, found: list[Report], listings: list[Listing], trip: Trip | None) -> list[Choice]:
    choices = []
    for kind in _KINDS:
        options = [option for listing in listings for option in listing.options if option.kind == kind]
        choices += [_choose(run, option, by_place=is_comparison(options)) for option in as_shown(options)]
    if trip and not awaits_final_price(listings):
        choices += _next_steps(run, trip, offer_hotels=not any("hotel" in one.arguments for one in choices))
    listed = (chain(*report.trip_lists.values()) for report in found if not report.for_asker_only)
    for other in {one.id: one for one in chain(*listed)}.values():
        if run.asker.id in (other.user_id, other.traveller_id) and not (trip and trip.id == other.id):
            choices += _from_a_list(run, other)
    return choices


def awaits_final_price(listings: list[Listing]) -> bool:
    """A live return's price changes with its flight home."""
    homes = (option.journey for listing in listings for option in listing.options if option.kind == "flight_home")
    return any(journey and journey.fare.home_token for journey in homes)


def _choose(run: Run, option: Option, *, by_place: bool) -> Choice:
    home = (
        _("Choose flight home {n}")
        if option.journey and option.journey.fare.mode == "flight"
        else _("Choose way home {n}")
    )
    labels = {"fare": _("Choose {n}"), "flight_home": home, "hotel": _("Choose hotel {n}")}
    place = option.journey.query.destination.local_name if by_place and option.journey else None
    label = labels[option.kind].format(n=shorten(place, 30) if place else option.number)
    return _call(label, "chooseOption", **{option.kind: option.number}, shown_in=run.id)


def _next_steps(run: Run, stored: Trip, *, offer_hotels: bool) -> list[Choice]:
    trip, choices = stored.latest, []
    if trip.status == "cancelled":
        return []
    if trip.personal is None:
        kinds = {_("Work trip"): False, _("Personal trip"): True}
        choices += [_call(label, "planTrip", trip=trip.id, personal=personal) for label, personal in kinds.items()]
    if trip.status in ("planned", "declined"):
        choices += [*(_hotels(run, trip) if offer_hotels else []), _form(_("Add a cost"), "cost", trip)]
        choices += _sending(run, trip, _("Send for approval"))
    if _may_confirm(run, stored):
        choices.append(_call(_("Confirm trip"), "confirmTrip", trip=trip.id))
    if stored.draft:
        choices.append(_call(_("Discard the change"), "planTrip", trip=trip.id, discard_changes=True))
    return choices + _booking(run, trip, _("Mark as booked")) + _withdrawal(run, trip)


def _from_a_list(run: Run, stored: Trip) -> list[Choice]:
    trip, booking = stored.latest, _booking(run, stored, _("Mark trip {n} as booked").format(n=stored.id))
    if (trip.plan.end or run.today) < run.today:
        return booking
    confirm = _call(_("Confirm trip {n}").format(n=trip.id), "confirmTrip", trip=trip.id)
    sending = _sending(run, trip, _("Send trip {n} for approval").format(n=trip.id))[:1]
    return [*sending, *([confirm] if _may_confirm(run, stored) else []), *booking, *_withdrawal(run, trip)]


def _may_confirm(run: Run, stored: Trip) -> bool:
    trip = stored.latest
    is_open = trip.status == "planned" and stored.status != "declined"
    return is_open and trip.personal is not None and not needs_approval(run, trip)


def _hotels(run: Run, trip: Trip) -> list[Choice]:
    plan = trip.plan
    has_own = any(one.kind == "hotel_night" for one in plan.stated)
    if len(plan.destinations) != 1 or has_own or not (nights := plan.nights_with_no_lodging) or plan.lodgings:
        return []
    stay = {"place": plan.destinations[0].label} | (
        {} if trip.traveller_id == run.asker.id else {"colleague": trip.traveller_id}
    )
    message = _("Show hotels for {dates}").format(dates=wording.span(nights[0], plan.end))
    return [Choice(label=_("Show hotels"), message=message, tool="getHotels", arguments=stay)]


def _sending(run: Run, trip: Trip, label: str) -> list[Choice]:
    if trip.personal or trip.status not in ("planned", "declined") or "request_trip_approval" not in run.tools:
        return []
    if trip.costing and trip.costing.is_over_policy:
        return [reason_form(trip, label)]
    message = _("Send trip {n} for approval").format(n=trip.id)
    send = Choice(label=label, message=message, tool="request_trip_approval", arguments={"trip": trip.id})
    explain = Choice(label=_("Send with a purpose"), message=message, form="purpose", values={"trip": str(trip.id)})
    return [send] if trip.purpose else [send, explain]


def _booking(run: Run, trip: Trip, label: str) -> list[Choice]:
    is_due = trip.status in GOING_AHEAD and not trip.booking and "markBooked" in run.tools
    return [_form(label, "booking", trip)] if is_due else []


def _withdrawal(run: Run, trip: Trip) -> list[Choice]:
    step = _call(_("Withdraw trip {n}").format(n=trip.id), "withdrawTrip", trip=trip.id)
    return [step] if trip.status != "cancelled" and "withdrawTrip" in run.tools else []


def _call(label: str, tool: str, **arguments: Any) -> Choice:
    return Choice(label=label, message=label, tool=tool, arguments=arguments)


def _form(label: str, form: str, trip: Trip) -> Choice:
    currency = trip.costing.total.currency if trip.costing else ""
    return Choice(label=label, message=label, form=form, values={"trip": str(trip.id), "currency": currency})
