"""Adds travel, nights, stated costs and the daily allowance into one total, and says what the total leaves out."""

from collections import Counter
from datetime import date
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

from deskmate_tools.language import N_, _, ngettext
from deskmate_tools.travel import marks
from deskmate_tools.travel.itinerary import Itinerary, Journey, Lodging, Stated, StatedKind, days_between
from deskmate_tools.travel.marks import Mark
from deskmate_tools.travel.money import Money, Price
from deskmate_tools.travel.rates import Rates
from deskmate_tools.travel.rules import TravelRules, amount_for

Category = Literal["fare", "hotel", "allowance", "other"]
STATED_NAMES: dict[StatedKind, str] = {
    "hotel_night": N_("Hotel"),
    "fee": N_("Fee"),
    "travel": N_("Travel"),
    "other": N_("Other cost"),
}
_CATEGORIES: dict[StatedKind, Category] = {"hotel_night": "hotel", "fee": "other", "travel": "fare", "other": "other"}


class Cost(BaseModel):
    what: str
    price: Price


class Costing(BaseModel):
    costs: list[Cost]
    """The journeys, the stays and the stated costs, in the plan's order, and then the allowances."""
    total: Money
    travellers: int = 1
    """How many the total is for."""
    left_out: list[str]
    marks: list[Mark]
    approval: str = ""
    """Whether the rules ask for approval, and why."""
    needs_approval: bool = False

    @property
    def is_over_policy(self) -> bool:
        return any(mark.within is False for mark in self.marks)

    def share(self, plan: Itinerary, category: Category) -> Decimal:
        """The part of the total that went on this."""
        known = ["fare"] * len(plan.journeys) + ["hotel"] * len(plan.lodgings)
        known += [_CATEGORIES[one.kind] for one in plan.stated]
        pairs = zip(self.costs, known + ["allowance"] * len(self.costs), strict=False)
        prices = [one.price.shown for one, its in pairs if its == category]
        return sum((price.amount for price in prices if price.currency == self.total.currency), Decimal(0))


async def cost(
    plan: Itinerary, currency: str | None, rules: TravelRules | None, rates: Rates, today: date
) -> Costing | None:
    """In the given currency, or else in that of the first price. A trip that is not for work has no rules.

    None while nothing has a price.
    """
    amounts = [
        *map(_of_journey, plan.journeys),
        *(_of_lodging(plan, lodging) for lodging in plan.lodgings),
        *(_of_stated(plan, stated) for stated in plan.stated),
    ]
    allowances = _allowances(plan, rules) if rules else Counter()
    for daily, number in allowances.items():
        if daily:
            what = ngettext("Allowance, {days} day at {rate}", "Allowance, {days} days at {rate}", number)
            amounts.append((what.format(days=number, rate=daily), daily * number))
    if not amounts:
        return None
    currency = currency or amounts[0][1].currency
    costs = [Cost(what=what, price=await rates.priced(amount, currency)) for what, amount in amounts]
    if not any(one.price.shown.currency == currency for one in costs):  # No rate came, so a total of 0 would mislead.
        currency = costs[0].price.shown.currency
    counted = [one for one in costs if one.price.shown.currency == currency]
    total = Money(amount=sum((one.price.shown.amount for one in counted), Decimal(0)), currency=currency)
    gaps = _gaps(plan) + [_("{cost} (no exchange rate)").format(cost=one.what) for one in costs if one not in counted]
    meals = [_("meals (no daily allowance is set)")] if None in allowances else [] if rules else [_("meals")]
    personal = [_("personal days and the nights before them")] if plan.personal_days else []
    found = await _marks(plan, rules, rates, today) if rules else []
    known = total if counted == costs else None
    needed, why = await _approval(known, bool(gaps), found, rules, rates) if rules else (False, "")
    return Costing(
        costs=costs,
        total=total,
        travellers=plan.travellers,
        left_out=[*gaps, *meals, *personal, _("local transport and baggage fees")],
        marks=found,
        approval=why,
        needs_approval=needed,
    )


def _of_journey(journey: Journey) -> tuple[str, Money]:
    what = f"{journey.query.origin.local_name} – {journey.query.destination.local_name}"
    each = f", {journey.travellers} × {journey.price}" if journey.travellers > 1 else ""
    return what + each, journey.price * journey.travellers


