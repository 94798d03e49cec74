import json

import pytest

from deskmate.app import open_app
from deskmate.limits import Limits
from deskmate.report import step_log
from deskmate.routing.router import is_greeting, is_thanks
from deskmate.settings import load_settings
from tests.scripts import ANNOUNCE, FORM, LEAVE, LISBON, PETS, SUM
from tests.standins.model import Reply, call

UNCLEAR = "Lisbon office holiday"
TRIVIA = "Tell me a joke about a duck"


@pytest.mark.parametrize(
    ("text", "domain"),
    [
        (SUM, "hr"),
        (PETS, "hr"),
        (FORM, "hr"),
        ("Is a hotel minibar something I can put on expenses?", "hr"),
        ("Any cheap fares to Helsinki?", "travel"),
        ("Is it going to be sunny in Malaga?", "travel"),
        ("Can I expense business class?", "hr"),
        ("Please write a short note to the team about the new coffee machine", "writing"),
        ("hello!", "none"),
        ("i think i clicked a phishing link", "hr"),
        ("tell me how to make a vacation request", "hr"),
        ("when is the next holiday", "hr"),
    ],
)
def test_clear_messages_are_routed_without_the_model(deskmate, model, text, domain):
    route = deskmate("route", text, "--json").json
    assert (route["text"], route["domain"], model.requests) == (text, domain, [])


@pytest.mark.parametrize(("text", "domain"), [(LEAVE, "hr"), (LISBON, "travel"), ("hi", "none")])
def test_routing_works_on_keywords_alone(deskmate, configure, text, domain):
    configure(embedding_model="none")
    assert deskmate("route", text, "--json").json["domain"] == domain


async def test_doubt_goes_to_the_model_and_costs_money_but_no_step_fuel_or_quota(ask, model):
    model.judge.fit = False  # A fit model's agent would take the message itself.
    model.route_to = "Travel."
    model.script("Which dates?")
    record = await ask(UNCLEAR, limits=Limits(steps=1, fuel=100, quota={"model": 1}))
    assert (record.domain, record.routing.by, record.status, record.model_calls) == (
        "travel",
        "model",
        "needs_input",
        2,
    )
    assert 0 < record.routing.cost_usd < record.cost_usd
    assert "Routing: travel, by the model (" in step_log(record)


@pytest.mark.parametrize("reply", ["Either hr or travel", Reply(status=400)])
def test_the_guess_stands_when_the_model_is_no_help(deskmate, model, reply):
    model.judge.fit = False
    model.route_to = reply
    route = deskmate("route", UNCLEAR, "--json").json
    assert (route["by"], len(model.requests)) == ("guess", 1)


@pytest.mark.parametrize(("reply", "domain"), [("none", "none"), ("hr", "hr"), (Reply(status=400), "hr")])
def test_only_the_model_turns_a_message_away(deskmate, model, reply, domain):
    model.route_to = reply
    assert deskmate("route", TRIVIA, "--json").json["domain"] == domain


async def test_with_a_fit_model_doubt_goes_to_an_agent_that_can_hand_it_on(ask, model):
    model.script(call("hand_off", domain="travel"), then="Which dates?")
    record = await ask(UNCLEAR, thread="t")
    assert (record.domain, record.routing.by) == ("travel", "handoff")
    record = await ask("the quiet one with a desk, maybe", thread="t", user="UBOB")
    assert (record.domain, record.routing.by) == ("travel", "thread")
    assert not any(request.is_routing for request in model.requests)


@pytest.mark.parametrize(
    ("text", "fit", "details"),
    [(UNCLEAR, False, {}), (UNCLEAR, True, {"outsiders_can_read": True}), (TRIVIA, True, {})],
)
async def test_otherwise_the_routing_call_is_kept(ask, model, text, fit, details):
    model.route_to = "travel"
    model.judge.fit = fit
    model.script(then="Which dates?")
    record = await ask(text, **details)
    assert (record.domain, record.routing.by) == ("travel", "model")


