"""A scripted model behind OpenAI's chat completions API. It bills as a provider would."""

import asyncio
import json
import re
import threading
from dataclasses import dataclass, field

from aiohttp import web

from tests.standins.judge import Judge, is_judging
from tests.standins.server import StandIn

KEY = "sk-test-0123456789abcdef"


@dataclass
class Reply:
    text: str | None = None
    calls: list = field(default_factory=list)
    status: int = 200
    raw: str | None = None
    finish: str | None = None
    output_tokens: int | None = None
    usage: bool = True
    cached_tokens: int = 0
    on_billed: object = None
    wait_for: threading.Event | None = None
    headers: dict = field(default_factory=dict)
    error: dict = field(default_factory=dict)
    """More fields of the error object, such as its code."""


def call(name, /, **arguments):
    return Reply(calls=[(name, arguments)])


def batch(*replies):
    return Reply(calls=[one for reply in replies for one in reply.calls])


def hung():
    return Reply(wait_for=threading.Event())


class Request(dict):
    @property
    def text(self):
        return "\n".join(message.get("content") or "" for message in self["messages"])

    @property
    def last(self):
        return self["messages"][-1]["content"]

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.get("tools", [])]

    @property
    def is_routing(self):
        return "Say who should handle" in self.text

    def cite(self, heading):
        """The number under which the passage with this last heading was shown, such as "[2]"."""
        return re.search(rf"^(\[\d+\]) (.* )?{re.escape(heading)}$", self.text, re.MULTILINE)[1]


def citing(template):
    """A reply in which each {Heading} becomes that passage's citation."""
    return lambda request: re.sub(r"\{(.+?)\}", lambda match: request.cite(match[1]), template)


class ModelServer(StandIn):
    def __init__(self):
        super().__init__()
        self.requests = []
        """All but the judge's, which `judge` keeps and answers."""
        self.judge = Judge()
        self.billed = []
        """For every call but the exam's, which no run pays for."""
        self.billed_for_exams = []
        self.route_to = None
        self.delay = 0
        self._script = []
        self._forever = None
        self.loaded = []
        """What Ollama would list as its running models."""
        self.app.router.add_post("/v1/chat/completions", self._complete)
        self.app.router.add_post("/openai/deployments/{name}/chat/completions", self._complete)  # Azure's.
        self.app.router.add_get("/api/ps", self._list_loaded)

    def script(self, *replies, then=None):
        """Each is a string, a Reply or a function of the request. `then` answers all later requests."""
        self._script, self._forever = list(replies), then

    @property
    def billed_micros(self):
        return sum(map(_micros, self.billed))

    @property
    def exam_micros(self):
        return sum(map(_micros, self.billed_for_exams))

    async def _list_loaded(self, _http):
        return web.json_response({"models": self.loaded})

    async def _complete(self, http):
        body = await http.read()
        request = Request(json.loads(body))
        if not is_judging(request):
            self.requests.append(request)
        if http.headers.get("Authorization") != f"Bearer {KEY}" and http.headers.get("api-key") != KEY:
            return _error(401, f"Incorrect API key provided: {http.headers.get('Authorization')}")
        if problem := _violation(request):
            return _error(400, problem)
        if is_judging(request):
            reply = self.judge(request)
        elif request.is_routing:
            reply = self.route_to
        else:
            reply = self._script.pop(0) if self._script else self._forever
        reply = reply(request) if callable(reply) else reply
        if reply is None:
            return _error(400, "The script has ended.")
        reply = Reply(reply) if isinstance(reply, str) else reply
        if reply.status != 200:
            return _error(reply.status, "Scripted failure.", reply.headers, **reply.error)

        message = {"role": "assistant", "content": reply.text}
        if reply.calls:
            message["tool_calls"] = [
                {
                    "id": f"call_{len(self.requests)}_{number}",
                    "type": "function",
                    "function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)},
                }
                for number, (name, args) in enumerate(reply.calls)
            ]
        written = min(reply.output_tokens or len(json.dumps(message)) // 4, _token_limit(request))
        usage = {"prompt_tokens": len(body) // 4, "completion_tokens": written}
        (self.billed_for_exams if request in self.judge.exams else self.billed).append(usage)
        if reply.on_billed:
            reply.on_billed(_micros(usage))
        while reply.wait_for and not reply.wait_for.is_set():
            await asyncio.sleep(0.01)
        await asyncio.sleep(self.delay)
        if reply.raw is not None:
            return web.Response(text=reply.raw, content_type="application/json")
        details = {"total_tokens": sum(usage.values()), "prompt_tokens_details": {"cached_tokens": reply.cached_tokens}}
        finish = reply.finish or ("tool_calls" if reply.calls else "stop")
        return web.json_response(
            {
                "id": "completion",
                "object": "chat.completion",
                "created": 1,
                "model": request["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": finish}],
                "usage": usage | details if reply.usage else None,
            }
        )


def _micros(usage):
    """At $1 for a million tokens in and $5 for a million out."""
    return usage["prompt_tokens"] + 5 * usage["completion_tokens"]


def _token_limit(request):
    return request.get("max_completion_tokens") or request.get("max_tokens")


def _violation(request):
    if not _token_limit(request):
        return "This stand-in requires a token limit."
    asked = [one["id"] for message in request["messages"] for one in message.get("tool_calls") or []]
    answered = [message["tool_call_id"] for message in request["messages"] if message["role"] == "tool"]
    return None if sorted(asked) == sorted(answered) else "Each tool call needs exactly one result."


def _error(status, message, headers=None, /, **fields):
    return web.json_response({"error": {"message": message, "type": "error"} | fields}, status=status, headers=headers)
