"""The text that the People team gets."""

import asyncio
from types import SimpleNamespace

from deskmate.runs.request import Button, PlannedCall
from deskmate_domains.contract import Asker, Exchange
from deskmate_domains.hr.options import HrOptions
from deskmate_domains.hr.people_team import ask_hr
from tests.scripts import LEAVE


def said(question, reply="", status="answered", author="UANN", **details):
    return Exchange(question=question, reply=reply, domain="hr", status=status, author=author, **details)


async def proposed(message, history, intent="new"):
    run = SimpleNamespace(
        asker=Asker(id="UANN", name="Ann"),
        person=SimpleNamespace(country=None),
        private=False,
        history=history,
        intent=intent,
        resources=SimpleNamespace(options=HrOptions(people_channel="CTEAM")),
    )
    return await ask_hr.propose(run, message, None)


async def test_an_answer_to_the_bots_question_is_sent_with_what_led_to_it(ask, deskmate, tmp_path, configure):
    configure(people_channel="CTEAM")
    for country, days in (("Germany", 30), ("UK", 25)):
        (tmp_path / f"{days}.md").write_text(f"# Leave\n\nAnnual leave is {days} days.")
        await asyncio.to_thread(deskmate, "handbook", "add", f"{days}.md", "--country", country)
    await ask(LEAVE, thread="t")
    await ask("Germany", thread="t")
    proposal = (
        await ask(
            "Germany",
            thread="t",
            domain="hr",
            trigger=Button(call=PlannedCall(tool="ask_hr", arguments={"message": "Germany"})),
        )
    ).approval.proposal
    assert proposal.text == (
        f"Ann Archer asks:\n{LEAVE}\n\nDeskmate replied:\nThat depends on where you work. Which country are you in?\n\n"
        "Ann Archer added:\nGermany\n\nDeskmate only quoted from: Leave\n\nCountry: Germany"
    )
    assert proposal.subject == f"{LEAVE}\nGermany"


async def test_other_subjects_colleagues_words_and_confidential_replies_stay_out():
    history = [
        said("Can I see my payslip?"),
        said("What is the bonus?", "Managers get 9%.", confidential=True, sources=["Managers' pay"]),
        said("Mine was cut.", author="UBOB", intent="follow_up"),
        said("And for interns?", status="not_found", intent="follow_up"),
        said("And for interns?", status="stopped"),
    ]
    chain = (
        "Ann asks:\nWhat is the bonus?\n\n"
        "Deskmate's reply is left out, because it may hold personal or restricted information.\n\n"
        "Ann added:\nAnd for interns?\n\nDeskmate found no answer."
    )
    assert (await proposed("And for interns?", [*history, said("Where do I park?")])).text == chain


async def test_the_question_of_which_team_is_not_taken_for_the_bots_answer():
    history = [said(LEAVE, "25 days.", sources=["Leave"]), said(LEAVE, "Which country?", status="needs_input")]
    assert "Deskmate replied:\n25 days." in (await proposed(LEAVE, history)).text


async def test_nothing_is_added_to_a_question_that_the_model_wrote():
    proposal = await proposed("Are pets allowed?", [said("What is the bonus?")], "follow_up")
    assert proposal.text == "Ann asks:\nAre pets allowed?"
