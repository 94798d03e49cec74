"""Leave is counted by the asker's own calendar, and what is unknown of it is asked once."""

import asyncio
import io
from datetime import date, timedelta
from pathlib import Path

import pytest
from dateutil.easter import easter

from deskmate.runs.request import Button, PlannedCall
from tests.domains.hr.leave import TODAY, day, in_dm
from tests.standins.model import call
from tests.standins.people import until

YEAR = TODAY.year + 1
EASTER_MONDAY = easter(YEAR) + timedelta(1)
AFTER_EASTER = {"start_date": EASTER_MONDAY, "end_date": EASTER_MONDAY + timedelta(4)}
CORPUS_CHRISTI = easter(YEAR) + timedelta(60)
ITS_WEEK = {"start_date": CORPUS_CHRISTI - timedelta(3), "end_date": CORPUS_CHRISTI + timedelta(1)}
A_WEEK = {"start_date": day(0), "end_date": day(4)}
HOURS = "Time off in lieu"


@pytest.fixture
def ann(import_people):
    def store(others="", **columns):
        cells = ",".join(f'"{value}"' for value in columns.values())
        done = import_people(f"Email,{','.join(columns)}\nann@example.com,{cells}\n{others}")
        assert done.code == 0, done.err
        return done

    return store


@pytest.fixture
def use(ask_as, bamboo):
    def click(tool="request_leave", **arguments):
        arguments = ({"type": "Vacation"} if tool == "request_leave" else {}) | arguments
        return ask_as(
            "ann", "Leave", domain="hr", trigger=Button(call=PlannedCall(tool=tool, arguments=as_json(arguments)))
        )

    return click


def as_json(arguments):
    return {name: str(value) if isinstance(value, date) else value for name, value in arguments.items()}


@pytest.fixture
def sent(use, confirm, bamboo):
    async def amount(**arguments):
        await confirm(await use(**arguments))
        return float(bamboo.leave[-1]["amount"]["amount"])

    return amount


@pytest.mark.parametrize(
    ("columns", "period", "days"),
    [
        ({"Country": "England"}, AFTER_EASTER, 4),
        ({"Country": "Scotland"}, AFTER_EASTER, 5),
        ({"Country": "UK", "Location": "Edinburgh"}, AFTER_EASTER, 5),
        ({"Location": "London"}, AFTER_EASTER, 4),
        ({"Country": "Germany", "State": "Bavaria"}, ITS_WEEK, 4),
        ({"Location": "Munich"}, ITS_WEEK, 4),
        ({"Country": "Germany"}, ITS_WEEK, 5),
        ({"Country": "Spain", "Schedule": "Mo-Do"}, A_WEEK, 4),
    ],
)
async def test_the_directory_decides_before_the_companys_own_region(ann, sent, configure, columns, period, days):
    configure(country="DE-BE")
    ann(**columns)
    assert await sent(**period) == days


async def test_in_the_us_only_the_companys_holidays_are_days_off(ann, sent, bamboo):
    ann("bob@example.com,Germany,", Country="United States", State="Texas")
    texas_independence = date(YEAR, 3, 2)
    bamboo.holidays = {texas_independence + timedelta(7 - texas_independence.weekday()): "Founders' Day"}
    assert await sent(start_date=texas_independence, end_date=texas_independence + timedelta(13)) == 9


@pytest.mark.parametrize(("colleague", "days"), [("Ireland", 4), ("United States", 5)])
async def test_the_hr_systems_list_serves_a_company_in_one_country(ann, sent, bamboo, colleague, days):
    ann(f"bob@example.com,{colleague}", Country="Ireland")
    bamboo.holidays = {day(2): "Founders' Day"}
    assert await sent(**A_WEEK) == days


async def test_an_offices_own_list_wins(ann, use, bamboo):
    own = EASTER_MONDAY + timedelta(2)
    settings = f'[offices."The Mill"]\nregion = "GB-ENG"\nholidays = {{ {own} = "Mill Day" }}'
    await asyncio.to_thread(Path("deskmate.toml").write_text, settings)
    ann(Location="the mill")
    bamboo.holidays = {own + timedelta(1): "Founders' Day"}
    answer = (await use(**AFTER_EASTER)).answer
    assert "Working days: 4" in answer
    assert "Holidays left out (The Mill): Mill Day" in answer


def test_an_office_with_a_region_that_is_none_is_refused(deskmate):
    Path("deskmate.toml").write_text('[offices.Mill]\nregion = "DE-XX"')
    assert "offices.Mill.region" in deskmate("people", "list").err


@pytest.mark.parametrize(
    ("arguments", "amount"),
    [
        ({"type": HOURS, **A_WEEK}, 20),
        ({"type": HOURS, "start_date": day(0), "end_date": day(0), "half_day": "morning"}, 2),
        ({"type": HOURS, "start_date": day(0), "end_date": day(1), "hours": 1.5}, 3),
        ({"start_date": day(0), "end_date": day(0), "half_day": "afternoon"}, 0.5),
        ({"start_date": day(0), "end_date": day(0), "hours": 1}, 0.25),
        ({"start_date": day(1), "end_date": day(8), "only_dates": [str(day(1)), str(day(8))]}, 2),
    ],
)
async def test_hours_half_days_and_separate_days(ann, sent, arguments, amount):
    ann(Country="Ireland", Schedule="Mon-Fri 9:00-13:00")
    assert await sent(**arguments) == amount


async def test_a_day_between_separate_days_can_still_be_booked(sent):
    await sent(start_date=day(0), end_date=day(2), only_dates=[str(day(0)), str(day(2))])
    assert await sent(start_date=day(1), end_date=day(1), half_day="morning") == 0.5


