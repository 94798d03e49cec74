"""Holds a fare or a hotel against the company's rules."""

from datetime import date

from pydantic import BaseModel

from deskmate_tools.language import _
from deskmate_tools.text import fold
from deskmate_tools.travel.fares import Fare, FlightQuery
from deskmate_tools.travel.money import Money
from deskmate_tools.travel.places import Place
from deskmate_tools.travel.rates import Rates
from deskmate_tools.travel.rules import TravelRules, amount_for
from deskmate_tools.travel.wishes import CABIN_NAMES, CABINS, cabin_of


class Mark(BaseModel):
    """What one rule says."""

    within: bool | None
    """None when the rule cannot be applied, for want of a fact."""
    text: str


def verdict(marks: list[Mark]) -> str:
    """One line for them all. Nothing is called within policy while a rule is broken or unchecked."""
    over, unchecked, kept = ("; ".join(m.text for m in marks if m.within is state) for state in (False, None, True))
    if over:
        return _("Over policy: {rules}").format(rules="; ".join(filter(None, [over, unchecked])))
    if unchecked:
        return _("Policy not fully checked: {rules}").format(rules=unchecked)
    return _("Within policy: {rules}").format(rules=kept) if kept else ""


async def fare_marks(rules: TravelRules, rates: Rates, query: FlightQuery, fare: Fare, home: Fare | None) -> list[Mark]:
    """`home` is the chosen way home, which carries the final price."""
    marks = await price_marks(rules, rates, query.origin, query.destination, (home or fare).price)
    ways = [way for way in (fare, home) if way]
    classes = [_cabin(rules, way) for way in ways if way.mode == "flight" and rules.cabins]
    classes += [mark for way in ways if way.mode == "train" for mark in _rail_class(rules, way)]
    return marks + list({mark.text: mark for mark in classes}.values())


async def price_marks(rules: TravelRules, rates: Rates, origin: Place | None, end: Place, price: Money) -> list[Mark]:
    cap = amount_for(rules.fare_caps, end, origin)
    return [await _against(cap, _("{limit} fare cap ({area})"), price, rates)] if cap else []


async def hotel_marks(rules: TravelRules, rates: Rates, place: Place, dearest_night: Money) -> list[Mark]:
    cap = amount_for(rules.nightly_caps, place)
    return [await _against(cap, _("{limit} nightly cap ({area})"), dearest_night, rates)] if cap else []


def notice_marks(rules: TravelRules, depart: date, today: date) -> list[Mark]:
    if not rules.notice_days:
        return []
    given, needed = (depart - today).days, rules.notice_days
    if given >= needed:
        return [Mark(within=True, text=_("{needed} days of notice").format(needed=needed))]
    short = _("{needed} days of notice are needed, and it gives {given}").format(needed=needed, given=given)
    return [Mark(within=False, text=short)]


async def _against(cap: tuple[str, Money], rule: str, price: Money, rates: Rates) -> Mark:
    area, limit = cap
    named = rule.format(limit=limit, area=area)
    if (converted := await rates.exchanged(price, limit.currency)) is None:
        return Mark(within=None, text=_("no exchange rate for the {cap}").format(cap=named))
    if converted.amount <= limit.amount:
        return Mark(within=True, text=named)
    excess = Money(amount=converted.amount - limit.amount, currency=limit.currency)
    return Mark(within=False, text=_("{excess} above the {cap}").format(excess=excess, cap=named))


def _cabin(rules: TravelRules, fare: Fare) -> Mark:
    cabin, minutes = cabin_of(fare.cabin), fare.flying_minutes or fare.minutes
    if cabin is None:
        return Mark(within=None, text=_("the fare names no cabin that I know"))
    name = _(CABIN_NAMES[cabin])
    # Who may fly business may also fly premium economy.
    allowed_from = [hours for listed, hours in rules.cabins.items() if CABINS.index(listed) >= CABINS.index(cabin)]
    if cabin == "economy" or 0 in allowed_from:
        return Mark(within=True, text=name)
    if not allowed_from:
        return Mark(within=False, text=_("{cabin} is not allowed").format(cabin=name))
    hours = min(allowed_from)
    rule = _("{cabin} is for flights of {hours} h or more").format(cabin=name, hours=f"{hours:g}")
    return Mark(within=None if minutes is None else minutes >= 60 * hours, text=rule)


def _rail_class(rules: TravelRules, fare: Fare) -> list[Mark]:
    """Operators name their classes freely: "Standard Premier" is not standard, and may or may not count as first."""
    is_standard = fold(fare.cabin or "").removesuffix(" class") in ("standard", "second", "2nd", "economy", "coach")
    if not rules.rail_class:
        unchecked = _("the rules name no rail class, and this is {name}").format(name=fare.cabin)
        return [Mark(within=None, text=unchecked)] if rules.cabins and fare.cabin and not is_standard else []
    if is_standard or rules.rail_class == "first":
        return [Mark(within=True, text=_("rail class"))]
    if cabin_of(fare.cabin) in ("first", "business", "premium_economy"):
        return [Mark(within=False, text=_("only standard class is allowed on a train"))]
    return [Mark(within=None, text=_("the fare names no rail class that I know"))]
