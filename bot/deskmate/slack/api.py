"""Calls Slack's Web API patiently: it waits out rate limits and passing faults."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

import aiohttp
from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.web.async_client import AsyncWebClient

from deskmate.errors import SetupError
from deskmate.settings import Settings

log = logging.getLogger(__name__)

T = TypeVar("T")
FAULTS = (SlackApiError, SlackRequestError, aiohttp.ClientError, TimeoutError)
_PASSING = {"ratelimited", "internal_error", "fatal_error", "service_unavailable", "request_timeout"}
_LONGEST_PAUSE = 60


class SlackRefusedError(Exception):
    """Slack said no, or stayed unreachable. The message is Slack's error code."""

    @property
    def code(self) -> str:
        return str(self)


def web_client(settings: Settings) -> AsyncWebClient:
    if not settings.slack_bot_token:
        raise SetupError(
            "SLACK_BOT_TOKEN is not set. Run `deskmate manifest` to create the Slack app, install it, and copy "
            "its Bot User OAuth Token."
        )
    # The SDK's own retry would post a message twice.
    return AsyncWebClient(
        settings.slack_bot_token.get_secret_value(), base_url=str(settings.slack_api_url), retry_handlers=[]
    )


async def patiently(call: Callable[[], Awaitable[T]], *, patience: float = 60) -> T:
    """Try for up to `patience` seconds. The call must be safe to make twice."""
    deadline = time.monotonic() + patience
    pause = 0.25
    while True:
        try:
            return await call()
        except FAULTS as error:
            code, wait = _read(error)
            wait = None if wait is None else max(wait, pause)
            if wait is None or time.monotonic() + wait > deadline:
                raise SlackRefusedError(code) from None
            log.info("Slack: %s. Trying again in %g s.", code, wait)
        await asyncio.sleep(wait)
        pause = min(2 * pause, _LONGEST_PAUSE)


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
    return code or f"http_{status}", 0 if status >= 500 or not code or code in _PASSING else None
