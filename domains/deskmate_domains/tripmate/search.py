"""Finds the fares that meet a traveller's wishes, and makes numbered options of the best fares and hotels."""

import asyncio
from collections.abc import Sequence
from decimal import Decimal
from typing import Literal

from deskmate_domains.contract import Run, ToolError
from deskmate_domains.tripmate import party, wording
from deskmate_domains.tripmate.party import Party
from deskmate_domains.tripmate.providers import TravelProviders
from deskmate_domains.tripmate.reports import Listing, options_of, reports
from deskmate_tools.language import _, ngettext
from deskmate_tools.travel import marks
from deskmate_tools.travel.dates import TripDates
from deskmate_tools.travel.fares import Fare, FlightQuery, Quote, can_fly, search_link
from deskmate_tools.travel.itinerary import Journey, Lodging
from deskmate_tools.travel.money import Money
from deskmate_tools.travel.options import Kind, Merit, Option, ShownOptions
from deskmate_tools.travel.rates import Rates
from deskmate_tools.travel.serpapi import SerpApi
from deskmate_tools.travel.wishes import Wishes

_MOST = {"fare": 5, "flight_home": 6, "hotel": 5}


async def of_journeys(run: Run, who: Party, kind: Kind, journeys: Sequence[Journey]) -> list[Option]:
    """The cheapest, the fastest and the one with fewest stops, then the next cheapest. They come in order of price."""
    rates, rules = run.resources.shared(TravelProviders).rates, run.resources.options.travel_rules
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
    picked = list(dict.fromkeys([*merits, *ranked]))[: _MOST[kind]]
    options = []
    for i in sorted(picked, key=ranked.index):
        journey = journeys[i]
        found = await marks.fare_marks(rules, rates, journey.query, journey.fare, journey.home)
        found += [] if journey.dates_assumed else marks.notice_marks(rules, journey.query.depart, run.today)
        price = await rates.priced(journey.price, who.currency)
        option = Option(kind=kind, number=0, item=journey, price=price, traveller_id=who.id, marks=found)
        option.merits, option.budget = merits.get(i, []), await _against_budget(journey.price, who, rates)
        options.append(option)
    return await _kept(run, options)


async def of_lodgings(run: Run, who: Party, lodgings: Sequence[Lodging]) -> list[Option]:
    rates, rules = run.resources.shared(TravelProviders).rates, run.resources.options.travel_rules
    ranked, _comparable = await _by_price([lodging.stay.price for lodging in lodgings], rates)
    options = []
    for lodging in (lodgings[i] for i in ranked[: _MOST["hotel"]]):
        found = await marks.hotel_marks(rules, rates, lodging.place, lodging.stay.dearest_night)
        price = await rates.priced(lodging.stay.price, who.currency)
        options.append(Option(kind="hotel", number=0, item=lodging, price=price, traveller_id=who.id, marks=found))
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


async def fares(run: Run, who: Party, query: FlightQuery, dates: TripDates, travellers: int) -> Listing:
    named = {"origin": query.origin.label, "destination": query.destination.label, "when": wording.when(dates)}
    understood = wording.understood(query.origin, query.destination)
    quotes, failure = await run.resources.shared(TravelProviders).quotes(query)
    found = [(fare, quote) for quote in quotes for fare in quote.fares]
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
            dates_assumed=dates.assumed,
            travellers=travellers,
        )
        for fare, quote in matching
    ]
    options = await of_journeys(run, who, "fare", journeys)
    others = ngettext("The {n} other traveller is left out.", "The {n} other travellers are left out.", travellers - 1)
    remarks = [
        *understood,
        failure or "",
        _("Prices are for one adult, and times are local."),
        others.format(n=travellers - 1) if travellers > 1 else "",
        _("Choose one to see the flights home and the final price.")
        if any(j.fare.home_token for j in journeys)
        else "",
        *wording.exchange_note((option.price for option in options), who.currency),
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
        found=len(matching),
        link=next((quote.link for quote in quotes if quote.link), None),
    )


async def flights_home(run: Run, who: Party, journey: Journey, wishes: Wishes) -> Listing:
    source, query = run.resources.shared(TravelProviders).fares, journey.query
    if not (isinstance(source, SerpApi) and journey.fare.home_token and query.back):
        raise ToolError(_("Live fares are switched off."))
    quote = await source.flights_home(query, journey.fare.home_token)
    if not quote.fares:
        raise ToolError(_("No flight home is on sale with it any more. Choose another fare."))
    matching = [fare for fare in quote.fares if not wishes.missed_by(fare)]
    journeys = [
        journey.model_copy(update={"home": fare, "link": quote.link or journey.link})
        for fare in matching or quote.fares
    ]
    options = await of_journeys(run, who, "flight_home", journeys)
    unmet = _("None matches “{wishes}”, so these are the others.").format(wishes=", ".join(wording.wishes(wishes)))
    remarks = [
        *([] if matching else [unmet]),
        _("Each price is the final one for both ways, for one adult."),
        *wording.exchange_note((option.price for option in options), who.currency),
        wording.source(quote),
    ]
    heading = _("Flights home from {place}, {when}").format(place=query.destination.label, when=wording.day(query.back))
    return Listing(heading=heading, options=options, remarks=remarks, found=len(journeys))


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
