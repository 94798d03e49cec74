import re
from datetime import date

import pytest
from sqlmodel import Session

from deskmate.review.annotations import Annotations
from deskmate.review.unanswered import NewAnswer, save_answer
from deskmate.store.review_tables import SavedAnswerRow
from deskmate_tools.handbook import Reader, Sources, Tags, preview_connection
from tests.documents import archive
from tests.history import past_run, words_of
from tests.standins.website import WebsiteServer

LEAVE = "# Leave\n\n## Annual\n\nYou get 14 working days."


def found(app, query, **reader):
    return [hit.passage.text for hit in app.handbook.index().search(query, reader=Reader(**reader))]


async def test_sources_are_uploaded_read_synced_and_removed(pages, tmp_path):
    async with pages(past_run("good"), past_run("bad")) as (app, browser):
        Annotations(app.engine).rate("bad", "UANN", False)
        await browser.sign_in(app)
        assert "leave.md: 1 added" in words_of(await browser.upload("leave.md", LEAVE))
        assert "Leave 2 Cited in bad answers Those that got a thumbs down or a correction. Leave 1 of 2" in (
            await browser.words("/handbook")
        )
        document = await browser.get("/handbook/document", params={"source": "leave.md", "path": "leave.md"})
        assert ("You get 14 working days." in document.text, "/runs/bad" in document.text) == (True, True)
        for name, text, why in [
            ("a.pdf", "no PDF", "a.pdf"),
            ("a.exe", "", "a.exe"),
        ]:
            refused = await browser.upload(name, text)
            assert (refused.status_code, why in refused.text) == (400, True)
        preview = await browser.upload("Leave (1).md", LEAVE.replace("14", "15"))
        assert "Changed leave.md" in words_of(preview)
        assert found(app, "leave") == ["You get 14 working days."]
        await apply(browser, preview)
        assert found(app, "leave") == ["You get 15 working days."]

        (folder := tmp_path / "wiki").mkdir()
        (folder / "bikes.md").write_text("There is a shed.")
        (sources := Sources(app.engine)).apply(sources.preview(folder))
        (folder / "dogs.md").write_text("Dogs are welcome.")
        assert "wiki: 1 added" in words_of(await browser.send_form("/handbook/sync", name="wiki"))
        folder.rename(tmp_path / "gone")
        assert "Failing since" in words_of(await browser.send_form("/handbook/sync", name="wiki"))
        assert "1 source with problems" in await browser.words("/overview")
        await browser.send_form("/handbook/remove", name="wiki")
        assert found(app, "dogs shed leave") == ["You get 15 working days."]
        assert "The operator removed wiki" in await browser.words("/audit")


async def test_editing_needs_rights_and_restricted_sources_stay_hidden(bot, slack, browser, configure):
    configure(domains__hr__reviewers="UBOB")
    slack.groups["SBOSS"] = ["UBOB"]
    async with bot(sample=False) as app, browser(bot.address) as admin, browser(bot.address) as bob:
        (sources := Sources(app.engine)).apply(sources.preview_upload("bands.md", b"Band A is 9.", Tags("SBOSS")))
        app.runs.save(past_run("q", status="not_found"))
        await admin.sign_in(app, "UADMIN")
        await bob.sign_in(app, "UBOB")
        document = "/handbook/document?source=bands.md&path=bands.md"
        assert ["bands" in await one.words("/handbook") for one in (admin, bob)] == [False, True]
        assert [(await one.get(document)).status_code for one in (admin, bob)] == [404, 200]
        assert (await admin.send_form("/handbook/remove", name="bands.md")).status_code == 404
        assert (await admin.upload("bands.md", "Band A is 1.")).status_code == 400
        answer = {"question": "Dogs?", "answer": "Yes."}
        refused = [
            await bob.upload("a.md", "Text"),
            await bob.send_form("/handbook/remove", name="bands.md"),
            await bob.send_form("/handbook/sync", name="bands.md"),
            await bob.send_form("/handbook/replace", preview="a", outline="b"),
            await bob.send_form("/handbook/readers", name="bands.md", readers="everyone"),
            await bob.send_form("/handbook/decide", name="bands.md", answer="accept"),
            await bob.send_form("/handbook/remove-document?source=bands.md", path="bands.md"),
            await bob.send_form("/handbook/lookalikes", keep="newer"),
            await bob.send_form("/handbook/answer", **answer),
            await bob.send_form("/unanswered/q", **answer),
            await bob.send_form("/try", question="Lisbon?", domain="travel"),
            await bob.send_form("/try", question="Lisbon?"),
            await bob.send_form("/test-set", question="Lisbon?", expected="x", domain="travel"),
            await bob.send_form("/charges", billed="0"),
            await admin.send_form("/handbook/answer", group="SBOSS", **answer),
            await admin.send_form("/try", question="Bands?", groups="SBOSS"),
        ]
        assert [response.status_code for response in refused] == [403] * len(refused)
        assert [one.source.name for one in sources.listing()] == ["bands.md"]


