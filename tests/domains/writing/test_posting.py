import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from deskmate.tuning import tuning
from deskmate_domains.writing.tools import WritingOptions
from tests.scripts import ANNOUNCE, DRAFT, EDIT, EDITED, RESEARCH
from tests.standins.model import Reply
from tests.standins.people import AT_BOT, until, words

CHANNELS = "announcements=CTEAM, #All-Staff-2027=CASK"


@pytest.fixture(autouse=True)
def ann_may_post(configure):
    configure(posters="UANN")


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


async def test_a_member_who_is_no_poster_cannot_post(ask, model, configure):
    configure(post_channels=CHANNELS)
    model.script(RESEARCH, DRAFT, EDIT, "post")
    await ask(ANNOUNCE, thread="t", user="UBOB")
    record = await ask("Post it to #announcements", thread="t", domain="writing", user="UBOB")
    assert record.approval is None
    assert "Only admins" in record.answer


@pytest.mark.parametrize("gap", ["See [link].", "Ask **[name of contact]**."])
async def test_a_text_with_a_gap_is_not_posted(ask, model, configure, gap):
    configure(post_channels=CHANNELS)
    model.script(RESEARCH, DRAFT, f"{EDIT} {gap}", "post")
    await ask(ANNOUNCE, thread="t")
    record = await ask("Post it to #announcements", thread="t", domain="writing")
    assert record.approval is None
    assert "still has a gap" in record.answer


async def test_an_earlier_version_comes_back_or_is_posted(ask, model, configure):
    configure(post_channels=CHANNELS)
    model.script(RESEARCH, DRAFT, EDIT, *["edit", "Improved text:\nA warm welcome to all."] * 6)
    for message in (ANNOUNCE, *["Shorter"] * 6):
        await ask(message, thread="t", domain="writing")
    model.script("earlier", "v1", "post", "earlier", "v1", "restore")
    record = await ask("Post the first version to #announcements", thread="t", domain="writing")
    assert record.approval.proposal.text == EDITED
    assert (await ask("Go back to the first one", thread="t", domain="writing")).written.text == EDITED


async def test_what_a_writer_cannot_do_is_named(ask, model):
    model.script(RESEARCH, DRAFT, f"{EDIT}\nCANNOT: email it to the board")
    record = await ask(f"{ANNOUNCE}, and email it to the board", domain="writing")
    assert record.written.text == EDITED
    assert "I have not done this part: “email it to the board”" in record.answer


@pytest.mark.parametrize("when", ["unclear", "2001-01-01T09:00", "Monday"])
async def test_a_time_that_is_open_or_past_gets_a_question(ask, model, configure, when):
    configure(post_channels=CHANNELS)
    model.script(RESEARCH, DRAFT, EDIT, "later", json.dumps({"when": when}), "c1")
    await ask(ANNOUNCE, thread="t")
    record = await ask("Post it to #announcements later", thread="t", domain="writing")
    assert record.approval is None
    assert "should I post it?" in record.answer


@pytest.mark.parametrize(("late", "ending"), [(0, "posted"), (0, "cancelled"), (13, "too late")])
async def test_a_scheduled_post_goes_once_after_a_restart(
    bot, people, slack, model, configure, monkeypatch, late, ending
):
    configure(post_channels=CHANNELS)
    monkeypatch.setattr(tuning, "scheduled_posts", 0.05)
    slack.channels["CTEAM"]["members"], slack.users["UANN"]["tz"] = ["UANN"], "Asia/Tokyo"
    nine = (datetime.now(ZoneInfo("Asia/Tokyo")) + timedelta(3)).replace(hour=9, minute=0, second=0, microsecond=0)
    model.route_to = "writing"
    terms = {"when": f"{nine:%Y-%m-%dT%H:%M}", "rest": "pin it"}
    model.script(RESEARCH, DRAFT, EDIT, "later", json.dumps(terms), "c1")

    def posted():
        return [message for message in slack.messages if message["channel"] == "CTEAM"]

    async with bot() as app:
        thread = await people.say(ANNOUNCE, channel="DUANN")
        await people.answered(thread)
        await people.say("Post it to #announcements on that day at 9am, and pin it", channel="DUANN", thread=thread)
        await people.answered(thread, 2)
        preview = people.last(thread)
        assert "```" not in preview["text"]
        assert "09:00 (JST)" in preview["text"]
        assert "“pin it”" in preview["text"]
        await people.click(preview, "Schedule")
        await bot.idle()
        [row] = app.referrals.scheduled()
        assert (row.due_at, posted()) == (nine, [])
        assert "Your scheduled posts" in words(await people.home("UANN"))
        if ending == "cancelled":
            await people.press(people.last(thread), "Cancel the post")
            await people.answered(thread, 4)
            await people.click(people.last(thread), "Confirm")
    app.referrals.change(row.id, due_at=datetime.now(UTC) - timedelta(hours=late))
    async with bot() as app:
        await until(lambda: not app.referrals.scheduled())
        await bot.idle()
    assert len(posted()) == (ending == "posted")
    assert ("out of date" in people.texts(thread)[-1]) == (ending == "too late")
