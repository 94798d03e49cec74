"""TripMate's forms, and its part of the App Home."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from deskmate_domains.common.tools import search_documents
from deskmate_domains.contract import Asker, Form, FormField, HomeSection, Resources, Submission, ToolError
from deskmate_domains.tripmate import cards, policy
from deskmate_domains.tripmate.providers import TravelProviders
from deskmate_domains.tripmate.tools import date_arguments, get_flights, get_weather, lookup_traveller
from deskmate_tools.language import N_, _
from deskmate_tools.text import literal
from deskmate_tools.travel import dates, places
from deskmate_tools.travel.money import read_money
from deskmate_tools.travel.travellers import ProfileError, Travellers, read_profile
from deskmate_tools.travel.trips import Trips

_MOST_TRIPS = 10


def home(resources: Resources, asker: Asker) -> list[HomeSection]:
    values = _own_profile(resources, asker)
    lines = [
        f"**{_(field.label)}:** {literal(values[field.name])}" for field in PROFILE.fields if values.get(field.name)
    ]
    lists = {
        _("Your trips"): Trips(resources.database).of(asker.id),
    }
    sections = [HomeSection(title, cards.trip_list(found[:_MOST_TRIPS])) for title, found in lists.items() if found]
    return [*sections, HomeSection(_("Your profile"), "\n".join(lines), _("Change it with `/tripmate profile`."))]


def _own_profile(resources: Resources, asker: Asker) -> dict[str, str]:
    return Travellers(resources.database).find_or_new(asker.id, asker.name, asker.email).as_text()


def _save_profile(resources: Resources, asker: Asker, values: Mapping[str, str]) -> Submission:
    try:
        profile = read_profile(values)
    except ProfileError as error:
        return Submission(errors=error.problems)
    Travellers(resources.database).save({asker.id: profile})
    return Submission(
        message=_("Saved. You fly from {city}.").format(city=profile.home_city) if profile.home_city else _("Saved.")
    )


def _plan_trip(resources: Resources, asker: Asker, values: Mapping[str, str]) -> Submission:
    profile = resources.shared(TravelProviders).profile(asker.id, asker.email)
    goal, errors, route = f"Plan my {'work ' if values['purpose'] == 'Work' else ''}trip", {}, {}
    for name in filter(values.get, ("from", "to")):
        try:
            route[name] = places.resolve(values[name], profile.country if profile else None).label
            goal += f" {name} {route[name]}"
        except ToolError as error:
            errors[name] = str(error)
    if not (origin := route.get("from") or (profile and profile.home_city)):
        errors.setdefault("from", _("Which city are you flying from?"))
    if "to" not in route:
        errors.setdefault("to", _("Which city would you like to go to?"))
    try:
        when = _when(values["when"], datetime.now(ZoneInfo(asker.timezone)).date())
    except ToolError as error:
        return Submission(errors=errors | {"when": str(error)})
    if errors:
        return Submission(errors=errors)
    kind = {"personal": values["purpose"] != "Work"} if values["purpose"] else {}
    journey = {"origin": origin, "destination": route["to"]} | kind
    opening: list[tuple[str, dict[str, Any]]] = [(lookup_traveller.name, {})] if profile else []
    opening += [
        (get_weather.name, {"place": route["to"]} | date_arguments(get_weather.name, when)),
        (get_flights.name, journey | date_arguments(get_flights.name, when)),
    ]
    if values["purpose"] == "Work" and not resources.options.travel_rules.are_set:
        opening.append((search_documents.name, {"query": policy.QUERY}))
    return Submission(goal=f"{goal}. Dates: {values['when']}" if when else goal, opening=opening)


def _when(text: str, today: date) -> dates.TripDates | None:
    if not text:
        return None
    if not (when := dates.read_dates(text, today)):
        raise ToolError(_("Write dates such as 12-15 March, or next week."))
    return dates.checked(when, today)


def _send_trip(_resources: Resources, _asker: Asker, values: Mapping[str, str]) -> Submission:
    return Submission(
        goal=_("Send trip {n} for approval").format(n=values["trip"]),
        tool="request_trip_approval",
        arguments={"trip": int(values["trip"]) or None, "purpose": values["purpose"], "summary": values.get("reason")},
    )


def _add_cost(_resources: Resources, _asker: Asker, values: Mapping[str, str]) -> Submission:
    if values["kind"] not in _COSTS:
        return Submission(errors={"kind": _("What is it?")})
    return _with_an_amount(_("Add a cost"), "addCost", values, kind=_COSTS[values["kind"]], note=values["note"][:100])


def _mark_booked(_resources: Resources, _asker: Asker, values: Mapping[str, str]) -> Submission:
    reason = {"reason": values["reason"][:1000]} if "reason" in values else {}
    return _with_an_amount(_("Mark as booked"), "markBooked", values, **reason)


def _with_an_amount(goal: str, tool: str, values: Mapping[str, str], **more: str) -> Submission:
    """A bare number is in the currency field's. One that names its own is taken as it is."""
    typed = values["amount"]
    try:
        money = read_money(typed, values["currency"] if re.fullmatch(r"[\d.,'’\s]+", typed) else "")
    except ToolError as error:
        return Submission(errors={"amount": str(error)})
    arguments = {"amount": float(money.amount), "currency": money.currency, "trip": int(values["trip"]), **more}
    return Submission(goal=f"{goal}: {money}", tool=tool, arguments=arguments)


