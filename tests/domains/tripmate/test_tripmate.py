import pytest

from deskmate.report import step_log
from deskmate_domains.tripmate.reading import read_request
from tests.scripts import LISBON, LISBON_SCRIPT, outcomes_of, tools_of
from tests.standins.model import call


async def test_only_the_tools_that_the_model_asks_for_run(ask, model):
    model.script(call("getWeather", place="Lisbon"), "Expect up to 19°C in Lisbon.")
    record = await ask("Is it warm enough to hike in Lisbon?")
    assert tools_of(record) == ["getWeather", "reply"]
    assert "Flights" not in record.answer


async def test_the_model_cannot_choose_whose_profile_it_gets(ask, model):
    model.script(call("lookupTraveler", name="Bob"), "Where would you like to go?")
    assert outcomes_of(await ask(LISBON))[0] == "error"
    assert model.requests[0]["tools"][0]["function"]["parameters"]["properties"].keys() == {"colleague"}


@pytest.mark.parametrize("private", [True, False])
async def test_the_budget_is_used_only_in_private(ask, model, private):
    model.script(*LISBON_SCRIPT)
    record = await ask(LISBON, private=private)
    assert ("£450" in model.requests[-1].text, "£450" in step_log(record)) == (private, private)


async def test_the_model_reads_a_missing_fare_and_the_reply_says_so(ask, model):
    model.script(
        call("getFlights", origin="London", destination="Oslo"),
        call("getWeather", place="Oslo"),
        "Oslo will reach 19°C!",
    )
    record = await ask("Plan my trip to Oslo")
    assert "https://www.google.com/travel/flights?q=Flights%20from%20London%20to%20Oslo%20on%20" in record.answer
    missing = "There is no fare from London, United Kingdom to Oslo, Norway"
    assert missing in model.requests[1].last
    assert missing in record.answer


async def test_the_sample_fare_holds_on_any_date_but_the_forecast_does_not(ask, model):
    model.script(
        call("getFlights", origin="LHR", destination="Lisboa", depart_date="2099-03-12"),
        call("getWeather", place="Lisbon", start_date="2099-04-12"),
        "It is £142, and there is no forecast yet for 12 April.",
    )
    record = await ask(LISBON)
    assert (outcomes_of(record), record.status) == (["ok", "error", "ok"], "answered")


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (["plan my trip to lisbon"], (None, "lisbon", True, True)),
        (["Is it warm enough to hike in Lisbon?"], (None, "Lisbon", True, False)),
        (["Flights from Berlin to New York please"], ("Berlin", "New York", False, True)),
        (["Nice, what is the weather in Paris, Texas in March?"], (None, "Paris, Texas", True, False)),
        (["LHR to LIS"], ("LHR", "LIS", False, True)),
        ([LISBON, "And from Manchester?"], ("Manchester", "Lisbon", False, True)),
        (["I want to go somewhere nice"], (None, None, True, True)),
    ],
)
def test_direct_mode_reads_the_request(messages, expected):
    request = read_request(messages)
    assert (
        request.origin,
        next(iter(request.destinations), None),
        request.wants_weather,
        request.wants_flights,
    ) == expected


@pytest.mark.parametrize(
    ("text", "words"), [("Plan a trip", "Which city"), ("Plan my trip to Portland", "Which Portland")]
)
async def test_direct_mode_asks_when_it_must(ask, text, words):
    record = await ask(text, domain="travel")
    assert record.status == "needs_input"
    assert words in record.answer


async def test_without_a_profile_direct_mode_asks_for_the_home_city_and_goes_on(ask, deskmate, tmp_path):
    (tmp_path / "a.md").write_text("Real data.")
    deskmate("handbook", "add", "a.md")
    first, second = await ask(LISBON, thread="t"), await ask("Berlin", thread="t")
    assert first.status == "needs_input"
    assert "Which city are you flying from?" in first.answer
    assert "no fare from Berlin, Germany to Lisbon, Portugal" in second.answer
