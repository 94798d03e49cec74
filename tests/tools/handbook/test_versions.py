import os
import shutil
import time

import pytest
from sqlmodel import Session, update

from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate_tools.handbook import Sources, StoredHandbook, Tags, files
from deskmate_tools.handbook.tables import DocumentRow
from tests.documents import archive


def policy(limit, front=""):
    return f"{front}# Hospitality\n\nA meal with a client may cost £{limit} a head. Keep the receipt for a year."


@pytest.fixture
def sources():
    with open_database(load_settings()) as engine:
        yield Sources(engine)


@pytest.fixture
def add(sources, tmp_path):
    def write_and_add(files, source=None, days_old=0, **tags):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
            os.utime(path, (time.time() - days_old * 86400,) * 2)
        sources.apply(changes := sources.preview(tmp_path / (source or name), Tags(**tags)))
        return changes

    return write_and_add


def texts(sources):
    return sorted(passage.text for passage in StoredHandbook(sources.engine, None).index().passages)


def limits(sources):
    return [int(text.split("£")[1].split()[0]) for text in texts(sources) if "£" in text]


RENAMED = [
    ("Meals.md", "Meals (1).md"),
    ("Meals (2).md", "Meals(10).txt"),
    ("meals_v9.md", "Meals v10.md"),
    ("Meals.md", "meals_FINAL.md"),
    ("Meals.md", "Meals - Copy.md"),
    ("Meals (old).md", "Meals.md"),
    ("meals-2029-12-31.md", "meals-20300101.md"),
]


def pairs(sources):
    return [str(pair) for pair in sources.lookalikes()]


def remarks(sources):
    return {one.document: one.remarks for one in StoredHandbook(sources.engine, None).index().passages}


@pytest.mark.parametrize("order", ["old first", "new first", "one folder"])
def test_lookalikes_both_answer_and_say_which_is_newer(add, sources, tmp_path, order):
    for old, new in RENAMED:
        copies = [{f"docs/{old}": policy(40)}, {f"docs/{new}": policy(55)}]
        if order == "one folder":
            add(copies[0] | copies[1], "docs")
        else:
            for copy in copies if order == "old first" else copies[::-1]:
                add(copy)
        assert limits(sources) == [40, 55]
        assert remarks(sources)[old] == f"older than the similar document “{new}”"
        for one in sources.listing():
            sources.remove(one.source.name)
        shutil.rmtree(tmp_path / "docs")


def test_a_stated_date_and_then_the_files_time_count_before_its_name(add, sources):
    add({"Meals (1).md": policy(40)}, days_old=30)
    add({"Meals.md": policy(55, "---\ndate: 2030-01-01\n---\n")}, days_old=2)
    assert pairs(sources) == ["Meals.md is newer than Meals (1).md"]
    add({"Meals (2).md": policy(35, "---\ndate: 2029-01-01\n---\n")})
    assert "Meals.md is newer than Meals (2).md" in pairs(sources)


def test_another_text_with_a_numbered_name_is_another_document(add, sources):
    add({"docs/scan (1).txt": "Bikes go in the shed.", "docs/scan (2).txt": "Lunch is free."}, "docs")
    assert pairs(sources) == []


def test_a_restricted_lookalike_is_neither_named_to_all_staff_nor_takes_their_document(add, sources, deskmate):
    add({"Meals.md": policy(40)})
    add({"Meals v2.md": policy(55)}, user_group="SMGR")
    assert remarks(sources)["Meals.md"] == ""
    assert "Settled 0 pairs" in deskmate("handbook", "lookalikes", "--keep", "newer").out


@pytest.mark.parametrize(("keep", "left"), [("newer", [55]), ("second", [40]), ("both", [40, 55])])
def test_an_editors_choice_lasts(add, sources, deskmate, keep, left):
    add({"docs/Meals.md": policy(40), "docs/Meals v2.md": policy(55)}, "docs")
    pair = deskmate("handbook", "lookalikes").out.split()[0]
    deskmate("handbook", "lookalikes", pair, "--keep", keep)
    sources.sync()
    assert limits(sources) == left
    assert set(remarks(sources).values()) == {""}
    assert sources.listing()[0].problems == []


def upload(sources, name, data):
    data = data.encode() if isinstance(data, str) else data
    sources.apply(changes := sources.preview_upload(name, data, Tags(), lambda _: True))
    return changes


