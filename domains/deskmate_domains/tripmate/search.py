"""Finds the fares that meet a traveller's wishes, and makes numbered options of the best fares and hotels."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Literal

from deskmate_domains.contract import Run, ToolError
from deskmate_domains.tripmate import party, wording
from deskmate_domains.tripmate.party import Party
from deskmate_domains.tripmate.providers import TravelProviders
from deskmate_domains.tripmate.reports import Listing, options_of, reports
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _
from deskmate_tools.travel import marks
from deskmate_tools.travel.dates import TripDates
from deskmate_tools.travel.fare_table import FareTable
from deskmate_tools.travel.fares import Fare, FlightQuery, Quote, can_fly, search_link
from deskmate_tools.travel.itinerary import Journey, Lodging
from deskmate_tools.travel.money import Money, Price
from deskmate_tools.travel.options import Kind, Merit, Option, ShownOptions
from deskmate_tools.travel.rates import Rates
from deskmate_tools.travel.rules import TravelRules
from deskmate_tools.travel.serpapi import SerpApi
from deskmate_tools.travel.wishes import Wishes

_MOST = {"fare": 5, "flight_home": 6, "hotel": 5}


@dataclass(frozen=True)
class Search:
    """For whom and for what kind of trip options are sought."""

    who: Party
    personal: bool | None
    dates_assumed: bool = False
    travellers: int = 1
    home_wishes: Wishes = field(default_factory=Wishes)

    def rules(self, run: Run) -> TravelRules:
        return TravelRules() if self.personal else run.resources.options.travel_rules

    def option(self, kind: Kind, item: Journey | Lodging, price: Price, found: list[marks.Mark]) -> Option:
        whose = {"traveller_id": self.who.id, "personal": self.personal}
        return Option(kind=kind, number=0, item=item, price=price, marks=found, **whose)


async def of_journeys(run: Run, search: Search, kind: Kind, journeys: Sequence[Journey]) -> list[Option]:
    """The cheapest, the fastest and the one with fewest stops, then the next cheapest. They come in order of price."""
    rates, rules, who = run.resources.shared(TravelProviders).rates, search.rules(run), search.who
    ranked, comparable = await _by_price([journey.price for journey in journeys], rates)
    fares = [journey.home or journey.fare for journey in journeys]
    measures: dict[Merit, list[int | None]] = {
        "cheapest": [0 if comparable else None for _fare in fares],
        "fastest": [fare.minutes for fare in fares],
        "fewest stops": [fare.stops for fare in fares],
    }
    merits: dict[int, list[Merit]] = {}
    for merit, values in measures.items():
        known = [(value, rank, i) for rank, i in enumerate(ranked) if (value := values[i]) is not None]
        if len(known) > 1 and (merit == "cheapest" or min(known)[0] < max(known)[0]):
            merits.setdefault(min(known)[2], []).append(merit)
    for i in (i for i in ranked if journeys[i].negotiated and kind == "fare"):
        merits.setdefault(i, []).append("negotiated")
    picked = list(dict.fromkeys([*merits, *ranked]))[: _MOST[kind]]
    options = []
    for i in sorted(picked, key=ranked.index):
        journey = journeys[i]
        found = await marks.fare_marks(rules, rates, journey.query, journey.fare, journey.home)
        found += [] if journey.dates_assumed else marks.notice_marks(rules, journey.query.depart, run.today)
        option = search.option(kind, journey, await rates.priced(journey.price, who.currency), found)
        option.merits = merits.get(i, [])
        if search.personal is not False:
            option.budget = await _against_budget(journey.price * journey.travellers, who, rates)
        options.append(option)
    return await _kept(run, options)


async def of_lodgings(run: Run, search: Search, lodgings: Sequence[Lodging]) -> list[Option]:
    rates, rules = run.resources.shared(TravelProviders).rates, search.rules(run)
    ranked, _comparable = await _by_price([lodging.stay.price for lodging in lodgings], rates)
    options = []
    for lodging in (lodgings[i] for i in ranked[: _MOST["hotel"]]):
        found = await marks.hotel_marks(rules, rates, lodging.place, lodging.stay.dearest_night)
        price = await rates.priced(lodging.stay.price, search.who.currency)
        options.append(search.option("hotel", lodging, price, found))
    return await _kept(run, options)


async def _by_price(prices: Sequence[Money], rates: Rates) -> tuple[list[int], bool]:
    """Their positions from the lowest up, and whether all could be compared. One without a rate comes last."""
    converted = [await rates.exchanged(price, prices[0].currency) for price in prices]
    amounts = [money.amount if money else Decimal("Infinity") for money in converted]
    return sorted(range(len(prices)), key=amounts.__getitem__), all(converted)


async def _against_budget(price: Money, who: Party, rates: Rates) -> Literal["within", "over", "unknown"] | None:
    if not (budget := who.profile and who.profile.budget):
        return None
    if not (converted := await rates.exchanged(price, budget.currency)):
        return "unknown"
    return "within" if converted.amount <= budget.amount else "over"


async def _kept(run: Run, options: list[Option]) -> list[Option]:
    """Numbered on from this run's earlier lists, so that a number means one option in the whole reply."""
    listed = options_of([report for report in reports(run) if not report.recalled], options[0].kind)
    for number, option in enumerate(options, len(listed) + 1):
        option.number = number
    await asyncio.to_thread(ShownOptions(run.resources.database, party.scope(run)).add, run.id, options)
    return options


