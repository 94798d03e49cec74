"""Sends each message and file once, across retries and crashes.

Slack has no idempotency key. So the intent is stored first, each message carries its key as
metadata, and after an attempt with an unknown outcome the thread is searched before trying again.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from slack_sdk.web.async_client import AsyncWebClient
from sqlalchemy import Engine
from sqlmodel import Session, col, update

from deskmate.slack.api import FAULTS, SlackRefusedError, patiently, was_rejected
from deskmate.slack.splitting import split
from deskmate.store.tables import SlackPostRow

log = logging.getLogger(__name__)

Block = dict[str, Any]
_MARKER = "deskmate_post"
_OUTAGE_SECONDS = 24 * 3600
_UPLOAD_SECONDS = 10


@dataclass(frozen=True)
class Target:
    channel: str
    thread_ts: str | None = None


def section(mrkdwn: str) -> Block:
    # Without `verbatim`, Slack would turn a plain "@here" into a mention.
    return {"type": "section", "text": {"type": "mrkdwn", "text": mrkdwn, "verbatim": True}, "expand": True}


def small_print(mrkdwn: str) -> Block:
    return {"type": "context", "elements": [{"type": "mrkdwn", "text": mrkdwn, "verbatim": True}]}


def buttons(labels: dict[str, str], value: str) -> Block:
    """By action id. The first is the main one."""
    elements = [
        {"type": "button", "action_id": action, "text": {"type": "plain_text", "text": label}, "value": value}
        for action, label in labels.items()
    ]
    return {"type": "actions", "elements": [elements[0] | {"style": "primary"}, *elements[1:]]}


class Outbox:
    def __init__(self, client: AsyncWebClient, engine: Engine) -> None:
        self._client = client
        self._engine = engine

    async def post_long(self, key: str, target: Target, mrkdwn: str, footer: str = "") -> None:
        chunks = split(mrkdwn)
        for number, chunk in enumerate(chunks, 1):
            await self.post(f"{key}:{number}", target, chunk, footer if number == len(chunks) else "")

    async def post(self, key: str, target: Target, mrkdwn: str, footer: str = "", actions: Block | None = None) -> str:
        """Returns the message's timestamp."""

        async def send(blocks: list[Block] | None) -> str:
            response = await self._client.chat_postMessage(
                channel=target.channel,
                thread_ts=target.thread_ts,
                text=f"{mrkdwn}\n{footer}".rstrip(),
                blocks=blocks,
                unfurl_links=False,
                unfurl_media=False,
                metadata={"event_type": _MARKER, "event_payload": {"key": key}},
            )
            return str(response["ts"])

        def find(message: dict[str, Any]) -> str | None:
            marked = message.get("metadata", {}).get("event_payload", {}).get("key") == key
            return str(message["ts"]) if marked else None

        blocks = [section(mrkdwn), *filter(None, [actions, small_print(footer) if footer else None])]
        try:
            return await self._once(key, target, lambda: send(blocks), find, _OUTAGE_SECONDS)
        except SlackRefusedError as refusal:
            if "blocks" not in refusal.code:
                raise
            return await self._once(key, target, lambda: send(None), find, _OUTAGE_SECONDS)

    async def upload(self, key: str, target: Target, name: str, title: str, content: str) -> None:
        async def send() -> str:
            response = await self._client.files_upload_v2(
                channel=target.channel,
                thread_ts=target.thread_ts,
                filename=name,
                title=title,
                content=content,
            )
            return str(response["files"][0]["id"])

        def find(message: dict[str, Any]) -> str | None:
            return next((str(file["id"]) for file in message.get("files", []) if file.get("name") == name), None)

        await self._once(key, target, send, find, _UPLOAD_SECONDS)

    async def _once(
        self,
        key: str,
        target: Target,
        send: Callable[[], Awaitable[str]],
        find: Callable[[dict[str, Any]], str | None],
        patience: float,
    ) -> str:
        intent, in_doubt = await asyncio.to_thread(self._intend, key, target.channel)
        if intent.sent_id:
            return intent.sent_id

        async def attempt() -> str:
            nonlocal in_doubt
            if in_doubt and (found := await self._search(target, intent.created_at, find)):
                return found
            try:
                return await send()
            except FAULTS as error:
                in_doubt = in_doubt or not was_rejected(error)
                raise

        sent_id = await patiently(attempt, patience=patience)
        await asyncio.to_thread(self._confirm, key, sent_id)
        return sent_id

    async def _search(
        self, target: Target, since: datetime, find: Callable[[dict[str, Any]], str | None]
    ) -> str | None:
        oldest = f"{since.timestamp() - 300:.6f}"  # Slack's clock and ours may differ.
        common: dict[str, Any] = {
            "channel": target.channel,
            "oldest": oldest,
            "include_all_metadata": True,
            "limit": 200,
        }
        try:
            if target.thread_ts:
                pages = await self._client.conversations_replies(ts=target.thread_ts, **common)
            else:
                pages = await self._client.conversations_history(**common)
            async for page in pages:
                for message in page["messages"]:
                    if found := find(message):
                        return found
        except FAULTS as error:
            if not was_rejected(error) or "ratelimited" in str(error):
                raise
            log.warning("Slack would not show whether a post arrived, so it may appear twice.")
        return None

    def _intend(self, key: str, channel: str) -> tuple[SlackPostRow, bool]:
        with Session(self._engine, expire_on_commit=False) as session:
            if earlier := session.get(SlackPostRow, key):
                return earlier, True
            session.add(row := SlackPostRow(key=key, channel=channel, created_at=datetime.now(UTC)))
            session.commit()
            return row, False

    def _confirm(self, key: str, sent_id: str) -> None:
        with Session(self._engine) as session, session.begin():
            session.exec(update(SlackPostRow).where(col(SlackPostRow.key) == key).values(sent_id=sent_id))
