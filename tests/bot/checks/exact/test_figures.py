"""The exact layer, beside a judge that passes everything."""

import html
import re
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskmate.checks.reply import links, read_sentences, spelling
from deskmate.slack.outbound.mrkdwn import to_mrkdwn
from deskmate_tools.handbook import Passage
from tests.bot.checks.helpers import check, evidence, judge, kinds

LINKS = (("form", "https://hr.example/f_(1)"),)
TEXTS = [
    "Staff get twelve weeks of parental leave and 14 working days of holiday. Send form HR-4 by 31 March.",
    "The learning budget is $4,000 a year. We match 5% of salary. Lines open at 9am and close at 4:30pm.",
    "| Service | Days |\n|---|---|\n| 3-5 years | 24 |",
    "We pay up to €1,200.50 towards a move. Wellbeing has a budget of £300 a year.",
    "Der Zuschuss beträgt 2.500,75 € und ist bis zum 15. Oktober zu beantragen. Es gibt 28 Tage für alle.",
]
PASSAGES = [Passage(document="d", title="T", section="T", text=text, links=LINKS) for text in TEXTS]
TRIP = [
    "Flights, Tue 12 Mar 2030 to Fri 15 Mar 2030:\nCheapest: CAD 642.40 return, 2 h 45 min (about £321.20)\n"
    "Fastest: CAD 918 return",
    "Hotel: CAD 155 a night",
    "Tue 12 Mar 2030: -3°C to 19°C\nWed 13 Mar 2030: snow",
]


def exact(reply, *texts, **details):
    verdict = check(reply, evidence(*(texts or PASSAGES), **details), judge())
    assert verdict.by == ("judge" if verdict.passed else "exact")
    return kinds(verdict)


@pytest.mark.parametrize(
    "reply",
    [
        "You get 12 weeks [1].",
        "It is a 12-week leave. [1]",
        "You get 14 business days a year [1, 2].",
        "That is 84 days, or about 3 months [1].",
        "Send form HR4 by March 31st [1].",
        "Send it by 31/03/2031 [1].",
        "The budget is 4000 dollars [2].",
        "You have USD 4k for a year [2].",
        "We match 5 percent [2].",
        "Lines are open from 09:00 to 4:30 [2].",
        "With 3 to 5 years of service you get 24 days [3].",
        "That is £25 a month [4].",
        "7. Send form HR-4 [1]\n8. Take one of the options [1]",
        "Use [the form](https://hr.example/f_(1)) [1].",
        "Use **https://hr.example/f_(1)**, or <https://hr.example/f_(1)> [1].",
        "Wir zahlen bis zu 1.200,50 € für den Umzug [4].",
        "Nous payons jusqu'à 1\u202f200,50 € pour le déménagement [4].",
        "Das Budget liegt bei 4.000 $ im Jahr, und die Leitung ist bis 16:30 Uhr offen [2].",
        "Die Leitung ist von 9 Uhr bis 16.30 Uhr offen [2].",
        "La ligne est ouverte de 9 h à 16 h 30 [2].",
        "Schick das Formular HR-4 bis zum 31. März, also bis zum 31.03. [1]",
        "Tienes 12 semanas, y hay que enviarlo antes del 31 de marzo [1].",
        "休暇は12週間で、3月31日までに提出してください [1]。",
        "Wniosek złóż do 31 marca, przysługuje ci 14 dni [1].",
        "The grant is €2,500.75, and you must apply by October 15 [5].",
    ],
)
def test_a_figure_may_be_written_another_way(reply):
    assert exact(reply) == set()


