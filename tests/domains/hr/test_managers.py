"""A manager's side of leave. The directory says who reports to whom."""

import asyncio

import pytest

from deskmate_domains.hr.following import follow_requests
from deskmate_tools.people.directory import Directory
from deskmate_tools.people.employee import Employee
from tests.bot.test_who_may_read import everything_stored
from tests.domains.hr.leave import MONDAY, day, days, in_dm
from tests.standins.bamboohr import employee
from tests.standins.model import call
from tests.standins.people import controls, until, words

TEAM = "How much leave do my direct reports have left?"


@pytest.fixture
def company(bamboo, deskmate):
    """Ann and Di report to Bob. Another Di Dale is in nobody's team."""
    bamboo.staff["10"] = employee("Di", "Dale", "di@example.com", reportsToId="8", jobTitle="Buyer")
    bamboo.staff["11"] = employee("Di", "Dale", "dd@example.com")
    bamboo.book("10", "2", days(0))
    bamboo.book("11", "78", days(1))
    assert deskmate("people", "sync").code == 0
    return bamboo


@pytest.mark.parametrize("asker", ["ann", "bob"])
async def test_who_is_off_in_my_team_leaves_out_the_rest_of_the_company(ask_as, company, asker):
    answer = (await ask_as(asker, f"Who in my team is off from {MONDAY} to {day(4)}?")).answer
    assert "Di Dale: Monday" in answer
    assert "Di Dale: Tuesday" not in answer


async def test_only_a_manager_gets_their_reports_records_and_only_in_a_dm(ask_as, company):
    company.book("7", "78", days(3), "requested")
    answer = (await ask_as("bob", TEAM)).answer
    assert "Ann Archer. Start date: 1 September 2021. Vacation: 17.5 days" in answer
    assert "(1 day): waiting for approval" in answer
    assert "nobody who reports to you" in (await ask_as("di", TEAM)).answer
    assert "17.5" not in (await ask_as("bob", TEAM, private=False)).answer


async def test_erasing_someone_takes_them_out_of_their_managers_look_ups(app, ask_as, company, deskmate):
    await ask_as("ann", "Hello")
    await ask_as("bob", TEAM)
    await asyncio.to_thread(deskmate, "erase", "UANN", "--yes")
    assert "Ann Archer" not in everything_stored((await app()).engine)


async def test_anyone_gets_a_colleagues_entry_and_nothing_private(ask_as, company):
    answer = (await ask_as("di", "Who is Ann Archer's manager?", private=False)).answer
    assert "Manager: Bob Baker" in answer
    assert "2021" not in answer


@pytest.mark.parametrize(
    ("question", "part"),
    [
        (TEAM, "Priya Nair. Start date"),
        ("What is Priya's job title?", "Researcher"),
        ("Who in my team is off next week?", "Priya"),
    ],
)
async def test_the_sample_company_has_a_team(ask, question, part):
    assert part in (await ask(question)).answer


def card(slack, channel="DUBOB"):
    return next((one for one in slack.messages if one["channel"] == channel and "requests leave" in one["text"]), None)


async def request_a_day(people, slack):
    await people.press(await people.home("UANN"), "Request leave")
    await people.submit({"start_date": str(day(0))})
    await people.press(await in_dm(slack, "Balance afterwards"), "Request leave")
    await in_dm(slack, "Your request is in BambooHR")


async def test_by_default_no_manager_is_asked_and_the_asker_hears_of_the_decision(bot, slack, people, company):
    async with bot(sample=False) as app:
        await request_a_day(people, slack)
        company.leave[-1]["status"]["status"] = "approved"
        await follow_requests(app.resources["hr"])
        await in_dm(slack, "(1 day): approved")
    assert card(slack) is None


