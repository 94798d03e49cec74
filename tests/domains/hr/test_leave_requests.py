"""Requesting and withdrawing leave: what is shown, what is sent, and that nothing is sent twice."""

import asyncio
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from dateutil.easter import easter
from sqlalchemy import update

from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate_domains.hr.storage import LeaveAttemptRow
from tests.domains.hr.leave import MONDAY, TODAY, day, days
from tests.processes import kill, serve, start
from tests.standins.model import call
from tests.standins.people import until

BOOK = f"Book {MONDAY} to {day(1)} off"


def statuses(bamboo):
    return [one["status"]["status"] for one in bamboo.leave]


async def test_a_proposal_shows_everything_and_the_click_sends_those_days(
    ask_as, confirm, bamboo, model, handbook, import_people
):
    import_people("Email,Country,Working pattern,Manager\nann@example.com,Germany,Mon-Thu,Bob Baker\n")
    sunday = easter(TODAY.year + 1)
    first, last = sunday - timedelta(4), sunday + timedelta(3)
    bamboo.holidays = {last: "Founders' Day"}
    bamboo.book("7", "78", {first - timedelta(7): 1}, "requested")
    model.script(
        call("request_leave", type="annual leave", start_date=str(first), end_date=str(last), note="Skiing"), "DONE"
    )
    proposed = await ask_as("ann", f"Book {first} to {last} off, for skiing")
    shown = (
        "Type: Vacation",
        "Working days: 3",
        "Easter Monday",
        "Founders' Day",
        "Monday to Thursday",
        "afterwards: 13.5 days",
    )
    shown += ("manager (Bob Baker)", "at least 3 weeks in advance")
    assert [part for part in shown if part not in proposed.answer] == []
    assert bamboo.count("create") == 0

    import_people("Email,Working pattern\nann@example.com,Mon-Fri\n")
    assert "(3 days): waiting for approval" in (await confirm(proposed)).answer
    sent = bamboo.leave[-1]
    assert list(sent["dates"]) == [str(first + timedelta(offset)) for offset in (0, 1, 6)]
    assert (sent["employeeId"], sent["status"]["status"], sent["notes"]) == ("7", "requested", {"employee": "Skiing"})


async def test_a_type_without_approval_is_announced_and_its_real_status_reported(book, confirm, bamboo, configure):
    configure(leave_without_approval="sick")
    proposed = await book("Sick", 0, 0)
    assert "Approval: this type has no approval step" in proposed.answer
    assert "(1 day): approved" in (await confirm(proposed)).answer


async def test_leave_in_hours_costs_each_weekdays_hours_and_an_overdraft_is_named(book, bamboo):
    answer = (await book("Time off in lieu", 3, 6)).answer
    assert all(part in answer for part in ("Working days: 2 (14 hours)", "afterwards: -2 hours", "more leave than"))


@pytest.mark.parametrize(
    ("kind", "first", "last", "reason"),
    [
        ("Vacation", 5, 6, "no working day"),
        ("Vacation", 1, 0, "before the first"),
        ("Vacation", 0, 900, "up to a year"),
        ("Gardening", 0, 0, "Vacation, Sick, Time off in lieu, Unpaid"),
        ("Sick", 1, 3, "already have leave"),
    ],
)
async def test_a_request_that_makes_no_sense_is_not_proposed(ask_as, bamboo, model, kind, first, last, reason):
    bamboo.book("7", "78", days(3))
    model.script(call("request_leave", type=kind, start_date=str(day(first)), end_date=str(day(last))), "NOT_FOUND")
    record = await ask_as("ann", BOOK)
    assert (record.approval, reason in record.answer) == (None, True)


@pytest.mark.parametrize("fault", ["done-then-502", "done-then-hang"])
async def test_a_request_that_arrived_without_an_answer_is_found(book, confirm, bamboo, monkeypatch, fault):
    monkeypatch.setattr("deskmate_tools.people.bamboohr.TIMEOUT", httpx.Timeout(1))
    bamboo.faults["create"] = [fault]
    assert "waiting for approval" in (await confirm(await book())).answer
    assert statuses(bamboo) == ["requested"]


