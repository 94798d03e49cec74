"""Keeping the handbook from Slack, and sources that only a group may read."""

import pytest

from deskmate_tools.handbook import Sources, Tags
from tests.documents import archive
from tests.standins.people import AT_BOT, until

BANDS = "What are the salary bands for managers?"


@pytest.fixture
def editor(slack, people):
    slack.users["UANN"]["is_admin"] = True

    async def send(text="", *, user="UANN", **files):
        shared = [slack.share(name.replace("_", "."), data) for name, data in files.items()]
        thread = await people.say(
            text, user=user, channel=f"D{user}", **({"files": shared, "subtype": "file_share"} if files else {})
        )
        return (await until(lambda: slack.thread(thread)))[0]

    return send


def texts(app):
    return [passage.text for passage in app.handbook.index().passages]


async def test_an_admin_uploads_replaces_lists_and_removes(bot, people, editor):
    async with bot(sample=False) as app:
        preview = await editor("country: Germany", wiki_zip=archive({"a.md": "One.", "b.md": "Two."}))
        assert "2 added" in preview["text"]
        assert texts(app) == []
        assert "Done" in await people.click(preview, "Apply")

        preview = await editor(wiki_zip=archive({"a.md": "Uno.", "c.md": "Three.", "<!here>.pdf": "x"}))
        for expected in ("Added: c.md", "Changed: a.md", "Removed: b.md", "&lt;!here&gt;.pdf was not indexed", "in DE"):
            assert expected in preview["text"]
        await people.click(preview, "Apply")
        assert texts(app) == ["Uno.", "Three."]

        assert "Nothing was changed" in await people.click(await editor("handbook remove wiki.zip"), "Cancel")
        assert "wiki.zip: 2 documents" in (await editor("Handbook list"))["text"]
        await people.click(await editor("handbook remove wiki.zip"), "Remove")
        assert texts(app) == []


async def test_only_admins_and_named_editors_may_edit(bot, people, slack, editor, configure):
    configure(handbook_editors="UCAT, UDAN")
    slack.users["UCAT"], slack.channels["DUCAT"] = {"team_id": "T1"}, {}
    async with bot(sample=False) as app:
        assert "Only workspace admins" in (await editor(user="UBOB", a_md=b"No."))["text"]
        assert "Only workspace admins" in (await editor("handbook list", user="UBOB"))["text"]
        preview = await editor(b_md=b"Not any more.")
        slack.users["UANN"]["is_admin"] = False
        await people.press(preview, "Apply")
        assert "Only workspace admins" in slack.calls_of("chat.postEphemeral")[-1]["text"]
        await people.click(await editor(user="UCAT", c_md=b"Yes."), "Apply", user="UCAT")
        assert texts(app) == ["Yes."]


async def test_a_screenshot_beside_a_question_is_no_upload(bot, people, slack, editor):
    async with bot():
        file = slack.share("a.png", b"x") | {"mimetype": "image/png"}
        thread = await people.say("When is payday?", channel="DUANN", files=[file], subtype="file_share")
    assert "25th" in people.texts(thread)[0]


async def test_the_token_goes_to_slacks_file_host_only(bot, people, slack, editor, travel):
    async with bot(sample=False):
        file = slack.share("a.md", b"Text.")
        file["url_private"] = f"{travel.url}/a.md"
        thread = await people.say("", channel="DUANN", files=[file], subtype="file_share")
    assert "link to another service" in people.texts(thread)[0]
    assert travel.requests == []


async def test_a_restricted_source_is_used_only_in_a_members_dm(configure, bot, people, slack, editor, model, deskmate):
    slack.groups["SMGR"] = ["UANN"]
    model.script("The salary bands for managers are codenamed Walrus [1].", then="NOT_FOUND")
    async with bot(sample=False) as app:
        preview = await editor("<!subteam^SMGR|@managers>", bands_md=b"Salary bands for managers are codenamed Walrus.")
        assert "Only for the group SMGR" in await people.click(preview, "Apply")
        member = await people.say(BANDS, channel="DUANN")
        assert "Walrus" in (await people.answered(member))[0]
        run_id = next(app.runs.newest()).run_id

        slack.calls.clear()
        await people.answered(await people.say(f"{AT_BOT} {BANDS}"))
        await people.answered(await people.say(BANDS, user="UBOB", channel="DUBOB"))
        slack.groups["SMGR"] = []
        await people.deliver({"type": "subteam_members_changed", "channel": "", "ts": ""})
        await people.say("What was the salary codename?", channel="DUANN", thread=member)
        await people.answered(member, 2)
    assert "Walrus" not in str(slack.calls) + "".join(request.text for request in model.requests[1:])
    configure(review_dms=True)
    assert "Walrus" not in deskmate("runs", "show", run_id, "--json").out + deskmate("runs", "list", "--json").out
    assert "Walrus" in deskmate("runs", "show", run_id, "--group", "SMGR").out


async def test_the_serving_bot_syncs_added_folders(bot, configure, tmp_path):
    configure(sync_minutes=0.005)
    (tmp_path / "a.md").write_text("Old.")
    async with bot(sample=False) as app:
        sources = Sources(app.engine, app.embedder)
        sources.apply(sources.preview(tmp_path / "a.md", Tags()))
        (tmp_path / "a.md").write_text("New.")
        await until(lambda: texts(app) == ["New."])
        assert sources.listing()[0].source.problems == []


async def test_an_upload_gets_a_reply_when_slack_will_not_say_who_sent_it(bot, slack, people):
    slack.faults["users.info"] = ["user_not_visible"]
    async with bot(sample=False):
        thread = await people.say("", channel="DUANN", files=[slack.share("a.md", b"Lunch is free.")])
    assert "would not tell me who you are (user_not_visible)" in people.last(thread)["text"]
