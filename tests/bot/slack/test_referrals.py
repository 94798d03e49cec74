"""A referral reaches someone who can deal with it, whatever Slack or the company does meanwhile."""

import asyncio

import pytest

from deskmate_tools.travel.trips import Trips
from tests.domains.tripmate.test_trips import Traveller
from tests.scripts import PETS
from tests.standins.model import call
from tests.standins.people import AT_BOT, controls, until, words


@pytest.fixture(autouse=True)
def company(configure, slack):
    configure(people_channel="CTEAM", approvers_channel="CTEAM")
    slack.channels["CTEAM"]["members"] = ["UADMIN"]
    slack.users["UCAT"] = slack.users["UANN"] | {"real_name": "Cat Carter"}
    for name in ("ann", "bob", "cat"):
        slack.users[f"U{name.upper()}"]["profile"] = {"email": f"{name}@example.com"}


@pytest.fixture
def set_manager(deskmate, tmp_path):
    async def import_directory(manager):
        rows = f"ann@example.com,{manager}@example.com\nbob@example.com,\ncat@example.com,\n"
        (tmp_path / "people.csv").write_text(f"Email,Manager email\n{rows}")
        assert (await asyncio.to_thread(deskmate, "people", "import", "people.csv")).code == 0

    return import_directory


@pytest.fixture
def ann(people):
    return Traveller(people)


def cards_in(slack, channel):
    return [one for one in slack.messages if one["channel"] == channel and not one.get("thread_ts")]


def last_whisper(slack):
    return slack.calls_of("chat.postEphemeral")[-1]["text"]


def status(app):
    [trip] = Trips(app.engine).listed()
    return trip.status


async def hand_off(people):
    thread = await people.say(f"{AT_BOT} {PETS}")
    await people.answered(thread)
    await people.press(people.last(thread), "Ask the People team")
    await people.answered(thread, 2)
    return thread


async def test_a_post_that_outlasts_the_acts_time_limit_still_arrives(bot, people, slack, configure):
    configure(limits__tool_timeout=1)
    is_down = True
    slack.chaos = lambda method, arguments: 500 if is_down and arguments.get("channel") == "CTEAM" else None
    async with bot():
        thread = await hand_off(people)
        await people.click(people.last(thread), "Send")
        assert "I sent your question" in (await people.answered(thread, 3))[-1]
        is_down = False
        [card] = await until(lambda: cards_in(slack, "CTEAM"))
        await bot.idle()
        await people.press(card, "Take it", user="UADMIN")
    assert people.texts(thread)[-1] == "Ada Admin has taken your question."


async def test_a_trip_whose_request_slack_refuses_can_be_sent_again(bot, ann, slack):
    slack.chaos = lambda method, arguments: "not_in_channel" if arguments.get("channel") == "CTEAM" else None
    async with bot() as app:
        await ann.send_a_trip()
        assert "not_in_channel" in ann.people.texts(ann.thread)[-1]
        assert status(app) == "planned"
        slack.chaos = None
        await ann.say("Send it for approval")
        await ann.press("Send for approval")
        await ann.press("Send")
        assert status(app) == "waiting"
    assert len(cards_in(slack, "CTEAM")) == 1


@pytest.mark.parametrize("user", ["UANN", "UOUT", "UGUEST"])
async def test_a_click_by_someone_who_may_not_decide_uses_nothing_up(bot, ann, people, slack, user):
    async with bot() as app:
        await ann.send_a_trip()
        [card] = cards_in(slack, "CTEAM")
        await people.press(card, "Approve", user=user)
        await bot.idle()
        assert last_whisper(slack) == "Another member of staff has to decide this."
        await people.click(card, "Decline", user="UADMIN")
        assert status(app) == "declined"


async def test_the_way_to_a_person_works_again_after_a_cancel(bot, people, slack):
    async with bot():
        thread = await hand_off(people)
        answer = slack.thread(thread)[0]
        await people.click(people.last(thread), "Cancel")
        await people.answered(thread, 3)
        await people.press(answer, "Ask the People team", times=2)
        await people.answered(thread, 4)
        await people.click(people.last(thread), "Send")
        await bot.idle()
        await people.press(answer, "Ask the People team")
    assert "sent that already" in last_whisper(slack)
    assert len(cards_in(slack, "CTEAM")) == 1


