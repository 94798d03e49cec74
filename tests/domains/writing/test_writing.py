import pytest

from deskmate import report
from deskmate.limits import Limits
from deskmate_domains.writing.agent import improved_text
from tests.scripts import ANNOUNCE, DRAFT, EDIT, EDITED, RESEARCH, tools_of
from tests.standins.model import Reply, call, citing
from tests.standins.pages import PageServer


async def test_three_roles_make_three_calls_on_one_log(ask, model):
    model.script(RESEARCH, DRAFT, EDIT)
    record = await ask(ANNOUNCE)
    assert (record.domain, record.status, record.model_calls) == ("writing", "answered", 3)
    assert [step.agent for step in record.steps] == ["researcher", "researcher", "writer", "editor"]
    assert [request.tools[:-1] for request in model.requests] == [["search_documents", "hand_off"], [], []]
    assert record.answer.endswith(EDITED)
    assert (record.parts["draft"], record.parts["edit"]) == (DRAFT, EDIT)
    assert "18 weeks" in record.parts["research"]
    assert [source.section for source in record.sources] == ["Parental leave"]
    assert "HR-4" not in model.requests[1].text, "the writer gets the facts, not the passages"
    assert all(part in report.step_log(record) for part in ("[writer]", "Good news!", "Suggestion: Add a heading."))


@pytest.mark.parametrize(("limits", "reason"), [(Limits(fuel=250), "fuel"), (Limits(quota={"model": 2}), "quota")])
async def test_without_a_third_call_the_asker_gets_the_draft(ask, model, limits, reason):
    model.script(RESEARCH, DRAFT, EDIT)
    record = await ask(ANNOUNCE, limits=limits)
    assert (record.status, record.stop_reason, len(model.requests)) == ("stopped", reason, 2)
    assert all(part in record.answer for part in (DRAFT, "unedited", reason))


async def test_an_outage_at_the_editor_leaves_the_draft(ask, model):
    model.script(RESEARCH, DRAFT, Reply(status=400))
    assert f"unedited: the model provider answered HTTP 400**\n\n{DRAFT}" in (await ask(ANNOUNCE)).answer


async def test_facts_that_fail_never_reach_the_writer(ask, model):
    facts = citing(
        "Here is what I found:\n- The other parent gets 8 weeks {Parental leave}\n"
        "- A parent who gives birth gets 26 weeks {Parental leave}\n"
        "- Every new parent is sent a hamper of baby clothes {Parental leave}\n- Grandparents qualify too\n"
        "- The briefing is on 12 June"
    )
    text = "The other parent gets 8 weeks. Join the briefing on 12 June."
    model.script(facts, text, text)
    model.judge.rejects = ["26 weeks", "hamper", "Grandparents"]
    record = await ask(f"{ANNOUNCE}. The briefing is on 12 June.")
    assert record.parts["research"].count("\n") == 1
    assert not any(
        word in model.requests[1].text + report.step_log(record) for word in ("26 weeks", "hamper", "Grandp")
    )
    assert (record.status, record.model_calls) == ("answered", 3)
    assert record.answer.endswith(text)


async def test_a_general_topic_keeps_points_without_figures_and_says_unchecked(ask, model):
    model.script("1. Bees pollinate crops\n2. A hive holds 60,000 bees", "Bees matter.", "Bees matter a lot.")
    model.judge.no_claim = ["Bees"]
    record = await ask("Write a paragraph about bees")
    assert record.parts["research"] == "- Bees pollinate crops"
    assert "Bees matter a lot." in record.answer
    assert "Unchecked" in record.answer


@pytest.mark.parametrize(
    "invention", ["You also get $500.", "See https://evil.example.", "Everyone is entitled to a free nanny service."]
)
async def test_an_editor_who_invents_gets_one_retry_and_then_the_draft_stands(ask, model, invention):
    model.script(RESEARCH, DRAFT, then=f"{EDIT} {invention}")
    model.judge.rejects = ["nanny"]
    record = await ask(ANNOUNCE)
    assert record.model_calls == 4
    assert DRAFT in record.answer
    assert "unedited" in record.answer
    assert invention not in record.answer + report.step_log(record)


async def test_with_no_text_that_passes_the_facts_are_shown(ask, model):
    model.script(RESEARCH, then="Everyone gets 52 weeks.")
    record = await ask(ANNOUNCE)
    assert (record.status, "18 weeks" in record.answer, "52" in record.answer) == ("quoted", True, False)


async def test_the_model_tells_an_edit_from_a_new_text(ask, model):
    model.script(RESEARCH, DRAFT, EDIT, "edit", "Improved text: Birth parents get 18 weeks.", "New.", "NOT_FOUND")
    await ask(ANNOUNCE, thread="t")
    record = await ask("Write it for people in a hurry", thread="t", domain="writing")
    assert (tools_of(record), record.gist) == (["reply"], "Birth parents get 18 weeks.")
    assert all(EDITED in request.last for request in model.requests[-2:])
    other = await ask("same again, pets this time", thread="t", domain="writing")
    assert (tools_of(other), other.status) == (["search_documents", "reply"], "not_found")


async def test_an_addition_is_researched_and_keeps_the_text_and_its_facts(ask, model):
    longer = f"{EDITED} You get 14 working days of annual leave."
    leave = citing("- Full-time employees get 14 working days of annual leave {Annual leave}")
    model.script(RESEARCH, DRAFT, EDIT, "research", leave, longer, longer)
    await ask(ANNOUNCE, thread="t")
    assert (await ask("annual leave days too", thread="t", domain="writing")).written.text == longer
    assert f"The text so far:\n{EDITED}" in model.requests[-2].last


async def test_with_no_readable_choice_the_researcher_and_then_the_editor_get_the_message(ask, model):
    model.script(RESEARCH, DRAFT, EDIT, "Hard to say.", "NOT_FOUND", "Improved text: Birth parents get 18 weeks.")
    await ask(ANNOUNCE, thread="t")
    assert (await ask("Make it shorter", thread="t", domain="writing")).gist == "Birth parents get 18 weeks."


async def test_it_needs_a_model_and_says_so(ask):
    record = await ask(ANNOUNCE)
    assert (record.status, record.steps) == ("failed", [])
    assert "No model is set, and I need one" in record.answer


async def test_a_fetched_page_is_a_source(ask, model, configure):
    with PageServer() as pages:
        configure(fetch_hosts="127.0.0.1")
        text = "The canteen opens on 3 May."
        model.script(
            call("fetch_page", url=f"{pages.url}/news"), citing("- The canteen opens on 3 May {News}"), text, text
        )
        record = await ask(f"Write a post about {pages.url}/news", domain="writing")
    assert (record.status, record.sources[0].url) == ("answered", f"{pages.url}/news")


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("**Suggestion:** Cut it.\n\n**Improved text:**\n\nHello all.", "Hello all."),
        ("Suggestion: Cut it. Revised paragraph: Hello all.", "Hello all."),
        ("Cut it.\n## Improved version\nHello all.\nFinal note: bye.", "Hello all.\nFinal note: bye."),
        ("Hello all.\nRevised: 3 May", "Hello all.\nRevised: 3 May"),
        ("Suggestion: Cut it. Final: no more.\nImproved text: Hello all.", "Hello all."),
        ("Hello all. We improved things.", "Hello all. We improved things."),
        ("Hello all.\nFinal reminder: sign up.", "Hello all.\nFinal reminder: sign up."),
    ],
)
def test_the_improved_text_is_taken_out_or_the_reply_is_kept_whole(reply, text):
    assert improved_text(reply) == text
