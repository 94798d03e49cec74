"""Sends each message and file once, across retries and crashes.

Slack has no idempotency key. So the intent is stored first, each message carries its key as
metadata, and after an attempt with an unknown outcome the thread is searched before trying again.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from slack_sdk.web.async_client import AsyncWebClient
from sqlalchemy import Engine, bindparam
from sqlmodel import Session, col, update

from deskmate.slack.api import FAULTS, OUTAGE_SECONDS, SlackRefusedError, was_rejected, with_retries
from deskmate.slack.outbound.blocks import Block, sections, small_print
from deskmate.slack.outbound.mrkdwn import split
from deskmate.store.tables import SlackPostRow
from deskmate.store.transactions import retry_in_thread
from deskmate.tuning import tuning
from deskmate_tools.sql import upsert

log = logging.getLogger(__name__)

Finder = Callable[[dict[str, Any]], str | None]

Check = Callable[[], Awaitable[None]]
"""Runs just before each attempt to send, and raises if the message must no longer go."""

_MARKER = "deskmate_post"
_CONFIRM = update(SlackPostRow).where(col(SlackPostRow.key) == bindparam("post")).values(sent_id=bindparam("id"))


@dataclass(frozen=True)
class Target:
    """A channel, or a thread in it."""

    channel: str
    thread_ts: str | None = None

    @property
    def lane(self) -> str:
        return f"{self.channel}:{self.thread_ts}"


@dataclass(frozen=True)
class Extras:
    """The newer blocks of a message. Where Slack refuses them, it is sent again with plain ones."""

    table: tuple[str, Block] | None = None
    """A part of the mrkdwn, and the block that reads better."""
    feedback: tuple[Block, Block] | None = None
    """With its plain form."""


def _layouts(mrkdwn: str, footer: str, actions: Block | None, extras: Extras) -> list[list[Block] | None]:
    """The best first. The last is the text alone."""
    thumbs, simple_thumbs = extras.feedback or (None, None)
    body, below = sections(mrkdwn), small_print(footer) if footer else None
    simple = [*body, *filter(None, [actions, simple_thumbs, below])]
    if extras.table and extras.table[0] in mrkdwn:
        before, _table, after = (part.strip() for part in mrkdwn.partition(extras.table[0]))
        body = [*(sections(before) if before else []), extras.table[1], *(sections(after) if after else [])]
    best = [*body, *filter(None, [actions, thumbs, below])]
    return [simple, None] if best == simple else [best, simple, None]


def preview(mrkdwn: str) -> str:
    """A message's `text`, which holds less than its blocks can."""
    return split(mrkdwn)[0] if len(mrkdwn) > 3500 else mrkdwn


