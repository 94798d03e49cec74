"""A trip as a record, through Slack: sent, decided, changed, withdrawn, reminded of, listed and erased."""

import asyncio
import csv
import io
from contextlib import redirect_stdout
from datetime import UTC, datetime, timedelta

import pytest
from sqlmodel import Session, select

from deskmate.cli import main
from deskmate.runs.request import Button, PlannedCall
from deskmate_domains.contract import Proposal, TeamDecision, ToolError
from deskmate_domains.tripmate import DOMAIN
from deskmate_tools.travel.tables import OptionRow, TripRow
from deskmate_tools.travel.trips import Trips, prune
from tests.standins.model import call
from tests.standins.people import AT_BOT, controls, until, words

LISBON = "Flights from London to Lisbon, 12-15 March 2099"


@pytest.fixture(autouse=True)
def approvers(configure, slack):
    slack.channels["CTEAM"]["members"] = ["UBOB"]
    configure(approvers_channel="CTEAM", travel_rules='{"fare_caps": {"Europe": "100 GBP"}}')


class Traveller:
    """Ann, in one thread of her DM."""

    def __init__(self, people):
        self.people, self.thread, self.runs = people, None, 0

    async def say(self, text):
        sent = await self.people.say(text, channel="DUANN", thread=self.thread)
        self.thread = self.thread or sent
        return await self._answer()

    async def press(self, label):
        await self.people.press(self.people.last(self.thread), label)
        return await self._answer()

    async def send_a_trip(self):
        await self.say(LISBON)
        await self.press("Choose 1")
        await self.press("Work trip")
        await self.give_a_reason()
        await self.press("Send")

    async def give_a_reason(self):
        if "Send with a purpose" in controls(self.people.last(self.thread)):  # It is within policy.
            return await self.fill_in("Send with a purpose", purpose="=workshop")
        return await self.fill_in("Send for approval", purpose="=workshop", reason="It is the only flight")

    async def fill_in(self, label, **values):
        await self.people.press(self.people.last(self.thread), label)
        await self.people.submit(values)
        return await self._answer()

    async def _answer(self):
        await until(lambda: len(self._logs()) > self.runs)
        self.runs += 1
        return self.people.texts(self.thread)[-1]

    def _logs(self):
        return [file for file in self.people.logs(self.thread) if "VCALENDAR" not in file]


@pytest.fixture
def ann(people):
    return Traveller(people)


def deskmate(*arguments):
    """A command's output. The fixture of this name would close the stream that the bot's queue logs to."""
    with redirect_stdout(out := io.StringIO()), pytest.raises(SystemExit, match="0"):
        main(list(arguments))
    return out.getvalue()


def requests(slack):
    return [message for message in slack.messages if message["channel"] == "CTEAM" and not message.get("thread_ts")]


def trip(app):
    [only] = Trips(app.engine).listed()
    return only


def decide(app, *, request=-1, approved=True, by="UBOB", reason=""):
    approval = trip(app).requests[request].approval_id
    decision = TeamDecision(approval_id=approval, approved=approved, by=by, by_name="Bob Baker", reason=reason)
    return DOMAIN.on_decision(app.resources["travel"], decision)


async def test_a_trip_is_approved_and_stands_until_a_change_is_sent(bot, ann, people, slack):
    async with bot() as app:
        await ann.send_a_trip()
        [request] = requests(slack)
        for expected in ("Thu 12 Mar 2099 to", "Purpose: =workshop", "person: £142", "£42 above the £100"):
            assert expected in request["text"]
        for expected in ("over policy: It is the only flight", "I found no option within policy"):
            assert expected in request["text"]
        assert "budget" not in request["text"]
        assert "Waiting for your decision\nLisbon" in words(await people.home("UBOB"))
        assert "waiting for approval" in await ann.say("Send it for approval")
        assert "Send for approval" not in controls(people.last(ann.thread))

        await people.click(request, "Approve", user="UBOB")
        await until(lambda: any("Approved by Bob Baker" in text for text in people.texts(ann.thread)))
        assert "google.com/travel/flights" in "".join(people.texts(ann.thread))
        await until(lambda: "BEGIN:VCALENDAR" in str(slack.thread(ann.thread)))
        assert "approved by Bob Baker" in words(await people.home("UANN"))
        [answer] = await people.answered(await people.say("Was my Lisbon trip approved?", channel="DUANN"))
        assert "approved by Bob Baker" in answer
        exported = await asyncio.to_thread(deskmate, "trips", "list", "--csv")

        await ann.say("Hotels?")
        assert "the earlier version stands: £142, approved by Bob Baker" in await ann.press("Choose hotel 1")
        assert await asyncio.to_thread(deskmate, "trips", "list", "--csv") == exported
        await ann.give_a_reason()
        await ann.press("Send")
        first, second = await until(lambda: requests(slack)[1:] and requests(slack))
        assert "person: £142" in first["text"]
        for expected in ("Changed since it was approved by Bob Baker", "Now: Sample Inn Baixa: £285", "Before: Total"):
            assert expected in second["text"]
        assert [request.decision for request in trip(app).requests] == ["approved", None]
    [row] = csv.DictReader(io.StringIO(exported))
    assert (row["status"], row["total"], row["purpose"]) == ("approved", "142", "'=workshop")