_COSTS = {
    N_("Hotel, one room for one night"): "hotel_night",
    N_("Tickets or mileage, in all"): "travel",
    N_("Fees, in all"): "fee",
    N_("Something else, in all"): "other",
}
_CURRENCY = FormField("currency", N_("Currency"))
COST = Form(
    title=N_("Add a cost"),
    button=N_("Continue"),
    fields=[
        FormField("kind", N_("What is it?"), required=True, choices=tuple(_COSTS)),
        FormField("amount", N_("Amount"), N_("0 removes the cost."), required=True),
        _CURRENCY,
        FormField("note", N_("Its name"), N_("Your approver reads this.")),
    ],
    submit=_add_cost,
)

BOOKING = Form(
    title=N_("Mark as booked"),
    button=N_("Continue"),
    fields=[
        FormField("amount", N_("Amount"), N_("What you paid for everything but the allowance."), required=True),
        _CURRENCY,
    ],
    submit=_mark_booked,
)

_WHY_OVER = FormField("reason", N_("Why over policy?"), N_("Your approver reads this."), required=True)
BOOKING_REASON = replace(BOOKING, fields=[*BOOKING.fields, _WHY_OVER])

REASON = Form(
    title=N_("Over policy"),
    button=N_("Continue"),
    fields=[
        FormField("purpose", N_("What for?")),
        _WHY_OVER,
    ],
    submit=_send_trip,
)


PURPOSE = Form(
    title=N_("Your trip's purpose"),
    button=N_("Continue"),
    fields=[FormField("purpose", N_("What for?"), N_("Your approver reads this."), required=True)],
    submit=_send_trip,
)

PROFILE = Form(
    title=N_("Your travel profile"),
    button=N_("Save"),
    fields=[
        FormField("name", N_("Name"), required=True),
        FormField("home_city", N_("Home city")),
        FormField(
            "country", N_("Country that you work in"), N_("It also selects your handbook pages and public holidays.")
        ),
        FormField("interests", N_("Interests"), N_("They can appear in a pitch that others can read.")),
        FormField("budget", N_("Budget for flights"), N_("Such as 450 GBP. It never appears in a channel.")),
        FormField("units", N_("Units"), choices=(N_("metric"), N_("imperial"))),
    ],
    initial=_own_profile,
    submit=_save_profile,
)

TRIP = Form(
    title=N_("Plan a trip"),
    button=N_("Pitch it"),
    fields=[
        FormField("to", N_("Where to?"), required=True),
        FormField("when", N_("When?"), N_("Such as 12-15 March, or next week.")),
        FormField("from", N_("From where?"), N_("Leave it empty for your home city.")),
        FormField(
            "purpose",
            N_("What for?"),
            N_("For work, I also look up the travel policy."),
            choices=(N_("Leisure"), N_("Work")),
        ),
    ],
    submit=_plan_trip,
)
