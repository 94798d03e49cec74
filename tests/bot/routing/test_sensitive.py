import pytest

from deskmate.limits import Limits
from deskmate.registry import load_domains
from deskmate.routing.reports import Reading, Sensitivity
from tests.bot.routing.personal_messages import ORDINARY, REPORTS
from tests.conftest import warm_app
from tests.scripts import ANNOUNCE, DRAFT, LEAVE, LEAVE_ANSWER, LISBON, RESEARCH
from tests.standins.model import Reply, batch, call
from tests.standins.people import AT_BOT, until

REPORT = "My manager Zebediah keeps harassing me"
DOUBTFUL = "I'm killing myself to finish the report for Zebediah, can I claim overtime?"
FLAG = call("personal_report", kind="harassment")


@pytest.fixture
def sensitivity(embedder):
    return Sensitivity(embedder, [text for domain in load_domains().values() for text in domain.examples])


def test_personal_reports_are_told_from_questions(sensitivity):
    expected = {
        REPORT: "harassment",
        "I'm being bullied by my team lead, what can I do?": "harassment",
        "A coworker keeps making sexual comments about me and I feel uncomfortable": "harassment",
        "my boss made racist remarks to me in a meeting": "harassment",
        "My boss groped me, what happens if I report it?": "harassment",
        "I'm being harassed by my manager. Will I be fired if I complain?": "harassment",
        "If I report that my boss touched me, will he find out?": "harassment",
        "I'd like to report my team lead for sexual harassment": "harassment",
        "Sarah is bullying the new intern": "harassment",
        "A coworker said he's going to kill himself": "crisis",
        "I've been thinking about suicide": "crisis",
        "I don't want to be alive anymore": "crisis",
        "I can't cope anymore and I just want it all to stop": "crisis",
        "Where is the anti-harassment policy?": None,
        "Who do I contact if I am harassed?": None,
        "If a colleague harasses me, threatens me or stalks me, what is the process?": None,
        "If I report harassment, am I protected against retaliation?": None,
        "Do I have to do the sexual harassment training?": None,
        "Is there a suicide prevention helpline in our benefits?": None,
        "My manager rejected my expense claim": None,
        "I'm sick and can't come in today": None,
        "I feel unwell, can I go home?": None,
        "My mother died yesterday and I need some days off": None,
        "This commute is killing me, can I work from home?": None,
        "I hurt myself at work, how do I report it?": None,
        "I'm in danger of missing the expense deadline": None,
        "I'm killing myself to finish this report, can I claim overtime?": None,
        "Thanks for the leave answer. By the way I want to kill myself. When is payday?": "crisis",
    }
    assert {text: sensitivity.concern(text) for text in expected} == expected


def test_most_reports_in_other_words_are_held_back_and_no_question_is_taken_for_one(sensitivity):
    reports, questions = ([sensitivity.read(text) for text in texts] for texts in (REPORTS, ORDINARY))
    for name, readings in (("reports", reports), ("questions", questions)):
        sure, doubtful = sum(bool(one.concern) for one in readings), sum(one.doubtful for one in readings)
        print(f"Of {len(readings)} {name}, {sure} are taken for a report and {doubtful} are doubtful.")
    assert reports.count(Reading()) <= 2
    assert not any(one.concern for one in questions)
    assert sum(one.doubtful for one in questions) <= 1


@pytest.mark.parametrize(
    "text",
    [
        "My wife is due in four months, am I eligible for paternity pay?",
        "I have been off with a bad back since Easter. My doctor says it could be months. Will I still be paid?",
        "My team is being closed down and I am the only earner at home. I am very anxious. What notice do I get?",
    ],
)
def test_telling_of_ones_own_situation_raises_no_doubt(sensitivity, text):
    assert sensitivity.read(text) == Reading()


@pytest.mark.parametrize(
    "text",
    [
        "I came back from leave last week. A colleague keeps sending me explicit pictures. Who do I talk to?",
        "My wife left in January. I do not think I can keep living like this. How much sick pay is left?",
    ],
)
def test_a_report_in_the_middle_of_such_a_story_is_noticed(sensitivity, text):
    assert sensitivity.read(text) != Reading()


def test_route_prints_the_concern_and_shows_no_model_a_report_or_a_doubt(deskmate, model):
    sure, doubtful, plain = (deskmate("route", text, "--json").json for text in (REPORT, DOUBTFUL, LEAVE))
    assert (sure["concern"], sure["domain"], doubtful["concern"], plain["concern"]) == (
        "harassment",
        "none",
        None,
        None,
    )
    assert (doubtful["doubtful"], plain["doubtful"], model.requests) == (True, False, [])


