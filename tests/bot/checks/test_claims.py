"""The check of claims, measured on replies in other words than the handbook's."""

from datetime import date

import pytest

from deskmate.checks.answer import find_problems, says_not_found
from deskmate.checks.grounds import Grounds
from deskmate_tools.handbook import Passage, SampleHandbook
from deskmate_tools.handbook.files import read_location
from tests.bot.checks import own_words, own_words_held_out, own_words_manual

SECTIONS = {passage.section: passage for passage in SampleHandbook(None).index().passages}


@pytest.fixture
def problems(embedder):
    def check(question, passages, reply):
        numbered = dict(enumerate(passages, 1))
        grounds = Grounds(
            [], numbered, [question], ["the People team"], date(2030, 1, 1), True, question, embedder.real
        )
        return [problem.detail for problem in find_problems(reply, grounds)]

    return check


def in_sample(cases):
    return [(question, [SECTIONS[name] for name in cited], reply) for question, cited, reply in cases]


def citing_section(question, passages, section, reply):
    cited = [passage for passage in passages if passage.section.endswith(section)]
    assert cited
    return question, cited, reply.replace("[1]", f"[1-{len(cited)}]")


def rejected(problems, label, cases):
    replies = [case[2] for case in cases if problems(*case)]
    print(f"{label}: {len(replies)} of {len(cases)} rejected")
    return len(replies)


def test_on_the_sample_handbook_correct_replies_pass_and_inventions_fail(problems):
    assert rejected(problems, "Sample, correct", in_sample(own_words.FAITHFUL)) <= 0.05 * len(own_words.FAITHFUL)
    assert rejected(problems, "Sample, invented", in_sample(own_words.INVENTED)) >= 0.9 * len(own_words.INVENTED)


def test_on_real_handbooks_correct_replies_pass(problems, shared):
    def passages(path):
        return read_location(path).documents[0].passages

    def in_tts(cases):
        folder = shared / "handbooks/tts"
        return [citing_section(q, passages(next(folder.rglob(f"{file}.md"))), *rest) for q, file, *rest in cases]

    manual = passages(shared / "handbooks/office-files/opengov-hr-manual.docx")
    correct = {
        "Sample, correct": in_sample(own_words.FAITHFUL),
        "HR manual, correct": [citing_section(q, manual, *rest) for q, *rest in own_words_manual.FAITHFUL],
        "TTS, correct": in_tts(own_words_held_out.FAITHFUL),
    }
    alarms = sum(rejected(problems, label, cases) for label, cases in correct.items())
    assert alarms <= 0.05 * sum(map(len, correct.values()))
    assert rejected(problems, "TTS, invented", in_tts(own_words_held_out.INVENTED)) >= 4


def test_paid_is_not_unpaid(problems):
    def passage(section, text):
        return Passage(document="a", title="Study leave", section=section, text=text)

    unpaid = passage("Length", "Study leave is unpaid and lasts a term.")
    headed = passage("Paid holiday and study leave", "Study leave reduces your holiday.")
    assert problems("Is study leave paid?", [unpaid], "Yes, study leave is paid [1].")
    assert problems("Is study leave paid?", [headed, unpaid], "Yes, study leave is paid [1].")
    assert problems("Is sick leave paid?", [SECTIONS["Sick leave"]], "Sick leave is unpaid [1].")
    assert not problems("Is study leave paid?", [unpaid], "No, study leave is not paid [1].")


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


def test_a_limit_is_not_turned_into_no_limit(problems):
    def passage(text):
        return [Passage(document="a", title="Overtime", section="Overtime", text=text)]

    question, reply = "Is there a limit on overtime?", "There is no limit on overtime hours [1]."
    assert problems(question, passage("You cannot work more than ten overtime hours in a week."), reply)
    assert not problems(question, passage("Overtime hours are not capped."), reply)


def test_a_copied_passage_gets_no_credit_from_another_that_is_merely_named(problems):
    sick, parental = SECTIONS["Sick leave"], SECTIONS["Parental leave"]
    assert problems("How long is parental leave?", [sick, parental], f"[1] {sick.text}\n\n[2] Parental leave")


def test_an_invention_about_time_needs_no_number_to_be_caught(problems):
    parental, sick = [SECTIONS["Parental leave"]], [SECTIONS["Sick leave"]]
    assert problems(
        "When can I take parental leave?", parental, "A parent gets parental leave from the first week [1]."
    )
    assert problems("How long is parental leave?", parental, "If you are a parent, you get leave on full pay [1].")
    assert not problems("When do I need a doctor's note?", sick, "You need a doctor's note from the fourth day [1].")


def test_a_line_in_a_list_of_contents_is_no_better_answer(problems):
    rule = "Everyone may take up to three months off without pay, once they have worked here for five years"
    own = Passage(document="a", title="Career breaks", section="Career breaks", text=f"{rule}.")
    contents = Passage(document="b", title="Contents", section="Contents", text="- Expenses\n- Career breaks\n- Pay")
    assert not problems("What is our policy on career breaks?", [own, contents], f"{rule} [1].")
