"""Calls Slack's Web API and downloads shared files, and waits out rate limits and passing faults."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from typing import Any, TypeVar

import aiohttp
import httpx
from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from deskmate.clock import off_the_clock
from deskmate.errors import SetupError
from deskmate.settings import Settings
from deskmate.tuning import tuning
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.files import require_size
from deskmate_tools.language import _
from deskmate_tools.text import storable

log = logging.getLogger(__name__)

T = TypeVar("T")
FAULTS = (SlackApiError, SlackRequestError, aiohttp.ClientError, TimeoutError)
OUTAGE_SECONDS = 24 * 3600
"""The patience for a call without which someone's message would be lost."""
_PASSING = {"internal_error", "fatal_error", "service_unavailable", "request_timeout"}
_DOWN_AFTER = 5
"""Seconds for which one call must keep failing before Slack counts as down."""
_WAITS_ITS_TURN = 10
"""With this much patience or more, waiting out a rate limit uses none of it."""


_failing_since: dict[object, float] = {}


class SlackRefusedError(Exception):
    """Slack said no, or stayed unreachable. The message is Slack's error code."""

    @property
    def code(self) -> str:
        return str(self)


class _Client(AsyncWebClient):
    async def api_call(self, api_method: str, **arguments: Any) -> AsyncSlackResponse:
        response = await super().api_call(api_method, **arguments)
        response.data = storable(response.data)
        return response


def calls_keep_failing() -> bool:
    return any(time.monotonic() - since > _DOWN_AFTER for since in _failing_since.values())


def web_client(settings: Settings) -> AsyncWebClient:
    if not settings.slack_bot_token:
        raise SetupError(
            "SLACK_BOT_TOKEN is not set. Run `deskmate manifest` to create the Slack app, install it, and copy "
            "its Bot User OAuth Token."
        )
    # The SDK's own retry would post a message twice.
    return _Client(settings.slack_bot_token.get_secret_value(), base_url=str(settings.slack_api_url), retry_handlers=[])


async def with_retries(
    call: Callable[[], Awaitable[T]], *, patience: float = 60, line: asyncio.Lock | None = None
) -> T:
    """Try for up to `patience` seconds. The call must be safe to make twice.

    Calls that share a rate limit share a `line`. Once it is hit they go one by one, first come first served.
    """
    deadline = time.monotonic() + patience
    pause, in_line = 0.25, False
    async with AsyncExitStack() as stack:
        stack.callback(_failing_since.pop, stack, None)
        while True:
            if line and patience >= _WAITS_ITS_TURN and not in_line and line.locked():
                with off_the_clock():
                    await stack.enter_async_context(line)
                deadline, in_line = time.monotonic() + patience, True
            try:
                return await call()
            except FAULTS as error:
                code, wait = _read(error)
            if code == "ratelimited" and patience >= _WAITS_ITS_TURN:
                if line and not in_line:
                    if line.locked():
                        continue
                    await stack.enter_async_context(line)
                    in_line = True
                wait = max(wait or 0, 0.25)
                deadline += wait
            elif wait is None or time.monotonic() + (wait := max(wait, pause)) > deadline:
                raise SlackRefusedError(code)
            else:
                _failing_since.setdefault(stack, time.monotonic())
                pause = min(2 * pause, tuning.slack_longest_pause)
            log.info("Slack: %s. Trying again in %g s.", code, wait)
            with off_the_clock():
                await asyncio.sleep(wait)


def was_rejected(error: Exception) -> bool:
    """Whether Slack certainly did not act on the call."""
    code, wait = _read(error)
    return wait is None or code == "ratelimited"


def _read(error: Exception) -> tuple[str, float | None]:
    """The error's code, and how long to wait if trying again may help."""
    if not isinstance(error, SlackApiError):
        return "unreachable", 0
    response = error.response
    status = getattr(response, "status_code", 500)
    if status == 429:
        wait = {name.lower(): value for name, value in response.headers.items()}.get("retry-after", "1")
        return "ratelimited", float(wait)
    code = response.data.get("error") if isinstance(getattr(response, "data", None), dict) else None
    if code in ("ratelimited", "rate_limited"):
        return "ratelimited", 1
    return code or f"http_{status}", 0 if status >= 500 or not code or code in _PASSING else None


_MOST_REDIRECTS = 5
_SLACK_HOSTS = (".slack.com", ".slack-edge.com", ".slack-files.com")


async def download(client: AsyncWebClient, file_id: str) -> tuple[str, bytes]:
    """The file's name and bytes. A `ToolError` says why there are none."""
    file = (await with_retries(lambda: client.files_info(file=file_id)))["file"]
    name, url = (
        file.get("name") or file_id,
        httpx.URL(file.get("url_private_download") or file.get("url_private") or ""),
    )
    if file.get("is_external") or not _is_slacks(client, url):
        raise ToolError(
            _("{name} is a link to another service. Export it and upload the file itself.").format(name=name)
        )
    try:
        require_size(name, file["size"])
    except ToolError as error:
        raise ToolError(f"{name}: {error}.") from None
    failed = ToolError(_("{name} could not be downloaded from Slack. Please upload it again.").format(name=name))
    try:
        async with await asyncio.to_thread(httpx.AsyncClient, timeout=60) as http:
            for _redirect in range(_MOST_REDIRECTS):
                response = await http.get(url, headers={"Authorization": f"Bearer {client.token}"})
                if not response.next_request or not _is_slacks(client, url := response.next_request.url):
                    break
        data = response.raise_for_status().content
    except httpx.HTTPError:
        raise failed from None
    # Without the scope to read files, Slack answers with its sign-in page.
    if "text/html" in response.headers.get("content-type", "") and len(data) != file["size"]:
        raise failed
    return name, data


def _is_slacks(client: AsyncWebClient, url: httpx.URL) -> bool:
    """The download carries the bot's token, and a linked file's address can point anywhere."""
    api = httpx.URL(client.base_url)
    if api.host != "slack.com":
        return (url.scheme, url.netloc) == (api.scheme, api.netloc)
    return url.scheme == "https" and f".{url.host}".endswith(_SLACK_HOSTS)


async def message_at(client: AsyncWebClient, channel: str, ts: str, thread_ts: str) -> dict[str, Any]:
    """Empty if it is gone, or Slack will not show it."""
    with suppress(SlackRefusedError):
        page = await with_retries(
            lambda: client.conversations_replies(channel=channel, ts=thread_ts, oldest=ts, latest=ts, inclusive=True)
        )
        return next((message for message in page["messages"] if message["ts"] == ts), {})
    return {}