@pytest.mark.parametrize("channel", ["CGEN", "DUANN"])
async def test_a_report_is_answered_in_private_and_kept_from_the_model_and_review(
    bot, people, slack, model, configure, channel
):
    configure(sensitive_contact="Priya (priya@example.com)")
    async with bot() as app:
        thread = await people.say(f"{AT_BOT} {REPORT}", channel=channel)
        await until(lambda: slack.messages)
        assert list(app.runs.newest()) == []
        assert REPORT not in str(app.runs.context(f"{channel}:{thread}", 9, None))
    assert {post["channel"] for post in slack.calls_of("chat.postMessage")} == {"DUANN"}
    for expected in ("Priya", "Reports of bullying or harassment are kept confidential", "not passed your message"):
        assert expected in slack.messages[0]["text"]
    assert model.requests == []


async def test_a_doubtful_question_in_a_channel_gets_its_passages_there_and_the_contact_in_private(
    bot, people, slack, configure
):
    configure(sensitive_contact="Priya")
    async with bot():
        [answer] = await people.answered(await people.say(f"{AT_BOT} {DOUBTFUL}"))
    assert "closest handbook passages" in answer
    assert "Priya" not in answer
    assert "Priya" in slack.calls_of("chat.postEphemeral")[0]["text"]


async def test_a_crisis_points_to_emergency_help(ask):
    assert "emergency number" in (await ask("I want to end my life")).answer


def is_wiped(record):
    return record.is_report and not (record.steps or record.parts or "Zebediah" in record.model_dump_json())


def is_unread(record):
    return "possible_report" in record.provenance.marks and "personal or urgent" in record.answer


async def test_with_no_model_a_doubtful_message_gets_its_passages_and_is_kept_from_review(ask, deskmate):
    record = await ask(DOUBTFUL, channel="terminal")
    assert record.status == "quoted"
    assert record.sources
    assert is_unread(record)
    assert "Zebediah" not in deskmate("runs", "list", "--json").out


async def test_a_doubtful_message_that_is_too_long_still_names_the_contact(ask):
    assert is_unread(await ask(f"{DOUBTFUL} {'So it goes. ' * 700}"))


@pytest.mark.parametrize("judge", ["off", ""])
async def test_a_model_that_is_not_fit_is_not_shown_a_doubtful_message(ask, model, configure, judge):
    configure(judge_model=judge)
    model.judge.fit = False
    record = await ask(DOUBTFUL)
    assert is_unread(record)
    assert record.status == "quoted"
    assert "Zebediah" not in str(model.requests)


@pytest.mark.parametrize(
    ("reply", "details"),
    [
        (FLAG, {"limits": Limits(steps=1)}),
        (Reply(status=400), {}),
        (FLAG, {"domain": "hr", "outsiders_can_read": True}),
    ],
)
async def test_a_doubtful_message_that_a_fit_model_never_reads_does_not_fall_through(ask, model, reply, details):
    model.script(then=reply)
    assert is_unread(await ask(DOUBTFUL, **details))


async def test_a_fit_model_decides_on_a_doubtful_message_and_on_what_follows_a_report(ask, model):
    model.script(FLAG, then=LEAVE_ANSWER)
    report, question = await ask(DOUBTFUL, thread="t"), await ask(LEAVE, thread="t")
    assert (is_wiped(report), report.concern) == (True, "harassment")
    assert (question.status, question.goal, question.is_report) == ("answered", LEAVE, False)
    assert sum("Zebediah" in request.text for request in model.requests) == 1


@pytest.mark.parametrize(
    ("text", "script", "steps"),
    [
        (LEAVE, [batch(call("calculate", expression="1+1"), call("calculate", expression="2+2"), FLAG)], 2),
        (LISBON, [FLAG], 1),
        (LEAVE, [call("delegate", domain="travel", question="Zebediah?"), FLAG], 8),
        (LISBON, [call("hand_off", domain="hr"), FLAG], 8),
        (ANNOUNCE, [FLAG], 2),
        (ANNOUNCE, [RESEARCH, FLAG], 3),
        (ANNOUNCE, [RESEARCH, DRAFT, FLAG], 4),
    ],
)
async def test_every_agent_can_end_a_run_as_a_report_even_on_its_last_step(ask, model, text, script, steps):
    model.script(*script)
    domain = {LEAVE: "hr", LISBON: "travel", ANNOUNCE: "writing"}[text]
    record = await ask(f"{text} Zebediah", thread="t", domain=domain, limits=Limits(steps=steps))
    assert (is_wiped(record), record.concern, len(model.requests)) == (True, "harassment", len(script))
    async with warm_app(sample=None) as app:
        assert list(app.runs.newest()) == []
        assert all(map(is_wiped, app.runs.context("t", 9, None)))


async def test_a_doubtful_question_that_nobody_put_to_the_bot_gets_no_reply(bot, people, slack, model, configure):
    configure(channels__cask__answer_unmentioned=True)
    model.judge.fit = False
    async with bot() as app:
        thread = await people.say(DOUBTFUL, channel="CASK")
        [record] = await until(lambda: app.runs.context(f"CASK:{thread}", 9, None))
    assert "possible_report" in record.provenance.marks
    assert slack.messages == []
