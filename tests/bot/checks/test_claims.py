"""The check of claims, measured on replies in other words than the handbook's."""

from datetime import date

import pytest

from deskmate.checks.answer import Grounds, find_problems, says_not_found
from deskmate.checks.reply import without_citations
from deskmate_tools.handbook import Passage, SampleHandbook
from deskmate_tools.handbook.files import read_location
from tests.bot.checks import own_words, own_words_held_out, own_words_manual

SECTIONS = {passage.section: passage for passage in SampleHandbook(None).index().passages}


@pytest.fixture
def problems(embedder):
    def check(question, passages, reply):
        numbered = dict(enumerate(passages, 1))
        grounds = Grounds([], numbered, [question], ["the People team"], date(2030, 1, 1), True, question, embedder)
        return [problem.detail for problem in find_problems(reply, grounds)]

    return check


def test_correct_replies_pass(problems):
    alarms = {
        q: found for q, cited, reply in own_words.FAITHFUL if (found := problems(q, map(SECTIONS.get, cited), reply))
    }
    print(f"{len(alarms)} false alarms in {len(own_words.FAITHFUL)}")
    assert len(alarms) <= 0.05 * len(own_words.FAITHFUL), alarms


def test_correct_replies_about_another_handbook_pass(problems, shared):
    [manual] = read_location(shared / "handbooks/office-files/opengov-hr-manual.docx").documents
    alarms = {}
    for question, section, reply in own_words_manual.FAITHFUL:
        passages = [passage for passage in manual.passages if passage.section.endswith(section)]
        if found := problems(question, passages, reply.replace("[1]", f"[1-{len(passages)}]")):
            alarms[without_citations(reply)] = found
    print(f"{len(alarms)} false alarms in {len(own_words_manual.FAITHFUL)}")
    assert len(alarms) <= 0.05 * len(own_words_manual.FAITHFUL), alarms


def test_the_rates_hold_on_replies_that_set_no_threshold(problems, shared):
    def failures(cases):
        for question, file, section, reply in cases:
            [path] = (shared / "handbooks/tts").rglob(f"{file}.md")
            passages = [p for p in read_location(path).documents[0].passages if p.section.endswith(section)]
            assert passages
            yield from problems(question, passages, reply.replace("[1]", f"[1-{len(passages)}]"))[:1]

    alarms, caught = list(failures(own_words_held_out.FAITHFUL)), list(failures(own_words_held_out.INVENTED))
    print(f"{len(alarms)} false alarms in 30; {len(caught)} of 10 inventions caught")
    assert len(alarms) <= 0.05 * len(own_words_held_out.FAITHFUL), alarms
    assert len(caught) >= 5


def test_paid_is_not_unpaid(problems):
    def passage(section, text):
        return Passage(document="a", title="Study leave", section=section, text=text)

    unpaid = passage("Length", "Study leave is unpaid and lasts a term.")
    headed = passage("Paid holiday and study leave", "Study leave reduces your holiday.")
    assert problems("Is study leave paid?", [unpaid], "Yes, study leave is paid [1].")
    assert problems("Is study leave paid?", [headed, unpaid], "Yes, study leave is paid [1].")
    assert problems("Is sick leave paid?", [SECTIONS["Sick leave"]], "Sick leave is unpaid [1].")
    assert not problems("Is study leave paid?", [unpaid], "No, study leave is not paid [1].")


def test_inventions_with_a_real_citation_fail(problems):
    assert [reply for q, cited, reply in own_words.INVENTED if not problems(q, map(SECTIONS.get, cited), reply)] == []


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("**NOT_FOUND**", True),
        ("[1] Form HR-12 is not mentioned in the provided document.", True),
        ("The handbook doesn't say anything about pets. Please ask the People team.", True),
        ("I can't see your balance.", True),
        ("I can't see your balance, but the People portal shows it [1].", False),
        ("Dental care is not covered [1].", False),
        ("The policy does not allow business class [1].", False),
    ],
)
def test_giving_up_in_other_words_is_not_found(reply, expected):
    assert says_not_found(reply) == expected
