"""Connects the bot to Slack, in Socket Mode or HTTP mode."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal

from fastapi import FastAPI, Request, Response
from slack_bolt.adapter.fastapi.async_handler import AsyncSlackRequestHandler
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler

from deskmate.app import App
from deskmate.errors import SetupError
from deskmate.settings import Settings
from deskmate.slack.api import SlackRefusedError, patiently, web_client
from deskmate.slack.incoming import Click, SlackMessage, SlashCommand
from deskmate.slack.intake import Intake
from deskmate.slack.manifest import EVENTS_PATH, SCOPES
from deskmate.slack.modals import Modals
from deskmate.slack.replies import Replies
from deskmate.slack.workspace import Identity, Workspace, identify
from deskmate.work_queue import WorkQueue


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
            await patiently(lambda: client.apps_connections_open(app_token=token), patience=3)
        except SlackRefusedError as refusal:
            raise SetupError(
                f"Slack rejected SLACK_APP_TOKEN ({refusal.code}). It must start with xapp- and have the scope "
                "connections:write."
            ) from None
    return identity


@asynccontextmanager
async def connect_slack(app: App, identity: Identity, queue: WorkQueue, web: FastAPI) -> AsyncIterator[None]:
    """Runs the queue and receives events. In HTTP mode they arrive through `web`."""
    client = web_client(app.settings)
    workspace = Workspace(client, identity, app.settings)
    replies = Replies(app, client, workspace, queue)
    queue.handle(SlackMessage, replies.answer)
    queue.handle(SlashCommand, replies.start_thread)
    queue.handle(Click, replies.click)
    bolt = Intake(app, identity, queue, Modals(app, client, workspace, queue)).bolt_app(client)
    async with queue.running():
        if not app.settings.slack_app_token:
            handler = AsyncSlackRequestHandler(bolt)

            @web.post(EVENTS_PATH)
            async def events(request: Request) -> Response:
                return await handler.handle(request)

            yield
            return
        socket = AsyncSocketModeHandler(bolt, app.settings.slack_app_token.get_secret_value())
        try:
            await socket.connect_async()  # type: ignore[no-untyped-call]
            yield
        finally:
            await socket.close_async()  # type: ignore[no-untyped-call]