@pytest.mark.parametrize(
    ("button", "status", "fault"), [("Approve", "approved", None), ("Decline", "denied", "done-then-502")]
)
async def test_a_manager_decides_in_slack_once(bot, slack, people, company, configure, button, status, fault):
    configure(leave_approval_in_slack=True)
    company.faults["status"] = [fault]
    async with bot(sample=False) as app:
        await request_a_day(people, slack)
        assert "that leaves 16.5 days" in words(card(slack))
        assert "Di Dale: Monday" in words(card(slack))
        await people.press(card(slack), button, user="UANN")
        await people.press(card(slack), button, user="UBOB", times=2)
        await in_dm(slack, f"(1 day): {status}")
        await follow_requests(app.resources["hr"])
        await bot.idle()
    assert company.count("status") == 1
    assert slack.users["UBOB"]["real_name"] in company.leave[-1]["notes"]["manager"]
    assert sum("now shows" in one.get("text", "") for one in slack.messages) == 1


async def test_a_decision_in_the_hr_system_stands_and_takes_back_the_card(bot, slack, people, company, configure):
    configure(leave_approval_in_slack=True)
    async with bot(sample=False) as app:
        await request_a_day(people, slack)
        company.leave[-1]["status"]["status"] = "denied"
        await people.press(waiting := card(slack), "Approve", user="UBOB")
        await bot.idle()
        await follow_requests(app.resources["hr"])
        await in_dm(slack, "(1 day): denied")
        await until(lambda: not controls(waiting))
    assert company.count("status") == 0


async def test_a_former_manager_cannot_decide(bot, slack, people, company, configure):
    configure(leave_approval_in_slack=True)
    async with bot(sample=False) as app:
        await request_a_day(people, slack)
        Directory(app.engine).update([Employee(email="ann@example.com", manager_email="di@example.com")])
        await people.press(card(slack), "Approve", user="UBOB")
        await bot.idle()
    assert company.count("status") == 0


async def test_sickness_is_logged_and_the_manager_is_told_on_a_click(bot, slack, people, company, model):
    model.route_to = "hr"
    sick = call("request_leave", type="Sick", start_date=str(day(0)), end_date=str(day(0)))
    model.script(sick, call("tell_manager", message="I am unwell, back soon."), "DONE")
    async with bot(sample=False):
        await people.say("I'm off sick, tell my manager", channel="DUANN")
        await people.press(await in_dm(slack, "Type: Sick"), "Request leave")
        proposal = await in_dm(slack, "```\nI am unwell")
        assert not any(one["channel"] == "DUBOB" for one in slack.messages)
        await people.press(proposal, "Send")
        await in_dm(slack, "I told your manager")
    [told] = [words(one) for one in slack.messages if one["channel"] == "DUBOB"]
    assert "I am unwell, back soon." in told
    assert "Posted for Ann" in told
    assert company.leave[-1]["type"]["name"] == "Sick"


async def test_without_a_model_sickness_gets_a_button_for_each_step(ask_as, company):
    choices = (await ask_as("ann", "I'm off sick, please tell my manager")).choices
    assert [one.label for one in choices] == ["Request leave", "Tell my manager"]


async def test_separate_days_are_never_shown_as_one_absence(bot, people, slack, company, model, ask_as):
    dates = {"start_date": str(MONDAY), "end_date": str(day(14)), "only_dates": [str(MONDAY), str(day(14))]}
    between = {"start_date": str(day(8)), "end_date": str(day(8))}
    model.script(
        call("request_leave", type="Vacation", **dates), "DONE", call("who_is_out", **between), then="NOT_FOUND"
    )
    slack.users["UANN"]["profile"] = {"email": "ann@example.com"}
    async with bot(sample=False):
        thread = await people.say("Book two Mondays off", channel="DUANN")
        await people.answered(thread)
        await people.click(people.last(thread), "Request leave")
    assert "; Monday" in people.texts(thread)[-1]
    company.leave[-1]["status"]["status"] = "approved"
    assert (await ask_as("bob", "Who is out that day?")).steps[1].result.endswith("- Nobody")