async def fares(run: Run, search: Search, query: FlightQuery) -> Listing:
    when = wording.when(TripDates(query.depart, query.back, search.dates_assumed))
    named = {"origin": query.origin.local_label, "destination": query.destination.local_label, "when": when}
    understood = wording.understood(query.origin, query.destination)
    quotes, failure = await run.resources.shared(TravelProviders).quotes(query)
    found = [(fare, quote) for quote in quotes for fare in quote.fares]
    beside_live = any(quote.live for quote in quotes)
    matching = [(fare, quote) for fare, quote in found if not query.wishes.missed_by(fare)]
    if not matching:
        why = failure or _why_none(query, [fare for fare, _quote in found], quotes, named)
        elsewhere = [_("Search for it here:"), search_link(query)] if _is_for_flights(query) else []
        raise ToolError(" ".join([*understood, why, *elsewhere]))
    # A one-way fare must not win as the cheapest return. The other kind is shown only when it is all there is.
    matching = [pair for pair in matching if pair[0].round_trip == (query.back is not None)] or matching
    journeys = [
        Journey(
            query=query,
            fare=fare,
            link=fare.link or quote.link or (search_link(query) if fare.mode == "flight" else None),
            dates_assumed=search.dates_assumed,
            travellers=search.travellers,
            home_wishes=search.home_wishes,
            negotiated=beside_live and not quote.live and fare.mode == "flight",
        )
        for fare, quote in matching
    ]
    if not (journeys := [journey for journey in journeys if journey.is_possible]):
        raise BadInputError(_("Every fare arrives after your day home. Which dates do you mean?"))
    options = await of_journeys(run, search, "fare", journeys)
    remarks = [
        *understood,
        failure or "",
        _("Prices are for one adult, and times are local."),
        _("In the trip's total, it counts for {n} travellers.").format(n=search.travellers)
        if search.travellers > 1
        else "",
        _("Choose one to see the flights home and the final price.")
        if any(j.fare.home_token for j in journeys)
        else "",
        *wording.exchange_note((option.price for option in options), search.who.currency),
        *dict.fromkeys(wording.source(quote) for _fare, quote in matching),
    ]
    by_air = all(journey.fare.mode == "flight" for journey in journeys)
    heading = (
        _("Flights from {origin} to {destination}, {when}") if by_air else _("From {origin} to {destination}, {when}")
    )
    return Listing(
        heading=" · ".join([heading.format(**named), *wording.wishes(query.wishes)]),
        options=options,
        remarks=list(filter(None, remarks)),
        found=len(journeys),
        link=next((quote.link for quote in quotes if quote.link), None),
    )


async def ways_home(run: Run, search: Search, journey: Journey) -> Listing | None:
    """For a return fare. None for one from the table that has no timed row for the other direction."""
    query, wishes = journey.query, search.home_wishes
    if not (query.back and journey.fare.round_trip):
        return None
    quote = await (_live_ways_home if journey.fare.home_token else _tabled_ways_home)(run, journey)
    found = [journey.model_copy(update={"home": fare, "link": quote.link or journey.link}) for fare in quote.fares]
    if not (found := [one for one in found if one.is_possible]):
        if journey.fare.home_token:
            raise ToolError(_("No flight home is on sale with it any more. Choose another fare."))
        return None
    matching = [one for one in found if one.home and not wishes.missed_by(one.home)]
    options = await of_journeys(run, search, "flight_home", matching or found)
    unmet = _("None matches “{wishes}”, so these are the others.").format(wishes=", ".join(wording.wishes(wishes)))
    remarks = [
        *([] if matching else [unmet]),
        _("Each price is the final one for both ways, for one adult."),
        *wording.exchange_note((option.price for option in options), search.who.currency),
        wording.source(quote),
    ]
    by_air = journey.fare.mode == "flight"
    heading = _("Flights home from {place}, {when}") if by_air else _("Ways home from {place}, {when}")
    heading = heading.format(place=query.destination.local_label, when=wording.day(query.back))
    heading = " · ".join([heading, *(wording.wishes(wishes) if matching else [])])
    return Listing(heading=heading, options=options, remarks=remarks, found=len(matching or found))


async def _live_ways_home(run: Run, journey: Journey) -> Quote:
    if not isinstance(source := run.resources.shared(TravelProviders).fares, SerpApi):
        raise ToolError(_("Live fares are switched off."))
    return await source.flights_home(journey.query, journey.fare.home_token or "")


async def _tabled_ways_home(run: Run, journey: Journey) -> Quote:
    """The same operator's rows for the other direction give the times. The return fare has paid for them."""
    out, query = journey.fare, journey.query
    back = replace(query, origin=query.destination, destination=query.origin, depart=query.back or query.depart)
    quote = await FareTable(run.resources.database).quote(back)
    alike = [f for f in quote.fares if f.departs and (f.mode, f.airline, f.cabin) == (out.mode, out.airline, out.cabin)]
    by_time = {f.departs: f.model_copy(update={"price": out.price, "round_trip": True}) for f in alike}
    return quote.model_copy(update={"fares": list(by_time.values())})


def _is_for_flights(query: FlightQuery) -> bool:
    return can_fly(query) and query.wishes.mode in (None, "flight")


def _why_none(query: FlightQuery, others: Sequence[Fare], quotes: Sequence[Quote], named: dict[str, str]) -> str:
    if others:
        ways = (" + ".join(wording.wishes(query.wishes, names)) for names in query.wishes.to_drop(others))
        text = _("No fare from {origin} to {destination}, {when}, matches “{wishes}”. There is one if you drop {drop}.")
        drop = _(" or ").join(f"“{way}”" for way in ways)
        return text.format(**named, wishes=", ".join(wording.wishes(query.wishes)), drop=drop)
    if not can_fly(query):
        text = _("There is no flight from {origin} to {destination}: they do not have an airport each.")
        return f"{text.format(**named)} {_('The fare table has no train or ferry between them.')}"
    text = _("There is no fare from {origin} to {destination} in {source}, {when}.")
    return text.format(**named, source=_(quotes[0].source))
