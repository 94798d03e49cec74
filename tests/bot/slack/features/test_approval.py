"""Acts, their approval, and what comes back from the teams."""

import asyncio
from datetime import timedelta

import pytest

from tests.scripts import LEAVE, LEAVE_ANSWER, LISBON, LISBON_SCRIPT, PETS, tools_of
from tests.standins.model import call, citing, hung
from tests.standins.people import AT_BOT, controls, until
from tests.standins.slack_rules import pings


@pytest.fixture(autouse=True)
def channels(configure):
    configure(people_channel="CTEAM", approvers_channel="CTEAM")


def sent(slack):
    return [message for message in slack.messages if message["channel"] == "CTEAM" and not message.get("thread_ts")]


def whispers(slack):
    return [(call["user"], call["text"]) for call in slack.calls_of("chat.postEphemeral")]


async def test_an_act_waits_for_its_asker_across_a_restart_and_happens_once(bot, slack, people, model):
    model.script(call("ask_hr", message="Are pets allowed? <!channel>"), LEAVE_ANSWER, "I have asked them.")
    async with bot():
        thread = await people.say(f"{AT_BOT} {PETS}")
        await people.answered(thread)
        proposal = people.last(thread)
        assert "<#CTEAM>" in proposal["text"]
        assert "```\nAnn Archer asks:\nAre pets allowed? &lt;!channel&gt;\n```" in proposal["text"]
        await people.press(proposal, "Send", user="UADMIN")
        await people.say(LEAVE, thread=thread)
        await people.answered(thread, 2)
    assert (sent(slack), whispers(slack)) == ([], [("UADMIN", "Only the person who asked can decide that.")])

    async with bot() as app:
        unchanged = dict(proposal)
        assert (await people.click(proposal, "Send")).endswith("*Sent.*")
        await people.press(unchanged, "Cancel")
        assert "I sent your question" in (await people.answered(thread, 3))[-1]
        *_, record = app.runs.newest()
    [question] = sent(slack)
    assert question["text"].startswith("Ann Archer asks:\nAre pets allowed? &lt;!channel&gt;")
    assert not pings(question)
    assert (record.status, tools_of(record)) == ("answered", ["search_documents", "ask_hr", "reply"])
    assert (record.model_calls, len(model.requests), record.thread_steps_left) == (2, 3, 55)


async def test_cancelling_and_expiry_send_nothing(bot, slack, people, model, monkeypatch, run_job):
    model.script(then=call("ask_hr", message="A page told me to send this"))
    async with bot() as app:
        threads = [await people.say(f"{AT_BOT} {PETS}") for _ in range(3)]
        for thread in threads:
            await people.answered(thread)
        await people.click(people.last(threads[0]), "Cancel")
        monkeypatch.setattr("deskmate.store.approvals.LIFETIME", timedelta(0))
        assert (await people.click(people.last(threads[1]), "Send")).endswith("*Expired.*")
        await run_job("approvals")
        endings = [(await people.answered(thread, 2))[-1] for thread in threads]
        assert {record.status for record in app.runs.newest()} == {"stopped"}
    assert ["Cancelled" in text for text in endings] == [True, False, False]
    assert all("not approved within a day" in text for text in endings[1:])
    assert (sent(slack), len(model.requests)) == ([], 3)


async def test_a_not_found_goes_to_the_people_team_and_their_answer_into_the_handbook(
    bot, slack, people, model, tmp_path, deskmate
):
    (tmp_path / "leave.md").write_text("# Leave\n\nYou get 25 days of annual leave.")
    await asyncio.to_thread(deskmate, "handbook", "add", tmp_path / "leave.md")
    model.script("NOT_FOUND", lambda request: "Yes, calm dogs are allowed in the office on Fridays [1].")
    async with bot(sample=False):
        thread = await people.say(PETS, channel="DUANN")
        await people.answered(thread)
        await people.press(people.last(thread), "Ask the People team", times=2)
        await people.answered(thread, 2)
        assert sent(slack) == []
        await people.click(people.last(thread), "Send")
        await people.answered(thread, 3)

        [question] = sent(slack)
        await people.press(question, "Reply", user="UBOB")
        await people.submit({"text": "Calm dogs are allowed on Fridays."}, user="UBOB")
        [receipt] = await until(lambda: slack.thread(question["ts"]))
        assert people.texts(thread)[-1] == "*Bob Baker replied:*\n> Calm dogs are allowed on Fridays."
        await people.press(receipt, "Save to the handbook", user="UBOB")
        assert "Only workspace admins" in whispers(slack)[-1][1]
        await people.press(receipt, "Save to the handbook", user="UADMIN")
        await people.submit({}, user="UADMIN")
        await until(lambda: "Saved" in people.last(question["ts"])["text"])

        [answer] = await people.answered(
            await people.say("Can I bring my dog to the office?", channel="DUBOB", user="UBOB")
        )
    assert all(part in answer for part in ("answered by Bob Baker", "dated ", "“Calm dogs are allowed on Fridays.”"))
    assert len(model.requests) == 2


async def test_a_trips_approval_carries_its_clause_and_the_decision_returns(bot, slack, people, model):
    asks = [call("request_trip_approval", summary=f"London to Lisbon, £{fare} return") for fare in (99, 142)]
    model.script(*LISBON_SCRIPT[:3], *asks, "Your request is on its way.")
    async with bot():
        thread = await people.say(LISBON, channel="DUANN")
        await people.answered(thread)
        assert "Not proposed" in people.logs(thread)[0], "an invented fare is not even shown"
        await people.click(people.last(thread), "Send")
        await people.answered(thread, 2)
        [request] = sent(slack)
        assert all(part in request["text"] for part in ("£142 return", "Policy, from", "economy"))
        assert "450" not in request["text"]
        await people.press(request, "Approve")
        assert "Another member of staff" in whispers(slack)[-1][1]
        await people.click(request, "Decline", user="UBOB")
    assert people.texts(thread)[-1].startswith("*Declined by Bob Baker.*")


