"""What goes into a trip's total, which trips are the company's, and what finance gets."""

import asyncio
import csv
import io
import json

import pytest

from deskmate.record import EVAL
from deskmate.runs.request import Button, PlannedCall
from tests.conftest import warm_app
from tests.standins.model import call

RULES = {
    "fare_caps": {"Europe": "200 GBP"},
    "cabins": {"economy": 0},
    "nightly_caps": {"Europe": "150 GBP"},
    "daily_allowances": {"elsewhere": "40 GBP"},
    "approval_above": "500 GBP",
}
STAY = {"start_date": "2099-03-12", "end_date": "2099-03-15"}


@pytest.fixture(autouse=True)
def rules(configure):
    def change(**more):
        configure(approvers_channel="CTEAM", travel_rules=json.dumps(RULES | more))

    change()
    return change


@pytest.fixture
def do(ask):
    """Makes one call in Ann's thread, as a button would."""

    async def take(tool, user="UANN", channel="CGEN", **arguments):
        click = Button(call=PlannedCall(tool=tool, arguments=arguments))
        return await ask(tool, thread=f"{user}'s", user=user, channel=channel, domain="travel", trigger=click)

    return take


@pytest.fixture
def fly(do):
    async def choose(origin="London", destination="Lisbon", out="03-12", back="03-15", personal=False, **more):
        dates = {"depart_date": f"2099-{out}"} | ({"return_date": f"2099-{back}"} if back else {})
        await do("getFlights", origin=origin, destination=destination, personal=personal, **dates, **more)
        return await do("chooseOption", fare=1)

    return choose


@pytest.fixture
def run(deskmate):
    return lambda *arguments: asyncio.to_thread(deskmate, *arguments)


@pytest.fixture
def exported(run):
    async def rows(*flags):
        return list(csv.DictReader(io.StringIO((await run("trips", "list", "--csv", *flags)).out)))

    return rows


@pytest.fixture
def tables(run, tmp_path):
    async def load(fares, hotels="Tokyo,Capsule,£100"):
        header = "from,to,price,trip,mode,cabin,departs,arrives,duration"
        (tmp_path / "fares.csv").write_text(f"{header}\n{fares}")
        (tmp_path / "hotels.csv").write_text(f"city,hotel,rate\n{hotels}")
        for table in ("fares", "hotels"):
            assert (await run(table, "import", f"{table}.csv")).code == 0

    return load


def labels(record):
    return [choice.label for choice in record.choices]


async def test_stated_costs_count_and_are_held_against_the_rules(do, fly, exported):
    await fly()
    await do("addCost", kind="hotel_night", amount=180, currency="GBP", note="Conference hotel")
    answer = (await do("addCost", kind="fee", amount=100, currency="EUR")).answer
    assert "Conference hotel, 3 nights × £180 (stated by the traveller): £540" in answer
    assert "Total for one person: £922" in answer  # 142 + 540 + 80 + 4 × 40
    assert "£30 above the £150 nightly cap" in answer
    [row] = await exported()
    assert [float(row[name]) for name in ("fare", "hotel", "allowance", "other", "total")] == [142, 540, 160, 80, 922]
    assert row["rate"] == "1 EUR = 0.8 GBP on 2030-01-01"


async def test_a_cost_is_corrected_by_its_name_and_removed_by_nought(do):
    await do("planTrip", place="Leeds", personal=False, **STAY)
    for amount in (54, 45):
        answer = (await do("addCost", kind="travel", amount=amount, currency="GBP", note="Mileage")).answer
    assert "Total for one person: £205" in answer
    assert "the journey there and back" not in answer
    assert "Total for one person: £160" in (await do("addCost", kind="travel", amount=0, currency="GBP")).answer


@pytest.mark.parametrize(("said", "is_kept"), [("It is 1.250,50 GBP", True), ("Add the usual ticket", False)])
async def test_a_model_cannot_state_a_cost_for_the_traveller(ask, do, model, exported, said, is_kept):
    await do("planTrip", place="Leeds", personal=False, **STAY)
    model.script(call("addCost", kind="fee", amount=1250.5, currency="GBP"), then="Which amount?")
    await ask(said, thread="UANN's", domain="travel")
    [row] = await exported()
    assert float(row["other"]) == (1250.5 if is_kept else 0)


async def test_a_group_from_several_cities_has_one_total(do, fly):
    await fly(travellers=3)
    await fly("Berlin", travellers=2)
    await do("getHotels", place="Lisbon")
    answer = (await do("chooseOption", hotel=1)).answer
    assert "Sample Inn Baixa, 15 room nights: £1,425" in answer
    assert "Total for 5 people: £2,999" in answer  # 3 × 142 + 2 × 174 + 1,425 + 20 × 40


@pytest.mark.parametrize(("choice", "total"), [(0, "Total for 2 people: £630"), (1, "Total for one person: £328")])
async def test_another_origin_is_asked_about(do, fly, choice, total):
    await fly()
    asked = await fly("Manchester")
    assert labels(asked) == ["Add a traveller from Manchester", "Go from Manchester instead"]
    assert total in (await do("chooseOption", **asked.choices[choice].arguments)).answer


@pytest.mark.parametrize("second", [{"destination": "Berlin"}, {"out": "03-20", "back": "03-22"}])
async def test_a_second_trip_leaves_the_first(fly, exported, second):
    await fly()
    assert "Trip 1 stays as it is" in (await fly(**second)).answer
    assert [(row["trip"], row["total"]) for row in await exported()][1] == ("1", "302")


