"""The application's tables. Importing this module also registers those of the tool packages."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, Index
from sqlmodel import Field, SQLModel

import deskmate_tools.handbook.tables
import deskmate_tools.travel.tables  # noqa: F401


class RunRow(SQLModel, table=True):
    """The record is the whole run. The other columns repeat the parts of it that queries need."""

    __tablename__ = "run"
    __table_args__ = (Index("run_by_channel", "channel", "started_at"),)

    id: str = Field(primary_key=True)
    thread: str = Field(index=True)
    channel: str
    user_id: str = Field(index=True)
    started_at: datetime = Field(index=True)
    domain: str
    status: str
    stop_reason: str | None
    withheld: bool
    steps: int
    cost_micros: int = Field(sa_type=BigInteger)
    record: dict[str, Any] = Field(sa_type=JSON)


class BudgetRow(SQLModel, table=True):
    """What one run, thread, person's day or month has spent or reserved."""

    __tablename__ = "budget"

    scope: str = Field(primary_key=True)
    used_micros: int = Field(sa_type=BigInteger)


class SlackThreadRow(SQLModel, table=True):
    """Who may follow up without a mention. It holds no message text."""

    __tablename__ = "slack_thread"

    thread: str = Field(primary_key=True)
    user_id: str
    addressed_ts: str
    interrupted_ts: str | None = None
    """When somebody else first posted after that."""
    listening: bool
    """False until the bot has spoken, for a question that did not mention it."""


class SlackPostRow(SQLModel, table=True):
    """A message or file that the bot set out to send. Without a `sent_id`, it may or may not have arrived."""

    __tablename__ = "slack_post"

    key: str = Field(primary_key=True)
    channel: str
    sent_id: str | None = None
    created_at: datetime