def _of_lodging(plan: Itinerary, lodging: Lodging) -> tuple[str, Money]:
    stay = lodging.stay
    rooms = [plan.rooms_on(night) for night in days_between(stay.check_in, stay.check_out)[:-1]]
    amount = sum((rate.amount * taken for rate, taken in zip(stay.nights, rooms, strict=True)), Decimal(0))
    what = stay.hotel.name if set(rooms) == {1} else f"{stay.hotel.name}, {_room_nights(sum(rooms), plan)}"
    return what, Money(amount=amount, currency=stay.price.currency)


def _of_stated(plan: Itinerary, stated: Stated) -> tuple[str, Money]:
    what, times = stated.note or _(STATED_NAMES[stated.kind]), 1
    if stated.kind == "hotel_night":
        times = sum(map(plan.rooms_on, plan.nights_with_no_lodging))
        what = f"{what}, {_room_nights(times, plan)} × {stated.amount}"
    return _("{cost} (stated by the traveller)").format(cost=what), stated.amount * times


def _room_nights(number: int, plan: Itinerary) -> str:
    if plan.travellers > 1:
        return ngettext("{n} room night", "{n} room nights", number).format(n=number)
    return ngettext("{n} night", "{n} nights", number).format(n=number)


def _allowances(plan: Itinerary, rules: TravelRules) -> Counter[Money | None]:
    """How many days are paid at each rate, over all travellers. None counts those that have no rate."""
    days: Counter[Money | None] = Counter()
    for group in plan.groups:
        for day in group.days:
            place, is_part = plan.place_on(day), day in (group.days[0], group.days[-1])
            found = (is_part and amount_for(rules.part_day_allowances, place)) or amount_for(
                rules.daily_allowances, place
            )
            days[found[1] if found else None] += group.travellers
    return days


def _gaps(plan: Itinerary) -> list[str]:
    """What the trip needs and the total lacks."""
    stated = {one.kind for one in plan.stated}
    no_bed = 0 if "hotel_night" in stated else len(plan.nights_with_no_lodging)
    short = [] if "travel" in stated else [group for group in plan.groups if not group.comes_home]
    others = sum(group.travellers for group in short if not group.journeys)
    their_journey = ngettext("the journey of {n} other traveller", "the journeys of {n} other travellers", others)
    gaps = {
        _("the journey there and back"): others and not plan.journeys,
        their_journey.format(n=others): others and plan.journeys,
        _("the journey home"): any(group.journeys for group in short),
        _("any change in the fare once a flight home is chosen"): any(
            journey.fare.home_token and not journey.home for journey in plan.journeys
        ),
        ngettext("a hotel for {n} night", "a hotel for {n} nights", no_bed).format(n=no_bed): no_bed,
    }
    return [gap for gap, applies in gaps.items() if applies]


async def _marks(plan: Itinerary, rules: TravelRules, rates: Rates, today: date) -> list[Mark]:
    found = []
    for journey in plan.journeys:
        found += await marks.fare_marks(rules, rates, journey.query, journey.fare, journey.home)
    for lodging in plan.lodgings:
        found += await marks.hotel_marks(rules, rates, lodging.place, lodging.stay.dearest_night)
    for stated in plan.stated:
        if stated.kind == "hotel_night":
            for place in dict.fromkeys(map(plan.place_on, plan.nights_with_no_lodging)):
                found += await marks.hotel_marks(rules, rates, place, stated.amount)
        elif stated.kind == "travel":
            each = Money(amount=round(stated.amount.amount / plan.travellers, 2), currency=stated.amount.currency)
            origin = plan.journeys[0].query.origin if plan.journeys else plan.visit.origin if plan.visit else None
            found += await marks.price_marks(rules, rates, origin, plan.destinations[0], each)
    found += marks.notice_marks(rules, plan.start, today) if plan.start else []
    return list({mark.text: mark for mark in found}.values())


async def _approval(
    total: Money | None, partial: bool, found: list[Mark], rules: TravelRules, rates: Rates
) -> tuple[bool, str]:
    """Whether it is certainly needed, and what the traveller is told. There is no total if a rate is missing."""
    limit = rules.approval_above
    converted = limit and total and await rates.exchanged(total, limit.currency)
    if limit and converted and converted.amount > limit.amount:
        return True, _("It needs approval, as the total is above {limit}.").format(limit=limit)
    if any(mark.within is False for mark in found):
        return True, _("It needs approval, as it is over policy.") if limit else ""
    if not limit:
        return False, ""
    if not converted:
        return True, _("It needs approval, as I have no exchange rate to compare it with {limit}.").format(limit=limit)
    if partial or any(mark.within is None for mark in found):
        return False, _("It needs approval if the whole cost comes to more than {limit}.").format(limit=limit)
    return False, _("It needs no approval, as the total is not above {limit}.").format(limit=limit)
