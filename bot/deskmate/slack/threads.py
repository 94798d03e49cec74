"""Remembers who may follow up in a thread without mentioning the bot.

Events can arrive late or twice, so every rule compares Slack's timestamps, not the order of arrival.
"""

from decimal import Decimal

from sqlalchemy import Engine
from sqlmodel import Session

from deskmate.slack.incoming import SlackMessage
from deskmate.store.tables import SlackThreadRow
from deskmate_tools.sql import upsert


class Threads:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def addressed(self, message: SlackMessage, *, listening: bool = True) -> None:
        with Session(self._engine) as session, session.begin():
            new = {"thread": message.thread, "user_id": message.user, "addressed_ts": message.ts, "listening": False}
            # Two replicas can each get a copy of one message.
            session.exec(upsert(self._engine, SlackThreadRow).on_conflict_do_nothing(), params=new)
            row = session.get_one(SlackThreadRow, message.thread, with_for_update=True)
            if _before(message.ts, row.addressed_ts):
                return
            if row.interrupted_ts and not _before(message.ts, row.interrupted_ts):
                row.interrupted_ts = None
            row.user_id, row.addressed_ts, row.listening = (
                message.user,
                message.ts,
                row.listening or listening,
            )

    def overheard(self, message: SlackMessage) -> bool:
        """Note a reply that has no mention of the bot, and say whether its author still has the floor."""
        with Session(self._engine) as session, session.begin():
            row = session.get(SlackThreadRow, message.thread)
            if row is None or _before(message.ts, row.addressed_ts):
                return False
            uninterrupted = row.interrupted_ts is None or _before(message.ts, row.interrupted_ts)
            if message.user != row.user_id and uninterrupted:
                row.interrupted_ts = message.ts
            return message.user == row.user_id and uninterrupted and row.listening


def _before(first: str, second: str) -> bool:
    return Decimal(first) < Decimal(second)
