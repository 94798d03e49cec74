"""Anthropic, Google and OpenAI's Responses API: a call of getFlights, then a reply, and the judge's rulings."""

import json
import re

from aiohttp import web

from tests.standins.judge import Judge
from tests.standins.model import Request, call
from tests.standins.server import StandIn

ARGUMENTS = {"origin": "London", "destination": "Lisbon"}
FLIGHTS_CALL = call("getFlights", **ARGUMENTS)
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
    function_call = {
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
        "output": [function_call if first else text],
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
        self.bodies, self.status, self.reply = [], 200, reply
        self.patience, self.judge, self.judged = None, Judge(), []
        self.app.router.add_post("/{path:.*}", self._answer)

    def stand_in_for_all(self, monkeypatch):
        for prefix in ("ANTHROPIC", "OPENAI", "GOOGLE_GEMINI", "OLLAMA"):
            monkeypatch.setenv(f"{prefix}_BASE_URL", self.url)
        for prefix in ("ANTHROPIC", "OPENAI", "GOOGLE"):
            monkeypatch.setenv(f"{prefix}_API_KEY", "a-test-key")

    async def _answer(self, request):
        body = await request.text()
        if case := re.search(r'"Question: (?:[^"\\]|\\.)*?\\nReply:\\nR1 (?:[^"\\]|\\.)*"', body):
            self.judged.append(body)
            ruling = self.judge(Request(messages=[{"content": json.loads(case[0])}]))
            return web.json_response(self.reply(False, ruling))
        self.bodies.append(body)
        self.patience = float(request.headers.get("X-Stainless-Read-Timeout", 0)) or None
        failure = {"type": "error", "error": {"code": self.status, "type": "error", "message": "No."}}
        return web.json_response(
            self.reply(len(self.bodies) == 1, TEXT) if self.status == 200 else failure, status=self.status
        )
