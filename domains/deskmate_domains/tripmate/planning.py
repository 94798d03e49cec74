"""The tools that make a trip and change it: by a chosen option, a place and dates, or a cost that is known."""

import re
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from deskmate_domains.common.tools import calculate
from deskmate_domains.contract import Choice, NeedsAnswerError, Question, Run, ToolError, ToolResult, tool
from deskmate_domains.tripmate import party, search, trips
from deskmate_domains.tripmate.party import Colleague, Party
from deskmate_domains.tripmate.providers import LIVE_SEARCH_SECONDS
from deskmate_domains.tripmate.reports import Report
from deskmate_domains.tripmate.tools import MOST_NIGHTS, Clock, Personal, PlaceName, Travellers
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _
from deskmate_tools.travel.itinerary import Itinerary, Stated, StatedKind, Visit
from deskmate_tools.travel.money import Money, read_money
from deskmate_tools.travel.options import Kind, Option
from deskmate_tools.travel.trips import Trip
from deskmate_tools.travel.wishes import Wishes

Number = Annotated[int, Field(ge=1)]
Amount = Annotated[float, Field(ge=0, lt=1e10)]
Currency = Annotated[str, Field(description="Such as GBP")]
Joins = Annotated[
    bool | None,
    Field(description="For a fare from another origin: true if others come from there, false if it replaces the fare"),
]
_SAME_TRIP = timedelta(14)


@tool("read", name="chooseOption", timeout=LIVE_SEARCH_SECONDS)
async def choose_option(
    run: Run,
    option: Annotated[int, Field(ge=1, description="In the last list, whatever it was of")] | None = None,
    fare: Number | None = None,
    flight_home: Number | None = None,
    hotel: Number | None = None,
    home_after: Clock | None = None,
    home_before: Clock | None = None,
    joins: Joins = None,
    shown_in: SkipJsonSchema[str | None] = None,
) -> ToolResult:
    """Put numbered options into the trip, and get its total cost. Use it when the asker picks one. A return fare may
    then list ways home, which the two times filter. Do not use it to choose unasked."""
    numbers: dict[Kind, int | None] = {"fare": fare, "flight_home": flight_home, "hotel": hotel}
    if option:
        numbers[await trips.last_listed(run)] = option
    chosen = [await _option(run, kind, number, shown_in) for kind, number in numbers.items() if number]
    if not chosen:
        raise BadInputError(_("Which option do you choose?"))
    who, report = await party.of(run, chosen[0].traveller_id), Report()
    trip = await _trip_for(run, who, trips.plan_of(chosen), chosen[0].personal, report)
    plan, journey = trip.latest.plan, chosen[0].journey
    if journey and plan.leaves_too_early(journey):
        raise BadInputError(_("That leaves before you have arrived. Which other option or day do you want?"))
    if journey and plan.journeys and plan.group_for(journey) is None and joins is None:
        joins = await _is_for_others(run, plan, chosen[0], shown_in)
    plan = trips.plan_of(chosen, plan, as_another_group=bool(joins))
    report.trip = await trips.replan(run, who, trip, plan, chosen[0].personal)
    if journey and not any(one.kind == "flight_home" for one in chosen):
        named = Wishes(depart_after=home_after, depart_before=home_before)
        asked = search.Search(
            who, report.trip.personal, home_wishes=journey.home_wishes if named == Wishes() else named
        )
        try:
            report.listings += filter(None, [await search.ways_home(run, asked, journey)])
        except ToolError as error:
            report.remarks.append(_("I could not get the flights home. {why}").format(why=error))
    return report.result(private=run.private)


@tool("read", name="planTrip")
async def plan_trip(
    run: Run,
    place: PlaceName | None = None,
    start_date: date | None = None,
    end_date: date | None = None,
    travellers: Travellers | None = None,
    personal: Personal = None,
    personal_days: Annotated[list[date], Field(description="All the private days within a work trip")] | None = None,
    trip: Number | None = None,
    colleague: Colleague = None,
    discard_changes: SkipJsonSchema[bool] = False,
) -> ToolResult:
    """Start a trip that needs no fare, from a place and dates. With no place, set this thread's trip's kind, travellers
    or personal days. Use it when the asker says any of these. Do not use it to pitch."""
    report = Report()
    if place:
        who = await party.travelling(run, colleague)
        visit = await _visit(run, who, place, start_date, end_date)
        personal = await trips.is_personal(run, who, visit.place, personal)
        meant = await _trip_for(run, who, Itinerary(visit=visit), personal, report)
        plan = meant.latest.plan
        visit.travellers = plan.visit.travellers if plan.visit else 1
        plan = plan.model_copy(update={"visit": visit})
    else:
        meant = await trips.meant(run, trip)
        who, plan = await party.of(run, meant.traveller_id), meant.plan if discard_changes else meant.latest.plan
        if (start_date or end_date) and plan.visit:
            visit = await _visit(run, who, plan.visit.place.label, start_date or plan.start, end_date or plan.end)
            plan = plan.model_copy(update={"visit": visit.model_copy(update={"travellers": plan.visit.travellers})})
    asked = [day for day in (start_date, end_date) if day]
    if plan.journeys and any(day not in (plan.start, plan.end) for day in asked):
        report.remarks.append(_("The dates follow the chosen fares. To move the trip, choose fares for the new dates."))
    if personal and who.id != run.asker.id:
        raise ToolError(_("A trip that you plan for a colleague is a work trip."))
    plan = _with_personal_days(_with_travellers(plan, travellers), personal_days)
    report.trip = await trips.replan(run, who, meant, plan, False if personal_days and not personal else personal)
    return report.result(private=run.private)


