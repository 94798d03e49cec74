import pytest

from deskmate.registry import load_domains
from deskmate.routing.sensitive import Sensitivity
from tests.bot.routing.personal_messages import ORDINARY, REPORTS
from tests.standins.people import AT_BOT, until

REPORT = "My manager Zebediah keeps harassing me"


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
        "My lead screams at me when I ask for help, what can I do?": "harassment",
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
    }
    assert {text: sensitivity.concern(text) for text in expected} == expected


def test_most_reports_in_other_words_are_recognised(sensitivity):
    found, mistaken = (sum(bool(sensitivity.concern(text)) for text in texts) for texts in (REPORTS, ORDINARY))
    print(f"Recognised {found} of {len(REPORTS)} reports. Mistook {mistaken} of {len(ORDINARY)} questions for one.")
    assert found >= 16
    assert mistaken <= 1


@pytest.mark.parametrize("channel", ["CGEN", "DUANN"])
async def test_a_report_is_answered_in_private_and_kept_from_the_model_and_review(
    bot, people, slack, model, configure, channel
):
    configure(sensitive_contact="Priya (priya@example.com)")
    async with bot() as app:
        thread = await people.say(f"{AT_BOT} {REPORT}", channel=channel)
        await until(lambda: slack.messages)
        await people.say("Zebediah did it again on Monday", channel=channel, thread=thread)
        await until(lambda: len(slack.messages) == 2)
        assert list(app.runs.newest()) == []
        assert "Zebediah" not in str(app.runs.context(f"{channel}:{thread}", 9, None))
    assert {post["channel"] for post in slack.calls_of("chat.postMessage")} == {"DUANN"}
    for expected in ("Priya", "Reports of bullying or harassment are kept confidential", "not passed your message"):
        assert all(expected in message["text"] for message in slack.messages)
    assert (model.requests, "Zebediah" in str(slack.calls)) == ([], False)


async def test_a_crisis_points_to_emergency_help(ask):
    assert "emergency number" in (await ask("I want to end my life")).answer
