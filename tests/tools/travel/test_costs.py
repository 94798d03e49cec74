"""Wishes, the company's rules, the total and the calendar file."""

from datetime import UTC, date, datetime, time

import httpx
import pytest
from icalendar import Calendar
from pydantic import ValidationError

from deskmate_tools.travel.calendar_file import calendar_file
from deskmate_tools.travel.costs import cost
from deskmate_tools.travel.fares import Fare, FlightQuery
from deskmate_tools.travel.hotels import HotelRate, stays
from deskmate_tools.travel.itinerary import Itinerary, Journey, Lodging
from deskmate_tools.travel.marks import fare_marks, verdict
from deskmate_tools.travel.money import read_money
from deskmate_tools.travel.places import resolve
from deskmate_tools.travel.rates import Rates
from deskmate_tools.travel.rules import TravelRules, amount_for
from deskmate_tools.travel.wishes import Wishes

RULES = TravelRules(
    fare_caps={"within Europe": "300 GBP", "elsewhere": "900 GBP"},
    cabins={"premium_economy": 6},
    nightly_caps={"Lisbon": "£100"},
    daily_allowances={"Porto": "£30", "Portugal": "€50"},
    notice_days=14,
    approval_above="£600",
)
TODAY = date(2031, 1, 1)


def march(day):
    return date(2031, 3, day) if day else None


def fare(price="£142", round_trip=True, **details):
    details = {"origin": "LHR", "destination": "LIS", "cabin": "Economy"} | details
    return Fare(price=read_money(price), round_trip=round_trip, **details)


def journey(start="London", end="Lisbon", out=12, back=15, **details):
    query = FlightQuery(resolve(start), resolve(end), march(out), march(back))
    return Journey(query=query, fare=fare(round_trip=bool(back), **details))


def lodging():
    """€100 a night, but €150 on the 13th."""
    lisbon = resolve("Lisbon")
    year = HotelRate(name="Baixa", city=lisbon.label, point=lisbon.point, nightly=read_money("€100"))
    fair = year.model_copy(update={"nightly": read_money("€150"), "valid_from": march(13), "valid_until": march(13)})
    [stay] = stays([year, fair], lisbon, march(12), march(15))
    assert stays([fair], lisbon, march(12), march(15)) == stays([year], resolve("Porto"), march(12), march(15)) == []
    return Lodging(place=lisbon, stay=stay)


@pytest.fixture
async def rates(travel):
    async with httpx.AsyncClient() as http:
        yield Rates(http, travel.url)


@pytest.mark.parametrize(
    ("wishes", "missed"),
    [
        ({"airline": "ba", "cabin": "business", "max_stops": 1, "depart_after": time(17)}, set()),
        ({"airline": "British", "depart_after": time(20), "arrive_before": time(9)}, set()),
        ({"airline": "Iberia", "max_stops": 0, "mode": "train"}, {"airline", "max_stops", "mode"}),
        ({"cabin": "economy", "arrive_before": time(9)}, {"cabin", "arrive_before"}),
    ],
)
def test_a_night_flight_meets_or_misses_each_wish(wishes, missed):
    night = fare(
        airline="British Airways", cabin="Business Class", stops=1, departs="22:00", arrives="06:00", days_later=1
    )
    assert Wishes(**wishes).missed_by(night) == missed


def test_the_fewest_wishes_to_drop_are_named():
    wishes = Wishes(cabin="business", airline="TAP", max_stops=0)
    fares = [fare(airline="TAP", stops=0), fare(airline="TAP", stops=1, cabin="Business"), fare(stops=2)]
    assert (wishes.to_drop(fares), wishes.to_drop(fares[2:])) == (
        [("cabin",), ("max_stops",)],
        [("cabin", "airline", "max_stops")],
    )


@pytest.mark.parametrize(
    ("trip", "expected"),
    [
        ({"price": "£300"}, "Within policy: £300 fare cap (within Europe); economy"),
        ({"price": "€400"}, "Over policy: £20 above the £300 fare cap (within Europe)"),
        (
            {"start": "NYC", "price": "£800", "cabin": "Premium", "minutes": 400},
            "Within policy: £900 fare cap (elsewhere)",
        ),
        ({"cabin": "Premium economy", "minutes": 500, "flying_minutes": 200}, "Over policy: premium economy is for"),
        ({"cabin": "Business", "minutes": 900}, "Over policy: business class is not allowed"),
        ({"price": "JPY 100"}, "Policy not fully checked: no exchange rate"),
        ({"cabin": None}, "Policy not fully checked: the fare names no cabin"),
    ],
)
async def test_a_fare_is_marked_with_the_rule_and_the_amount(rates, trip, expected):
    one = journey(**trip)
    assert verdict(await fare_marks(RULES, rates, one.query, one.fare, None)).startswith(expected)
    assert await fare_marks(TravelRules(), rates, one.query, one.fare, None) == []


