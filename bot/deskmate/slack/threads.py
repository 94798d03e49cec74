"""Remembers who may follow up in a thread without mentioning the bot.

Events can arrive late or twice, so every rule compares Slack's timestamps, not the order of arrival.
"""

from collections.abc import Sequence
from decimal import Decimal
from typing import Literal

from sqlalchemy import Connection, Engine
from sqlmodel import Session, col, select

from deskmate.slack.payloads import SlackMessage
from deskmate.store.tables import SlackThreadRow
from deskmate.store.transactions import Batcher
from deskmate_tools.sql import upsert

_How = Literal["addressed", "uninvited", "overheard"]


class Threads:
    def __init__(self, engine: Engine) -> None:
        self._insert = upsert(engine, SlackThreadRow).on_conflict_do_nothing()
        self._batcher = Batcher(engine, self._note)

    async def addressed(self, message: SlackMessage, *, listening: bool = True) -> None:
        await self._batcher.submit((message, "addressed" if listening else "uninvited"))

    async def overheard(self, message: SlackMessage) -> bool:
        """Note a reply that has no mention of the bot, and say whether its author still has the floor."""
        return await self._batcher.submit((message, "overheard"))

    def _note(self, connection: Connection, batch: Sequence[tuple[SlackMessage, _How]]) -> list[bool]:
        # In one order, and locked: two replicas can each get a copy of one message.
        new = [
            {"thread": m.thread, "user_id": m.user, "addressed_ts": m.ts, "listening": how == "addressed"}
            for m, how in sorted(batch, key=lambda item: item[0].thread)
            if how != "overheard"
        ]
        known = select(SlackThreadRow).where(col(SlackThreadRow.thread).in_({m.thread for m, _ in batch}))
        if new:
            connection.execute(self._insert, new)
        with Session(connection) as session, session.begin():
            rows = {row.thread: row for row in session.exec(known.order_by(SlackThreadRow.thread).with_for_update())}
            return [_apply(rows.get(message.thread), message, how) for message, how in batch]


def _apply(row: SlackThreadRow | None, message: SlackMessage, how: _How) -> bool:
    if row is None or _before(message.ts, row.addressed_ts):
        return False
    uninterrupted = row.interrupted_ts is None or _before(message.ts, row.interrupted_ts)
    if how == "overheard":
        if message.user != row.user_id and uninterrupted:
            row.interrupted_ts = message.ts
        return message.user == row.user_id and uninterrupted and row.listening
    if not uninterrupted:
        row.interrupted_ts = None
    now = message.user, message.ts, row.listening or how == "addressed"
    if now != (row.user_id, row.addressed_ts, row.listening):
        row.user_id, row.addressed_ts, row.listening = now
    return True


def _before(first: str, second: str) -> bool:
    return Decimal(first) < Decimal(second)