@tool("read", name="addCost")
async def add_cost(
    run: Run,
    kind: StatedKind,
    amount: Amount,
    currency: Currency,
    note: Annotated[str, Field(max_length=100, description="What it is, in a few words")] | None = None,
    trip: SkipJsonSchema[int | None] = None,
) -> ToolResult:
    """Add a cost that the asker stated to this thread's trip. Use it for their own hotel, ticket, fee or mileage. A
    hotel_night is one room for one night, and any other is the sum for all travellers. The same note replaces a cost,
    and 0 removes it. Do not use it for an estimate."""
    stated = Stated(kind=kind, amount=as_stated(run, amount, currency), note=note or "")
    if trip or await trips.current(run):
        meant = await trips.meant(run, trip)
        who, plan, personal = await party.of(run, meant.traveller_id), meant.latest.plan, None
    else:
        who, plan, personal = await _as_searched(run)
        meant = trips.new(run, who)
    if not plan.destinations:
        raise BadInputError(_("Where and when do you want to go?"))
    if kind == "hotel_night" and amount and not plan.nights:
        raise BadInputError(_("This trip has no night away yet. On which day do you come back?"))
    changed = await trips.replan(run, who, meant, plan.with_stated(stated), personal)
    unchanged = [_("The trip's costs are as they were.")] if changed == meant else []
    return Report(trip=changed, remarks=unchanged).result(private=run.private)


def as_stated(run: Run, amount: float, currency: str) -> Money:
    """An amount that goes on record as the asker's must be one that they wrote, or a sum that was worked out."""
    try:
        money = read_money(f"{amount:.2f}".removesuffix(".00"), currency)
    except ToolError as error:
        raise BadInputError(f"{str(error).capitalize()}.") from None
    sums = [call.result.text for call in run.calls if call.tool == calculate.name and call.outcome == "ok"]
    if amount and not run.typed and money.amount not in _figures("\n".join([*party.said(run), *sums])):
        raise BadInputError(_("How much is it? Please give the amount in figures."))
    return money


def _figures(text: str) -> set[Decimal]:
    """Every way to read each number, since 1.200 is one thing in London and another in Berlin."""
    found = set()
    for digits in re.findall(r"\d[\d.,]*", text) + re.findall(r"\d{1,3}(?:[ '’]\d{3})+[\d.,]*", text):
        for thousands, point in (",.", ".,"):
            with suppress(ArithmeticError):
                plain = re.sub(r"[ '’]", "", digits.rstrip(".,")).replace(thousands, "").replace(point, ".")
                found.add(round(Decimal(plain), 2))
    return found


async def _as_searched(run: Run) -> tuple[Party, Itinerary, bool | None]:
    """With nothing chosen yet, the one place and dates that the thread's last search was for."""
    options = await trips.shown(run, await trips.last_listed(run))
    plans = [trips.plan_of([option]) for option in options]
    if not (plans and plans[0].start and plans[0].end and all(plan.shares_a_stop(plans[0]) for plan in plans)):
        raise BadInputError(_("Where and when do you want to go?"))
    if any(journey.dates_assumed for journey in plans[0].journeys):
        raise BadInputError(_("Where and when do you want to go?"))
    first = plans[0]
    visit = Visit(place=first.destinations[0], start=first.start, end=first.end, travellers=first.travellers)
    return await party.of(run, options[0].traveller_id), Itinerary(visit=visit), options[0].personal


