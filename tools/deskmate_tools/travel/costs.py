"""Adds travel, nights and the daily allowance into one total, and says what the total leaves out."""

from collections import Counter
from datetime import date, timedelta
from decimal import Decimal

from pydantic import BaseModel

from deskmate_tools.language import _, ngettext
from deskmate_tools.travel import marks
from deskmate_tools.travel.itinerary import Itinerary
from deskmate_tools.travel.marks import Mark
from deskmate_tools.travel.money import Money, Price
from deskmate_tools.travel.rates import Rates
from deskmate_tools.travel.rules import TravelRules, amount_for


class Cost(BaseModel):
    what: str
    price: Price


class Costing(BaseModel):
    """The cost for one traveller."""

    costs: list[Cost]
    """The journeys, then the stays, in the plan's order, then the allowances."""
    total: Money
    left_out: list[str]
    marks: list[Mark]
    approval: str = ""
    """Whether the rules ask for approval, and why."""


async def cost(plan: Itinerary, currency: str | None, rules: TravelRules, rates: Rates, today: date) -> Costing:
    """In the given currency, or else in that of the first price."""
    amounts = [(f"{j.query.origin.name} – {j.query.destination.name}", j.price) for j in plan.journeys]
    amounts += [(one.stay.hotel.name, one.stay.price) for one in plan.lodgings]
    days = _days(plan)
    allowances = Counter(amount_for(rules.daily_allowances, plan.place_on(day)) for day in days)
    for allowance, number in allowances.items():
        if allowance:
            daily = allowance[1]
            whole = Money(amount=daily.amount * number, currency=daily.currency)
            what = ngettext("Allowance, {days} day at {rate}", "Allowance, {days} days at {rate}", number)
            amounts.append((what.format(days=number, rate=daily), whole))
    currency = currency or amounts[0][1].currency
    costs = [Cost(what=what, price=await rates.priced(amount, currency)) for what, amount in amounts]
    if not any(one.price.shown.currency == currency for one in costs):  # No rate came, so a total of 0 would mislead.
        currency = costs[0].price.shown.currency
    counted = [one for one in costs if one.price.shown.currency == currency]
    total = Money(amount=sum((one.price.shown.amount for one in counted), Decimal(0)), currency=currency)
    gaps = _gaps(plan, days) + [
        _("{cost} (no exchange rate)").format(cost=one.what) for one in costs if one not in counted
    ]
    unset = [_("meals (no daily allowance is set)")] if None in allowances else []
    found = await _marks(plan, rules, rates, today)
    return Costing(
        costs=costs,
        total=total,
        left_out=[*gaps, *unset, _("local transport and baggage fees")],
        marks=found,
        approval=await _approval(total, bool(gaps), found, rules, rates),
    )


def _days(plan: Itinerary) -> list[date]:
    start, end = plan.start, plan.end
    return [start + timedelta(n) for n in range((end - start).days + 1)] if start and end else []


def _gaps(plan: Itinerary, days: list[date]) -> list[str]:
    """What the trip needs and the total lacks."""
    no_bed = [d for d in days[:-1] if not any(o.stay.check_in <= d < o.stay.check_out for o in plan.lodgings)]
    others = max((journey.travellers for journey in plan.journeys), default=1) - 1
    gaps = {
        _("the journey there and back"): not plan.journeys,
        _("the journey home"): bool(plan.journeys) and not plan.comes_home,
        _("any change in the fare once a flight home is chosen"): any(
            journey.fare.home_token and not journey.home for journey in plan.journeys
        ),
        ngettext("a hotel for {n} night", "a hotel for {n} nights", len(no_bed)).format(n=len(no_bed)): bool(no_bed),
        ngettext("{n} other traveller", "{n} other travellers", others).format(n=others): others > 0,
    }
    return [gap for gap, applies in gaps.items() if applies]


async def _marks(plan: Itinerary, rules: TravelRules, rates: Rates, today: date) -> list[Mark]:
    found = []
    for journey in plan.journeys:
        found += await marks.fare_marks(rules, rates, journey.query, journey.fare, journey.home)
    for lodging in plan.lodgings:
        found += await marks.hotel_marks(rules, rates, lodging.place, lodging.stay.dearest_night)
    found += marks.notice_marks(rules, plan.start, today) if plan.start else []
    return list({mark.text: mark for mark in found}.values())


async def _approval(total: Money, partial: bool, found: list[Mark], rules: TravelRules, rates: Rates) -> str:
    if not (limit := rules.approval_above):
        return ""
    converted = await rates.exchanged(total, limit.currency)
    if converted and converted.amount > limit.amount:
        return _("It needs approval, as the total is above {limit}.").format(limit=limit)
    if any(mark.within is False for mark in found):
        return _("It needs approval, as it is over policy.")
    if converted is None or partial or any(mark.within is None for mark in found):
        return _("It needs approval if the whole cost comes to more than {limit}.").format(limit=limit)
    return _("It needs no approval, as the total is not above {limit}.").format(limit=limit)
