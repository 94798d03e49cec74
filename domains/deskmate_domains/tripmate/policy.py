"""What stands beside the rules' marks: the handbook's clauses where no rules are set, and what would be within them."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta

from deskmate_domains.common.tools import search_documents
from deskmate_domains.contract import Findings, Run
from deskmate_domains.tripmate import wording
from deskmate_domains.tripmate.providers import TravelProviders
from deskmate_tools.handbook import Passage, Reader
from deskmate_tools.language import _
from deskmate_tools.travel import marks
from deskmate_tools.travel.hotels import stays
from deskmate_tools.travel.itinerary import Journey
from deskmate_tools.travel.money import Money, Price
from deskmate_tools.travel.places import Place
from deskmate_tools.travel.trips import Trip
from deskmate_tools.travel.wishes import Wishes

QUERY = "Travel policy for flights on a work trip: cabin class, fare limit, how early to book and who approves"
_ABOUT_TRAVEL = re.compile(r"\b(travel|trips?|flights?|fly|flying|air ?fares?)\b", re.IGNORECASE)
_A_RULE = re.compile(
    r"\b(economy|coach|class|cabin|fares?|air ?fares?|book\w*|approv\w*|authori[sz]\w*)\b", re.IGNORECASE
)
_MOST_CLAUSES = 2


def can_search(run: Run) -> bool:
    """Flights were looked up, no rules mark them, and the policy has not been searched."""
    called = {call.tool for call in run.calls}
    return "getFlights" in called and search_documents.name in set(run.tools) - called and not _has_rules(run)


def findings(run: Run) -> Findings:
    """The clauses that a search found. Where rules are set, the options' marks stand in their place."""
    if _has_rules(run) or not any(call.tool == "getFlights" and not call.args.get("personal") for call in run.calls):
        return Findings()
    if search_documents.name not in run.tools:
        return Findings(_("**Travel policy:** I don't use the handbook in this channel."))
    searches = [call for call in run.calls if call.tool == search_documents.name and call.outcome == "ok"]
    clauses = clauses_in(passage for call in searches for passage in call.result.passages)
    if searches and not clauses and not any(call.result.passages and run.has_model for call in searches):
        return Findings(_("**Travel policy:** I found no clause on cabin, fare, notice or approval."))
    return Findings(passages=clauses)


async def for_the_approver(run: Run, trip: Trip) -> list[str]:
    if not _has_rules(run):
        return await asyncio.to_thread(_clauses_for_all, run)
    plan, currency = trip.plan, trip.costing.total.currency if trip.costing else None
    found = [await _fare_within(run, journey, currency) for journey in plan.journeys]
    beds = [(one.place, one.stay.dearest_night, one.stay.check_in, one.stay.check_out) for one in plan.lodgings]
    if nights := plan.nights_with_no_lodging:
        rates = [one.amount for one in plan.stated if one.kind == "hotel_night"]
        beds += [(plan.place_on(nights[0]), rate, nights[0], nights[-1] + timedelta(1)) for rate in rates]
    return list(filter(None, found + [await _hotel_within(run, *bed, currency) for bed in beds]))


async def _fare_within(run: Run, chosen: Journey, currency: str | None) -> str:
    """For a fare that is over policy, the cheapest that is not, whatever the traveller wished for."""
    providers, rules = run.resources.shared(TravelProviders), run.resources.options.travel_rules
    query = replace(chosen.query, wishes=Wishes())
    if not _breaks(await marks.fare_marks(rules, providers.rates, query, chosen.fare, chosen.home)):
        return ""
    quotes, failure = await providers.quotes(query)
    allowed = [
        (await providers.rates.priced(fare.price, currency), f"{wording.carrier(fare)}; {wording.timetable(fare)}")
        for quote in quotes
        for fare in quote.fares
        if fare.round_trip == chosen.fare.round_trip
        and all(mark.within for mark in await marks.fare_marks(rules, providers.rates, query, fare, None))
    ]
    route = f"{query.origin.local_name} – {query.destination.local_name}"
    return " ".join(filter(None, [_cheapest(route, allowed), failure]))


async def _hotel_within(run: Run, place: Place, rate: Money, first: date, last: date, currency: str | None) -> str:
    providers, rules = run.resources.shared(TravelProviders), run.resources.options.travel_rules
    if not _breaks(await marks.hotel_marks(rules, providers.rates, place, rate)):
        return ""
    allowed = [
        (await providers.rates.priced(stay.price, currency), f"{stay.hotel.name}; {wording.nights(stay)}")
        for stay in stays(await asyncio.to_thread(providers.hotel_rates), place, first, last)
        if all(mark.within for mark in await marks.hotel_marks(rules, providers.rates, place, stay.dearest_night))
    ]
    return _cheapest(_("a hotel in {place}").format(place=place.local_name), allowed)


def _breaks(found: list[marks.Mark]) -> bool:
    return any(mark.within is False for mark in found)


def _cheapest(what: str, allowed: list[tuple[Price, str]]) -> str:
    if not allowed:
        return _("For {what}, I found no option within policy.").format(what=what)
    price, details = min(allowed, key=lambda pair: pair[0].shown.amount)
    return _("For {what}, the cheapest within policy is {price}: {details}").format(
        what=what, price=price, details=details
    )


def _clauses_for_all(run: Run) -> list[str]:
    # Among the pages that all staff may read: the approvers need not be in the asker's groups.
    hits = run.resources.handbook.index().search(QUERY, reader=Reader(country=run.person.country))
    clauses = clauses_in(hit.passage for hit in hits)
    quoted = [_("Policy, from {heading}:").format(heading=clause.heading) + f"\n{clause.text}" for clause in clauses]
    return quoted or [_("I found no clause on cabin, fare or approval in the handbook.")]


def _has_rules(run: Run) -> bool:
    return bool(run.resources.options.travel_rules.are_set)


def clauses_in(passages: Iterable[Passage]) -> list[Passage]:
    found = dict.fromkeys(passages)
    return [p for p in found if _ABOUT_TRAVEL.search(p.full_text) and _A_RULE.search(p.text)][:_MOST_CLAUSES]