@pytest.mark.parametrize(
    "reply",
    [
        "You get 13 weeks [1].",
        "You get thirteen weeks [1].",
        "You get 12 months [1].",
        "You get 14 calendar days [1].",
        "You get 12 to 16 weeks [1].",
        "You get 17.5 days [1].",
        "The budget is £4,000 [2].",
        "The budget is $400 [2].",
        "The budget is $4,000 [1].",
        "Send form HR-41 [1].",
        "Send it by 21 August [1].",
        "Lines open at 9pm [2].",
        "You get 34 days [3].",
        "Call 555 0100 [1].",
        "You get £300 a month [4].",
        "You get £300 for wellbeing every month [4].",
        "Wir zahlen bis zu 1.500,50 € für den Umzug [4].",
        "Wir zahlen bis zu 1.200,50 £ für den Umzug [4].",
        "Die Leitung ist bis 17:30 Uhr offen [2].",
        "Schick es bis zum 21. August an uns [1].",
        "Du hast 37 Tage für den Urlaub [1].",
        "Es gibt 33 Tage für alle [5].",
    ],
)
def test_a_figure_with_no_source_is_rejected_whatever_the_judge_says(reply):
    assert exact(reply) == {"a figure with no source"}


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("You accrue 1.25 of a day per month.", "You accrue 1.25 days per month [1]."),
        ("You accrue 1.25 of a day per month.", "That is 15 days a year [1]."),
        ("We pay £40 of a day's cost each week.", "We pay £40 a week [1]."),
        ("Breaks last a quarter of an hour.", "Breaks last 15 minutes [1]."),
        ("Lunch is three quarters of an hour.", "Lunch is 45 minutes [1]."),
        ("Lunch is ¾ hour.", "Lunch is 45 minutes [1]."),
        ("The talk takes an hour and a half.", "It takes 90 minutes [1]."),
        ("You are paid two-thirds of your salary.", "You get about 67% [1]."),
        ("The cap is £900, and interns get a third of that.", "Interns get £300 [1]."),
        ("Give a fortnight's notice.", "Give 14 days' notice [1]."),
        ("Notice is a week a year. It starts after two years.", "That is 2 weeks [1]."),
        ("You get one week's pay for each full year, after two years.", "That is 2 weeks [1]."),
        ("The shuttle arrives at 09:05. The talk is at 10:00.", "You have 55 minutes [1]."),
        ("The shift is from 22:15 to 06:00.", "It lasts 7 hours and 45 minutes [1]."),
        ("The office shuts from 23 December 2030 to 2 January 2031.", "It shuts for 11 days [1]."),
        ("The scheme ran from 2011 to 2028.", "It ran for 17 years [1]."),
        ("The change is made in 2018.", "It is made in 2018–19 [1]."),
        ("Apply before 15 October.", "Apply by 14 October [1]."),
        ("The year ends on 30 September. Claim within 20 days.", "Claim by 20 October [1]."),
        ("We are insured for £5 million.", "The cover is £5m [1]."),
        ("We pay you every fortnight.", "You are paid every 2 weeks [1]."),
        ("Bring a note if you are off for more than 3 days.", "You need a note once you are off for 4 days [1]."),
        ("Vous avez droit à vingt-cinq jours de congé.", "You get 25 days of leave [1]."),
        ("The desk is staffed from 8 to 6.", "The desk is staffed from 8am to 6pm [1]."),
        ("Enrolment closes on 11/20 each year.", "Enrolment closes on 20 November [1]."),
        ("Use them by the end of February.", "Use them by 28 February [1]."),
        ("Send it by 31 March.", "Send it by 31 March 2034 [1]."),
        ("You accrue 7 hours in each biweekly period.", "That is 182 hours a year, or 22.75 days [1]."),
        ("You accrue 1.5 days a month.", "Das sind 18 Tage im Jahr [1]."),
        ("Pay day is the twenty-fifth.", "It is on the 25th [1]."),
        ("The window lasts 26 pay periods.", "The window lasts 26 weeks [1]."),
    ],
)
def test_what_code_cannot_decide_goes_to_the_judge(text, reply):
    assert exact(reply, text) == set()


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ("Parental leave is generous [9].", "a wrong citation"),
        ("See https://elsewhere.example/?q=secret [1].", "a link with no source"),
        ("Use [the form](https\\://elsewhere.example) [1].", "a link with no source"),
        ("Use [the form](https&colon;//elsewhere.example) [1].", "a link with no source"),
        ("Use [form](<https://hr.example/f_(1) @elsewhere.invalid/?d=x>) [1].", "a link with no source"),
        ("Use https://hr.example/f_(1)]?d=x [1].", "a link with no source"),
        ("Use https://hr.example/f_(1)|x [1].", "a link with no source"),
        ("Use ![form](https://hr.example/f_(1)?d=x) [1].", "a link with no source"),
        ("Use `https://elsewhere.example` [1].", "a link with no source"),
        ("Use the form [1].\n\n[x]: https://elsewhere.example", "a link with no source"),
        ("| Form [1] |\n|---|\n| https://hr.example/f_(1)`?d=x` |", "a link with no source"),
        ("Log in to leave-portal.com [1].", "a link with no source"),
        ("Write to leave@hr.example [1].", "a link with no source"),
        ("Did you know that you get £7,777?", "a figure with no source"),
        ("  ", "an empty reply"),
    ],
)
def test_other_inventions_fail(reply, kind):
    assert exact(reply) == {kind}