async def test_the_model_sees_the_thread_of_a_pipeline_which_cannot_hand_on(ask, model):
    model.route_to = "hr"
    model.script(then="NOT_FOUND")
    await ask(ANNOUNCE, thread="t")
    assert (await ask(UNCLEAR, thread="t")).domain == "hr"
    [routing] = [request for request in model.requests if request.is_routing]
    assert f"writing was asked: {ANNOUNCE}" in routing.last


async def test_a_thread_keeps_its_domain_until_the_subject_clearly_changes(ask):
    messages = [LISBON, "and what about next week?", "hello", "How long is sick leave paid for?", "and for parents?"]
    assert [(await ask(text, thread="t")).domain for text in messages] == ["travel", "travel", "none", "hr", "hr"]


async def test_a_pinned_channel_comes_first(ask, configure):
    configure(channels__cask__domain="hr")
    assert [(await ask(text, channel="CASK")).routing.by for text in (LISBON, "hi")] == ["pinned", "greeting"]


def test_a_subject_that_only_the_handbook_knows_goes_to_hr(deskmate, tmp_path):
    question = "Who picks the film for movie night?"
    assert deskmate("route", question, "--json").json["domain"] == "none"
    (tmp_path / "social.md").write_text("# Movie night\n\nThe newest joiner picks the film for movie night.")
    deskmate("handbook", "add", tmp_path / "social.md")
    assert deskmate("route", question, "--json").json["domain"] == "hr"


@pytest.mark.parametrize(
    ("text", "thanks", "greeting"),
    [
        ("Thank you!", True, False),
        ("perfect, cheers :+1:", True, False),
        (":pray:", True, True),
        ("thanks, and for part-timers", False, False),
        ("Is Thanksgiving a holiday", False, False),
        ("Good morning team", False, True),
        ("", False, True),
        ("hi, when is payday", False, False),
        ("hiring", False, False),
        ("休暇は何日ですか", False, False),
    ],
)
def test_small_talk_is_only_small_talk(text, thanks, greeting):
    assert (is_thanks(text), is_greeting(text)) == (thanks, greeting)


@pytest.mark.parametrize(("name", "enough"), [("routing", 70), ("routing-clinc", 445)])
async def test_the_labelled_messages_go_to_their_domains_with_no_model(shared, name, enough):
    cases = [json.loads(line) for line in (shared / f"evals/{name}.jsonl").read_text().splitlines()]
    async with open_app(load_settings(), sample=True) as app:
        assert sum(app.router.route(case["text"]).domain == case["domain"] for case in cases) >= enough


@pytest.mark.parametrize(
    "text",
    [
        "How much leave do I get and can I carry it over?",
        "Plan my trip to Lisbon and tell me the weather there",
        "What is the hotel limit? Draft a post about it",
        "I'm going to Lisbon. How much leave do I get?",
    ],
)
def test_a_message_is_not_split_unless_each_part_stands_alone(deskmate, text):
    assert deskmate("route", text, "--json").json["parts"] == []


async def test_a_writing_thread_is_left_only_on_the_models_word(ask, model):
    model.route_to = "writing"
    await ask(ANNOUNCE, thread="t")
    model.script(then="NOT_FOUND")
    record = await ask("Any cheap fares to Helsinki?", thread="t")
    assert (record.domain, record.routing.by) == ("writing", "model")


async def test_with_a_model_a_message_that_spans_domains_goes_whole_to_an_agent():
    text = "How many days of annual leave do I get? And find cheap flights to Lisbon"
    async with open_app(load_settings(), sample=True) as app:
        assert [part.domain for part in app.router.route(text).parts] == ["hr", "travel"]
        route = app.router.route(text, has_model=True)
        assert route.parts == []
        assert app.router.hands_off(route.domain, outsiders_can_read=False)


async def test_with_a_model_an_answer_to_the_bots_question_is_no_greeting():
    async with open_app(load_settings(), sample=True) as app:
        assert app.router.route("morning", current="hr", expected=True, has_model=True).domain == "hr"