async def test_a_request_is_reminded_of_once_and_its_decision_is_for_one_revision(bot, ann, slack, configure, run_job):
    configure(trip_reminder_hours=0)
    async with bot() as app:
        await ann.send_a_trip()
        for _ in range(2):
            await run_job("referrals")
            await bot.idle()
        assert ["still waiting" in message["text"] for message in slack.thread(requests(slack)[0]["ts"])] == [True]
        with pytest.raises(ToolError, match="your own trip"):
            await decide(app, by="UANN")
        for _ in range(2):
            assert "> Too dear" in (await decide(app, approved=False, reason="Too dear")).text
        with pytest.raises(ToolError, match="already declined"):
            await decide(app)

        await ann.say("Send it for approval")
        await ann.give_a_reason()
        await ann.press("Send")
        with pytest.raises(ToolError, match="no longer stands"):
            await decide(app, request=0)
        await ann.say("Withdraw it")
        await ann.press("Withdraw trip 1")
        assert "is cancelled" in await ann.press("Withdraw")
        await until(lambda: not controls(requests(slack)[-1]))
        with pytest.raises(ToolError, match="no longer stands"):
            await decide(app)


async def test_a_trip_that_changed_after_its_proposal_is_not_sent(bot, ann, people, slack):
    async with bot():
        await ann.say(LISBON)
        await ann.press("Choose 1")
        await ann.press("Work trip")
        await ann.give_a_reason()
        proposal = people.last(ann.thread)
        await ann.say("Hotels?")
        await ann.say("the first one")
        await people.press(proposal, "Send")
        await until(lambda: any("has changed since" in text for text in people.texts(ann.thread)))
    assert requests(slack) == []


async def test_trips_stay_out_of_channels_and_follow_retention_and_erasure(bot, ann, people, slack):
    async with bot() as app:
        await ann.send_a_trip()
        thread = await people.say(f"{AT_BOT} What is the status of my trips?")
        await people.answered(thread)
        [note] = await until(lambda: slack.calls_of("chat.postEphemeral"))
        assert ("Lisbon" in note["text"], "Lisbon" in str(slack.thread(thread))) == (True, False)
        await decide(app, reason="Enjoy")

    def left(change):
        with Session(app.engine) as session:
            change(session)
            rows = [*session.exec(select(OptionRow)), *session.exec(select(TripRow))]
            return [row.model_dump_json() for row in rows]

    now = datetime.now(UTC)
    assert len(left(lambda session: DOMAIN.storage.prune(session, now - timedelta(1)))) == 2
    [to_come] = left(lambda session: DOMAIN.storage.prune(session, now))
    assert "Lisbon" in to_come
    assert len(left(lambda session: prune(session, now, company_travel=True))) == 2
    [only_the_option] = left(lambda session: prune(session, datetime(2099, 3, 16, tzinfo=UTC), company_travel=True))
    assert "approved" not in only_the_option
    assert left(lambda session: DOMAIN.storage.erase(session, "UANN", None)) == []
    _, kept = left(lambda session: DOMAIN.storage.erase(session, "UBOB", None))
    assert ("approved" in kept, "Bob" in kept, "Enjoy" in kept) == (True, False, False)


@pytest.mark.parametrize(("manager", "channel"), [("bob@example.com", "DUBOB"), ("gone@example.com", "CTEAM")])
async def test_a_request_goes_to_the_manager_or_else_to_the_channel(bot, ann, slack, tmp_path, manager, channel):
    for user in ("ann", "bob"):
        slack.users[f"U{user.upper()}"].setdefault("profile", {})["email"] = f"{user}@example.com"
    (tmp_path / "people.csv").write_text(f"Email,Name,Manager email\nann@example.com,Ann,{manager}")
    await asyncio.to_thread(deskmate, "people", "import", "people.csv")
    async with bot():
        await ann.send_a_trip()
    assert [message["channel"] for message in slack.messages if "Decline" in controls(message)] == [channel]


async def test_a_proposal_from_before_trips_were_kept_is_still_sent(bot, ann, slack, model, monkeypatch):
    model.script(call("request_trip_approval", summary="London to Lisbon"), then="Sent.")
    async with bot() as app:
        with monkeypatch.context() as released:
            released.setattr("deskmate_domains.tripmate.approval.Proposal", lambda data, **rest: Proposal(**rest))
            await ann.say(LISBON)
        await ann.press("Send")
        assert (len(requests(slack)), trip(app).status, trip(app).summary) == (1, "waiting", "London to Lisbon")
        assert (await decide(app)).text.startswith("**Approved by Bob Baker.** Trip 1: London to Lisbon")


