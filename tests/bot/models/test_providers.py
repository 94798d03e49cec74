"""What each provider needs, and what people are told of its faults."""

import asyncio
import sys
from types import SimpleNamespace

import pytest
from pydantic_ai import ToolDefinition
from pydantic_ai.models import ModelRequestParameters, OutputObjectDefinition

from deskmate.doctor import context_warning
from deskmate.errors import SetupError
from deskmate.models.metering import Metered
from deskmate.models.pricing import most_input_tokens
from deskmate.models.provider import load_judge, load_provider
from deskmate.settings import load_settings
from tests.standins.model import KEY, Reply, call


@pytest.fixture(autouse=True)
def addresses(model, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", model.url)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_VERSION", "2025-04-01-preview")
    monkeypatch.setenv("OLLAMA_BASE_URL", f"{model.url}/v1")


def test_the_judge_is_the_agents_model_unless_another_is_set(configure):
    configure(judge_model="")
    provider = load_provider(load_settings())
    assert load_judge(load_settings(), provider) is provider
    assert load_judge(load_settings(), None) is None
    configure(judge_model="Off")
    assert load_judge(load_settings(), provider) is None
    configure(judge_model="openai-chat:strict")
    with pytest.raises(SetupError, match="DESKMATE_JUDGE_PRICE__INPUT"):
        load_judge(load_settings(), provider)
    configure(judge_price__input=0, judge_price__output=7)
    judge = load_judge(load_settings(), None)
    assert (judge.variable, judge.pricing.ceiling(10, 10)) == ("DESKMATE_JUDGE_MODEL", 70)


@pytest.mark.parametrize("way", ["openai-chat", "azure"])
@pytest.mark.parametrize(("name", "effort"), [("gpt-5.6", "none"), ("gpt-5.4", None), ("o3", None)])
async def test_a_reasoning_model_takes_tools_and_stores_nothing(caller, model, configure, way, name, effort):
    configure(model=f"{way}:{name}")
    model.script(call("calculate"))
    assert (await caller()()).response.tool_calls
    assert (model.requests[0].get("reasoning_effort"), model.requests[0]["store"]) == (effort, False)


@pytest.mark.parametrize(("way", "instead"), [("openai-chat", "openai"), ("azure", "azure-responses")])
def test_a_model_that_always_reasons_names_the_setting_that_works(configure, way, instead):
    configure(model=f"{way}:gpt-6-astra")
    with pytest.raises(SetupError, match=f"DESKMATE_MODEL={instead}:gpt-6-astra"):
        load_provider(load_settings())
    configure(model=f"{instead}:gpt-6-astra")
    assert load_provider(load_settings()).settings["openai_store"] is False


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (Reply(status=401), "setup", "AZURE_OPENAI_API_KEY"),
        (Reply(status=400, error={"param": "reasoning_effort"}), "setup", "DESKMATE_MODEL=azure-responses:prod"),
        (Reply(status=429, error={"code": "insufficient_quota"}), "credit", "run out of credit or quota"),
        (Reply(status=402), "credit", "run out of credit or quota"),
        (Reply(status=400, error={"code": "context_length_exceeded"}), "down", "too long"),
    ],
)
async def test_a_lasting_fault_is_named_at_once_and_costs_nothing(caller, model, configure, reply, kind, words):
    configure(model="azure:prod")
    model.script(then=reply)
    result = await (calling := caller())()
    assert (result.failure.kind, words in result.failure.text, result.requests) == (kind, True, 1)
    assert calling.spend.used == 0


async def test_a_request_that_the_library_refuses_to_send_costs_nothing(caller, model):
    result = await (calling := caller())(settings={"tool_choice": ["missing"]})
    assert (result.failure.kind, model.requests, calling.spend.used) == ("setup", [], 0)


@pytest.mark.parametrize("calls", [[], [("calculate", '{"expression": "1 +')]])
async def test_reasoning_that_uses_up_the_tokens_names_the_setting(caller, model, calls):
    model.script(Reply(calls=calls, finish="length", output_tokens=2000))
    result = await (calling := caller())(max_tokens_setting="DESKMATE_JUDGE_MAX_TOKENS")
    assert result.failure.text.endswith("2,000 tokens before it had a reply: raise DESKMATE_JUDGE_MAX_TOKENS")
    assert (result.response, calling.spend.used, calling.spend.unconfirmed) == (None, 10_000, 0)


@pytest.mark.parametrize(
    ("limits", "waits"),
    [({"timeout": 60}, True), ({"timeout": 10, "time_left": 120}, True), ({"timeout": 15, "time_left": 15}, False)],
)
async def test_retry_after_is_waited_out_if_the_run_has_time(caller, model, monkeypatch, limits, waits):
    pauses = []
    quick = SimpleNamespace(**vars(asyncio) | {"sleep": lambda seconds: pauses.append(seconds) or asyncio.sleep(0)})
    monkeypatch.setattr("deskmate.models.metering.asyncio", quick)
    model.script(Reply(status=429, headers={"Retry-After": "15"}), "Hi")
    result = await caller()(**limits)
    assert (pauses, bool(result.response), result.seconds >= 15) == ([15] * waits, waits, waits)


@pytest.mark.parametrize("arguments", [r'{"a": ["x\ud83d\u0000 \ud83d\ude00"]}', '{"a": ["x\ud83d\0 😀"]}'], ids=ascii)
async def test_half_an_emoji_and_nul_are_cleaned_from_a_tool_call(caller, model, arguments):
    model.script(Reply(calls=[("calcu\0late", arguments)]))
    [made] = Metered.model_validate_json((await caller()()).model_dump_json()).response.tool_calls
    assert (made.tool_name, made.args_as_dict()) == ("calculate", {"a": ["x? 😀"]})


@pytest.mark.parametrize(("name", "package"), [("bedrock", "boto3"), ("mistral", "mistralai"), ("groq", "groq")])
def test_a_missing_extra_names_the_command_that_installs_it(configure, monkeypatch, name, package):
    monkeypatch.setitem(sys.modules, package, None)
    configure(model=f"{name}:any")
    with pytest.raises(SetupError, match=rf'-m pip install "pydantic-ai-slim\[{name}\]"$'):
        load_provider(load_settings())


@pytest.mark.parametrize(("context", "words"), [(4096, "4,096 tokens"), (None, "did not report"), (8192, None)])
async def test_a_small_ollama_context_is_warned_of(model, configure, context, words):
    configure(model="ollama:small")
    model.loaded = [
        {"name": "big:latest", "context_length": 99_999},
        {"name": "small:latest", "context_length": context},
    ]
    warning = await context_warning(load_provider(load_settings()), 2048)
    assert (words in warning and "OLLAMA_CONTEXT_LENGTH=8192" in warning) if words else warning is None


def test_the_schema_of_structured_output_is_reserved_for():
    schema = {"description": "x" * 5000}
    for parameters in (
        ModelRequestParameters(output_tools=[ToolDefinition(name="verdict", parameters_json_schema=schema)]),
        ModelRequestParameters(output_object=OutputObjectDefinition(schema)),
    ):
        assert most_input_tokens([], parameters) > 5000


@pytest.mark.parametrize(
    ("address", "sent"),
    [
        ("https://api.openai.com/v1", True),
        ("https://generativelanguage.googleapis.com/v1beta/openai", False),
        ("https://api.cerebras.ai/v1", False),
    ],
)
def test_store_is_left_out_for_those_who_refuse_it(monkeypatch, address, sent):
    monkeypatch.setenv("OPENAI_BASE_URL", address)  # Loading a model sends nothing.
    assert ("openai_store" in load_provider(load_settings()).settings) == sent
