"""A run's view of stored trips and options: which one is meant, and how a trip changes."""

import asyncio
from collections.abc import Sequence

from deskmate_domains.contract import Resources, Run, ToolError
from deskmate_domains.tripmate import party, trip_wording
from deskmate_domains.tripmate.party import Party
from deskmate_domains.tripmate.providers import TravelProviders
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _, speaking
from deskmate_tools.people.person import People
from deskmate_tools.text import literal
from deskmate_tools.travel import costs
from deskmate_tools.travel.itinerary import Itinerary
from deskmate_tools.travel.options import Kind, Option, ShownOptions, as_shown
from deskmate_tools.travel.places import Place
from deskmate_tools.travel.travellers import currency_of
from deskmate_tools.travel.trips import Trip, Trips, Version


async def in_view(run: Run) -> list[Trip]:
    """The thread's, the last changed first."""
    return await asyncio.to_thread(Trips(run.resources.database).within, party.scope(run))


async def current(run: Run) -> Trip | None:
    return next(iter(await in_view(run)), None)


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


async def meant(run: Run, number: int | None) -> Trip:
    """One that still stands: by its number, or else this thread's."""
    if not (trip := await numbered(run, number) if number else await current(run)):
        raise BadInputError(_("Which trip do you mean? Give me its number, or its place and dates."))
    if trip.status == "cancelled":
        raise ToolError(trip_wording.brief(trip))
    return trip


async def shown(run: Run, kind: Kind, shown_in: str | None = None) -> list[Option]:
    """With the numbers that the card gave them."""
    store = ShownOptions(run.resources.database, party.scope(run))
    return as_shown(await asyncio.to_thread(store.latest, kind, shown_in))


async def last_listed(run: Run) -> Kind:
    return await asyncio.to_thread(ShownOptions(run.resources.database, party.scope(run)).last_kind)


async def going_to(run: Run, place: Place) -> Trip | None:
    standing = (trip for trip in await in_view(run) if trip.status != "cancelled")
    return next((trip for trip in standing if trip.latest.plan.goes_to(place)), None)


async def is_personal(run: Run, who: Party, place: Place, said: bool | None) -> bool | None:
    """As this call says, or else as was said of that place before. None if nobody has."""
    if who.id != run.asker.id:
        return False
    if said is not None:
        return said
    if (trip := await going_to(run, place)) and trip.personal is not None:
        return trip.personal
    earlier = (option for option in await shown(run, "fare") if plan_of([option]).goes_to(place))
    return next((option.personal for option in earlier), None)


def plan_of(options: Sequence[Option], plan: Itinerary | None = None, *, as_another_group: bool = False) -> Itinerary:
    plan = plan or Itinerary()
    for option in options:
        if journey := option.journey:
            plan = plan.with_journey(journey, as_another_group=as_another_group)
        elif lodging := option.lodging:
            plan = plan.with_lodging(lodging)
    return plan


def new(run: Run, who: Party) -> Trip:
    whose = {"user_id": run.asker.id, "traveller_id": who.id, "traveller_name": who.name}
    return Trip(**whose, thread=run.thread, private=run.private, personal=None, trial=run.is_trial)


async def costed(run: Run, who: Party, plan: Itinerary, *, for_work: bool) -> Version:
    rates, rules = run.resources.shared(TravelProviders).rates, run.resources.options.travel_rules
    costing = await costs.cost(plan, who.currency, rules if for_work else None, rates, run.today)
    if not (costing and for_work):
        return Version(plan=plan, costing=costing)
    currency = await asyncio.to_thread(books_currency, run.resources) or costing.total.currency
    with speaking("en"):
        return Version(plan=plan, costing=costing, books=await costs.cost(plan, currency, rules, rates, run.today))


def books_currency(resources: Resources) -> str | None:
    """The one that finance gets every trip in."""
    options = resources.options
    named = options.currency if "currency" in options.model_fields_set else options.travel_rules.currency
    return named or currency_of(resources.country) or Trips(resources.database).books_currency()


def with_directory_facts(run: Run, trip: Trip) -> Trip:
    people = People(run.resources.database)
    email = (trip.traveller_id == run.asker.id and run.asker.email) or people.email_of(trip.traveller_id)
    facts = {"email": email}
    if entry := people.entry(email):
        facts |= {"department": entry.department, "cost_centre": entry.cost_centre}
    return trip.model_copy(update={name: value for name, value in facts.items() if value})


async def replan(run: Run, who: Party, trip: Trip, plan: Itinerary, personal: bool | None = None) -> Trip:
    """Stores the plan. Once a trip has been sent or confirmed, that version stands, and this one is its draft."""
    store, kind = Trips(run.resources.database), trip.personal if personal is None else personal
    if trip.id and plan.is_like(trip.latest.plan) and kind == trip.personal:
        return trip
    if trip.requests and kind:
        raise ToolError(_("That trip was sent for approval, so it is a work trip. You can withdraw it."))
    version = await costed(run, who, plan, for_work=kind is False)

    def changed(stored: Trip) -> Trip:
        if stored.status == "planned" or kind != stored.personal:
            stored = stored.as_of(version, "planned")
        else:
            stored.draft = None if plan.is_like(stored.plan) else version
        facts = {"personal": kind, "thread": run.thread, "revision": stored.revision + bool(stored.id)}
        return with_directory_facts(run, stored.model_copy(update=facts))

    return await asyncio.to_thread(lambda: store.change(trip.id, changed) if trip.id else store.add(changed(trip)))


async def take_back(resources: Resources, trip: Trip, why: str) -> None:
    """Closes the request that is waiting, if one is."""
    if trip.request and trip.status == "waiting":
        await resources.messenger.withdraw(trip.request.approval_id, told_of(trip, why))


def told_of(trip: Trip, news: str) -> str:
    return literal(news.format(trip=f"{trip_wording.title(trip)} ({trip.traveller_name})"))