@pytest.mark.parametrize("sample", [False, True])
async def test_saved_answers_are_used_edited_and_deleted(pages, sample):
    async with pages(sample=sample) as (app, browser):
        await browser.sign_in(app, groups=["SBOSS"])
        for question, answer in [("Is C++ taught?", "Wrong."), ("Is C# taught?", "Sharp."), ("is c++ taught", "Plus.")]:
            save_answer(app, NewAnswer(question=question, answer=answer), "Bob")
        assert {"Plus.", "Sharp.", "Wrong."} & set(found(app, "Is C taught?")) == {"Plus.", "Sharp."}
        assert len(Sources(app.engine).listing()) == (0 if sample else 2)

        sharp, plus = re.findall(r"/review(/handbook/answer\?saved=\w+)", (await browser.get("/handbook")).text)
        form = {"question": "Is C# taught?", "answer": "Monthly.", "group": "SBOSS", "review_on": "2020-01-31"}
        refused = await browser.send_form(sharp, country="Narnia", **form)
        assert (refused.status_code, "Monthly." in refused.text) == (400, True)
        page = words_of(await browser.send_form(sharp, country="germany", **form))
        assert ("Group SBOSS in Germany" in page, "due since 31 Jan 2020" in page) == (True, True)
        assert "Monthly." in found(app, "Is C# taught?", groups={"SBOSS"}, country="DE")
        await browser.send_form(plus, delete="yes")
        assert not {"Plus.", "Sharp.", "Monthly."} & set(found(app, "Is C# taught?"))


async def test_an_answer_closes_only_the_questions_that_were_shown_and_ticked(pages):
    goals = ["Can I bring my dog to the office?", "Are dogs allowed at work?", "Can I bring my dog to work?"]
    *shown, late = [past_run(f"q{n}", goal=goal, status="not_found") for n, goal in enumerate(goals)]
    async with pages(*shown) as (app, browser):
        await browser.sign_in(app)
        assert re.findall(r'name="runs" value="(\w+)"', (await browser.get("/unanswered")).text) == ["q1", "q0"]
        app.runs.save(late)
        await browser.send_form("/unanswered/q1", once="x", runs="q1", question="Dogs?", answer="On Fridays.")
        assert await browser.ids(show="open") == ["q2", "q0"]


def hidden(page, name):
    return re.search(rf'name="{name}" value="(\w+)"', page.text)[1]


async def apply(browser, preview):
    return await browser.send_form("/handbook/replace", **{one: hidden(preview, one) for one in ("preview", "outline")})


async def test_a_preview_that_is_out_of_date_is_shown_again(pages):
    async with pages() as (app, browser):
        await browser.sign_in(app)
        await browser.upload("wiki.zip", archive({"a.md": "Dogs wait outside."}))
        stale = await browser.upload("wiki.zip", archive({"a.md": "Dogs are welcome."}))
        await apply(browser, await browser.upload("wiki.zip", archive({"a.md": "Dogs sit.", "b.md": "Cats sit."})))
        assert "Removed b.md" in words_of(await apply(browser, stale))
        assert found(app, "cats")[0] == "Cats sit."


async def test_an_editor_settles_lookalikes_skipped_files_and_single_documents(pages):
    async with pages() as (app, browser):
        await browser.sign_in(app)
        await browser.upload("wiki.zip", archive({"leave.md": LEAVE, "Pay.pages": "?"}))
        await browser.upload("leave v2.md", LEAVE.replace("14", "15"))
        page = await browser.get("/handbook")
        assert "leave v2.md is newer than wiki.zip/leave.md" in words_of(page)
        await browser.send_form("/handbook/lookalikes", pair=hidden(page, "pair"), keep="first")
        assert found(app, "leave") == ["You get 15 working days."]

        assert "Pay.pages was skipped" in await browser.words("/handbook")
        page = await browser.send_form("/handbook/remove-document?source=wiki.zip", path="Pay.pages")
        assert "was skipped" not in words_of(page)
        await browser.send_form("/handbook/remove-document?source=leave+v2.md", path="leave v2.md")
        put_back = {"name": "wiki.zip", "about": "page", "key": "leave.md", "answer": "accept"}
        await browser.send_form("/handbook/decide", seen=hidden(page, "seen"), **put_back)
        assert found(app, "leave") == ["You get 14 working days."]


