"""What stands under an answer, Slack's newer blocks with their fallback, and domains that are switched off."""

import pytest

from deskmate.record import Step
from deskmate.slack.progress import plan_block
from tests.scripts import LEAVE, LEAVE_ANSWER
from tests.standins.model import citing
from tests.standins.people import AT_BOT, controls, until, words
from tests.standins.slack_rules import check_blocks


def kinds(message):
    return [block["type"] for block in message["blocks"]]


@pytest.mark.parametrize(
    ("settings", "shows"), [({}, False), ({"show_footer": "true"}, True), ({"limits__thread_steps": 2}, True)]
)
async def test_the_footer_shows_only_near_a_cap_or_on_request(bot, people, configure, model, settings, shows):
    configure(**settings)
    model.script(LEAVE_ANSWER)
    async with bot():
        [answer] = await people.answered(thread := await people.say(f"{AT_BOT} {LEAVE}"))
    assert ("thread has" in answer) == shows
    assert "thread has" in people.logs(thread)[0]


@pytest.mark.parametrize("is_refused", [False, True])
async def test_a_table_and_the_thumbs_are_slacks_own_or_else_plain(bot, people, slack, model, is_refused):
    slack.chaos = lambda _method, sent: "invalid_blocks" if is_refused and "context_actions" in str(sent) else None
    model.script(
        citing(
            "Here it is {Annual leave}:\n\n| Who | Leave |\n| - | - |\n| Full-time | 14 working days {Annual leave} |"
        )
    )
    async with bot():
        await people.answered(thread := await people.say(f"{AT_BOT} {LEAVE}"))
        answer = people.last(thread)
        await people.press(answer, "👍 Helpful")
    assert ({"table", "context_actions"} <= set(kinds(answer))) != is_refused
    assert ("```" in words(answer)) == is_refused
    assert controls(answer)["Wrong topic? Ask travel instead"]["type"] == "overflow"
    assert "noted" in slack.calls_of("chat.postEphemeral")[-1]["text"]


def test_progress_is_a_plan_that_slacks_library_accepts():
    facts = {"agent": "hr", "args": {}, "result": "", "summary": "", "tokens": 0, "running_cost_usd": 0, "ms": 0}
    plan = plan_block(
        [Step(n=1, tool="search", outcome="ok", **facts), Step(n=2, tool="add", outcome="error", **facts)]
    )
    check_blocks([plan], 50)
    assert [task["status"] for task in plan["tasks"]] == ["complete", "error", "in_progress"]


@pytest.mark.parametrize("text", [":+1:", ":pray::skin-tone-3:", f"{AT_BOT}: :+1:", "👍🏽"])
async def test_an_emoji_of_thanks_starts_no_run(bot, people, slack, text):
    async with bot():
        await people.say(text, channel="DUANN")
        await until(lambda: slack.reactions)
    assert slack.messages == []


async def test_any_other_emoji_under_an_answer_in_a_channel_gets_no_reply(bot, people):
    async with bot():
        await people.answered(thread := await people.say(f"{AT_BOT} {LEAVE}"))
        for text in (":tada:", "😊"):
            await people.say(text, thread=thread)
    assert len(people.texts(thread)) == 1


async def test_a_domain_that_is_switched_off_is_nowhere(bot, people, model, configure):
    configure(enabled_domains="hr, writing")
    model.script(LEAVE_ANSWER)
    async with bot():
        await people.answered(thread := await people.say(f"{AT_BOT} {LEAVE}"))
        home = words(await people.home("UANN"))
        assert "switched off" in (await people.command("/tripmate", "Lisbon"))["text"]
    assert "Trips" not in home
    assert "tripmate" not in home
    assert "Wrong topic? Ask travel instead" not in controls(people.last(thread))
    assert "Trips: ideas" not in str(vars(model.requests[0]))


def test_the_manifest_and_a_misspelt_domain(deskmate, configure):
    configure(enabled_domains="hr")
    assert "tripmate" not in deskmate("manifest").out
    configure(enabled_domains="hr,travl")
    assert 'no domain "travl"' in deskmate("ask", "Hello").err


async def test_a_part_that_no_tool_does_is_named_in_the_askers_words(ask, model):
    model.script(citing("You get 14 working days {Annual leave}.\nCANNOT: order me a pizza\nCANNOT: fly to Mars"))
    answer = (await ask(f"{LEAVE} And order me a pizza.", domain="hr")).answer
    assert "I have not done this part: “order me a pizza”." in answer
    assert "Mars" not in answer
