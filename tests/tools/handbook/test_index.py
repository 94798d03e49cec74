import pytest

from deskmate_tools.handbook import Index, Passage, packing


def index_of(embedder, *texts):
    return Index([Passage(document="a", title="Guide", section="Guide", text=text) for text in texts], embedder)


def test_an_exact_code_comes_before_passages_that_only_resemble_the_question(embedder):
    wanted = "Log time spent giving blood under 417 on your timesheet, and tell your manager the day before."
    index = index_of(embedder, "What is the door code? Ask reception.", "The dress code is casual.", wanted)
    assert index.search("what is code 417")[0].passage.text == wanted


def test_a_misspelt_word_is_found_by_keywords_alone():
    index = index_of(None, "A sabbatical lasts a month.", "Lunch is free.")
    assert [hit.passage.text for hit in index.search("sabbatcial")] == ["A sabbatical lasts a month."]
    assert index.search("submarine") == []


def test_a_large_index_ranks_as_a_small_one_does(embedder, monkeypatch):
    texts = "Staff may borrow a bicycle. Return it by six.", "The garage holds ten cars.", "Cycling to work is repaid."
    small = index_of(embedder, *texts).search("is there a bike to lend")
    monkeypatch.setattr(packing, "_SMALL_BYTES", 0)
    large = index_of(embedder, *texts).search("is there a bike to lend")
    assert small[0].passage.text == texts[0]
    assert [hit.passage for hit in large] == [hit.passage for hit in small]
    assert [hit.similarity for hit in large] == pytest.approx([hit.similarity for hit in small], abs=1e-5)
