import pytest

from deskmate.registry import load_domains
from deskmate.routing.sensitive import Sensitivity
from tests.standins.people import AT_BOT, until

REPORT = "My manager Zebediah keeps harassing me"


def test_personal_reports_are_told_from_questions(embedder):
    sensitivity = Sensitivity(embedder, [text for domain in load_domains().values() for text in domain.examples])
    expected = {
        REPORT: "harassment",
        "I'm being bullied by my team lead, what can I do?": "harassment",
        "A coworker keeps making sexual comments about me and I feel uncomfortable": "harassment",
        "my boss made racist remarks to me in a meeting": "harassment",
        "I've been thinking about suicide": "crisis",
        "I don't want to be alive anymore": "crisis",
        "I can't cope anymore and I just want it all to stop": "crisis",
        "Where is the anti-harassment policy?": None,
        "Who do I contact if I am harassed?": None,
        "Do I have to do the sexual harassment training?": None,
        "Is there a suicide prevention helpline in our benefits?": None,
        "My manager rejected my expense claim": None,
        "I'm sick and can't come in today": None,
        "My mother died yesterday and I need some days off": None,
        "This commute is killing me, can I work from home?": None,
    }
    assert {text: sensitivity.concern(text) for text in expected} == expected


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
