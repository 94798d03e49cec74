"""What `doctor` tells an operator on the first day."""

import re

import pytest
from slack_sdk.models.blocks import Block

from tests.scripts import LEAVE_ANSWER
from tests.standins.model import KEY, Reply, call


def lines(done, part):
    return [(one["state"], one["text"]) for one in done.json if one["part"] == part]


@pytest.mark.parametrize(
    ("status", "error", "words"),
    [
        (403, {"code": "model_not_found"}, "does not know the model in DESKMATE_MODEL"),
        (403, {"code": "unsupported_country_region_territory"}, "denies the key in OPENAI_API_KEY access"),
        (400, {}, "HTTP 400"),
        (400, {"code": "invalid_prompt"}, "content filter"),
    ],
)
def test_it_quotes_the_providers_reason_without_the_key(deskmate, model, status, error, words):
    model.script(then=Reply(status=status, error=error | {"message": f"Ask your owner about {KEY}."}))
    [(state, text)] = lines(deskmate("doctor", "--json"), "Model")
    assert state == "failed"
    assert words in text
    assert text.endswith('The reason given: "Ask your owner about [hidden]."')


def test_it_quotes_the_reason_of_a_separate_judge(deskmate, model, configure):
    configure(judge_model="openai-chat:strict", judge_price__input=1, judge_price__output=1)
    model.judge.exam_reply = Reply(status=400, error={"message": "Not in your region."})
    [(_, text)] = lines(deskmate("doctor", "--json"), "Judge")
    assert "Not in your region." in text


async def test_an_asker_never_gets_the_providers_words(ask, model):
    model.script(then=Reply(status=400, error={"message": "Not in your region."}))
    assert "your region" not in (await ask("How many days of annual leave do I get?")).model_dump_json()


def test_it_warns_when_the_weather_service_has_no_contact(deskmate):
    [(state, text)] = lines(deskmate("doctor", "--json"), "Weather")
    assert state == "note"
    assert "DESKMATE_OPERATOR_CONTACT" in text


def test_the_built_in_questions_show_which_domains_requests_are_accepted(deskmate, model):
    def reply(request):
        if "37 * 43" in request.last:
            return call("calculate", expression="37 * 43")
        if "How many days" in request.last:
            return LEAVE_ANSWER(request)
        return Reply(status=400, error={"message": "Invalid schema for a function."})

    model.script(then=reply)
    done = deskmate("doctor", "--questions", "--json")
    hr, travel, writing = lines(done, "Question")
    assert [hr[0], travel[0], writing[0]] == ["ok", "failed", "failed"]
    assert "Invalid schema for a function." in travel[1]
    assert done.code == 1


def test_the_built_in_questions_need_a_model(deskmate):
    assert lines(deskmate("doctor", "--questions", "--json"), "Question") == [
        ("failed", "There is no model to ask. Set DESKMATE_MODEL.")
    ]


def test_each_kind_of_slack_message_is_posted_to_the_operator_alone(deskmate, slack, slack_tokens):
    done = deskmate("doctor", "--post-to", "uadmin", "--json")
    assert {state for state, _ in lines(done, "Message")} == {"ok"}
    assert {message["channel"] for message in slack.messages} == {"DUADMIN"}
    blocks = [block for message in slack.messages for block in message.get("blocks") or []]
    assert {block["type"] for block in blocks} >= {"section", "actions", "context_actions", "table", "plan"}
    assert any(message.get("files") for message in slack.messages)
    for block in blocks:
        Block.parse(block).validate_json()


def test_a_message_that_slack_refuses_or_takes_only_in_its_plain_form_is_named(deskmate, slack, slack_tokens):
    slack.faults["chat.update"] = ["invalid_blocks"]
    slack.faults["chat.postEphemeral"] = ["restricted_action"]
    done = deskmate("doctor", "--post-to", "UADMIN", "--json")
    assert [line for line in lines(done, "Message") if line[0] != "ok"] == [
        ("note", "Slack took a run's progress only in its plain form (invalid_blocks)"),
        ("failed", "Slack refused a message that only you see (restricted_action)"),
    ]


@pytest.mark.parametrize("member", ["CGEN", "UANN,UBOB"])
def test_samples_go_to_one_member_only(deskmate, slack, slack_tokens, member):
    assert "member ID" in deskmate("doctor", "--post-to", member).err
    assert not slack.messages


def test_it_names_a_confidential_contact_who_is_no_colleague(deskmate, configure, slack_tokens):
    configure(confidential_contacts="UBOB,UGONE")
    assert re.search(r"not current staff of .*: UGONE", deskmate("doctor").out)