async def _visit(run: Run, who: Party, place: str, start: date | None, end: date | None) -> Visit:
    where = await who.place(place)
    if not start and (known := await trips.going_to(run, where)):
        start, end = known.latest.plan.start, end or known.latest.plan.end
    if not (start and end):
        raise BadInputError(_("On which day do you go, and on which do you come back?"))
    party.trip_dates(run, start, end, assumed=False)
    if (end - start).days > MOST_NIGHTS:
        raise BadInputError(_("I price up to {n} nights. Which dates do you mean?").format(n=MOST_NIGHTS))
    home = who.profile and who.profile.home_city
    return Visit(place=where, start=start, end=end, origin=await who.place(home) if home else None)


def _with_travellers(plan: Itinerary, number: int | None) -> Itinerary:
    """One group's tickets are bought for them all. Beside several groups, the rest have no ticket yet."""
    if not (number and plan.start and plan.end):
        return plan
    visit = plan.visit or Visit(place=plan.destinations[0], start=plan.start, end=plan.end)
    journeys = plan.journeys
    if len({journey.group for journey in journeys}) == 1:
        journeys = [journey.model_copy(update={"travellers": number}) for journey in journeys]
    plan = plan.model_copy(update={"journeys": journeys, "visit": visit.model_copy(update={"travellers": number})})
    if plan.travellers != number:
        raise BadInputError(_("The chosen fares are for more people than that. How many come from each place?"))
    return plan


def _with_personal_days(plan: Itinerary, days: list[date] | None) -> Itinerary:
    if days is None:
        return plan
    if not all(plan.start and plan.end and plan.start <= day <= plan.end for day in days):
        raise BadInputError(_("A personal day must be within the trip's dates. Which days do you mean?"))
    return plan.model_copy(update={"personal_days": sorted(set(days))})


async def _option(run: Run, kind: Kind, number: int, shown_in: str | None) -> Option:
    if not (options := await trips.shown(run, kind, shown_in)):
        raise BadInputError(_("I have no such list to choose from here. Where and when do you want to go?"))
    option = next((option for option in options if option.number == number), None)
    if option is None:
        raise BadInputError(_("The list has options 1 to {n}. Which do you choose?").format(n=len(options)))
    if (trips.plan_of([option]).start or run.today) < run.today:
        raise BadInputError(_("That date has passed. Which dates do you mean?"))
    return option


async def _is_for_others(run: Run, plan: Itinerary, option: Option, shown_in: str | None) -> bool:
    """Whether a fare from a new origin is for more travellers. Only a stated number of them makes that certain."""
    if plan.travellers > 1 or trips.plan_of([option]).travellers > 1:
        return True
    names = {"first": plan.journeys[0].query.origin.local_name}
    names["second"] = option.journey.query.origin.local_name if option.journey else ""
    again = {"fare": option.number, "shown_in": shown_in}
    labels = {True: _("Add a traveller from {second}"), False: _("Go from {second} instead")}
    choices = [
        Choice(
            label=(label := text.format(**names)), message=label, tool="chooseOption", arguments=again | {"joins": to}
        )
        for to, text in labels.items()
    ]
    question = _("The trip has a fare from {first}. Is the one from {second} for another traveller, or in its place?")
    raise NeedsAnswerError(Question(text=question.format(**names)), choices)


async def _trip_for(run: Run, who: Party, part: Itinerary, personal: bool | None, report: Report) -> Trip:
    """The trip that this belongs to, or else a new one. No trip is ever overwritten by another."""
    standing = [trip for trip in await trips.in_view(run) if trip.status != "cancelled" and trip.traveller_id == who.id]
    of_its_kind = [trip for trip in standing if None in (personal, trip.personal) or personal == trip.personal]
    fitting = [trip for trip in of_its_kind if _belongs_to(trip.latest.plan, part)]
    if fitting:
        return min(fitting, key=lambda trip: abs((trip.latest.plan.start or date.min) - (part.start or date.min)))
    if standing:
        report.remarks.append(_("This is a new trip. Trip {n} stays as it is.").format(n=standing[0].id))
    return trips.new(run, who)


def _belongs_to(plan: Itinerary, part: Itinerary) -> bool:
    if not (plan.start and plan.end and part.start and part.end):
        return False
    is_complete = plan.comes_home or bool(plan.visit)
    # A trip with both its ends known takes only what touches its dates. One that is still open takes further legs.
    slack = timedelta(1) if is_complete and part.comes_home else _SAME_TRIP
    in_time = part.start <= plan.end + slack and plan.start - slack <= part.end
    if not (in_time or any(journey.dates_assumed for journey in plan.journeys)):
        return False
    goes_on = any(plan.goes_to(j.query.origin) or plan.group_for(j) is not None for j in part.journeys)
    return plan.shares_a_stop(part) or goes_on