def test_removing_the_newer_upload_leaves_the_original(sources):
    upload(sources, "Meals.md", policy(40))
    upload(sources, "Meals v2.md", policy(55))
    sources.remove("Meals v2.md")
    assert limits(sources) == [40]


def test_a_file_replaces_its_namesake_in_a_zip_also_when_that_is_read_again(sources, deskmate, monkeypatch):
    upload(sources, "wiki.zip", archive({"rules/Meals.md": policy(40), "Lunch.md": "Lunch is free."}))
    assert upload(sources, "meals (1).md", policy(55)).changed == ["rules/Meals.md"]
    monkeypatch.setattr(files, "READER_VERSION", 99)
    assert "2 unchanged" in deskmate("handbook", "sync").out
    assert limits(sources) == [55]


def test_one_document_is_removed_and_put_back_from_the_kept_file(sources, deskmate):
    upload(sources, "wiki.zip", archive({"Meals.md": policy(40), "Lunch.md": "Lunch is free."}))
    assert deskmate("handbook", "remove", "wiki.zip", "--document", "Nothing.md").code == 2
    deskmate("handbook", "remove", "wiki.zip", "--document", "Meals.md")
    assert texts(sources) == ["Lunch is free."]
    deskmate("handbook", "accept", "wiki.zip", "--document", "Meals.md")
    assert limits(sources) == [40]


def test_a_skipped_file_is_a_problem_until_it_is_removed(sources, deskmate):
    upload(sources, "wiki.zip", archive({"Lunch.md": "Lunch is free.", "Leave.pages": "?", "logo.png": "?"}))
    assert sources.listing()[0].problems == ["Leave.pages was skipped: it is not a type that I read."]
    deskmate("handbook", "remove", "wiki.zip", "--document", "Leave.pages")
    assert sources.listing()[0].problems == []


def test_a_folder_that_loses_most_of_its_files_is_held(add, sources, tmp_path):
    add({f"docs/{name}.md": f"About {name}." for name in "abcdef"}, "docs")
    for name in "abcde":
        (tmp_path / f"docs/{name}.md").unlink()
    sources.sync()
    assert len(texts(sources)) == 6


def test_a_restricted_part_of_a_notion_export_leaves_the_export_at_once(add, sources):
    folder, page = f"wiki/Managers {'3' * 32}", f"wiki/Meals {'2' * 32}.md"
    add({f"wiki/Meals {'1' * 32}.md": policy(40), page: policy(45), f"{folder}/Bands.md": "Up to £90 a day."}, "wiki")
    for part in (folder, page):
        add({}, part, user_group="SMGR")
    for step in (sources.listing, sources.sync):
        step()
        passages = StoredHandbook(sources.engine, None).index().passages
        assert not [passage for passage in passages if "£40" not in passage.text and not passage.group]
    assert limits(sources) == [40, 45, 90]


def test_a_subfolder_that_becomes_a_source_is_no_lookalike_of_itself(add, sources):
    add({"docs/a.md": "Lunch is free.", "docs/uk/meals.md": policy(40)}, "docs")
    assert add({}, "docs/uk").lookalikes == {}
    assert limits(sources) == [40]


def test_after_an_upgrade_files_and_uploads_are_read_again(add, sources, deskmate, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(files, "READER_VERSION", 1)
        add({f"docs/{name}.md": f"About {name}." for name in "abcdef"}, "docs")
        upload(sources, "lunch.md", "Lunch is free.")
    with Session(sources.engine) as session, session.begin():
        session.exec(update(DocumentRow).values(reader_version=1, text_digest="misread"))
    done = deskmate("handbook", "sync")
    assert "docs: 0 added, 6 changed" in done.out
    assert "lunch.md: 0 added, 1 changed" in done.out


async def test_the_agent_is_told_which_is_newer(add, ask, model):
    add({"docs/Meals.md": policy(40), "docs/Meals v2.md": policy(55)}, "docs")
    model.script("NOT_FOUND")
    await ask("How much may a meal with a client cost?", domain="hr")
    assert "(older than the similar document “Meals v2.md”)" in model.requests[0].text


def test_two_countries_folders_hold_no_versions_of_each_other(add, sources):
    add({"hb/Germany/Hospitality.md": policy(40), "hb/Spain/Hospitality.md": policy(60)}, "hb")
    assert not any(passage.remarks for passage in StoredHandbook(sources.engine, None).index().passages)
