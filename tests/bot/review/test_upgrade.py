"""What a released version stored shows in the pages that came after it."""

import runpy
import sys
from collections import Counter
from datetime import date

from deskmate.review.annotations import Annotations
from deskmate.store.questions import daily_questions, tally
from deskmate.store.saved_answers import SavedAnswers


async def test_old_runs_are_searched_and_old_answers_can_be_edited(shared, pages, configure, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delenv("DESKMATE_DATABASE_URL", raising=False)
    configure(home=runpy.run_path(shared / "released-521f162/unpack.py")["unpack"](tmp_path / "old"))
    async with pages() as (app, browser):
        await browser.sign_in(app)
        assert await browser.ids(q='"GYM membership"')
        notes = Annotations(app.engine).notes(await browser.ids())
        assert [note.delivery for note in notes if note.kind == "correction"] == ["posted"]

        [old] = SavedAnswers(app.engine, None, sample=False).all()
        assert old.answer in await browser.words("/handbook/answer", saved=old.id)
        await browser.send_form(f"/handbook/answer?saved={old.id}", question=old.question, answer="Ask at the desk.")
        assert [one.text for one in app.handbook.index().passages if one.document == old.name] == ["Ask at the desk."]


async def test_old_runs_are_counted_as_questions(shared, pages, configure, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delenv("DESKMATE_DATABASE_URL", raising=False)
    configure(home=runpy.run_path(shared / "released-521f162/unpack.py")["unpack"](tmp_path / "old"))
    async with pages() as (app, browser):
        await browser.sign_in(app)
        runs = (await browser.get("/export.json")).json()
        counted = Counter(run["answered"] for run in runs if run["answered"])
        assert tally(daily_questions(app.engine, date.min)) == counted
        assert 0 < counted.total() < len(runs)
