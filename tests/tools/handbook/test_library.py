"""The index while the handbook changes and while it is being embedded."""

import threading

import pytest
from sqlmodel import Session, func, select

from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate_tools.handbook import Reader, Sources, StoredHandbook, Tags, backlog, library
from deskmate_tools.handbook.meaning import Texts
from deskmate_tools.handbook.tables import EmbeddingRow
from deskmate_tools.handbook.tuning import tuning
from tests.standins.people import until

PAGES = {"cars.md": "Automobiles may be left in the basement garage.", "food.md": "Lunch is free on Fridays."}


@pytest.fixture
def engine():
    with open_database(load_settings()) as opened:
        yield opened


@pytest.fixture
def upload(engine):
    """Stores a page as another process would, and embeds nothing."""

    def store(name, text, **tags):
        sources = Sources(engine)
        sources.apply(sources.preview_upload(name, text.encode(), Tags(**tags)))

    for name, text in PAGES.items():
        store(name, text)
    return store


@pytest.fixture
def gate():
    yield (event := threading.Event())
    event.set()


def quietly(done, total):
    pass


def found(handbook, query, reader=None):
    return [hit.passage.text for hit in handbook.index().search(query, reader=reader)]


def stored_vectors(engine):
    with Session(engine) as session:
        return session.exec(select(func.count()).select_from(EmbeddingRow)).one()


async def test_searches_go_on_during_a_change_without_what_it_withdrew(engine, upload, gate, monkeypatch):
    upload("pay.md", "Bonuses are paid in March.")
    upload("pets.md", "Dogs are welcome.")
    handbook, read = StoredHandbook(engine, None), library.read_passages
    before = handbook.index().passages
    monkeypatch.setattr(tuning, "small_handbook", 0)
    monkeypatch.setattr(library, "read_passages", lambda *given: gate.wait(30) and read(*given))
    Sources(engine).remove("cars.md")
    upload("pay.md", "Bonuses are paid in March.", user_group="SMGR")
    upload("pets.md", "Dogs are banned.")
    assert found(handbook, "lunch garage bonuses dogs") == [PAGES["food.md"]]
    [hit] = handbook.index().search("bonuses", reader=Reader(frozenset({"SMGR"})))
    assert hit.passage.group == "SMGR"
    assert [passage.document for passage in handbook.index().passages] == ["food.md", "pay.md"]
    assert [passage.document for passage in before if passage in handbook.index()] == ["food.md"]
    gate.set()
    await until(lambda: found(handbook, "dogs") == ["Dogs are banned."])


async def test_keywords_work_while_the_model_embeds(engine, upload, embedder, gate, monkeypatch):
    embed = embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda texts: gate.wait(30) and embed(texts))
    handbook = StoredHandbook(engine, embedder)
    assert (found(handbook, "garage"), found(handbook, "vehicle")) == ([PAGES["cars.md"]], [])
    assert stored_vectors(engine) == 0
    gate.set()
    await until(lambda: found(handbook, "vehicle")[:1] == [PAGES["cars.md"]])


def test_a_page_without_vectors_competes_with_those_that_have_them(engine, upload, embedder, monkeypatch):
    handbook = StoredHandbook(engine, embedder)
    handbook.index(quietly)
    monkeypatch.setattr(backlog.Backlog, "embed_in_background", lambda self: None)
    upload("bikes.md", "Bicycles are kept in the yard.")
    assert found(handbook, "where are bicycles parked")[0] == "Bicycles are kept in the yard."


def test_embedding_shows_progress_and_resumes_after_a_stop(engine, upload, embedder, monkeypatch):
    embedded, shares, embed = [], [], embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda texts: embedded.extend(texts) or embed(texts))
    monkeypatch.setattr(tuning, "embedding_group", 1)

    def stop(done, total):
        shares.append(done / total)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        StoredHandbook(engine, embedder).index(stop)
    index = StoredHandbook(engine, embedder).index(lambda done, total: shares.append(done / total))
    assert (shares[0], shares[-1]) == (0.5, 1)
    assert sorted(embedded) == sorted(set(Texts(index.passages).all()))


async def test_a_changed_index_ranks_as_a_new_one_and_keeps_no_old_vector(engine, upload, embedder, monkeypatch):
    monkeypatch.setattr(tuning, "block_passages", 4)
    handbook = StoredHandbook(engine, embedder)
    for n, subject in enumerate(["trains", "taxis", "hotels", "ferries", "flights", "buses", "trams"]):
        upload(
            f"{n % 4}.md", f"# Travel\n\nWe pay for {subject} on work trips. Keep the receipt.\n\n## Late\n\nAsk {n}."
        )
        handbook.index(quietly)
    Sources(engine).remove("cars.md")
    changed = handbook.index(quietly)
    await until(lambda: stored_vectors(engine) == len(set(Texts(changed.passages).all())))
    new = StoredHandbook(engine, embedder).index(quietly)
    scores = [{hit.passage: hit.score for hit in one.search("is a boat ride paid for", 99)} for one in (changed, new)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)
    assert "ferries" in next(iter(scores[0])).text


def test_a_build_that_fails_is_tried_again(engine, upload, monkeypatch):
    handbook = StoredHandbook(engine, None)
    with monkeypatch.context() as patch:
        patch.setattr(library, "read_passages", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            handbook.index()
    assert found(handbook, "lunch") == [PAGES["food.md"]]


def test_a_question_waits_when_most_of_the_handbook_was_replaced(engine, upload, monkeypatch):
    monkeypatch.setattr(tuning, "small_handbook", 0)
    monkeypatch.setattr(tuning, "patience_seconds", 0)
    upload("pets.md", "Dogs are welcome.")
    handbook = StoredHandbook(engine, None)
    handbook.index()
    upload("pets.md", "Dogs are banned.")
    upload("food.md", "Lunch costs £3.")
    assert found(handbook, "dogs") == ["Dogs are banned."]