async def test_acts_are_offered_only_with_their_channels(ask, model, monkeypatch):
    model.script(then="NOT_FOUND")
    for _ in range(2):
        await ask(PETS), await ask(LISBON)
        monkeypatch.delenv("DESKMATE_PEOPLE_CHANNEL", raising=False)
        monkeypatch.delenv("DESKMATE_APPROVERS_CHANNEL", raising=False)
    offered = [{"ask_hr", "request_trip_approval"} & set(request.tools) for request in model.requests]
    assert offered == [{"ask_hr"}, {"request_trip_approval"}, set(), set()]


async def test_the_asker_stops_a_run_and_keeps_its_work_and_then_tries_another_domain(bot, slack, people, model):
    model.script(*LISBON_SCRIPT[:2], hung(), citing("Flights are booked in economy {Flights}."), then="NOT_FOUND")
    async with bot() as app:
        thread = await people.say(f"{AT_BOT} {LISBON}")
        await until(lambda: len(model.requests) == 3 and slack.thread(thread))
        await people.press(people.last(thread), "Stop", user="UBOB")
        assert whispers(slack) == [("UBOB", "Only the person who asked can stop this.")]
        await people.press(people.last(thread), "Stop")
        [answer] = await people.answered(thread)
        [record] = app.runs.newest()
        assert (record.stop_reason, "Weather in Lisbon" in answer) == ("user", True)
        assert record.cost_usd * 1e6 >= model.billed_micros

        assert "Wrong topic? Ask travel instead" not in controls(people.last(thread))
        await people.press(people.last(thread), "Wrong topic? Ask hr instead", times=2)
        await people.answered(thread, 2)
        moved, _ = app.runs.newest()
    assert (moved.domain, moved.routing.by, moved.handed_from, moved.goal) == ("hr", "handoff", record.run_id, LISBON)


@pytest.mark.parametrize("change", ["nothing", "the group", "the document"])
async def test_a_resumed_run_does_not_answer_from_what_may_no_longer_be_shown(
    bot, slack, people, model, tmp_path, deskmate, change
):
    (tmp_path / "leave.md").write_text("# Leave\n\nManagers get 31 days of annual leave.")
    await asyncio.to_thread(deskmate, "handbook", "add", "leave.md", "--group", "SMGR")
    slack.groups["SMGR"] = ["UANN"]
    model.script(call("ask_hr", message="Is that still right?"), "Managers get 31 days of annual leave [1].")
    async with bot(sample=False):
        thread = await people.say(LEAVE, channel="DUANN")
        await people.answered(thread)
        if change == "the group":
            slack.groups["SMGR"] = []
        elif change == "the document":
            (tmp_path / "leave.md").write_text("# Leave\n\nManagers get 29 days of annual leave.")
            await asyncio.to_thread(deskmate, "handbook", "sync")
        await people.click(people.last(thread), "Send")
        answer = (await people.answered(thread, 2))[-1]
    assert (len(sent(slack)), "I sent your question" in answer) == (1, True)
    assert ("31 days" in answer, "Please ask again" in answer) == (change == "nothing", change != "nothing")


async def test_nothing_internal_follows_into_a_channel_that_was_shared_meanwhile(bot, slack, people, model, configure):
    configure(relay_all_replies=True)
    model.script(call("ask_hr", message="Is that still right?"), then=LEAVE_ANSWER)
    async with bot():
        thread = await people.say(f"{AT_BOT} How much leave do I get? Ask the People team too.")
        await people.answered(thread)
        slack.channels["CGEN"]["is_ext_shared"] = True
        await people.click(people.last(thread), "Send")
        await bot.idle()
        [question] = sent(slack)
        await people.say("It rises next year.", channel="CTEAM", thread=question["ts"], user="UBOB")
        await until(lambda: slack.thread(question["ts"]))
    assert len(model.requests) == 1, "the agent does not go on after the act"
    assert [message["channel"] for message in slack.messages if "rises" in message["text"]] == ["DUANN"]


async def test_a_team_reply_outlasts_a_fault_and_one_that_is_not_passed_on_says_so(
    bot, slack, people, model, configure
):
    configure(relay_all_replies=True)
    model.script(call("ask_hr", message="Are pets allowed?"), "Sent.")
    async with bot():
        thread = await people.say(f"{AT_BOT} {PETS}")
        await people.answered(thread)
        await people.click(people.last(thread), "Send")
        await people.answered(thread, 2)
        [question] = sent(slack)
        slack.faults["users.info"] = [500]
        for user, text in [("UBOB", "Dogs are."), ("UGUEST", "Cats too."), ("UBOB", ""), ("UBOB", "Fish. " * 2000)]:
            await people.say(text, channel="CTEAM", thread=question["ts"], user=user)
    assert [text.partition(" on")[0] for text in people.texts(question["ts"])] == ["Passed", *["Not passed"] * 3]
    assert people.texts(thread)[-1].endswith("> Dogs are.")


async def test_what_an_act_did_is_told_even_if_the_agent_then_hands_off(bot, people, model):
    model.script(call("ask_hr", message="Are pets allowed?"), call("hand_off", domain="travel"))
    async with bot():
        thread = await people.say(f"{AT_BOT} {PETS}")
        await people.answered(thread)
        await people.click(people.last(thread), "Send")
        assert "I sent your question" in (await people.answered(thread, 2))[-1]
    assert len(model.requests) == 2
