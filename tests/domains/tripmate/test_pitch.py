"""The pitch and its card, with live fares, dates, colleagues and the travel policy."""

from datetime import UTC, datetime

import pytest

from deskmate.report import answer_markdown
from tests.scripts import LISBON, LISBON_SCRIPT, outcomes_of, tools_of
from tests.standins.model import batch, call, citing
from tests.standins.travel import KEY, flight_option

FLIGHTS = LISBON_SCRIPT[2]


@pytest.fixture
def live(configure):
    configure(serpapi_key=KEY, currency="CAD")


async def test_the_card_shows_three_kinds_of_best_fare_against_the_budget(ask, model, travel, live):
    travel.options = [
        flight_option(990, 400),
        flight_option(640, 900, "MAD", "OPO"),
        flight_option(700, 950, "MAD"),
        flight_option(920, 300, "OPO"),
    ]
    model.script(FLIGHTS, "A return starts at CAD 640.")
    answer = (await ask("Flights to Lisbon?")).answer
    assert [line for line in answer.splitlines() if line[:3] in ("**1", "**2", "**3", "**4")] == [
        "**1. £320 (CAD 640) return · cheapest**",
        "**2. £350 (CAD 700) return**",
        "**3. £460 (CAD 920) return · fastest**",
        "**4. £495 (CAD 990) return · fewest stops**",
    ]
    for expected in (
        "Test Air, TA 10 + TA 11 + TA 12, Economy\nLHR 07:20 → LIS 10:05, 2 stops (MAD, OPO), 15 h\nPersonal: within your",
        "1 stop (OPO), 5 h\nPersonal: over your budget",
        "Frankfurter's rate of 2030-01-01. Source: Google Flights, through SerpApi, as of Wed 2 Jan 2030, 03:04 UTC.",
        "[See these flights](<https://flights.example/?a=1&b=2>)",
    ):
        assert expected in answer
    assert "policy" not in answer.lower()


async def test_the_pitch_goes_on_when_the_search_fails(ask, model, travel, live, caplog):
    travel.faults = [None, 429]
    model.script(*LISBON_SCRIPT[:3], "Hi Alex! Lisbon will reach 19°C, but I have no fares.")
    record = await ask(LISBON)
    assert (record.status, "limiting our requests" in record.answer, "google.com/travel" in record.answer) == (
        "answered",
        True,
        True,
    )
    assert KEY not in record.model_dump_json() + "".join(
        r.getMessage() for r in caplog.records if r.levelname != "INFO"
    )


@pytest.mark.parametrize(
    ("reply", "passes"),
    [
        (
            "Alex, Lisbon is great for a walk by the sea. Nice weather too! Nothing is booked, and I can't book it.",
            True,
        ),
        ("Alex, Barcelona is yours for £142.", False),
        ("Lisbon is £142, with a day trip to Sintra. It is warmer than Oslo.", True),
        ("I've booked you on the £142 flight.", False),
        ("It is £284 there and back.", False),
        ("It costs £300.", False),
        ("At £142 it is under £300.", True),
    ],
)
async def test_the_prose_is_checked(ask, model, reply, passes):
    model.judge.rejects = ["Barcelona", "booked you", "£284", "costs £300"]
    model.script(*LISBON_SCRIPT[:3], then=reply)
    assert (await ask(f"{LISBON} for under £300")).status == ("answered" if passes else "quoted")


async def test_tomorrow_is_counted_from_the_askers_evening(ask):
    sent = datetime(2031, 1, 1, 2, tzinfo=UTC)  # 18:00 on 31 December in Los Angeles.
    record = await ask("Flights to Lisbon tomorrow", timezone="America/Los_Angeles", sent_at=sent)
    assert "Lisbon, Portugal, Wed 1 Jan 2031**" in record.answer


@pytest.mark.parametrize("dates", ["yesterday", "15-12 March 2099"])
async def test_impossible_dates_get_a_question_and_then_go_on(ask, dates):
    first = await ask(f"{LISBON} {dates}", thread="t")
    assert (first.status, first.answer.endswith("Which dates do you mean?")) == ("needs_input", True)
    assert "Thu 12 Mar 2099 to Sun 15 Mar 2099" in (await ask("12-15 March 2099", thread="t")).answer


async def test_dates_that_the_model_picked_are_called_assumed(ask, model):
    picked = {"depart_date": "2099-03-12", "dates_assumed": True}
    model.script(call("getFlights", origin="London", destination="Lisbon", **picked), "It is £142.")
    assert "Thu 12 Mar 2099 (dates assumed)" in (await ask(f"{LISBON} some time in spring")).answer


async def test_no_date_is_taken_from_the_message_behind_the_models_back(ask, model):
    model.script(FLIGHTS, "It is £142.")
    answer = (await ask("Flights to Lisbon, any time but 12 March 2099")).answer
    assert "2099" not in answer
    assert "(dates assumed)" in answer


async def test_two_separate_days_are_a_question_and_no_period(ask):
    record = await ask(f"{LISBON} on 2 or 9 March 2099")
    assert record.status == "needs_input"
    assert tools_of(record) == []


