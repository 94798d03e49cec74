"""Requesting and withdrawing leave: what is shown, what is sent, and that nothing is sent twice."""

import asyncio
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from dateutil.easter import easter
from sqlalchemy import update

from deskmate_domains.hr.following import follow_requests
from deskmate_domains.hr.storage import LeaveAttemptRow
from tests.domains.hr.leave import MONDAY, TODAY, day, days, in_dm
from tests.processes import serve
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


async def test_overlapping_requests_that_are_confirmed_together_make_one(book, confirm, bamboo):
    proposals = [await book(first=0, last=2), await book("Unpaid", 2, 3), await book(first=7, last=7)]
    await asyncio.gather(*map(confirm, proposals))
    assert bamboo.count("create") == 2
    assert str(day(7)) in [one["start"] for one in bamboo.leave]


async def test_a_request_in_doubt_holds_back_only_those_that_overlap_it(book, confirm, bamboo):
    bamboo.faults["create"] = [503]
    await confirm(await book(first=0, last=1))
    assert "may still arrive" in (await confirm(await book("Unpaid", 1, 2))).answer
    assert "waiting for approval" in (await confirm(await book(first=3, last=3))).answer


@pytest.fixture
def follow(app):
    """One round of the job. Gives what each asker was told."""

    async def run():
        opened, notices = await app(), []

        async def queue(notice):
            notices.append(notice)

        opened.messenger.queue = queue
        await follow_requests(opened.resources["hr"])
        return [(one.to, one.text) for one in notices if one.kind == "person"]

    return run


async def test_a_request_in_doubt_is_followed_until_it_is_decided(app, book, confirm, bamboo, follow):
    bamboo.faults["create"] = [503]
    await confirm(await book())
    assert await follow() == []
    with (await app()).engine.begin() as connection:
        connection.execute(update(LeaveAttemptRow).values(sent_at=datetime.now(UTC) - timedelta(hours=1)))
    assert "has not arrived" in (await follow())[0][1]
    late = bamboo.book("7", "78", days(0, 1), "requested")
    assert "after all" in (await follow())[0][1]
    late["status"]["status"] = "denied"
    [(asker, news)] = await follow()
    assert asker == "UANN"
    assert news.endswith("denied.")
    assert await follow() == []
    assert bamboo.count("create") == 1


async def test_approved_leave_can_be_cancelled_where_the_system_allows_and_before_it_begins(
    ask_as, press, confirm, bamboo
):
    bamboo.book("7", "78", days(0))
    bamboo.book("7", "78", days(7))["actions"]["cancel"] = False
    bamboo.book("7", "78", {TODAY - timedelta(3): 1})
    cancel, _move = (await ask_as("ann", "Cancel my leave request")).choices
    await confirm(await press(cancel))
    assert statuses(bamboo) == ["canceled", "approved", "approved"]


async def test_moved_leave_takes_the_place_of_the_old_and_gets_its_days_back(ask_as, confirm, bamboo, model):
    bamboo.book("7", "78", days(0, 1))
    move = call("request_leave", type="Vacation", start_date=str(day(1)), end_date=str(day(3)), replaces=str(day(0)))
    model.script(move, "DONE")
    proposed = await ask_as("ann", "Move my leave by a day, and add one", domain="hr")
    assert "Balance afterwards: 14.5 days" in proposed.answer
    await confirm(proposed)
    assert statuses(bamboo) == ["superceded", "requested"]


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["done-then-hang", "late"])
async def test_a_bot_that_is_killed_while_sending_finds_the_request_and_never_sends_it_again(
    slack_tokens, slack, people, bamboo, configure, fault
):
    configure(leave_check_minutes=0.02)
    bamboo.faults["create"] = [fault]
    with serve():
        await until(lambda: slack.connected)
        thread = await people.say(f"Book {day(0)} off", channel="DUANN")
        await people.answered(thread)
        await people.press(people.last(thread), "Request leave")
        await people.submit({"start_date": str(day(0))})
        await people.answered(thread, runs=2)
        await people.press(people.last(thread), "Request leave")
        await until(lambda: bamboo.count("create"))
    with serve():
        if fault == "late":
            await in_dm(slack, "I will keep looking")
            bamboo.deliver_late()
        await in_dm(slack, "waiting for approval")
    assert bamboo.count("create") == 1