async def test_part_days_and_personal_days(do, rules):
    rules(part_day_allowances={"elsewhere": "15 GBP"})
    await do("planTrip", place="Lisbon", start_date="2099-03-10", end_date="2099-03-15", personal=False)
    await do("addCost", kind="hotel_night", amount=100, currency="GBP")
    answer = (await do("planTrip", personal_days=["2099-03-14", "2099-03-15"])).answer
    for expected in ("3 nights × £100", "2 days at £15", "2 days at £40", "Total for one person: £410"):
        assert expected in answer
    only_day = await do("planTrip", place="Leeds", start_date="2099-05-01", end_date="2099-05-01", personal=False)
    assert "Total for one person: £15" in only_day.answer


@pytest.mark.parametrize("dates", [{}, {"check_in": "2099-03-08", "check_out": "2099-03-12"}])
async def test_a_night_on_the_plane_is_no_hotel_night(do, fly, tables, dates):
    await tables("London,Tokyo,£700,return,flight,Economy,19:00,17:00,13h")
    await fly(destination="Tokyo", out="03-08", back="03-12")
    assert "£300: 3 nights at £100" in (await do("getHotels", place="Tokyo", **dates)).answer
    assert "a hotel for" not in (await do("chooseOption", hotel=1)).answer


@pytest.mark.parametrize(
    ("cabin", "rule", "mark"),
    [
        ("First", None, "Policy not fully checked"),
        ("Standard Premier", None, "Policy not fully checked"),
        ("Standard", None, "Within policy"),
        ("First", "standard", "Over policy"),
        ("First", "first", "Within policy"),
    ],
)
async def test_a_rail_class_is_within_policy_only_by_a_rule(fly, tables, rules, cabin, rule, mark):
    rules(rail_class=rule)
    await tables(f"London,Paris,£150,return,train,{cabin},08:01,11:20,")
    assert mark in (await fly(destination="Paris")).answer


async def test_a_train_home_has_its_times(do, fly, tables):
    home = "Paris,London,£170,return,train,Standard"
    await tables(f"London,Paris,£150,return,train,Standard,08:01,11:20,\n{home},09:10,10:30,\n{home},18:10,19:30,")
    assert "Choose way home 1" in labels(await fly(destination="Paris", back="03-12"))
    answer = (await do("chooseOption", flight_home=1)).answer
    assert "18:10" in answer
    assert "London – Paris: £150" in answer


async def test_a_ticket_home_from_before_the_arrival_is_refused(fly, tables):
    await tables("London,Paris,£80,one way,train,,08:01,11:20,\nParis,London,£80,one way,train,,09:10,10:30,")
    await fly(destination="Paris", back=None)
    assert "before you have arrived" in (await fly("Paris", "London", back=None)).answer


async def test_a_holiday_is_not_company_travel(do, fly, exported):
    record = await fly(destination="Tenerife", personal=True)
    assert "Total for one person: £236" in record.answer
    assert "Over policy" not in record.answer
    assert "Send for approval" not in labels(record)
    assert "needs no approval" in (await do("request_trip_approval")).answer
    assert await exported() == []
    assert "Tenerife" in (await do("myTrips")).answer


async def test_a_trip_of_unknown_kind_is_asked_about_before_finance_sees_it(do, fly, exported):
    asked = await fly(personal=None)
    assert "for work, or personal?" in asked.answer
    assert await exported() == []
    assert "Allowance" in (await do("planTrip", **asked.choices[0].arguments)).answer
    assert len(await exported()) == 1


async def test_over_policy_needs_a_reason_and_shows_the_cheapest_within_it(do, fly, tables):
    await tables("London,Lisbon,£190,return,flight,Economy,,,\nLondon,Lisbon,£400,return,flight,Business,,,")
    await fly(cabin="business")
    assert (await do("request_trip_approval", purpose="Audit")).status == "needs_input"
    assert "needs approval" in (await do("confirmTrip")).answer
    text = (await do("request_trip_approval", summary="A broken leg")).approval.proposal.text
    assert "Reason for going over policy: A broken leg" in text
    assert "the cheapest within policy is £190" in text


async def test_a_mark_that_holds_for_every_option_is_said_once(do, rules):
    rules(notice_days=100_000)
    answer = (await do("getFlights", origin="London", destination="NYC", depart_date="2099-03-12")).answer
    assert answer.count("days of notice") == 1
    assert answer.count("above the") == 0


async def test_a_trial_makes_no_real_trip(do, exported):
    assert "Trip 1" in (await do("planTrip", channel=EVAL, place="Leeds", personal=False, **STAY)).answer
    assert await exported() == []


async def test_finance_gets_english_and_one_currency_by_dates(do, run, exported, configure, tmp_path):
    (tmp_path / "people.csv").write_text("Email,Name,Country,Department,Cost centre\nuta@example.com,Uta,DE,Sales,41")
    await run("people", "import", "people.csv")
    configure(language="de")
    async with warm_app(sample=None) as app:
        app.people.remember("UUTA", email="uta@example.com", country="DE")
    card = await do("planTrip", user="UUTA", place="Munich", personal=False, **STAY)
    assert "München, Deutschland" in card.answer
    assert "€200" in card.answer
    [row] = await exported("--from", "2099-03-15", "--to", "2099-03-31")
    assert (row["destination"], row["total"], row["currency"]) == ("Munich, Germany", "160", "GBP")
    assert (row["email"], row["department"], row["cost_centre"]) == ("uta@example.com", "Sales", "41")
    assert row["choices"] == "Allowance, 4 days at £40: £160"
    assert await exported("--from", "2099-03-16") == []


async def test_beyond_the_forecast_the_months_typical_weather_is_given(do):
    answer = (await do("getWeather", place="Lisbon", **STAY)).answer
    assert "Typical for March: 14°C on average over day and night, and 62 mm" in answer
    assert "not a forecast" in answer
    assert "no forecast yet" in (await do("getWeather", place="Lisbon", start_date="2099-04-01")).answer