async def test_an_ambiguous_city_is_settled_in_the_thread(ask):
    await ask("What's the weather in Portland?", thread="t")
    assert "Weather in Portland, Maine, United States" in (await ask("Maine", thread="t")).answer


async def test_a_follow_up_changes_the_origin(ask):
    await ask(LISBON, thread="t")
    assert "£168" in (await ask("And from Manchester?", thread="t")).answer


async def test_candidates_are_compared_with_typical_weather(ask, model, configure):
    configure(open_meteo_key=KEY)
    cities = ("Lisbon", "Tenerife", "Athens")
    weather = (call("getWeather", place=city, start_date="2099-03-12") for city in cities)
    flights = (
        call("getFlights", origin="London", destination=city, depart_date="2099-03-12", return_date="2099-03-15")
        for city in cities
    )
    model.script(
        batch(*weather, *flights), "Lisbon at £142 and Tenerife at £236 are both under £300, and typically reach 15°C."
    )
    record = await ask("Somewhere warm in March under £300")
    assert record.status == "answered"
    assert (
        record.answer.count("Typical days are a ten-year average, not a forecast. Weather data from [Open-Meteo.com]")
        == 1
    )
    assert (
        "**2. Tenerife (Santa Cruz de Tenerife), Spain**\n£236 return, nonstop, 4 h 30 min\ntypical: 5°C"
        in record.answer
    )
    assert len(record.answer) < 1200
    assert "2. £236 return" in model.requests[-1].text
    assert "no fare from London, United Kingdom to Athens, Greece" in record.answer


async def test_a_group_is_totalled_through_calculate(ask, model):
    berlin = call("getFlights", origin="Berlin", destination="Lisbon")
    model.script(
        batch(FLIGHTS, berlin), call("calculate", expression="4 * 142 + 3 * 174"), "The flights come to £1,090."
    )
    record = await ask("Flights to Lisbon for four of us from London and three from Berlin")
    assert (outcomes_of(record), record.status) == (["ok"] * 4, "answered")


async def test_a_work_trips_policy_search_shows_its_clause(ask, model):
    search = call("search_documents", query="flight cabin fare limit and approval")
    model.script(FLIGHTS, search, citing("It is £142. A return within Europe may cost up to £300 {Flights}."))
    record = await ask("Plan my work trip to Lisbon")
    assert (outcomes_of(record), record.status) == (["ok", "ok", "ok"], "answered")
    for expected in (
        "“A return fare within Europe may cost up to £300.”",
        "> Get your manager's approval before you book",
    ):
        assert expected in answer_markdown(record)


async def test_direct_mode_shows_the_policy_or_says_that_there_is_none(ask, deskmate, tmp_path):
    question = "Flights from London to Lisbon for a client meeting"
    record = await ask(question, domain="travel")
    assert (tools_of(record), "Fly economy" in record.answer) == (["getFlights", "search_documents"], True)
    (tmp_path / "a.md").write_text("Lunch is free.")
    deskmate("handbook", "add", "a.md")
    assert "I found no clause" in (await ask(question, domain="travel")).answer


async def test_only_coordinators_plan_for_a_colleague_and_never_see_the_budget(
    ask, model, deskmate, tmp_path, configure
):
    (tmp_path / "people.csv").write_text("id,name,city,budget\nUBOB,Bob Baker,Berlin,7777 EUR")
    deskmate("travellers", "import", "people.csv")
    configure(travel_coordinators="UCAT")
    for_bob = call("lookupTraveler", colleague="UBOB")
    model.script(for_bob, "NOT_FOUND", for_bob, "Bob flies from Berlin.")
    refused = await ask(f"{LISBON} for @UBOB")
    assert ("Only travel coordinators" in refused.answer, "Berlin" in refused.model_dump_json()) == (True, False)
    allowed = await ask(f"{LISBON} for @UBOB", user="UCAT")
    assert (allowed.status, "Bob Baker" in allowed.steps[0].result, "7,777" in allowed.model_dump_json()) == (
        "answered",
        True,
        False,
    )


@pytest.mark.parametrize("scripted", [True, False])
async def test_a_colleague_who_is_only_mentioned_is_no_traveller(ask, request, scripted):
    if scripted:
        request.getfixturevalue("model").script(*LISBON_SCRIPT)
    answer = (await ask(f"{LISBON}, @UBOB recommended it")).answer
    assert ("£142" in answer, "coordinators" in answer) == (True, False)


async def test_a_coordinator_gets_only_the_profile_of_someone_they_named(ask, model, configure):
    configure(travel_coordinators="UANN")
    model.script(call("lookupTraveler", colleague="UBOB"), "Who is it for?")
    assert (await ask(LISBON)).steps[0].result.startswith("Which colleague")


async def test_dates_in_another_language_are_not_called_assumed(ask, model):
    model.script(call("getFlights", origin="London", destination="Lissabon", depart_date="2099-03-12"), "Ab £142.")
    assert "assumed" not in (await ask("Flüge nach Lissabon am 12. März 2099", domain="travel")).answer
