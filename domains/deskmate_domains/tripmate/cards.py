"""The facts under a reply, written by code from tool data, in short lines that suit a phone."""

from collections.abc import Iterable, Sequence

from deskmate_domains.contract import Call, Findings, Run
from deskmate_domains.tripmate import buttons, policy, trip_wording, wording
from deskmate_domains.tripmate.reports import (
    Listing,
    Report,
    Weather,
    budget,
    judgements,
    option_lines,
    options_of,
    reports,
    shared_marks,
)
from deskmate_tools.language import N_, _
from deskmate_tools.text import link, literal
from deskmate_tools.travel.dates import TripDates
from deskmate_tools.travel.fares import SEARCH_URL
from deskmate_tools.travel.itinerary import Journey
from deskmate_tools.travel.marks import verdict
from deskmate_tools.travel.options import Option, as_shown, is_comparison
from deskmate_tools.travel.trips import Trip
from deskmate_tools.travel.wishes import Wishes

SUBJECTS = {
    "lookupTraveler": N_("Traveller"),
    "getWeather": N_("Weather"),
    "getFlights": N_("Flights"),
    "getHotels": N_("Hotels"),
    "chooseOption": N_("Your choice"),
    "planTrip": N_("Your trip"),
    "addCost": N_("Your cost"),
    "confirmTrip": N_("Your trip"),
}


def render(run: Run, *, with_recalled: bool = False) -> Findings:
    """Options that were only recalled for the model stand higher in the thread, and are not shown again."""
    found = reports(run)
    fresh = [report for report in found if with_recalled or not report.recalled]
    weather = {report.weather.place: report.weather for report in found if report.weather}
    trip = next((report.trip for report in reversed(found) if report.trip), None)
    listings = [
        one for report in fresh for one in report.listings if not _is_settled(one, found[found.index(report) + 1 :])
    ]
    chosen = [journey.fare for journey in trip.latest.plan.journeys] if trip and not found[-1].recalled else []
    offered = [one for one in listings if one.options[0].kind == "fare"]
    if all(any(option.journey and option.journey.fare in chosen for option in one.options) for one in offered):
        listings = [one for one in listings if one not in offered]  # Only all at once, or the numbers would shift.
    choosable = [one for report in found if not report.recalled for one in report.listings if one in listings]
    fares = [listing for listing in listings if listing.options[0].kind == "fare"]
    if is_comparison(options := [option for listing in fares for option in listing.options]):
        sections = [_comparison(as_shown(options), fares, weather, run.private)]
        listings = [listing for listing in listings if listing not in fares]
    else:
        sections = [_forecasts(list(weather.values()))]
    remarks = [remark for report in found for remark in report.remarks]
    # Of a run that worked on several trips, each is shown as it was left.
    earlier = {one.id: one for report in found if (one := report.trip) and trip and one.id != trip.id}
    sections += [_trip(one, awaits_flight_home=False) for one in earlier.values()]
    sections += [
        _trip(trip, awaits_flight_home=buttons.awaits_final_price(listings)) if trip else "",
        *map(literal, remarks),
    ]
    sections += [_listing(listing, run.private) for listing in listings]
    sections += [_trip_lists(report) for report in found if not report.for_asker_only]
    clauses = policy.findings(run)
    sections += [
        *gaps(run),
        _("Nothing is booked.") if listings or fares or (trip and not trip.latest.booking) else "",
        clauses.text,
    ]
    text = "\n\n".join(dict.fromkeys(filter(None, sections)))
    files = [file for report in found for file in report.files]
    return Findings(text, clauses.passages, choices=buttons.under(run, found, choosable, trip), files=files)


def _is_settled(listing: Listing, later: Sequence[Report]) -> bool:
    """Whether the same run went on to choose the way home from it, or one of its hotels."""
    plans = [report.trip.latest.plan for report in later if report.trip and not report.recalled]
    homes = [journey.home for plan in plans for journey in plan.journeys if journey.home]
    lodgings = [lodging for plan in plans for lodging in plan.lodgings]
    return any((o.journey and o.journey.home in homes) or o.lodging in lodgings for o in listing.options)


def gaps(run: Run) -> list[str]:
    """Says what is missing, whether or not the model does. A failure that a later call made good is left out."""
    failures = {
        call.result.text: call.tool
        for position, call in enumerate(run.calls)
        if call.tool in SUBJECTS
        and call.outcome in ("error", "timeout")
        and (call.tool != "lookupTraveler" or call.args)
        and not any(_makes_good(later, call) for later in run.calls[position:])
    }
    by_tool = {tool: [text for text in failures if failures[text] == tool] for tool in failures.values()}
    return [f"**{_(SUBJECTS[tool])}:** {' '.join(map(_with_short_link, texts))}" for tool, texts in by_tool.items()]


def private_note(run: Run) -> str:
    found = reports(run)
    journeys = [*as_shown(options_of(found, "fare")), *options_of(found, "flight_home")]
    lines = "\n".join(f"{o.number}\\. {o.price}: {budget(o)}" for o in journeys if o.budget)
    lists = [_trip_lists(r) or _("You have no trips on record.") for r in found if r.for_asker_only]
    return "\n\n".join(filter(None, [lines, *lists]))


