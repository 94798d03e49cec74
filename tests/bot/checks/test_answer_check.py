from datetime import date

import pytest

from deskmate.checks.answer import find_problems
from deskmate.checks.grounds import Grounds
from deskmate.checks.reply import only_asks
from deskmate_domains.contract import Call, Computed, ToolResult
from deskmate_tools.calculator import calculate
from deskmate_tools.handbook import Passage

TEXTS = [
    "Staff get twelve weeks of parental leave and 14 working days of holiday. Send form HR-4 by 31 March.",
    "The learning budget is $4,000 a year. We match 5% of salary. Lines open at 9am.",
    "| Service | Days |\n|---|---|\n| 3-5 years | 24 |",
]
PASSAGES = {
    n: Passage(document="d", title="T", section="T", text=text, links=(("form", "https://hr.example/f_(1)"),))
    for n, text in enumerate(TEXTS, 1)
}


def kinds(reply, *, asked="", sums=(), results=()):
    """Without the check of claims, which has its own tests."""
    calls = [Call(tool="t", args={}, outcome="ok", result=ToolResult(text=text)) for text in results]
    for expression in sums:
        done = calculate(expression)
        result = ToolResult(
            text=f"{expression} = {done.value:f}", computed=Computed(value=done.value, inputs=done.inputs)
        )
        calls.append(Call(tool="calculate", args={}, outcome="ok", result=result))
    grounds = Grounds(calls, PASSAGES, [asked], [], date(2030, 6, 1), must_cite=not results)
    return {problem.kind for problem in find_problems(reply, grounds)} - {"a claim with no support"}


@pytest.mark.parametrize(
    "reply",
    [
        "You get 12 weeks [1].",
        "It is a 12-week leave. [1]",
        "You get **fourteen** days [1].",
        "You get 14 business days a year [1, 2].",
        "Send form HR4 by March 31st [1].",
        "The budget is 4000 dollars [2].",
        "You have USD 4k for a year [2].",
        "We match 5 percent [2].",
        "Lines open at 09:00 [2].",
        "With 3 to 5 years of service you get 24 days [3].",
        "7. Send form HR-4 [1]\n8. Take one of the options [1]",
        "Use [the form](https://hr.example/f_(1)) [1].",
    ],
)
def test_a_figure_may_be_written_another_way(reply):
    assert kinds(reply) == set()


@pytest.mark.parametrize(
    "reply",
    [
        "You get 13 weeks [1].",
        "You get thirteen weeks [1].",
        "You get 12 months [1].",
        "You get 14 calendar days [1].",
        "You get 12 to 16 weeks [1].",
        "You get a month of leave [1].",
        "You get 14.5 days [1].",
        "The budget is £4,000 [2].",
        "The budget is $400 [2].",
        "The budget is $4,000 [1].",
        "Send form HR-41 [1].",
        "Send it by 31 May [1].",
        "Send it by 31 March 2031 [1].",
        "Lines open at 9pm [2].",
        "You get 24 weeks [3].",
        "That makes 26 days [1].",
        "Call 555 0100 [1].",
    ],
)
def test_a_figure_needs_a_cited_source_with_its_unit(reply):
    assert kinds(reply) == {"a figure with no source"}


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ("Parental leave is generous.", "no citation"),
        ("Parental leave is generous [9].", "a wrong citation"),
        ("See https://elsewhere.example/?q=secret [1].", "a link with no source"),
        ("Use [the form](https\\://elsewhere.example) [1].", "a link with no source"),
        ("Use [the form](https&colon;//elsewhere.example) [1].", "a link with no source"),
        ("Log in to leave-portal.com [1].", "a link with no source"),
        ("Write to leave@hr.example [1].", "a link with no source"),
        ("Did you know that you get 40 days?", "a figure with no source"),
        ("  ", "an empty reply"),
    ],
)
def test_other_inventions_fail(reply, kind):
    assert kinds(reply) == {kind}


def test_a_site_may_be_named_if_a_source_or_the_asker_names_it():
    assert kinds("Book on trains.com.", results=["See https://www.trains.com/book"]) == set()
    assert kinds("No passage names hotels.com [1].", asked="May I use Hotels.com?") == set()


@pytest.mark.parametrize(
    ("reply", "sums", "passes"),
    [
        ("That is 60 days [1].", ["12 * 5"], True),
        ("That is 74 working days [1].", ["12 * 5", "60 + 14"], True),
        ("That is about $333.33 a month [2].", ["4000 / 12"], True),
        ("That is $200 [2].", ["4000 * 0.05"], True),
        ("That is £200 [2].", ["4000 * 0.05"], False),
        ("That is 47 days [1].", ["14 + 33"], False),
        ("That is 47 days [1].", ["47"], False),
        ("That is 107 days [1].", ["100 + 7"], False),
    ],
)
def test_a_calculation_counts_only_when_its_inputs_have_sources(reply, sums, passes):
    assert (kinds(reply, sums=sums) == set()) == passes


@pytest.mark.parametrize(
    ("asked", "reply", "passes"),
    [
        ("How do I claim my $1500 stipend?", "Claim your $1500 stipend with form HR-4 [1].", False),
        ("How do I claim my $1500 stipend?", "There is no $1,500 stipend, but the budget is $4,000 [2].", True),
        ("Do I get 30 days?", "Yes, you get 30 days [1].", False),
        ("Where is form HR-12?", "Send form HR-12 by 31 March [1].", False),
        ("I've been here 4 years. Holiday?", "With 4 years of service you get 24 days [3].", True),
    ],
)
def test_the_askers_figure_may_be_repeated_but_not_confirmed(asked, reply, passes):
    assert (kinds(reply, asked=asked) == set()) == passes


@pytest.mark.parametrize(
    ("reply", "passes"),
    [
        ("It is CAD 640, at -3°C to 4°C, on 12–13 March.", True),
        ("It is $640 and up to 4 degrees.", True),
        ("It is USD 640.", False),
        ("It is CAD 1,280.", False),
        ("It is 3°C.", False),
        ("It is 4°F.", False),
        ("Go on 14 March.", False),
    ],
)
def test_travel_figures_keep_their_currency_sign_and_scale(reply, passes):
    results = ["CAD 640 return", "Tue 12 Mar 2030: -3°C to 4°C\nWed 13 Mar 2030: snow"]
    assert (kinds(reply, results=results) == set()) == passes


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Which contract are you on?", True),
        ("Sure! Which do you mean?\n- Portland, Oregon\n- Portland, Maine", True),
        ("Dogs are welcome in the office. Anything else?", False),
        ("Dogs are welcome. Anything else?", False),
        ("Yes. Anything else?", False),
        ("Yes, anything else?", False),
        ("Dogs are welcome in the office, anything else?", False),
        ("You can bring your dog - what breed is it?", False),
        ("Can I bring my dog?\n- Yes, dogs are welcome", False),
        ("- Dogs are welcome every day\nAnything else?", False),
        ("That depends on your contract: are you full-time, part-time or a contractor?", True),
        ("If you are part-time, which days do you work?", True),
        ("To find you a flight, I need to know: where are you leaving from?", True),
        ("Which applies?\n1. I am full-time\n2. No fixed hours", True),
    ],
)
def test_a_statement_cannot_hide_behind_a_question(reply, expected):
    assert only_asks(reply) == expected
