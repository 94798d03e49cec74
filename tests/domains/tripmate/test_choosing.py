"""The flight that was asked for, choosing it, and the total."""

import asyncio
import json
import re

import pytest

from deskmate.runs.request import Button, PlannedCall
from tests.scripts import tools_of
from tests.standins.model import batch, call
from tests.standins.travel import KEY, flight_option

WHEN = "12-15 March 2099"
ROUTE = {"origin": "London", "destination": "Lisbon", "depart_date": "2099-03-12", "return_date": "2099-03-15"}


@pytest.fixture
def live(configure, travel):
    rules = {"fare_caps": {"Europe": "300 GBP"}, "daily_allowances": {"Portugal": "45 GBP"}}
    configure(serpapi_key=KEY, currency="GBP", travel_rules=json.dumps(rules))
    travel.options = [
        *(flight_option(100 + n, 160) for n in range(8)),
        flight_option(
            320, 165, leaves="2031-03-12 19:00", arrives="2031-03-12 21:45", airline="Night Air", number="NA 7"
        ),
        flight_option(700, 300, "MAD", cabin="Business Class"),
    ]
    home = {"route": ("LIS", "LHR"), "arrives": "2031-03-15 23:00", "number": "NA 8"}
    travel.flights_home = [
        flight_option(price, 160, leaves=f"2031-03-15 {at}", **home) for price, at in ((320, "06:00"), (345, "20:00"))
    ]


async def test_a_filtered_fare_is_chosen_with_its_flight_home_and_costed(ask, model, travel, live):
    model.script(
        *(call("getFlights", **ROUTE, depart_after="17:00", airline="Night Air", personal=False), "There is one."),
        *(call("chooseOption", option=1, home_after="17:00"), "Pick a flight home."),
        *(call("chooseOption", option=1), call("getHotels", place="Lisbon"), call("chooseOption", hotel=1), "Done."),
    )
    texts = (f"Evening flights to Lisbon with Night Air, {WHEN}", "That one, home late", "Yes, and the cheapest hotel")
    listed, home, total = [(await ask(text, thread="t", domain="travel")).answer for text in texts]
    assert "Night Air, NA 70, Economy\nLHR 19:00 → LIS 21:45, nonstop" in listed
    assert "Over policy: £20 above the £300 fare cap (Europe)" in listed
    assert "budget" not in listed
    first, second = (request.query for request in travel.requests if request.path == "/search")
    assert dict(second) == dict(first) | {"outbound_times": "17,23", "departure_token": "token-NA 70"}
    assert ("**1. £345 return**" in home, "LIS 06:00" in home) == (True, False)
    assert "**Total for one person: £810**" in total  # 345 + 3 × 95 + 4 × 45
    assert "Over policy: £45 above" in total


async def test_recalled_lists_name_the_way_that_each_flies(ask, model, live):
    model.script(
        *(call("getFlights", **ROUTE, airline="Night Air"), "There is one."),
        *(call("chooseOption", option=1), "Pick a flight home."),
        *(call("showTrip"), "Which of them?"),
    )
    for text in (f"Flights to Lisbon with Night Air, {WHEN}", "That one", "The better one home"):
        record = await ask(text, thread="t", domain="travel")
    headings = [line for line in record.steps[-2].result.splitlines() if "last shown" in line]
    assert [heading.partition(",")[0] for heading in headings] == [
        "Fares last shown: London",
        "Flights home last shown: Lisbon",
    ]


async def test_the_wish_to_drop_is_named(ask, live):
    assert "£700 return" in (await ask("Business class flights to Lisbon")).answer
    assert "if you drop “nonstop”" in (await ask("Direct business class flights to Lisbon")).answer


async def test_a_train_is_found_beside_live_fares_and_when_they_fail(ask, deskmate, tmp_path, live, travel):
    (tmp_path / "a.csv").write_text("from,to,price,trip,mode\nLondon,Paris,£90,return,train")
    deskmate("fares", "import", "a.csv")
    travel.faults = [429]
    answer = (await ask("Tickets from London to Paris", domain="travel")).answer
    assert ("£90 return**\nTrain" in answer, "HTTP 429" in answer) == (True, True)
    assert "£90" not in (await ask("Train from Oxford to Paris", domain="travel")).answer


