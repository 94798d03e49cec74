import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskmate_tools.handbook import Index, Passage, Reader
from deskmate_tools.handbook.corpus import Corpus, DocumentKey
from deskmate_tools.handbook.languages import MULTILINGUAL_MODEL, embedding_advice
from deskmate_tools.handbook.tuning import tuning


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
    monkeypatch.setattr(tuning, "small_index_bytes", 0)
    large = index_of(embedder, *texts).search("is there a bike to lend")
    assert small[0].passage.text == texts[0]
    assert [hit.passage for hit in large] == [hit.passage for hit in small]
    assert [hit.similarity for hit in large] == pytest.approx([hit.similarity for hit in small], abs=1e-5)


def page(document, text, section="Guide", **tags):
    return Passage(document=document, title="Guide", section=section, text=text, **tags)


@pytest.mark.parametrize("with_model", [False, True])
@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("年假有多少天", 0),
        ("出差的住宿费可以报销吗", 1),
        ("有給休暇は何日もらえますか", 2),
        ("ﾊﾟｿｺﾝをなくした", 3),
        ("VPN", 3),
        ("猫", 4),
    ],
)
def test_chinese_and_japanese_are_found_by_keyword(embedder, with_model, query, wanted):
    texts = [
        "员工每年享有十五天带薪年假。",
        "出差期间的住宿费每晚最多报销五百元。",
        "入社半年後に十日の年次有給休暇が付与されます。",
        "パソコンを紛失したときはVPNの停止を情報部に依頼してください。",
        "办公室里不可以养猫。",
        "Lunch is free.",
    ]
    assert index_of(embedder if with_model else None, *texts).search(query)[0].passage.text == texts[wanted]


def test_the_readers_own_country_comes_first_on_its_subject_only(embedder):
    general = page("leave.md", "How many days of annual leave do you get? You get 25 days of annual leave.")
    german = page("de.md", "Staff in Berlin are entitled to 30 days of paid vacation a year.", country="DE")
    french = page("fr.md", "You get 27 days of annual leave.", country="FR")
    laptop = page("it.md", "Report a stolen laptop within two days.")
    index, in_germany = Index([general, german, french, laptop], embedder), Reader(country="DE")
    hits = index.search("how many days of annual leave do I get", reader=in_germany)
    assert [hit.passage for hit in hits[:2]] == [german, general]
    assert hits[0].score >= hits[1].score
    assert french not in [hit.passage for hit in hits]
    assert index.search("how many days to report a stolen laptop", reader=in_germany)[0].passage == laptop
    assert index.search("how many days of annual leave do I get", reader=Reader(country="ES"))[0].passage == general


def test_a_section_is_read_whole_and_only_by_those_who_may():
    sections = ["Pay", "Leave", "Leave", "Leave › Sick", "Leavers", "Leave"]
    passages = [page("a.md", f"Rule {n}.", section, group="SMGR", country="DE") for n, section in enumerate(sections)]
    index, manager = Index([page("a.md", "Rule 2.", "Leave"), *passages], None), frozenset({"SMGR"})
    assert index.section(passages[2], Reader(manager, "DE")) == passages[1:4]
    assert index.section(passages[2], Reader(manager, "FR")) == index.section(passages[2]) == []


def test_a_handbook_in_another_language_gets_advice_on_the_model(embedder):
    german = [f"Alle Beschäftigten haben Anspruch auf {n} Tage bezahlten Urlaub im Jahr." for n in range(3)]
    index = index_of(None, "Everyone who works here is paid on the last day of the month.", *german, "| 4 | 12 |")
    assert index.languages == ("de", "en")
    assert "German" in embedding_advice(index.languages, embedder)
    assert f"DESKMATE_EMBEDDING_MODEL={MULTILINGUAL_MODEL}" in embedding_advice(index.languages, embedder)
    assert embedding_advice(("en",), embedder) is embedding_advice(("de",), None) is None
    assert index_of(None).languages == ()


DOCUMENTS = st.dictionaries(
    st.sampled_from("abcde"), st.lists(st.sampled_from(["pay", "leave", "pay day", "the"]), min_size=1, max_size=3)
)


@given(DOCUMENTS, DOCUMENTS)
def test_an_updated_corpus_scores_as_a_new_one_does(before, after):
    def keyed(documents):
        return {
            DocumentKey("", name, str(texts)): [page(name, text) for text in texts] for name, texts in documents.items()
        }

    def scores(corpus):
        return sorted(
            (hit.passage.document, hit.passage.text, hit.score) for hit in Index(corpus, None).search("pay leave", 99)
        )

    old, new = keyed(before), keyed(after)
    updated = Corpus().updated((), old).updated(new, {key: new[key] for key in new.keys() - old.keys()})
    fresh = Corpus().updated((), new)
    assert (scores(updated), updated.keywords.words) == (scores(fresh), fresh.keywords.words)