def test_the_narrowest_area_wins():
    found = [amount_for(RULES.daily_allowances, resolve(name)) for name in ("OPO", "Faro", "Oslo")]
    assert [pair and pair[0] for pair in found] == ["Porto", "Portugal", None]


@pytest.mark.parametrize("rules", [{"fare_caps": {"Lisbn": "£1"}}, {"approval_above": 500}, {"fare_cap": {}}])
def test_a_rule_that_could_not_be_applied_is_refused(rules):
    with pytest.raises(ValidationError):
        TravelRules(**rules)


async def test_the_total_adds_travel_nights_and_allowance(rates):
    plan = Itinerary().with_journey(journey()).with_lodging(lodging())
    costing = await cost(plan, "GBP", RULES, rates, TODAY)
    assert [str(one.price) for one in costing.costs] == ["£142", "£280 (€350)", "£160 (€200)"]
    assert (str(costing.total), costing.left_out) == ("£582", ["local transport and baggage fees"])
    assert verdict(costing.marks) == "Over policy: £20 above the £100 nightly cap (Lisbon)"
    assert costing.approval == "It needs approval, as it is over policy."


async def test_a_cost_with_no_exchange_rate_needs_approval(rates):
    costing = await cost(Itinerary(journeys=[journey(price="JPY 900000")]), "GBP", RULES, rates, TODAY)
    assert costing.needs_approval
    assert "no exchange rate" in costing.approval


async def test_the_total_says_what_it_lacks_and_then_claims_no_exemption(rates):
    costing = await cost(Itinerary(journeys=[journey(price="JPY 9")]), "GBP", RULES, rates, march(10))
    assert costing.left_out[:2] == ["a hotel for 3 nights", "London – Lisbon (no exchange rate)"]
    assert (str(costing.total), "it gives 2" in verdict(costing.marks)) == ("£160", True)
    one_way = await cost(Itinerary(journeys=[journey(back=None)]), "GBP", RULES, rates, TODAY)
    assert (one_way.left_out[0], one_way.approval.startswith("It needs approval if")) == ("the journey home", True)
    day_trip = await cost(Itinerary(journeys=[journey(back=12)]), "GBP", RULES, rates, TODAY)
    assert day_trip.approval.startswith("It needs no approval")


async def test_legs_join_and_other_journeys_replace(rates):
    legs = [journey(back=None), journey("Porto", "London", 16, None), journey("Lisbon", "Porto", 14, None)]
    plan = Itinerary().with_journey(legs[0]).with_journey(legs[1]).with_journey(legs[2])
    assert ([place.name for place in plan.destinations], plan.comes_home) == (["Lisbon", "Porto"], True)
    allowances = [one.what for one in (await cost(plan, "GBP", RULES, rates, TODAY)).costs[3:]]
    assert allowances == ["Allowance, 2 days at €50", "Allowance, 3 days at £30"]
    oslo = journey(end="Oslo")
    assert plan.with_lodging(lodging()).with_journey(oslo) == Itinerary(journeys=[oslo])
    assert Itinerary(lodgings=[lodging()]).with_journey(journey(out=20, back=22)).lodgings == []


def test_the_calendar_has_each_flight_in_its_own_time_zone():
    out = journey(end="NYC", destination="JFK", departs="18:00", arrives="22:00", airline="A, B; C")
    out.home = fare(origin="JFK", destination="LHR", departs="21:00", arrives="08:00", days_later=1)
    text = calendar_file(Itinerary(journeys=[out], lodgings=[lodging()]), "id", 0, datetime.now(UTC))
    events = Calendar.from_ical(text).events
    assert [(event.start.isoformat(), event.end.isoformat()) for event in events] == [
        ("2031-03-12T18:00:00+00:00", "2031-03-13T02:00:00+00:00"),
        ("2031-03-16T01:00:00+00:00", "2031-03-16T08:00:00+00:00"),
        ("2031-03-12", "2031-03-15"),
    ]
    assert events[0]["summary"].endswith("A, B; C")