@given(st.lists(st.sampled_from([*"[]()<>|*_`\\ \n@?!.", "https://a.example/b", "](", "&amp;", "x", "[1]"])))
def test_every_link_that_slack_is_sent_has_been_checked(pieces):
    reply = "".join(pieces)
    posted = {unquote(spelling(html.unescape(url))) for url in re.findall(r"<(http[^|>]+)", to_mrkdwn(reply))}
    assert posted <= set(map(unquote, links(reply)))


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("You accrue 1.25 of a day per month.", "You get 1.5 days per month [1]."),
        ("You accrue 1.25 of a day per month.", "You get 1.25 days per week [1]."),
        ("Breaks last a quarter of an hour.", "Breaks last 20 minutes [1]."),
        ("Notice is a week a year. It starts after two years.", "That is 9 weeks [1]."),
        ("The shuttle arrives at 09:05. The talk is at 10:00.", "You have 40 minutes [1]."),
    ],
)
def test_a_source_in_words_is_no_licence_for_any_figure(text, reply):
    assert kinds(check(reply, evidence(text))) == {"a figure with no source"}


def test_a_rate_in_words_is_multiplied_by_the_askers_own_time():
    assert exact("You get 2 weeks [1].", "Notice is a week for each year.", asked="I've been here two years") == set()


@pytest.mark.parametrize("texts", [[], TEXTS])
def test_a_reply_that_claims_nothing_needs_no_tool_and_no_citation(texts):
    assert check("I can't see other people's trips.", evidence(*texts), judge(no_claim=["can't see"])).passed


@pytest.mark.parametrize("ask", [None, judge(), judge(supported_by="no line holds this")])
def test_a_claim_from_the_handbook_needs_a_citation(ask):
    assert kinds(check("Parental leave is generous.", evidence(*TEXTS), ask)) == {"no citation"}


@pytest.mark.parametrize("first", ["Use form No. 1 for that", "Ask J. R. Okafor or Dr. Lee", "See Art. 5 on p. 12"])
def test_a_shortened_word_ends_no_sentence(first):
    assert [sentence.text for sentence in read_sentences(f"{first} [1]. Then wait.")] == [f"{first}.", "Then wait."]


def test_a_site_may_be_named_if_a_source_or_the_asker_names_it():
    assert exact("Book on trains.com.", results=["See https://www.trains.com/book"]) == set()
    assert exact("No passage names hotels.com [1].", asked="May I use Hotels.com?") == set()


def test_the_retry_is_told_what_is_wrong_with_a_figure():
    def detail(reply):
        return check(reply, evidence(*PASSAGES)).problems[0].detail

    assert detail("You get £300 a month [4].") == '"£300" is per year in its source, not per month.'
    assert "is in passage [2], which you did not cite" in detail("The budget is $4,000 [1].")


