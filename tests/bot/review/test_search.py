from pathlib import Path

import pytest
from sqlmodel import Session, update

from deskmate.review.annotations import Annotations
from deskmate.runtime.copying import copy_database
from deskmate.runtime.history import forget_person
from deskmate.settings import Settings, load_settings
from deskmate.store.database import open_database
from deskmate.store.privacy.erasure import erase_person
from deskmate.store.runs import RunStore
from deskmate.store.tables import RunRow
from deskmate.tuning import tuning
from tests.history import past_run

RUNS = {
    "0123456789abcdef": "Is the Café in Łódź free?",
    "sick": "Can I leave early when sick?",
    "phrase": "How does sick leave work?",
    "japanese": "有給休暇は何日ですか",
}


@pytest.mark.parametrize("rare", [500, 0], ids=["by the index", "as for a common word"])
async def test_what_a_search_finds(pages, monkeypatch, configure, rare):
    configure(review_dms=True)
    secret = past_run("secret", goal="Pay bands?", restricted_to=["SMANAGERS"])
    dm = past_run("dm", goal="ann archer here, about my pension", channel="DUANN")
    async with pages(secret, dm, *(past_run(run_id, goal=goal) for run_id, goal in RUNS.items())) as (app, browser):
        await browser.sign_in(app)
        assert await browser.ids(q="012345") == await browser.ids(q="0123456789ABCDEF") == ["0123456789abcdef"]
        monkeypatch.setattr(tuning, "rare_word_rows", rare)
        for query, found in {
            "CAFE lodz": ["0123456789abcdef"],
            "sick lea": ["phrase", "sick"],
            '"sick leave"': ["phrase"],
            "“leave early” when": ["sick"],
            '"sick lea"': [],
            "休暇": ["japanese"],
            "暇休": [],
            "pension": ["dm"],
            "archer": [],
            "asker": [],
            "bands": [],
            "' OR * NEAR( \\ :": [],
        }.items():
            assert await browser.ids(q=query) == found, query
        await browser.sign_in(app, groups=["SMANAGERS"])
        assert await browser.ids(q="bands") == ["secret"]


async def test_no_link_to_more_gives_away_hidden_matches(pages):
    async with pages(*(past_run(f"s{n}", goal="Pay bands?", restricted_to=["S1"]) for n in range(55))) as (
        app,
        browser,
    ):
        await browser.sign_in(app)
        assert "Older" not in await browser.words("/", q="bands")


async def test_a_thread_is_listed_when_any_of_its_runs_matches(pages):
    first, second = (past_run(f"f{n}", thread="CGEN:1.1", status="failed", goal="Bike shed?") for n in (1, 2))
    async with pages(first, second, past_run("last", thread="CGEN:1.1")) as (app, browser):
        await browser.sign_in(app)
        assert await browser.ids(show="threads") == ["last"]
        assert (
            await browser.ids(show="threads", status="failed") == await browser.ids(show="threads", q="shed") == ["f2"]
        )


async def test_search_works_in_a_copied_database(pages, postgres, tmp_path):
    with open_database(Settings(home=tmp_path / "old", database_url=None)) as old:
        RunStore(old).save(past_run("old", goal="Is the café free?"))
        with open_database(load_settings()) as new:
            copy_database(old, new)
    async with pages(past_run("new", goal="Where is the cafe?")) as (app, browser):
        await browser.sign_in(app)
        assert await browser.ids(q="cafe") == ["new", "old"]


async def test_the_index_forgets_what_is_made_private_or_erased(pages):
    runs = past_run("a", goal="About xylophones"), past_run("b", goal="About quokkas", user="UBOB")
    async with pages(*runs) as (app, browser):
        await browser.sign_in(app)
        await browser.send_form("/runs/a/test", text="yes")
        with Session(app.engine) as session, session.begin():
            session.exec(update(RunRow).where(RunRow.id == "a").values(words=""))
        assert (await browser.ids(q="about"), Annotations(app.engine).cases()) == (["b"], [])
        assert not erase_person(app.engine, "UBOB", app.domains.values(), forget_person).failed
        assert await browser.ids(q="about") == []
        if app.engine.dialect.name == "sqlite":
            files = Path(app.engine.url.database).parent.glob("*.db*")
            assert not any(b"uokkas" in file.read_bytes() for file in files)


async def test_a_hidden_later_match_neither_drops_a_thread_nor_shows(pages):
    thread = {"thread": "DUANN:1.1", "channel": "DUANN", "goal": "Bike shed?"}
    async with pages(shared := past_run("shared", **thread), past_run("hidden", **thread)) as (app, browser):
        app.runs.share(shared)
        await browser.sign_in(app)
        assert await browser.ids(show="threads", q="shed") == ["shared"]
        assert "2 messages $0.0040" in await browser.words("/", show="threads")


async def test_trials_names_and_ids_are_found_as_people_type_them(pages):
    names = {"jose": "José Ruiz", "emile": "Émile Roux", "0123456789abcdef": "Wang Li"}
    runs = [past_run(run_id, user_name=name) for run_id, name in names.items()]
    async with pages(past_run("trial", channel="eval", goal="Bike shed?"), *runs) as (app, browser):
        await browser.sign_in(app)
        assert await browser.ids(show="trials", q="shed") == ["trial"]
        for typed, run_id in zip(("jose", "émile", "WANG"), names, strict=True):
            assert await browser.ids(person=typed) == [run_id]
        for typed in ('"01234567"', "0123456789abcdef,", "`deskmate-run-0123456789abcdef.txt`."):
            assert await browser.ids(q=typed) == ["0123456789abcdef"], typed


async def test_a_thread_is_listed_by_its_question_and_exported_whole(pages):
    question = past_run("question", thread="CGEN:1.1", status="not_found", goal="Bike shed?")
    async with pages(question, past_run("click", thread="CGEN:1.1", goal="Bike shed?", clicked=True)) as (app, browser):
        await browser.sign_in(app)
        assert await browser.ids(show="threads") == await browser.ids(show="threads", q="shed") == ["question"]
        assert 'href="/review/export.csv?"' in (await browser.get("/?show=threads")).text