@pytest.mark.parametrize("tool", [call("write_back"), call("ask_hr", message="It is a guide dog")])
async def test_what_is_typed_under_the_teams_answer_joins_the_same_hand_off(bot, people, slack, model, tool):
    model.script("NOT_FOUND", tool, "DONE")
    async with bot() as app:
        thread = await hand_off(people)
        await people.click(people.last(thread), "Send")
        [card] = await until(lambda: cards_in(slack, "CTEAM"))
        await people.press(card, "Reply", user="UADMIN")
        await people.submit({"text": "What kind of pet?"}, user="UADMIN")
        await bot.idle()
        await people.say("It is a guide dog", thread=thread)
        await people.answered(thread, 4)
        await people.click(people.last(thread), "Send")
        await bot.idle()
        [referral] = app.referrals.unfinished()
    assert "Ada Admin: What kind of pet?" in model.requests[1].last
    assert "It is a guide dog" in people.texts(card["ts"])[-1]
    assert referral.waiting_since


async def test_with_no_model_a_traveller_answers_their_approvers_question(bot, ann, people, slack):
    async with bot():
        await ann.send_a_trip()
        [card] = cards_in(slack, "CTEAM")
        await people.say("Which client?", channel="CTEAM", thread=card["ts"], user="UADMIN")
        await bot.idle()
        assert "Write back" in controls(people.last(ann.thread))
        await ann.say("The one with the lighthouse")
        await ann.press("Send this to the approver")
        await ann.press("Send")
    assert people.texts(card["ts"])[-1].startswith("*Ann Archer wrote back:*\n> The one with the lighthouse")


async def test_a_fault_in_looking_up_the_manager_is_waited_out(bot, ann, slack, set_manager):
    await set_manager("bob")
    slack.faults["users.lookupByEmail"] = [500] * 5
    async with bot():
        await ann.send_a_trip()
    assert len(cards_in(slack, "DUBOB")) == 1
    assert cards_in(slack, "CTEAM") == []


async def test_the_asker_is_told_when_slack_does_not_know_their_manager(bot, ann, people, slack, set_manager):
    await set_manager("nobody")
    async with bot():
        await ann.send_a_trip()
    assert len(cards_in(slack, "CTEAM")) == 1
    assert any("could not reach nobody@example.com" in text for text in people.texts(ann.thread))


async def test_a_request_whose_manager_has_left_goes_to_the_approvers(bot, ann, people, slack, set_manager, run_job):
    await set_manager("bob")
    async with bot() as app:
        await ann.send_a_trip()
        slack.users["UBOB"]["deleted"] = True
        await run_job("referrals")
        await bot.idle()
        assert "Approve" not in controls(cards_in(slack, "DUBOB")[0])
        assert "has gone to <#CTEAM>" in people.texts(ann.thread)[-1]
        await people.click(cards_in(slack, "CTEAM")[0], "Approve", user="UADMIN")
        assert status(app) == "approved"


async def test_a_former_manager_cannot_approve_and_the_new_one_gets_it(bot, ann, people, slack, set_manager):
    await set_manager("bob")
    async with bot() as app:
        await ann.send_a_trip()
        old = dict(cards_in(slack, "DUBOB")[0])
        await set_manager("cat")
        for _ in range(2):
            await people.press(old, "Approve", user="UBOB")
            await bot.idle()
            assert last_whisper(slack) == "This is no longer yours to decide."
        assert status(app) == "waiting"
        assert "Waiting for your decision" not in words(await people.home("UBOB"))
        await people.press(await people.home("UCAT"), "Approve", user="UCAT")
        await bot.idle()
        assert status(app) == "approved"


async def test_nobody_can_approve_for_someone_who_has_left(bot, ann, people, slack):
    async with bot() as app:
        await ann.send_a_trip()
        slack.users["UANN"]["deleted"] = True
        card = await people.click(cards_in(slack, "CTEAM")[0], "Approve", user="UADMIN")
        assert "has left" in card
        assert status(app) == "planned"
