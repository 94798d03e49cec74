"""What holds of every form: a refusal keeps it, a double click is one click, and a stale one overwrites nothing."""

import re

from deskmate.review.annotations import Annotations
from deskmate_tools.handbook import Reader
from tests.history import past_run, words_of


def hidden(page, name):
    return re.search(rf'name="{name}" value="(\w*)"', page.text)[1]


def readable_by_all(app):
    return [hit.passage.text for hit in app.handbook.index().search("band", reader=Reader())]


async def test_the_preview_of_a_replacement_says_that_its_readers_change(pages):
    async with pages() as (app, browser):
        await browser.sign_in(app, groups=["SBOSS"])
        await browser.upload("bands.md", "Band A.", group="SBOSS")
        assert "Until now" not in (await browser.upload("bands.md", "Band B.", group="SBOSS")).text
        assert "Until now: Group" in (await browser.upload("bands.md", "Band B.", group="everyone")).text


async def test_a_refused_upload_keeps_its_audience(pages):
    async with pages() as (app, browser):
        await browser.sign_in(app, groups=["SBOSS"])
        refused = await browser.upload("bands.pdf", "no PDF", group="SBOSS", country="Germany")
        assert '<option value="SBOSS" selected>' in refused.text
        assert 'name="country" value="Germany"' in refused.text
        assert '<option value="SLEFT" selected>' in (await browser.upload("bands.md", "Band A.", group="SLEFT")).text


async def test_an_audience_is_chosen_by_name_and_can_be_widened(bot, slack, browser):
    slack.groups["SBOSS"] = ["UADMIN"]
    async with bot(sample=False) as app, browser(bot.address) as admin:
        await admin.sign_in(app, "UADMIN")
        assert "Only the group Boss" in await admin.words("/handbook")
        page = await admin.upload("bands.md", "Band A is 9.", group="SBOSS")
        assert readable_by_all(app) == []
        form = {"name": "bands.md", "seen": hidden(page, "seen"), "version": hidden(page, "version")}
        await admin.send_form("/handbook/readers", readers="everyone", **form)
        assert readable_by_all(app) == ["Band A is 9."]
        assert "changed who may read bands.md: from the group SBOSS to all staff" in await admin.words("/audit")
        assert (await admin.send_form("/handbook/readers", readers="SBOSS", **form)).status_code == 409
        assert (await admin.send_form("/handbook/remove", **form)).status_code == 409


async def test_the_operator_acts_as_a_member_of_a_group(pages):
    async with pages() as (app, browser):
        await browser.sign_in(app)
        assert "give the ID" in words_of(await browser.send_form("/handbook/groups", join="Bosses"))
        assert "Only the group SBOSS" in words_of(await browser.send_form("/handbook/groups", join="SBOSS"))


async def test_a_double_click_ends_on_no_error_page(pages):
    async with pages(past_run("a")) as (app, browser):
        await browser.sign_in(app)
        await browser.upload("a.md", "Band A is 1.")
        preview = await browser.upload("a.md", "Band A is 2.")
        await browser.send_form("/runs/a/test", text="14")
        for path, fields in [
            ("/handbook/replace", {name: hidden(preview, name) for name in ("preview", "outline")}),
            ("/handbook/remove-document?source=a.md", {"path": "a.md"}),
            ("/handbook/remove", {"name": "a.md"}),
            ("/test-set/a", {}),
        ]:
            assert [page.status_code for page in await browser.send_twice(path, once="x", **fields)] == [200, 200], path


async def test_a_stale_test_form_keeps_both_versions_in_view(pages):
    async with pages(past_run("a")) as (app, browser):
        await browser.sign_in(app)
        await browser.send_form("/runs/a/test", text="14")
        form = {"question": "Leave?", "version": hidden(await browser.get("/test-set/a"), "version")}
        await browser.send_form("/test-set/a/edit", expected="15", **form)
        stale = await browser.send_form("/test-set/a/edit", expected="16", **form)
        assert "expects “15”" in words_of(stale)
        assert 'value="16"' in stale.text
        assert (await browser.send_form("/runs/a/test", text="17", version="")).status_code == 409
        assert "changed the test a: question, expected answer" in await browser.words("/audit")


async def test_feedback_that_came_in_meanwhile_is_not_marked_handled(pages):
    async with pages(past_run("a")) as (app, browser):
        await browser.sign_in(app)
        seen = hidden(await browser.get("/runs/a"), "seen")
        Annotations(app.engine).rate("a", "UANN", False)
        await browser.send_form("/runs/a/handled", handled="yes", seen=seen)
        assert await browser.ids(show="attention") == ["a"]