async def test_an_editor_settles_a_live_source(pages):
    names = ["Bikes", "Cars", "Desks", "Dogs", "Keys"]
    with WebsiteServer() as site:
        site.page("/", "Welcome", "Hello.", *names, "Plants")
        for name in names:
            site.page(f"/{name}", name, f"The old rule on {name}.")
        async with pages() as (app, browser):
            await browser.sign_in(app)
            sources, settings = Sources(app.engine), app.settings.for_connectors()
            sources.apply(await preview_connection(sources, "web", site.url, settings, Tags(), "Site"))
            page = await browser.get("/handbook/source?name=Site")
            assert "Nobody yet" in words_of(page)
            await browser.send_form("/handbook/readers", name="Site", readers="everyone", seen=hidden(page, "seen"))
            assert app.handbook.document_count() == 6

            for name in [*names, "Plants"]:
                site.page(f"/{name}", name, f"The new rule on {name}.")
            page = await browser.send_form("/handbook/sync", name="Site")
            assert "A sync is held" in words_of(page)
            assert "1 waiting page" in words_of(page)
            accept = {"name": "Site", "answer": "accept", "seen": hidden(page, "seen")}
            page = await browser.send_form("/handbook/decide", about="change", **accept)
            assert found(app, "dogs")[0] == "The new rule on Dogs."
            assert (await browser.send_form("/handbook/decide", about="page", **accept)).status_code == 409
            await browser.send_form("/handbook/decide", about="page", **accept | {"seen": hidden(page, "seen")})
            assert found(app, "plants")[0] == "The new rule on Plants."


async def only_answer(browser):
    return re.search(r"/review(/handbook/answer\?saved=\w+)", (await browser.get("/handbook")).text)[1]


@pytest.mark.parametrize("by_an_earlier_release", [False, True])
async def test_words_that_are_edited_out_of_a_question_show_nowhere(pages, by_an_earlier_release):
    async with pages(sample=False) as (app, browser):
        await browser.sign_in(app)
        question = "Can Priya bring a dog?"
        if by_an_earlier_release:
            name, sources = "Answer - Can Priya bring a dog.md", Sources(app.engine)
            sources.apply(sources.preview_upload(name, b"Yes.", Tags()))
            Annotations(app.engine).audit("UADMIN", f"saved {name}")
            with Session(app.engine) as session, session.begin():
                words = {"question": question, "answer": "Yes.", "author": "Bob", "dated": date(2030, 1, 1)}
                session.add(SavedAnswerRow(id="a1", name=name, source=name, **words))
        else:
            await browser.send_form("/handbook/answer", question=question, answer="Yes.")
        await browser.send_form(await only_answer(browser), question="Can I bring a dog?", answer="Yes.")
        assert "Priya" not in await browser.words("/audit") + await browser.words("/handbook")
        [passage] = app.handbook.index().passages
        assert "Priya" not in passage.model_dump_json()


async def test_saving_over_a_colleagues_answer_asks_first(pages):
    async with pages(sample=False) as (app, browser):
        await browser.sign_in(app)
        save_answer(app, NewAnswer(question="Dogs?", answer="Never."), "Bob")
        asked = await browser.send_form("/handbook/answer", question="dogs", answer="On Fridays.")
        assert "Replace this answer by Bob" in asked.text
        assert found(app, "dogs") == ["Never."]
        replacing = hidden(asked, "replacing")
        await browser.send_form("/handbook/answer", question="dogs", answer="On Fridays.", replacing=replacing)
        assert found(app, "dogs") == ["On Fridays."]


async def test_a_stale_form_overwrites_nothing_unasked(pages):
    async with pages(sample=False) as (app, browser):
        await browser.sign_in(app)
        save_answer(app, NewAnswer(question="Dogs?", answer="Never."), "Bob")
        form = {
            "question": "Dogs?",
            "version": hidden(await browser.get(path := await only_answer(browser)), "version"),
        }
        await browser.send_form(path, answer="On Mondays.", **form)
        stale = await browser.send_form(path, answer="On Fridays.", **form)
        assert "On Mondays." in stale.text
        assert found(app, "dogs") == ["On Mondays."]
