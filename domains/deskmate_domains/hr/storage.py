"""HR's own tables, and its share of erasure and retention."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON
from sqlmodel import Field, Session, SQLModel, col, delete

from deskmate_domains.contract import Storage
from deskmate_tools.text import count


class LeaveAttemptRow(SQLModel, table=True):
    """A leave request from just before it is sent until its asker knows what became of it."""

    __tablename__ = "leave_attempt"

    key: str = Field(primary_key=True)
    user_id: str
    approval_id: str
    earlier: list[str] = Field(sa_type=JSON)
    """The IDs of requests on the same days, which this attempt did not make."""
    held_until: datetime
    """Until then a run or a decision is at work on it, and nothing else touches it."""
    state: str = Field(default="settled", sa_column_kwargs={"server_default": "settled"})
    """An `attempts.State`."""
    turn: str | None = Field(default=None, unique=True, index=True)
    """The employee's ID, while this is their one request that may be sent."""
    employee_id: str | None = None
    email: str | None = None
    language: str | None = None
    sent_at: datetime | None = None
    request: dict[str, Any] | None = Field(default=None, sa_type=JSON)
    """What was sent, without its note. Earlier releases did not keep it."""
    found: dict[str, Any] | None = Field(default=None, sa_type=JSON)
    """The request as the HR system first showed it."""


class SampleLeaveRow(SQLModel, table=True):
    __tablename__ = "sample_leave"

    id: int | None = Field(default=None, primary_key=True)
    user_id: str
    request: dict[str, Any] = Field(sa_type=JSON)


def _erase(session: Session, member_id: str, email: str | None) -> list[str]:
    tables = (LeaveAttemptRow, SampleLeaveRow)
    gone = sum(session.exec(delete(table).where(col(table.user_id) == member_id)).rowcount for table in tables)
    if email:  # What was sent in their name from the terminal.
        gone += session.exec(delete(LeaveAttemptRow).where(col(LeaveAttemptRow.email) == email.lower())).rowcount
    return [count(gone, "leave record")] if gone else []


def _prune(session: Session, cutoff: datetime) -> None:
    session.exec(delete(LeaveAttemptRow).where(col(LeaveAttemptRow.held_until) < cutoff))


STORAGE = Storage(
    tables=[LeaveAttemptRow, SampleLeaveRow],
    migrations="deskmate_domains.hr:migrations",
    erase=_erase,
    prune=_prune,
    tools_about_colleagues=("who_is_out", "my_team", "find_colleague"),
)