def trip_list(trips: Iterable[Trip]) -> str:
    return "\n\n".join(_item(*trip_wording.outline(trip)) + _booking(trip) for trip in trips)


def _makes_good(later: Call, failed: Call) -> bool:
    """For the same place, or after a mistake in the call itself. Another city's result makes nothing good."""
    keys = ("place", "origin", "destination")
    same = all(str(failed.args.get(key, "")).split(",")[0] in str(later.args.get(key, "")) for key in keys)
    # A search with a wish dropped does not undo the news that the wish cannot be met.
    as_strict = failed.args.keys() & Wishes.model_fields.keys() <= later.args.keys()
    return later.tool == failed.tool and later.outcome == "ok" and ((same and as_strict) or failed.fault is not None)


def _with_short_link(text: str) -> str:
    words, search, query = text.partition(SEARCH_URL)
    return literal(words) + link("Google Flights", search + query)


def _item(headline: str, *lines: str) -> str:
    return "\n".join([f"**{literal(headline)}**", *(literal(line) for line in lines if line)])


def _small_print(remarks: Iterable[str], *markdown: str) -> str:
    return " ".join(filter(None, [*map(literal, dict.fromkeys(remarks)), *dict.fromkeys(markdown)]))


def _forecasts(places: Sequence[Weather]) -> str:
    """Day by day for one place, and a line each for several."""
    if not places:
        return ""
    if len(places) == 1:
        lines = _item(_("Weather in {place}, {when}").format(**dict(places[0])), *places[0].days)
    else:
        lines = _item(_("Weather"), *(f"{one.place}, {one.when}: {one.summary}" for one in places))
    return f"{lines}\n{_small_print((remark for one in places for remark in one.remarks), places[0].credit)}"


def _listing(listing: Listing, private: bool) -> str:
    items, verdicts = [], {budget(option) for option in listing.options}
    same_for_all = private and len(listing.options) > 1 and len(verdicts) == 1 and verdicts != {""}
    said = shared_marks(listing.options)
    for option in listing.options:
        headline, *lines = option_lines(option, private=private and not same_for_all, said=said)
        own = option.item.fare.link if isinstance(option.item, Journey) else option.item.stay.hotel.link
        number = _("Hotel {n}:").format(n=option.number) if option.kind == "hotel" else f"{option.number}."
        items.append(f"{_item(f'{number} {headline}', *lines)}\n{link(_('Details'), own)}".rstrip())
    items += [literal(_("All of these: {marks}").format(marks=verdict(said)))] if said else []
    items += [_("Personal: each is {verdict}.").format(verdict=verdicts.pop())] if same_for_all else []
    closing = _small_print(listing.small_print, link(_("See these flights"), listing.link))
    return "\n\n".join(filter(None, [_item(listing.heading), *items, closing]))


def _comparison(options: list[Option], listings: list[Listing], weather: dict[str, Weather], private: bool) -> str:
    journeys = [(option, option.item) for option in options if isinstance(option.item, Journey)]
    spans = [wording.when(TripDates(j.query.depart, j.query.back, j.dates_assumed)) for _option, j in journeys]
    shared = len(set(spans)) == 1
    heading = _("The cheapest fares from {origin}").format(origin=journeys[0][1].query.origin.local_label)
    items, left = [_item(heading, spans[0] if shared else "")], dict(weather)
    said = shared_marks(options)
    for (option, journey), span in zip(journeys, spans, strict=True):
        place, fare = journey.query.destination.local_label, journey.fare
        price = ", ".join(filter(None, [wording.ticket(option.price, fare), wording.stops_and_duration(fare)]))
        sky = left.pop(place).summary if place in left else ""
        lines = ["" if shared else span, price, sky, *judgements(option, private=private, said=said)]
        items.append(_item(f"{option.number}. {place}", *lines))
    items += [_item(one.place, one.summary) for one in left.values()]
    items += [literal(_("All of these: {marks}").format(marks=verdict(said)))] if said else []
    remarks = [r for one in listings for r in one.remarks] + [r for one in weather.values() for r in one.remarks]
    return "\n\n".join([*items, _small_print(remarks, *(one.credit for one in weather.values()))])


def _trip(stored: Trip, *, awaits_flight_home: bool) -> str:
    trip = stored.latest
    title, *outline = trip_wording.outline(trip, with_total=False)
    if awaits_flight_home:  # The total would only change with the next click.
        journeys = zip(trip.plan.journeys, trip_wording.costs(trip), strict=False)
        return _item(title, *(line for journey, lines in journeys if not journey.home for line in lines[1:3]))
    totals, costs = trip_wording.totals(trip), ["\n".join(map(literal, cost)) for cost in trip_wording.costs(trip)]
    parts = [_item(title, *outline, *trip_wording.about(trip)), *costs, *([_item(*totals)] if totals else [])]
    return "\n\n".join(["\n\n".join(parts) + _booking(trip), *map(literal, trip_wording.standing(stored))])


def _booking(trip: Trip) -> str:
    links = " · ".join(trip_wording.booking_links(trip)) if trip.status in ("approved", "confirmed") else ""
    return links and "\n" + _("Book it: {links}").format(links=links)


def _trip_lists(report: Report) -> str:
    return "\n\n".join(f"{_item(heading)}\n\n{trip_list(trips)}" for heading, trips in report.trip_lists.items())
