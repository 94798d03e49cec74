"""A run's view of stored trips and options: which one is meant, and how a trip's plan changes."""

import asyncio
from collections.abc import Iterable

from deskmate_domains.contract import Asker, Resources, Run
from deskmate_domains.tripmate import party, trip_wording, wording
from deskmate_domains.tripmate.party import Party
from deskmate_domains.tripmate.providers import TravelProviders
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _
from deskmate_tools.text import literal
from deskmate_tools.travel import costs
from deskmate_tools.travel.itinerary import Itinerary, Journey, Lodging
from deskmate_tools.travel.options import Kind, Option, ShownOptions, as_shown
from deskmate_tools.travel.trips import Trip, Trips


async def current(run: Run) -> Trip | None:
    return await asyncio.to_thread(Trips(run.resources.database).current, party.scope(run))


async def numbered(run: Run, number: int) -> Trip:
    """One of the asker's own. Where others can read, it must be this thread's."""
    own = await asyncio.to_thread(Trips(run.resources.database).of, run.asker.id)
    trip = next((trip for trip in own if trip.id == number and (run.private or trip.thread == run.thread)), None)
    if trip is None:
        missing = (
            _("You have no trip {n}.") if run.private else _("This thread has no trip {n} of yours. Ask me in a DM.")
        )
        raise BadInputError(missing.format(n=number))
    return trip


async def shown(run: Run, kind: Kind, shown_in: str | None = None) -> list[Option]:
    """With the numbers that the card gave them."""
    store = ShownOptions(run.resources.database, party.scope(run))
    return as_shown(await asyncio.to_thread(store.latest, kind, shown_in))


async def last_listed(run: Run) -> Kind:
    return await asyncio.to_thread(ShownOptions(run.resources.database, party.scope(run)).last_kind)


def waiting_for(resources: Resources, asker: Asker) -> list[Trip]:
    """The trips that this person is asked to decide, as a manager or as one of the approvers."""
    sees_all = resources.options.approvers_channel in asker.channels
    return [
        trip
        for trip in Trips(resources.database).listed("waiting")
        if asker.id not in (trip.user_id, trip.traveller_id)
        and (sees_all or (asker.email and trip.requests[-1].manager_email == asker.email.lower()))
    ]


def new(run: Run, who: Party) -> Trip:
    return Trip(
        user_id=run.asker.id, traveller_id=who.id, traveller_name=who.name, thread=run.thread, private=run.private
    )


def with_items(plan: Itinerary, items: Iterable[Journey | Lodging]) -> Itinerary:
    for item in items:
        plan = plan.with_journey(item) if isinstance(item, Journey) else plan.with_lodging(item)
    return plan


def describe(option: Option) -> str:
    if isinstance(item := option.item, Lodging):
        return f"{item.place.label}, {wording.span(item.stay.check_in, item.stay.check_out)}"
    query = item.query
    if option.kind == "flight_home" and query.back:
        return f"{query.destination.label} → {query.origin.label}, {wording.day(query.back)}"
    return f"{query.origin.label} → {query.destination.label}, {wording.span(query.depart, query.back)}"


async def costed(run: Run, who: Party, plan: Itinerary) -> costs.Costing:
    rates, rules = run.resources.shared(TravelProviders).rates, run.resources.options.travel_rules
    return await costs.cost(plan, who.currency, rules, rates, run.today)


async def replan(run: Run, who: Party, trip: Trip, plan: Itinerary) -> Trip:
    """Stores the plan. Any change takes back the trip's request or its approval."""
    store = Trips(run.resources.database)
    if trip.id and plan.is_like(trip.plan):
        return trip
    changes = {"plan": plan, "costing": await costed(run, who, plan), "status": "planned", "thread": run.thread}
    if not trip.id:
        return await asyncio.to_thread(store.add, trip.model_copy(update=changes))
    before = trip

    def change(stored: Trip) -> Trip:
        nonlocal before
        before = stored
        return stored.model_copy(update=changes | {"revision": stored.revision + 1})

    changed = await asyncio.to_thread(store.change, trip.id, change)
    await take_back(run.resources, before, _("{trip} has changed, so this request no longer stands."))
    return changed


async def take_back(resources: Resources, trip: Trip, why: str) -> None:
    """Tells the approvers, if they were asked or have approved."""
    if trip.request and trip.status in ("waiting", "approved"):
        text = why.format(trip=f"{trip_wording.title(trip)} ({trip.traveller_name})")
        await resources.messenger.withdraw(trip.request.approval_id, literal(text))
