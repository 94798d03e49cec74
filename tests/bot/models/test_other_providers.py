"""A tool call, a reply and its judging through the other providers' real clients, priced from the built-in list."""

import pytest

from deskmate.models.provider import load_provider
from deskmate.settings import load_settings
from tests.standins.providers import Provider, anthropic, google, openai


@pytest.mark.parametrize(
    ("name", "reply", "url_variable", "key_variable", "cost"),
    [
        ("anthropic:claude-haiku-4-5", anthropic, "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", 0.0045),
        ("openai:gpt-4o-mini", openai, "OPENAI_BASE_URL", "OPENAI_API_KEY", 0.00063),
        ("google:gemini-2.5-flash", google, "GOOGLE_GEMINI_BASE_URL", "GOOGLE_API_KEY", 0.00165),
    ],
)
async def test_a_run_is_answered_and_priced(ask, monkeypatch, configure, name, reply, url_variable, key_variable, cost):
    with Provider(reply) as server:
        monkeypatch.setenv(url_variable, server.url)
        monkeypatch.setenv(key_variable, "a-test-key")
        configure(model=name, limits__model_timeout=1500, limits__time=5000)
        assert load_provider(load_settings()).model.base_url.startswith(server.url)
        record = await ask("Flights to Lisbon?")
        assert (record.status, record.cost_usd) == ("answered", cost)
        assert server.patience == (None if name.startswith("google") else 1500)  # Google does not send it.
        assert all("8192" in body for body in server.bodies)
        assert ("cache_control" in server.bodies[0]) == name.startswith("anthropic")

        server.status = 401
        assert key_variable.replace("_", "\\_") in (await ask("Flights to Lisbon?")).answer
        server.status, server.bodies = 500, []
        assert ((await ask("Flights to Lisbon?")).mode, len(server.bodies)) == ("direct", 3)