async def test_direct_mode_compares_and_the_second_one_is_the_second_place(ask):
    compared = (await ask(f"Lisbon, Barcelna or Rome, {WHEN}?", thread="t", domain="travel")).answer
    for expected in ("I would pick Barcelona, at £118", "**3. Rome, Italy**", "I read “Barcelna” as Barcelona, Spain"):
        assert expected in compared
    assert "Which do you choose?" in (await ask("option 4", thread="t", domain="travel")).answer
    assert "no such list" in (await ask("the second one", thread="t", domain="travel", user="UBOB")).answer
    chosen = await ask("the second one", thread="t", domain="travel")
    assert (tools_of(chosen), "**Trip 1: Barcelona, Spain**" in chosen.answer) == (["chooseOption"], True)
    assert "a hotel for 3 nights; meals" in chosen.answer


async def test_direct_mode_says_what_it_left_out(ask):
    text = f"Flights from London to Lisbon, then to Porto, for 3 people with a dog, {WHEN}"
    answer = (await ask(text, domain="travel")).answer
    for expected in ("£142 return", "I left out Porto.", "it counts for 3 travellers", "to act on: dog."):
        assert expected in answer


async def test_in_a_comparison_the_model_sees_the_cards_numbers(ask, model, live):
    places = (call("getFlights", origin="London", destination=city) for city in ("Lisbon", "Porto"))
    model.script(batch(*places), "Both are £100.")
    record = await ask("Lisbon or Porto?", domain="travel")
    assert [line[:7] for line in record.steps[1].result.splitlines() if line[0].isdigit()] == ["2. £100"]
    assert "**2. Porto, Portugal**" in record.answer


@pytest.mark.parametrize(
    "text", ["flights that I can cancel for free", "Withdraw it", "Don't send it for approval", "not the second one"]
)
async def test_without_a_model_words_neither_act_on_a_trip_nor_change_it(ask, configure, text):
    configure(approvers_channel="CTEAM")
    for earlier in (f"Lisbon, Barcelona or Rome, {WHEN}?", "option 1"):
        await ask(earlier, thread="t", domain="travel")
    record = await ask(text, thread="t", domain="travel")
    assert {"withdrawTrip", "request_trip_approval", "chooseOption"}.isdisjoint(tools_of(record))


async def test_a_wish_for_the_way_home_outlives_the_button_and_no_flight_leaves_before_the_arrival(
    ask, model, travel, live
):
    travel.flights_home.append(flight_option(300, 160, leaves="2031-03-15 22:30", route=("LIS", "LHR"), number="NA 9"))
    day_trip = ROUTE | {"return_date": ROUTE["depart_date"], "airline": "Night Air", "home_after": "18:00"}
    model.script(call("getFlights", **day_trip), "There is one.")
    [choose] = (await ask("Lisbon, back that evening", thread="t", domain="travel")).choices
    click = Button(call=PlannedCall(tool=choose.tool, arguments=choose.arguments))
    home = (await ask(choose.message, thread="t", domain="travel", trigger=click)).answer
    assert "leaving after 18:00" in home
    assert re.findall(r"LIS (\d\d:\d\d) →", home) == ["22:30"]


async def test_the_card_has_the_total_when_one_run_chooses_both_flights(ask, model, live):
    model.script(
        *(call("getFlights", **ROUTE, airline="Night Air"), "There is one."),
        *(call("chooseOption", fare=1), call("chooseOption", flight_home=2), "Done."),
    )
    for text in (f"Flights to Lisbon, {WHEN}", "That one, and the last one home"):
        record = await ask(text, thread="t", domain="travel")
    assert "Total for one person: £345" in record.answer
    assert "Flights home from" not in record.answer


async def test_a_negotiated_fare_stands_beside_live_ones(ask, deskmate, tmp_path, live):
    (tmp_path / "a.csv").write_text("from,to,price,trip\nLondon,Lisbon,£290,return")
    await asyncio.to_thread(deskmate, "fares", "import", "a.csv")
    answer = (await ask("Flights from London to Lisbon", domain="travel")).answer
    assert "£290 return · company fare" in answer
    assert "£100 return · cheapest" in answer


async def test_a_delegated_card_keeps_its_buttons(ask, model):
    question = "Flights from London to Lisbon"
    model.script(
        call("delegate", domain="travel", question=question), call("getFlights", **ROUTE), "It is £142.", "Done."
    )
    record = await ask("Help me with my leave and my trip", domain="hr")
    assert ("Choose 1", "travel") in [(choice.label, choice.domain) for choice in record.choices]
