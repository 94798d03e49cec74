"""The buttons under a card: Choose for each option, and the next steps for a trip."""

from itertools import chain

from deskmate_domains.contract import Choice, Run
from deskmate_domains.tripmate import wording
from deskmate_domains.tripmate.reports import Report, options_of
from deskmate_tools.language import _
from deskmate_tools.text import shorten
from deskmate_tools.travel.itinerary import Journey
from deskmate_tools.travel.options import Kind, Option, as_shown, is_comparison
from deskmate_tools.travel.trips import Trip

_KINDS: tuple[Kind, ...] = ("fare", "flight_home", "hotel")
_UNSENT = ("planned", "declined")


def under(run: Run, found: list[Report], trip: Trip | None) -> list[Choice]:
    listed = [report for report in found if not report.recalled]
    choices = []
    for kind in _KINDS:
        options = options_of(listed, kind)
        choices += [_choose(run, option, by_place=is_comparison(options)) for option in as_shown(options)]
    if trip and not options_of(listed, "flight_home"):
        choices += _next_steps(run, trip, offer_hotels=not choices)
    for report in found:
        for other in [] if report.for_asker_only else chain(*report.trip_lists.values()):
            if other.user_id == run.asker.id and not (trip and trip.id == other.id) and not _is_over(run, other):
                choices += [*_sending(run, other, _("Send trip {n} for approval"))[:1], *_withdrawal(run, other)]
    return choices


def _choose(run: Run, option: Option, *, by_place: bool) -> Choice:
    labels = {"fare": _("Choose {n}"), "flight_home": _("Choose flight home {n}"), "hotel": _("Choose hotel {n}")}
    place = option.item.query.destination.name if by_place and isinstance(option.item, Journey) else None
    label = labels[option.kind].format(n=shorten(place, 30) if place else option.number)
    return Choice(
        label=label, message=label, tool="chooseOption", arguments={option.kind: option.number, "shown_in": run.id}
    )


def _next_steps(run: Run, trip: Trip, *, offer_hotels: bool) -> list[Choice]:
    plan, choices = trip.plan, []
    if trip.status not in _UNSENT:
        return _withdrawal(run, trip)
    if offer_hotels and len(plan.destinations) == 1 and not plan.lodgings and plan.start != plan.end:
        stay = {"place": plan.destinations[0].label, "check_in": str(plan.start), "check_out": str(plan.end)}
        stay |= {} if trip.traveller_id == run.asker.id else {"colleague": trip.traveller_id}
        message = _("Show hotels for {dates}").format(dates=wording.span(plan.start or run.today, plan.end))
        choices.append(Choice(label=_("Show hotels"), message=message, tool="getHotels", arguments=stay))
    return [*choices, *_sending(run, trip, _("Send for approval")), *_withdrawal(run, trip)]


def _sending(run: Run, trip: Trip, label: str) -> list[Choice]:
    if trip.status not in _UNSENT or "request_trip_approval" not in run.tools:
        return []
    message = _("Send trip {n} for approval").format(n=trip.id)
    send = Choice(
        label=label.format(n=trip.id), message=message, tool="request_trip_approval", arguments={"trip": trip.id}
    )
    explain = Choice(label=_("Send with a purpose"), message=message, form="purpose", values={"trip": str(trip.id)})
    return [send] if trip.purpose else [send, explain]


def _withdrawal(run: Run, trip: Trip) -> list[Choice]:
    label = _("Withdraw trip {n}").format(n=trip.id)
    step = Choice(label=label, message=label, tool="withdrawTrip", arguments={"trip": trip.id})
    return [step] if trip.status != "cancelled" and "withdrawTrip" in run.tools else []


def _is_over(run: Run, trip: Trip) -> bool:
    return (trip.plan.end or run.today) < run.today
