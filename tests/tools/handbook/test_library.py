import pytest

from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook import StoredHandbook


@pytest.fixture
def engine():
    with open_database(load_settings()) as opened:
        yield opened


@pytest.fixture
def handbook(engine, embedder):
    return StoredHandbook(engine, embedder)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "docs"
    (folder / ".git").mkdir(parents=True)
    (folder / ".git/HEAD.md").write_text("hidden")
    (folder / "cars.md").write_text("Automobiles may be left in the basement garage.")
    (folder / "Food.MD").write_text("Lunch is free. Order it with form LX-9.")
    return folder


def texts(handbook):
    return [passage.text for passage in handbook.index().passages]


def test_search_finds_by_meaning_and_by_code(handbook, folder):
    handbook.add(folder)
    assert handbook.index().search("where can I put my vehicle?")[0].passage.document == "cars.md"
    assert handbook.index().search("lx9")[0].passage.document == "Food.MD"


def test_adding_again_follows_the_folder_and_other_processes_see_it(handbook, engine, embedder, folder):
    (folder / "same.md").write_text("Unchanged.")
    handbook.add(folder)
    reader = StoredHandbook(engine, embedder)
    assert len(texts(reader)) == 3
    (folder / "cars.md").unlink()
    (folder / "Food.MD").write_text("Lunch costs £3.")
    (folder / "logo.png").write_bytes(b"\x89PNG")
    report = handbook.add(folder)
    assert (report.changed, report.removed, report.unchanged) == (["Food.MD"], ["cars.md"], ["same.md"])
    assert report.skipped == ["logo.png"]
    assert texts(reader) == ["Lunch costs £3.", "Unchanged."]


def test_a_file_added_alone_and_with_its_folder_is_stored_once(handbook, folder):
    for source in (folder / "cars.md", folder, folder / "Food.MD"):
        handbook.add(source)
    assert handbook.document_count() == 2


@pytest.mark.parametrize(
    ("content", "cause"), [(b"\0\1\2\xff" * 51, "not text"), (b"x" * 60_000_000, "larger than")], ids=["binary", "huge"]
)
def test_an_unreadable_file_is_named_and_keeps_its_earlier_version(handbook, folder, content, cause):
    handbook.add(folder)
    before = texts(handbook)
    (folder / "cars.md").write_bytes(content)
    assert cause in handbook.add(folder).failed["cars.md"]
    assert texts(handbook) == before


def test_a_link_out_of_the_folder_is_not_followed(handbook, folder, tmp_path):
    (tmp_path / "salaries.txt").write_text("Secret.")
    (folder / "link.md").symlink_to(tmp_path / "salaries.txt")
    assert "outside the folder" in handbook.add(folder).failed["link.md"]


def test_an_emptied_folder_deletes_nothing(handbook, folder):
    handbook.add(folder)
    for file in folder.glob("*.[mM][dD]"):
        file.unlink()
    with pytest.raises(ToolError, match="nothing was changed"):
        handbook.add(folder)
    assert handbook.document_count() == 2


def test_passages_added_without_the_model_are_embedded_once_it_is_there(handbook, engine, folder):
    keywords_only = StoredHandbook(engine, None)
    keywords_only.add(folder)
    assert keywords_only.index().search("where can I put my vehicle?") == []
    assert handbook.index().search("where can I put my vehicle?")[0].passage.document == "cars.md"


def test_a_real_handbook_is_indexed_without_its_site_markup(engine, shared):
    handbook = StoredHandbook(engine, None)
    report = handbook.add(shared / "handbooks/tts")
    assert (len(report.added) + len(report.empty), report.failed) == (241, {})
    assert not [text for text in texts(handbook) if "{%" in text or "\nredirect_from:" in text]
    assert any(hit.passage.document.endswith("fmla.md") for hit in handbook.index().search("FMLA", 3))
