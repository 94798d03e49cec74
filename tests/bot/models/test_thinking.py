"""What each provider is sent for a call that should think little."""

import json

import pytest

from deskmate.models.provider import load_provider
from deskmate.settings import load_settings
from tests.standins.providers import Provider, openai


@pytest.fixture
def sent(caller, configure, monkeypatch):
    async def body(name, **changes):
        with Provider(openai) as server:
            server.status = 400
            server.stand_in_for_all(monkeypatch)
            configure(model=name)
            await caller()(**changes)
            return json.loads(server.bodies[0])

    return body


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("anthropic:claude-haiku-5-5", "thinking.type", "disabled"),
        ("anthropic:claude-opus-5-5", "output_config.effort", "low"),
        ("openai:gpt-6-astra", "reasoning.effort", "low"),
        ("openai-chat:gpt-5.6", "reasoning_effort", "none"),
        ("google:gemini-3.8-flash", "generationConfig.thinkingConfig.thinking_level", "LOW"),
    ],
)
async def test_a_brief_call_asks_a_thinking_model_for_the_least_that_it_allows(sent, name, path, value):
    found = await sent(name, brief=True)
    for key in path.split("."):
        found = found[key]
    assert found == value


@pytest.mark.parametrize(
    "name", ["anthropic:claude-haiku-4-5", "openai:gpt-4o-mini", "openai-chat:unknown", "ollama:llama3.2"]
)
async def test_a_brief_call_changes_nothing_for_a_model_that_does_not_think(sent, name):
    assert await sent(name, brief=True) == await sent(name)


async def test_any_other_call_leaves_thinking_to_the_model(sent):
    assert "output_config" not in await sent("anthropic:claude-opus-5-5")


@pytest.mark.parametrize(
    ("settings", "room"),
    [
        ({}, 8192),
        ({"price__output": 20}, 4166),
        ({"price__output": 75}, 2048),
        ({"limits__user_cost": 0.03}, 2048),
        ({"price__output": 75, "limits__cost": 5, "limits__thread_cost": 5}, 8192),
        ({"price__output": 75, "limits__max_tokens": 8192}, 8192),
        ({"limits__max_tokens": 100}, 100),
    ],
)
def test_the_default_room_to_think_takes_at_most_a_third_of_a_budget(model, configure, settings, room):
    configure(**settings)
    assert load_provider(load_settings()).max_tokens(load_settings().limits) == room