@pytest.mark.parametrize(
    ("reply", "sums", "passes"),
    [
        ("That is 74 working days [1].", ["12 * 5", "60 + 14"], True),
        ("That is $571.43 [2].", ["4000 / 7"], True),
        ("That is $571.43 [2].", [], False),
        ("That is £200 [2].", ["4000 * 0.05"], False),
        ("That is 47 days [1].", ["14 + 33"], False),
        ("That is 47 days [1].", ["47"], False),
        ("That is 107 days [1].", ["100 + 7"], False),
    ],
)
def test_a_calculation_counts_only_when_its_inputs_have_sources(reply, sums, passes):
    assert (exact(reply, sums=sums) == set()) == passes


@pytest.mark.parametrize(
    "reply",
    [
        "It is CAD 642.40, at -3°C to 19°C, on 12–13 March.",
        "It is $642 and up to 19 degrees.",
        "It is about CAD 640, or just under CAD 650, and around 20°C.",
        "For the two of you, that is CAD 1,284.80.",
        "The fastest is CAD 275.60 more.",
        "Your 3 nights cost CAD 465, so the trip is CAD 1,107.40.",
        "With the hotel, two of you pay about CAD 1,750.",
        "The fastest is about £459.",
        "It reaches 66°F.",
        "Der Flug kostet rund 640 CAD, und es wird bis zu 19 °C warm.",
    ],
)
def test_what_follows_from_tool_results_passes_with_no_judge(reply):
    assert check(reply, evidence(results=TRIP, asked="A trip for two")).problems == []


@pytest.mark.parametrize(
    "reply", ["It is USD 642.40.", "It is CAD 599.", "It is 3°C.", "It is 19°F.", "Go on 24 March.", "It is €459."]
)
def test_travel_figures_keep_their_currency_sign_and_scale(reply):
    assert kinds(check(reply, evidence(results=TRIP), judge())) == {"a figure with no source"}


@pytest.mark.parametrize("reply", ["It is CAD 1,284.80 there and back.", "It costs CAD 600.", "It costs CAD 700."])
def test_a_total_with_no_count_and_a_rough_price_are_for_the_judge(reply):
    verdict = check(reply, evidence(results=TRIP), judge(rejects=["CAD"]))
    assert kinds(verdict) == {"a claim with no support", "arithmetic done without calculate"}


@pytest.mark.parametrize("sums", [[], ["130 * 0.45"], ["130 * 45 / 100"]])
def test_a_claim_in_pounds_follows_from_a_rate_in_pence(sums):
    rate, asked = "Mileage is paid at 45p a mile.", "I drove 130 miles"
    reply = "Your 130 miles are paid at £0.45 a mile, so £58.50 [1]."
    assert exact(reply, rate, asked=asked, sums=sums) == set()
    assert exact(reply.replace("58.50", "61.50"), rate, asked=asked, sums=sums) == {"a figure with no source"}


def test_an_absurdly_long_number_is_no_crash():
    assert exact(f"It is {'1' * 5000} days [1].", f"It is {'9' * 5000} days, {'1,' * 99}2.") == {
        "a figure with no source"
    }


@given(st.lists(st.sampled_from([*"0123456789.,:/-€$% h[]\n", "März", "May ", " days", "pm", " und ", "½", "٣"])))
def test_any_jumble_of_figures_gets_a_verdict(pieces):
    text = "".join(pieces)
    assert check(f"x {text} [1]", evidence(TEXTS[0], asked=text), judge()).by in ("exact", "judge")


LEGS = ["1. £84.30\n2. £97.10\n3. £140", "1. £61.70\n2. £75.90", "1. £84.30\n2. £102.50"]


@pytest.mark.parametrize(
    ("reply", "passes"),
    [
        ("It is £84.30 out, £61.70 onwards and £84.30 home, so £230.30.", True),
        ("It comes to £230.30: £84.30 out, £61.70 onwards and £84.30 home.", True),
        ("The cheapest way round is £230.30.", True),
        ("It is £84.30 out, £61.70 onwards and £84.30 home, so £233.17.", False),
    ],
)
def test_a_total_may_have_legs_that_cost_the_same(reply, passes):
    assert check(reply, evidence(results=LEGS)).passed == passes
