"""Connects the bot to Slack, in Socket Mode or HTTP mode."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Literal

from aiohttp import ClientSession, ClientTimeout
from fastapi import FastAPI, Request, Response
from slack_bolt.adapter.fastapi.async_handler import AsyncSlackRequestHandler
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.web.async_client import AsyncWebClient

from deskmate.app import App
from deskmate.errors import SetupError
from deskmate.ops.metrics import Metrics
from deskmate.runtime.jobs import Jobs
from deskmate.runtime.queue import WorkQueue
from deskmate.settings import Settings
from deskmate.slack.actions import Actions
from deskmate.slack.api import SlackRefusedError, calls_keep_failing, web_client, with_retries
from deskmate.slack.context import SlackContext
from deskmate.slack.delivery import Delivery
from deskmate.slack.features.answer_buttons import AnswerButtons, Feedback
from deskmate.slack.features.choices import Choices
from deskmate.slack.features.home import Home
from deskmate.slack.features.notices import Notices
from deskmate.slack.features.review import Corrections, Reviewing
from deskmate.slack.features.sources import OpenSources
from deskmate.slack.inbound.acknowledging import Acknowledger
from deskmate.slack.inbound.intake import Intake
from deskmate.slack.inbound.messages import Messages
from deskmate.slack.manifest import EVENTS_PATH, SCOPES
from deskmate.slack.outbound.outbox import Outbox
from deskmate.slack.outbound.posts import Posts
from deskmate.slack.payloads import Click
from deskmate.slack.progress import ProgressRegistry
from deskmate.slack.referrals import SlackReferrals
from deskmate.slack.turns import Turns
from deskmate.slack.workspace import Identity, Workspace, identify
from deskmate.tuning import tuning


def slack_mode(settings: Settings) -> Literal["Socket Mode", "HTTP mode"]:
    if settings.slack_app_token:
        return "Socket Mode"
    if settings.slack_signing_secret:
        return "HTTP mode"
    raise SetupError(
        "Set SLACK_APP_TOKEN for Socket Mode (an app-level token with connections:write, from the app's Basic "
        "Information page), or SLACK_SIGNING_SECRET for HTTP mode."
    )


async def verify_slack(settings: Settings) -> Identity:
    """Checks the tokens and the scopes."""
    client = web_client(settings)
    slack_mode(settings)
    identity = await identify(client)
    if identity.scopes is not None and (missing := sorted(set(SCOPES) - identity.scopes)):
        raise SetupError(
            f"SLACK_BOT_TOKEN lacks the scopes {', '.join(missing)}. Paste the output of `deskmate manifest` into "
            "the app's App Manifest page and reinstall the app."
        )
    if settings.slack_app_token:
        # Socket Mode's own client would retry a wrong token for ever.
        token = settings.slack_app_token.get_secret_value()
        try:
            await with_retries(lambda: client.apps_connections_open(app_token=token), patience=3)
        except SlackRefusedError as refusal:
            raise SetupError(
                f"Slack rejected SLACK_APP_TOKEN ({refusal.code}). It must start with xapp- and have the scope "
                "connections:write."
            ) from None
    return identity


async def verify_channels(settings: Settings, channels: Mapping[str, str]) -> None:
    """Checks that the bot can post in each. They come by their settings' names."""
    client, faults = web_client(settings), []
    for setting, channel in channels.items():
        try:
            info = (await with_retries(partial(client.conversations_info, channel=channel), patience=3))["channel"]
        except SlackRefusedError as refusal:
            fault = refusal.code
        else:
            if info.get("is_member", True) and not info.get("is_archived"):
                continue
            fault = "archived" if info.get("is_archived") else "not_in_channel"
        faults.append(f"{channel} in DESKMATE_{setting.upper()} ({fault})")
    if faults:
        raise SetupError(f"The bot cannot post to {' or '.join(faults)}. Check the ID, and invite the bot there.")


class _SocketClient(SocketModeClient):
    """An address works once, and the SDK would retry a used one for ever. Here it has expired by the next try."""

    _address: tuple[str | None, float] = (None, 0)

    @property  # type: ignore[override]
    def wss_uri(self) -> str | None:
        address, issued = self._address
        return address if time.monotonic() - issued < self.ping_interval / 2 else None

    @wss_uri.setter
    def wss_uri(self, address: str | None) -> None:
        self._address = address, time.monotonic()


class _SocketHandler(AsyncSocketModeHandler):
    def __init__(self, app: AsyncApp, token: str) -> None:
        self.app, self.app_token = app, token
        self.client = _SocketClient(token, app.logger, app.client, ping_interval=tuning.slack_ping)
        self.client.socket_mode_request_listeners.append(self.handle)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Connection:
    corrections: Corrections
    client: AsyncWebClient
    acknowledger: Acknowledger
    socket: AsyncSocketModeHandler | None

    async def api_answers(self) -> bool:
        try:
            await with_retries(self.client.auth_test, patience=0.5)
        except SlackRefusedError as refusal:
            return refusal.code == "ratelimited"
        return not calls_keep_failing()

    async def is_connected(self) -> bool:
        return self.socket is None or bool(await self.socket.client.is_connected())


@asynccontextmanager
async def connect_slack(
    app: App, identity: Identity, queue: WorkQueue, jobs: Jobs, metrics: Metrics, web: FastAPI
) -> AsyncIterator[Connection]:
    """Runs the queue and receives events. In HTTP mode they arrive through `web`."""
    client = web_client(app.settings)
    outbox, workspace = Outbox(client, app.engine), Workspace(client, identity, app)
    posts = Posts(client, outbox, queue)
    slack = SlackContext(app, client, workspace, outbox, posts, queue, metrics, Actions(client, posts, workspace))
    registry, corrections = ProgressRegistry(slack), Corrections(slack)
    bolt = _with_features(slack, registry, corrections, jobs).bolt_app()

    async with AsyncExitStack() as stack:
        # One pool of connections: the SDK would otherwise open a new one for every call.
        client.session = await stack.enter_async_context(ClientSession(timeout=ClientTimeout(client.timeout)))
        await stack.enter_async_context(queue.running())
        stack.callback(asyncio.create_task(registry.listen_for_stops()).cancel)
        await bolt.resume()
        socket = None
        if token := app.settings.slack_app_token:
            socket = _SocketHandler(bolt, token.get_secret_value())
            stack.push_async_callback(socket.close_async)
            await socket.connect_async()  # type: ignore[no-untyped-call]
        else:
            handler = AsyncSlackRequestHandler(bolt)

            @web.post(EVENTS_PATH)
            async def events(request: Request) -> Response:
                return await handler.handle(request)

        yield Connection(corrections, client, bolt, socket)


def _with_features(slack: SlackContext, registry: ProgressRegistry, corrections: Corrections, jobs: Jobs) -> Intake:
    """Each adds its own listeners and queue handlers to the context."""
    referrals = SlackReferrals(slack, jobs)
    notices = Notices(slack, referrals.upkeep)
    Delivery(slack, notices.warn_if_budget_is_low)
    turns = Turns(slack, registry, referrals.upkeep)
    Messages(slack, turns)
    choices = Choices(slack, turns)
    Feedback(slack)
    AnswerButtons(slack)
    OpenSources(slack)
    Home(slack, referrals.lists)
    Reviewing(slack, corrections)
    slack.queue.handle(Click, slack.do_click)
    jobs.every(600, "approvals", choices.expire_approvals)
    jobs.once_a_day("digest", notices.send_digest, weekday="mon", hour=9)
    return Intake(slack, registry, referrals)
