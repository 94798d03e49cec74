"""A tool call, a reply and its judging through the other providers' real clients, priced from the built-in list."""

import json
import re

import pytest
from aiohttp import web

from deskmate.models.provider import load_provider
from deskmate.settings import load_settings
from tests.standins.judge import Judge
from tests.standins.model import Request
from tests.standins.server import StandIn

ARGUMENTS = {"origin": "London", "destination": "Lisbon"}
TEXT = "A return is £142."


def anthropic(first, words):
    part = (
        {"type": "tool_use", "id": "t", "name": "getFlights", "input": ARGUMENTS}
        if first
        else {"type": "text", "text": words}
    )
    envelope = {"id": "m", "type": "message", "role": "assistant", "model": "claude-haiku-4-5", "content": [part]}
    return envelope | {
        "stop_reason": "tool_use" if first else "end_turn",
        "usage": {"input_tokens": 1000, "output_tokens": 100},
    }


def openai(first, words):
    call = {
        "type": "function_call",
        "id": "f",
        "call_id": "t",
        "name": "getFlights",
        "arguments": '{"origin": "London", "destination": "Lisbon"}',
    }
    text = {
        "type": "message",
        "id": "x",
        "role": "assistant",
        "status": "completed",
        "content": [{"type": "output_text", "text": words, "annotations": []}],
    }
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    envelope = {"id": "r", "object": "response", "created_at": 1, "model": "gpt-4o-mini", "status": "completed"}
    return envelope | {
        "output": [call if first else text],
        "usage": usage,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }


def google(first, words):
    part = {"functionCall": {"name": "getFlights", "args": ARGUMENTS}} if first else {"text": words}
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 100, "totalTokenCount": 1100}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": usage,
    }


class Provider(StandIn):
    def __init__(self, reply):
        super().__init__()
        self.bodies, self.status, self._reply = [], 200, reply
        self.patience, self.judge = None, Judge()
        self.app.router.add_post("/{path:.*}", self._answer)

    async def _answer(self, request):
        body = await request.text()
        if case := re.search(r'"Question: (?:[^"\\]|\\.)*?\\nReply:\\nR1 (?:[^"\\]|\\.)*"', body):
            ruling = self.judge(Request(messages=[{"content": json.loads(case[0])}]))
            return web.json_response(self._reply(False, ruling))
        self.bodies.append(body)
        self.patience = float(request.headers.get("X-Stainless-Read-Timeout", 0)) or None
        failure = {"type": "error", "error": {"code": self.status, "type": "error", "message": "No."}}
        return web.json_response(
            self._reply(len(self.bodies) == 1, TEXT) if self.status == 200 else failure, status=self.status
        )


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
        assert all("2048" in body for body in server.bodies)
        assert ("cache_control" in server.bodies[0]) == name.startswith("anthropic")

        server.status = 401
        assert key_variable.replace("_", "\\_") in (await ask("Flights to Lisbon?")).answer
        server.status, server.bodies = 500, []
        assert ((await ask("Flights to Lisbon?")).mode, len(server.bodies)) == ("direct", 3)