class Outbox:
    def __init__(self, client: AsyncWebClient, engine: Engine) -> None:
        self._client = client
        self._engine = engine
        self._insert = upsert(engine, SlackPostRow).on_conflict_do_nothing().returning(col(SlackPostRow.key))
        self._posting: Counter[str] = Counter()
        self._lines: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def is_busy(self, channel: str) -> bool:
        return channel in self._posting

    async def post_long(
        self,
        key: str,
        target: Target,
        mrkdwn: str,
        footer: str = "",
        actions: Block | None = None,
        log_of: str | None = None,
        check: Check | None = None,
        extras: Extras | None = None,
    ) -> None:
        *chunks, last = split(mrkdwn)
        for number, chunk in enumerate(chunks, 1):
            await self.post(f"{key}:{number}", target, chunk, log_of=log_of, check=check)
        await self.post(
            f"{key}:{len(chunks) + 1}", target, last, footer, actions, log_of=log_of, check=check, extras=extras
        )

    async def post(
        self,
        key: str,
        target: Target,
        mrkdwn: str,
        footer: str = "",
        actions: Block | None = None,
        *,
        patience: float = OUTAGE_SECONDS,
        log_of: str | None = None,
        check: Check | None = None,
        extras: Extras | None = None,
    ) -> str:
        """Posts one message, and returns its timestamp."""

        async def send(blocks: list[Block] | None) -> str:
            if check:
                await check()
            response = await self._client.chat_postMessage(
                channel=target.channel,
                thread_ts=target.thread_ts,
                text=f"{preview(mrkdwn)}\n{footer}".rstrip(),
                blocks=blocks,
                unfurl_links=False,
                unfurl_media=False,
                metadata={"event_type": _MARKER, "event_payload": {"key": key}},
            )
            return str(response["ts"])

        *layouts, bare = _layouts(mrkdwn, footer, actions, extras or Extras())
        once = partial(self._once, key, target, partial(_marked, key), patience, log_of, line=target.channel)
        self._posting += Counter([target.channel] if patience else [])
        try:
            for blocks in layouts:
                try:
                    return await once(partial(send, blocks))
                except SlackRefusedError as refusal:
                    if "block" not in refusal.code:
                        raise
            return await once(partial(send, bare))
        finally:
            self._posting -= Counter([target.channel] if patience else [])

    async def upload(
        self,
        key: str,
        target: Target,
        name: str,
        title: str,
        content: str | bytes,
        log_of: str | None = None,
        check: Check | None = None,
    ) -> None:
        async def send() -> str:
            if check:
                await check()
            response = await self._client.files_upload_v2(
                channel=target.channel, thread_ts=target.thread_ts, filename=name, title=title, content=content
            )
            return str(response["files"][0]["id"])

        def find(message: dict[str, Any]) -> str | None:
            return next((str(file["id"]) for file in message.get("files", []) if file.get("name") == name), None)

        looks = (0, tuning.upload_sharing)
        await self._once(key, target, find, tuning.upload_shows, log_of, send, "uploads", looks, must_know=True)

    async def was_begun(self, key: str) -> bool:
        return await retry_in_thread(self._intent, key) is not None

    async def find(self, key: str, target: Target) -> str | None:
        """The timestamp of a message that may have been posted."""
        if not (intent := await retry_in_thread(self._intent, key)):
            return None
        return intent.sent_id or await with_retries(
            partial(self._search, target, intent.created_at, partial(_marked, key))
        )

    async def _once(
        self,
        key: str,
        target: Target,
        find: Finder,
        patience: float,
        log_of: str | None,
        send: Callable[[], Awaitable[str]],
        line: str,
        looks: Sequence[float] = (0,),
        must_know: bool = False,
    ) -> str:
        """`looks` is the pause before each search for an attempt whose outcome is unknown.

        With `must_know`, it fails only once it has seen that nothing arrived, so the caller can send something else.
        """
        intent, in_doubt = await retry_in_thread(self._intend, key, target.channel, log_of)
        if intent.sent_id:
            return intent.sent_id

        async def look() -> str | None:
            for pause in looks if in_doubt else ():
                await asyncio.sleep(pause)
                if found := await self._search(target, intent.created_at, find):
                    return found
            return None

        async def attempt() -> str:
            nonlocal in_doubt
            if found := await look():
                return found
            try:
                return await send()
            except FAULTS as error:
                in_doubt = in_doubt or not was_rejected(error)
                raise

        try:
            sent_id = await with_retries(attempt, patience=patience, line=self._lines.setdefault(line, asyncio.Lock()))
        except SlackRefusedError:
            if not (must_know and (arrived := await with_retries(look, patience=OUTAGE_SECONDS))):
                raise
            sent_id = arrived
        await retry_in_thread(self._confirm, key, sent_id)
        return sent_id

    async def _search(self, target: Target, since: datetime, find: Finder) -> str | None:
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

    def _intend(self, key: str, channel: str, log_of: str | None) -> tuple[SlackPostRow, bool]:
        """The intent, and whether it was there before."""
        row = SlackPostRow(key=key, channel=channel, created_at=datetime.now(UTC), log_of=log_of)
        with self._engine.begin() as connection:
            is_new = connection.execute(self._insert, row.model_dump()).first()
        return (row, False) if is_new else (self._intent(key) or row, True)

    def _intent(self, key: str) -> SlackPostRow | None:
        with Session(self._engine) as session:
            return session.get(SlackPostRow, key)

    def _confirm(self, key: str, sent_id: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(_CONFIRM, {"post": key, "id": sent_id})


def _marked(key: str, message: dict[str, Any]) -> str | None:
    return str(message["ts"]) if message.get("metadata", {}).get("event_payload", {}).get("key") == key else None
