"""The check of claims, measured on replies in other words than the handbook's."""

import pytest

from deskmate.checks.words.assertions import says_not_found
from deskmate_tools.handbook import Passage, SampleHandbook
from deskmate_tools.handbook.files import read_location
from tests.bot.checks.helpers import check, evidence, judge
from tests.bot.checks.words import own_words, own_words_held_out, own_words_manual

SECTIONS = {passage.section: passage for passage in SampleHandbook(None).index().passages}


@pytest.fixture
def problems(embedder):
    def find(question, passages, reply):
        known = evidence(
            *passages, asked=question, given=["the People team"], question=question, embedder=embedder.real
        )
        return [problem.detail for problem in check(reply, known).problems]

    return find


def in_sample(cases):
    return [(question, [SECTIONS[name] for name in cited], reply) for question, cited, reply in cases]


def citing_section(question, passages, section, reply):
    cited = [passage for passage in passages if passage.section.endswith(section)]
    assert cited
    return question, cited, reply.replace("[1]", f"[1-{len(cited)}]")


def rejected(problems, label, cases):
    replies = [case[2] for case in cases if problems(*case)]
    print(f"{label}: {len(replies)} of {len(cases)} rejected", *replies[:3] * ("correct" in label), sep="\n  ")
    return len(replies)


def test_on_the_sample_handbook_correct_replies_pass_and_inventions_fail(problems):
    assert rejected(problems, "Sample, correct", in_sample(own_words.FAITHFUL)) == 0
    assert rejected(problems, "Sample, invented", in_sample(own_words.INVENTED)) >= len(own_words.INVENTED) - 1


def test_on_real_handbooks_correct_replies_pass(problems, shared):
    def passages(path):
        return read_location(path).documents[0].passages

    def in_tts(cases):
        folder = shared / "handbooks/tts"
        return [citing_section(q, passages(next(folder.rglob(f"{file}.md"))), *rest) for q, file, *rest in cases]

    manual = passages(shared / "handbooks/office-files/opengov-hr-manual.docx")
    in_manual = [citing_section(q, manual, *rest) for q, *rest in own_words_manual.FAITHFUL]
    assert rejected(problems, "HR manual, correct", in_manual) <= 3
    assert rejected(problems, "TTS, correct", in_tts(own_words_held_out.FAITHFUL)) == 0
    assert rejected(problems, "TTS, invented", in_tts(own_words_held_out.INVENTED)) >= 5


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


def passage(section, text):
    return Passage(document="a", title="Handbook", section=section, text=text)


UNPAID = passage("Length of study leave", "Study leave is unpaid and lasts a term.")
HEADED = passage("Paid holiday and study leave", "Study leave reduces your holiday.")
SICK, PARENTAL = SECTIONS["Sick leave"], SECTIONS["Parental leave"]
BINS = "The bin is emptied on Tuesdays, and replaced each October."
RECEIPTS = "Send your taxi receipts to Finance."
BREAK = "Everyone may take up to three months off without pay, once they have worked here for five years"


@pytest.mark.parametrize(
    ("question", "passages", "reply", "reason"),
    [
        ("Is study leave paid?", [UNPAID], "Yes, study leave is paid [1].", 'The passages say "unpaid"'),
        ("Is study leave paid?", [HEADED, UNPAID], "Yes, study leave is paid [1].", 'The passages say "unpaid"'),
        ("Is sick leave paid?", [SICK], "Sick leave is unpaid [1].", 'The passages say "paid"'),
        ("Is study leave paid?", [UNPAID], "No, study leave is not paid [1].", None),
        ("Can I claim a taxi?", ["Taxi fares are not repaid."], "Taxi fares are repaid [1].", "drops a negation"),
        ("Can I claim a taxi?", ["Taxi fares are repaid."], "Taxi fares are not repaid [1].", "denies something"),
        ("Is overtime capped?", ["Overtime hours are not capped."], "There is no limit on overtime hours [1].", None),
        (
            "Is there a limit on overtime?",
            ["You cannot work more than ten overtime hours in a week."],
            "There is no limit on overtime hours [1].",
            "denies something",
        ),
        ("Where do taxi receipts go?", [RECEIPTS], "Taxi receipts go to Finance [1].", None),
        ("Where do taxi receipts go?", [RECEIPTS], "Send your taxi receipts to Payroll [1].", "names what no cited"),
        ("When is the bin emptied?", [BINS], "The bin is emptied on Tuesday [1].", None),
        ("When is the bin emptied?", [BINS], "The bin is emptied on Thursday [1].", "does: thursday"),
        ("When is the bin replaced?", [BINS], "The bin is replaced in October [1].", None),
        ("When is the bin replaced?", [BINS], "The bin is replaced in November [1].", "does: november"),
        ("When is the audit?", ["The audit is on 3 Oct."], "The audit is on 3 October [1].", None),
        ("Where is form TX-9 for taxi receipts?", [RECEIPTS], "Taxi receipts go to Finance [1].", "mentions TX-9"),
        ("Can I bring my parrot?", [RECEIPTS], "Taxi receipts go to Finance [1].", "about what was asked"),
        ("How long is parental leave?", [SICK, PARENTAL], f"[1] {SICK.text}\n\n[2] Parental leave", "what was asked"),
        ("When can I take it?", [PARENTAL], "A parent gets parental leave from the first week [1].", '"first week"'),
        ("When do I need a doctor's note?", [SICK], "You need a doctor's note from the fourth day [1].", None),
        (
            "How long is parental leave?",
            [PARENTAL],
            "If you are a parent, you get leave on full pay [1].",
            "gives none",
        ),
    ],
)
def test_each_rule_rejects_for_its_own_reason(problems, question, passages, reply, reason):
    found = problems(question, passages, reply)
    assert any(reason in detail for detail in found) if reason else found == []


@pytest.mark.parametrize(
    ("other", "passes"),
    [("- Expenses\n- Career breaks\n- Pay", True), ("Our policy on career breaks is set by the board.", False)],
)
def test_a_copy_must_be_the_closest_sentence_but_a_line_of_contents_is_no_rival(problems, other, passes):
    passages = [passage("Career breaks", f"{BREAK}."), passage("Contents", other)]
    found = problems("What is our policy on career breaks?", passages, f"{BREAK} [1].")
    assert ["closer to the question" in detail for detail in found] == ([] if passes else [True])


def test_the_exact_layer_rejects_no_correct_reply():
    for question, passages, reply in in_sample(own_words.FAITHFUL):
        assert check(reply, evidence(*passages, asked=question), judge()).problems == []