async def test_a_request_in_doubt_is_held_back_but_a_refused_one_is_not(book, confirm, bamboo):
    bamboo.faults["create"] = [400, 503]
    answers = [(await confirm(await book())).answer for _ in range(3)]
    expected = ("Your leave was not requested", "did not send it again", "an earlier try may still arrive")
    assert all(part in answer for part, answer in zip(expected, answers, strict=True))
    assert bamboo.count("create") == 2


async def test_two_proposals_for_the_same_leave_confirmed_together_make_one_request(book, confirm, bamboo):
    proposals = [await book() for _ in range(2)]
    records = await asyncio.gather(*map(confirm, proposals))
    assert (statuses(bamboo), sorted("already have" in one.answer for one in records)) == (["requested"], [False, True])


async def test_only_ones_own_pending_request_is_withdrawn_and_it_can_be_made_again(
    ask_as, confirm, bamboo, book, press
):
    bamboo.book("8", "78", days(0), "requested")
    assert (await ask_as("ann", "Cancel my leave request")).choices == []
    await confirm(await book())
    listed = await ask_as("ann", "Cancel my leave request")
    assert listed.approval is None
    [withdraw] = listed.choices
    assert ": withdrawn" in (await confirm(await press(withdraw))).answer
    assert "no such request" in (await press(withdraw)).answer
    await confirm(await book())
    proposed = await press(withdraw)
    bamboo.leave[-1]["status"]["status"] = "approved"
    assert "Nothing was sent" in (await confirm(proposed)).answer
    assert statuses(bamboo) == ["requested", "canceled", "approved"]


async def test_the_sample_company_keeps_a_request_until_its_asker_is_erased(ask_as, book, confirm, deskmate):
    await confirm(await book())
    assert "(2 days): waiting for approval" in (await ask_as("ann", "Was my leave approved?")).answer
    assert "no leave requests" in (await ask_as("bob", "Was my leave approved?")).answer
    assert "2 leave records" in (await asyncio.to_thread(deskmate, "erase", "UANN", "--yes")).out


@pytest.mark.slow
async def test_a_bot_that_is_killed_while_sending_doubles_no_request(slack_tokens, slack, people, bamboo):
    """One arrived before the kill, one arrives after the restart has looked for it, and one never arrives."""
    bamboo.faults["create"] = ["done-then-hang", "late", "hang"]
    with serve():
        await until(lambda: slack.connected)
        threads = [await people.say(f"Book {day(offset)} off", channel="DUANN") for offset in range(3)]
        for offset, thread in enumerate(threads):
            await people.answered(thread)
            await people.press(people.last(thread), "Request leave")
            await people.submit({"start_date": str(day(offset))})
            await people.answered(thread, runs=2)
        for thread in threads:
            await people.press(people.last(thread), "Request leave")
        await until(lambda: bamboo.count("create") == 3)
    looks = bamboo.count("requests")
    with open_database(load_settings()) as engine, ExitStack() as stack:
        stack.callback(kill, start())
        await until(lambda: hold_attempts(engine, timedelta(seconds=15)) or bamboo.count("requests") >= looks + 5)
        assert bamboo.count("create") == 3
        bamboo.deliver_late()
        hold_attempts(engine, timedelta(0))
        for thread in threads:
            await until(lambda thread=thread: "Your request is in BambooHR" in "".join(people.texts(thread)))
    assert sorted(one["start"] for one in bamboo.leave) == [str(day(offset)) for offset in range(3)]
    assert bamboo.count("create") == 4


def hold_attempts(engine, length):
    """Stands in for time passing, or not, however slow the restart is."""
    with engine.begin() as connection:
        connection.execute(update(LeaveAttemptRow).values(held_until=datetime.now(UTC) + length))
