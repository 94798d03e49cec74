"""A trip as a record, through Slack: sent, decided, changed, withdrawn, reminded of, listed and erased."""

import asyncio
import csv
import io
from contextlib import redirect_stdout
from datetime import UTC, datetime, timedelta

import pytest
from sqlmodel import Session, select

from deskmate.cli import main
from deskmate_domains.contract import Proposal, TeamDecision, ToolError
from deskmate_domains.tripmate import DOMAIN
from deskmate_tools.travel.tables import OptionRow, TripRow
from deskmate_tools.travel.trips import Trips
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
        await self.people.press(self.people.last(self.thread), "Send with a purpose")
        await self.people.submit({"purpose": "=workshop"})
        await self._answer()
        await self.press("Send")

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


async def test_a_trip_is_approved_and_a_change_needs_approval_again(bot, ann, people, slack):
    async with bot() as app:
        await ann.send_a_trip()
        [request] = requests(slack)
        for expected in ("Thu 12 Mar 2099 to", "Purpose: =workshop", "person: £142", "£42 above the £100"):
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
        assert "needs approval again" in await ann.press("Choose hotel 1")
        assert (trip(app).status, str(trip(app).costing.total)) == ("planned", "£427")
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
        await ann.press("Send for approval")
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
        await ann.press("Send for approval")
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
    assert left(lambda session: DOMAIN.storage.prune(session, now)) == []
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
