import pytest
from pydantic import ValidationError

from deskmate_domains.writing.tools import WritingOptions
from tests.scripts import ANNOUNCE, DRAFT, EDIT, EDITED, RESEARCH
from tests.standins.model import Reply
from tests.standins.people import AT_BOT

CHANNELS = "announcements=CTEAM, #All-Staff-2027=CASK"


@pytest.mark.parametrize(
    ("message", "choices", "where"),
    [
        ("Post it to #announcements", [], "CTEAM"),
        ("post it in #CASK.", [], "CASK"),
        ("Ab damit nach #all-staff-2027", [], "CASK"),
        ("not #announcements, put it in #all-staff-2027", ["c2"], "CASK"),
        ("post it to the channel for everyone", ["c2"], "CASK"),
    ],
)
async def test_the_last_text_is_proposed_word_for_word(ask, model, configure, message, choices, where):
    configure(post_channels=CHANNELS)
    model.script(RESEARCH, DRAFT, EDIT, "post", *choices)
    await ask(ANNOUNCE, thread="t")
    record = await ask(message, thread="t", domain="writing")
    assert (record.approval.proposal.where, record.approval.proposal.text) == (where, EDITED)
    assert not any("post_text" in request.tools for request in model.requests)


async def test_the_model_says_whether_a_mentioned_channel_is_the_one_meant(ask, model, configure):
    configure(post_channels=CHANNELS)
    model.script(RESEARCH, DRAFT, EDIT, "elsewhere", "c2")
    await ask(ANNOUNCE, thread="t")
    record = await ask("Post it for everyone, and not in #announcements", thread="t", domain="writing")
    assert record.approval.proposal.where == "CASK"


@pytest.mark.parametrize(
    ("channels", "message", "reason"),
    [
        (CHANNELS, "Post it to #CGEN", "I can post only in"),
        (CHANNELS, "Post it", "Tell me which one"),
        ("", "Post it to #announcements", "please copy the text"),
    ],
)
async def test_no_other_channel_is_proposed(ask, model, configure, channels, message, reason):
    configure(post_channels=channels)
    model.script(RESEARCH, DRAFT, EDIT, "post", "other")
    await ask(ANNOUNCE, thread="t")
    record = await ask(message, thread="t", domain="writing")
    assert (record.approval, record.status, reason in record.answer) == (None, "failed", True)


@pytest.mark.parametrize("member", ["UANN", "UBOB"])
async def test_it_is_posted_once_on_the_click_of_a_member(bot, people, slack, model, configure, member):
    configure(post_channels=CHANNELS)
    slack.channels["CTEAM"]["members"] = [member]
    model.route_to = "writing"
    model.script(RESEARCH, DRAFT, EDIT, "post")

    def posted():
        return [message["text"] for message in slack.messages if message["channel"] == "CTEAM"]

    async with bot():
        thread = await people.say(f"{AT_BOT} {ANNOUNCE}")
        await people.answered(thread)
        await people.say(f"{AT_BOT} Post it to <#CTEAM>", thread=thread)
        await bot.idle()
        [proposal] = [message for message in slack.messages if "With your approval" in message["text"]]
        assert posted() == []
        await people.click(proposal, "Send")
    if member == "UANN":
        assert posted() == [f"{EDITED.replace('**', '*')}\nPosted for Ann Archer"]
        assert "Sent to #announcements." in people.texts(thread)[-1]
    else:
        assert (posted(), "Nothing was sent" in people.texts(thread)[-1]) == ([], True)


@pytest.mark.parametrize("value", ["CTEAM", "announcements=general", {"announcements": "#announcements"}])
def test_a_channel_needs_its_name_and_its_id(value):
    with pytest.raises(ValidationError):
        WritingOptions(post_channels=value)


async def test_a_text_that_no_judge_read_is_an_unchecked_draft_and_cannot_be_posted(ask, model, configure):
    configure(post_channels=CHANNELS)
    model.judge.script(then=Reply(status=400))
    model.script(RESEARCH, DRAFT, EDIT, "post")
    draft = await ask(ANNOUNCE, thread="t")
    assert "Unchecked draft" in draft.answer
    assert "18 weeks" in draft.answer
    assert "never checked" in (await ask("Post it in #announcements", thread="t", domain="writing")).answer