@pytest.mark.parametrize(("paid", "requests_sent", "status"), [("156", 1, "booked"), ("£157", 2, "waiting")])
async def test_a_price_well_above_the_approved_one_goes_back(bot, ann, people, slack, paid, requests_sent, status):
    async with bot() as app:
        await ann.send_a_trip()
        await decide(app)
        await ann.say("Show my trips")
        await ann.fill_in("Mark trip 1 as booked", amount=paid)
        await ann.press("Mark as booked" if status == "booked" else "Send")
        await bot.idle()
        assert (len(requests(slack)), trip(app).status) == (requests_sent, status)
        if status == "waiting":
            assert "£157, which is well above the £142" in requests(slack)[1]["text"]
            await decide(app)
    [row] = csv.DictReader(io.StringIO(await asyncio.to_thread(deskmate, "trips", "list", "--csv")))
    assert (row["status"], row["decision"], row["booked"]) == ("booked", "approved", paid.strip("£"))


async def test_a_trip_that_needs_no_approval_is_confirmed_with_its_calendar(bot, ann, slack, configure):
    configure(travel_rules='{"approval_above": "900 GBP"}')
    async with bot() as app:
        await ann.say(LISBON)
        await ann.press("Choose 1")
        await ann.press("Work trip")
        assert "Total for one person: £492" in await ann.fill_in("Add a cost", kind="Fees, in all", amount="350")
        await ann.press("Confirm trip")
        await until(lambda: "BEGIN:VCALENDAR" in str(slack.thread(ann.thread)))
        assert trip(app).status == "confirmed"


async def test_a_confirmed_trip_that_is_booked_dearly_keeps_its_calendar_and_counts_at_that_price(bot, ann, configure):
    configure(travel_rules='{"approval_above": "900 GBP", "daily_allowances": {"elsewhere": "10 GBP"}}')
    async with bot() as app:
        await ann.say(LISBON)
        for label in ("Choose 1", "Work trip", "Confirm trip"):
            await ann.press(label)
        uid = trip(app).calendar_uid
        await ann.say("Show my trips")
        await ann.fill_in("Mark trip 1 as booked", amount="950")
        await ann.press("Send")
        news = await decide(app)
    assert "£990" in news.text
    assert f"UID:{uid}-1@" in news.files[0].content


async def test_booking_an_unsent_trip_that_is_over_policy_needs_a_reason(bot, ann, ask):
    async with bot():
        await ann.say(LISBON)
        await ann.press("Choose 1")
        await ann.press("Work trip")

    def book(arguments):
        return ask("Booked", domain="travel", trigger=Button(call=PlannedCall(tool="markBooked", arguments=arguments)))

    asked = await book({"amount": 150, "currency": "GBP", "trip": 1})
    assert "What is your reason?" in asked.answer
    [form] = asked.choices
    filled_in = DOMAIN.forms[form.form].submit(None, None, form.values | {"reason": "It was the last seat"})
    proposal = (await book(filled_in.arguments)).approval.proposal
    assert "over policy: It was the last seat" in proposal.text
    assert "Booked for £150" in proposal.text


async def test_a_traveller_whose_trip_a_colleague_planned_gets_the_decision_and_the_calendar(bot, ann, slack):
    async with bot() as app:
        await ann.send_a_trip()
        Trips(app.engine).change(1, lambda stored: stored.model_copy(update={"traveller_id": "UADMIN"}))
        await decide(app)
    told = [message for message in slack.messages if message["channel"] == "DUADMIN"]
    assert "Approved by Bob Baker" in told[0]["text"]
    assert "BEGIN:VCALENDAR" in str(told)


async def test_the_approver_of_a_withdrawn_trip_is_told_and_keeps_their_message(bot, ann, people, slack):
    async with bot() as app:
        await ann.send_a_trip()
        await decide(app)
        await ann.say("Withdraw it")
        await ann.press("Withdraw trip 1")
        await ann.press("Withdraw")
        await until(lambda: any(m["channel"] == "DUBOB" and "was withdrawn" in m["text"] for m in slack.messages))
    assert "person: £142" in requests(slack)[0]["text"]


async def test_approvers_and_coordinators_ask_about_other_peoples_trips(bot, ann, ask, configure):
    configure(travel_coordinators="UCY")
    async with bot() as app:
        await ann.send_a_trip()
        await decide(app)

    async def listed(user, month):
        days = {"start_date": f"2099-{month}-01", "end_date": f"2099-{month}-28"}
        trigger = Button(call=PlannedCall(tool="myTrips", arguments=days))
        return (await ask("Trips", user=user, domain="travel", trigger=trigger)).answer

    assert "Approved by you, £142 in all" in await listed("UBOB", "03")
    assert "Lisbon" in await listed("UCY", "03")
    assert "Lisbon" not in await listed("UBOB", "04")
    assert "Lisbon" not in await listed("UDEE", "03")
