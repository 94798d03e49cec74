"""Plain messages on the delivery queue: a post, an ephemeral message, and a change to an earlier post."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel
from slack_sdk.web.async_client import AsyncWebClient

from deskmate.runtime.queue import WorkQueue
from deskmate.slack.api import SlackRefusedError, with_retries
from deskmate.slack.outbound.blocks import Block, section, sections
from deskmate.slack.outbound.outbox import Outbox, Target, preview
from deskmate.store.transactions import retry_on_outage
from deskmate.tuning import tuning
from deskmate_domains.contract import File

log = logging.getLogger(__name__)


class Post(BaseModel):
    key: str
    target: Target
    mrkdwn: str
    footer: str = ""
    actions: Block | None = None
    files: list[File] = []


class Ephemeral(BaseModel):
    target: Target
    user: str
    blocks: list[Block]


class Update(BaseModel):
    channel: str
    ts: str
    mrkdwn: str
    more: list[Block]


class Posts:
    """Queues messages, so that whoever sends one does not wait for Slack."""

    def __init__(self, client: AsyncWebClient, outbox: Outbox, queue: WorkQueue) -> None:
        self._client = client
        self._outbox = outbox
        self._queue = queue
        queue.handle_delivery(Post, self._post)
        queue.handle_delivery(Ephemeral, self.ephemeral_now)
        queue.handle_delivery(Update, self._update)

    async def post(
        self, key: str, target: Target, mrkdwn: str, footer: str = "", actions: Block | None = None, *files: File
    ) -> None:
        post = Post(key=key, target=target, mrkdwn=mrkdwn, footer=footer, actions=actions, files=list(files))
        await self.queue(target.lane, post)

    async def ephemeral(self, target: Target, user_id: str, mrkdwn: str, *more: Block) -> None:
        """For one person's eyes. It answers what they just did, so it is tried at once, and queued if that fails."""
        item = Ephemeral(target=target, user=user_id, blocks=[section(mrkdwn), *more])
        try:
            await asyncio.wait_for(self._send(item, patience=0), tuning.ephemeral_at_once)
        except (SlackRefusedError, TimeoutError):
            await self.queue(f"ephemeral:{user_id}", item)

    async def update(self, channel: str, ts: str, mrkdwn: str, *more: Block) -> None:
        """Replaces a message's text and its buttons."""
        await self.queue(f"update:{channel}:{ts}", Update(channel=channel, ts=ts, mrkdwn=mrkdwn, more=list(more)))

    async def queue(self, lane: str, item: BaseModel) -> None:
        await retry_on_outage(lambda: self._queue.deliver(lane, item))

    async def ephemeral_now(self, item: Ephemeral) -> None:
        """For a handler on the delivery queue."""
        with suppress(SlackRefusedError):
            await self._send(item, tuning.passing_post_patience)

    async def _send(self, item: Ephemeral, patience: float) -> None:
        place, text = item.target, item.blocks[0]["text"]["text"]
        await with_retries(
            lambda: self._client.chat_postEphemeral(
                channel=place.channel, thread_ts=place.thread_ts, user=item.user, text=text, blocks=item.blocks
            ),
            patience=patience,
        )

    async def upload(self, key: str, target: Target, files: Sequence[File]) -> None:
        """For a handler on the delivery queue."""
        try:
            for number, file in enumerate(files):
                await self._outbox.upload(f"{key}:file:{number}", target, file.name, file.name, file.content)
        except SlackRefusedError as refusal:
            log.error("Slack refused a file of %s: %s", key, refusal.code)

    async def _post(self, item: Post) -> None:
        try:
            await self._outbox.post_long(item.key, item.target, item.mrkdwn, item.footer, item.actions)
        except SlackRefusedError as refusal:
            log.error("Slack refused the message %s: %s", item.key, refusal.code)
        else:
            await self.upload(item.key, item.target, item.files)

    async def _update(self, item: Update) -> None:
        await update_message(self._client, item.channel, item.ts, item.mrkdwn, *item.more)


async def update_message(client: AsyncWebClient, channel: str, ts: str, mrkdwn: str, *more: Block) -> None:
    """For a task that holds no worker."""
    blocks = [*sections(mrkdwn), *more]
    with suppress(SlackRefusedError):
        await with_retries(
            lambda: client.chat_update(channel=channel, ts=ts, text=preview(mrkdwn), blocks=blocks),
            patience=tuning.passing_post_patience,
        )