async def test_with_no_pattern_the_proposal_states_the_usual_week(use):
    assert "I assumed that you work Monday to Friday." in (await use(**A_WEEK)).answer


async def test_an_unknown_region_is_not_asked_for_where_it_changes_nothing(ann, sent):
    ann(Country="United Kingdom")
    assert await sent(**A_WEEK) == 5


@pytest.fixture
def terminal(deskmate, bamboo, monkeypatch):
    def ask(text, *lines, name="ann"):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        return deskmate("ask", text, "--domain", "hr", "--email", f"{name}@example.com", "--thread", name)

    return ask


@pytest.mark.parametrize(
    ("columns", "period", "question", "answer", "result"),
    [
        ({"Country": "UK"}, AFTER_EASTER, "Where do you work?", "Wales", "Working days: 4"),
        ({"Name": "Ann"}, AFTER_EASTER, "Which country", "Ireland", "Working days: 4"),
        ({"Contract": "Part-time"}, A_WEEK, "Which days do you work?", "Mon, Wed", "Working days: 2"),
        ({"Schedule": "Mon-Fri, part-time"}, A_WEEK | {"type": HOURS}, "How many hours", "25", "(25 hours)"),
    ],
)
def test_what_is_unknown_is_asked_once(ann, terminal, model, columns, period, question, answer, result):
    ann(**columns)
    booking = call("request_leave", **as_json({"type": "Vacation"} | period))
    model.script(booking, booking)
    assert question in terminal("Book that week off").out
    assert result in terminal(answer, "no").out
    assert result in terminal("Book that week off", "no").out


def test_one_persons_answer_in_the_terminal_is_not_anothers(ann, terminal):
    ann("bob@example.com,Part-time", Contract="Part-time")
    form = ("Vacation", day(0), day(4), "")
    assert "Working days: 2" in terminal("Book next week off", *form, "Mon-Tue", "no").out
    assert "Which days do you work?" in terminal("Book next week off", *form, name="bob").out


def test_the_terminal_corrects_a_proposal(terminal, bamboo):
    terminal("Book next week off", "Vacation", day(0), day(4), "", "change the days", day(1), "Morning", "", "yes")
    assert [one["dates"] for one in bamboo.leave] == [{str(day(1)): "0.5"}]


async def test_in_slack_a_form_asks_for_the_region_and_another_corrects_the_days(bot, slack, people, bamboo):
    bamboo.staff["7"] |= {"country": "United Kingdom", "location": "Remote"}
    async with bot(sample=False):
        await people.say("book next week off", channel="DUANN")
        await people.press(await in_dm(slack, "fill in the form"), "Request leave")
        await people.submit({"type": "Vacation", **as_json(AFTER_EASTER)})
        await people.press(await in_dm(slack, "Where do you work?"), "Answer")
        await people.submit({"region": "England"})
        wrong = await in_dm(slack, "Working days: 4")
        await people.press(wrong, "Change the days")
        assert (await people.submit({"days": "soon"}))["errors"].keys() == {"days"}
        await people.submit(
            {"days": f"{EASTER_MONDAY}, {EASTER_MONDAY + timedelta(4)} to {EASTER_MONDAY + timedelta(7)}"}
        )
        right = await in_dm(slack, "Working days: 3")
        await people.press(wrong, "Request leave")
        await people.press(right, "Request leave")
        await until(lambda: bamboo.leave)
        await bot.idle()
    [request] = bamboo.leave
    assert list(request["dates"]) == [str(EASTER_MONDAY + timedelta(offset)) for offset in (0, 4, 7)]


async def test_the_proposal_is_in_the_askers_language(ann, use, configure):
    configure(language="de")
    ann(Country="Germany", State="Bayern")
    answer = (await use(**ITS_WEEK)).answer
    assert "Fronleichnam" in answer
    assert "Montag bis Freitag" in answer


async def test_the_calculator_counts_as_the_proposal_does(ann, use, bamboo):
    ann(Country="Germany", State="Bayern", Schedule="Tue-Fri")
    bamboo.holidays = {CORPUS_CHRISTI + timedelta(1): "Bridge day"}
    record = await use("calculate", expression="working_days('{start_date}','{end_date}')".format(**ITS_WEEK))
    assert ") = 2." in record.steps[0].result


async def test_a_channel_learns_nobodys_working_week(ann, ask_as):
    ann(Country="Ireland", Schedule="Mon-Tue")
    sum_ = PlannedCall(tool="calculate", arguments={"expression": f"working_days('{day(0)}','{day(4)}')"})
    record = await ask_as("ann", "Days", private=False, domain="hr", trigger=Button(call=sum_))
    assert ") = 5. Counted: Monday to Friday." in record.steps[0].result


async def test_the_next_bank_holiday_is_the_askers_own(ann, ask_as):
    ann(Country="Scotland")
    answer = (await ask_as("ann", "When is the next bank holiday?")).answer
    assert "Saint Andrew" in answer
    assert "Easter Monday" not in answer


async def test_a_holiday_of_only_some_regions_is_marked(ann, use):
    ann(Country="UK")
    assert "Easter Monday, depending on where you work" in (await use("holidays", **AFTER_EASTER)).answer


def test_the_import_and_doctor_count_what_is_unknown(ann, deskmate):
    done = ann("bob@example.com,Wales,Part-time\ncy@example.com,US,Mon-Fri", Country="UK", Schedule="4 days")
    counts = "the holiday region is unknown for 1 person; the working week is unknown for 2 people"
    assert counts in done.out
    assert counts in " ".join(deskmate("doctor").out.split())
