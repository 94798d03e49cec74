"""Referrals: whatever the bot puts before someone other than the asker, and what comes of it."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Engine, Index, false, true
from sqlmodel import Field, Session, SQLModel, col, delete, select, update

from deskmate_tools.sql import upsert

State = Literal["open", "taken", "closed"]
Result = Literal["approved", "declined", "withdrawn", "undelivered"]
CONFIDENCE = "confidence"
"""What a confidential report expects. Only a store that is opened for them finds these."""


def _text() -> Any:
    return Field(default="", sa_column_kwargs={"server_default": ""})


class ReferralRow(SQLModel, table=True):
    """It is stored before it is posted. Its id is that of the asker's approval."""

    __tablename__ = "referral"
    __table_args__ = (Index("referral_by_message", "channel", "ts"), Index("referral_by_sender", "sender"))

    id: str = Field(primary_key=True)
    run_id: str = Field(foreign_key="run.id", ondelete="CASCADE", index=True)
    expects: str
    """reply, decision, confidence or nothing."""
    subject: str
    sender: str = _text()
    """The asker's member ID. Earlier releases kept it only with the run."""
    sender_ts: str = _text()
    """Of a confidential report: the message in the sender's DM under which the replies go."""
    due_at: datetime | None = None
    """It is not posted before this."""
    about: str = _text()
    """The member ID of the colleague whose matter it is, if that is not the asker."""
    draft: str = _text()
    """The text that the asker approved, until it has been worded for Slack."""
    text: str = _text()
    """As mrkdwn. Earlier releases kept it only for a hand-off with buttons."""

    team: str = _text()
    """The channel that gets it when no one colleague does."""
    recipient_email: str = _text()
    """The one colleague who should."""
    recipient: str = _text()
    """Their member ID, once Slack has found them."""
    channel: str = ""
    ts: str = ""
    """With `channel`, where its card is. Empty until it has been posted."""
    reassigned: int = Field(default=0, sa_column_kwargs={"server_default": "0"})
    promised: bool = Field(default=False, sa_column_kwargs={"server_default": true()})
    """The asker has been told that it was sent, so they must be told if it cannot be."""
    private_talk: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    """Whether replies under it stay with the team. It never changes, because the card says which holds."""

    state: str = Field(default="open", sa_column_kwargs={"server_default": "open"})
    outcome: str = _text()
    """A `Result`. A hand-off that the team closed has none."""
    handled_by: str = _text()
    """The member ID of whoever took, closed or decided it."""
    created_at: datetime | None = Field(default_factory=lambda: datetime.now(UTC))
    changed_at: datetime | None = None
    """When its state last changed."""
    answered_at: datetime | None = None
    """Of the first reply that reached the asker, or of the decision."""
    waiting_since: datetime | None = None
    """When the asker last wrote. None once a colleague has replied to that."""
    reminded: bool = Field(default=False, sa_column_kwargs={"server_default": false()})

    @property
    def is_with_one_person(self) -> bool:
        return self.channel.startswith("D")


class ReferralMessageRow(SQLModel, table=True):
    """Words that were passed on, either way."""

    __tablename__ = "referral_message"

    id: str = Field(primary_key=True)
    referral_id: str = Field(foreign_key="referral.id", ondelete="CASCADE", index=True)
    author: str
    author_name: str
    text: str
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Referrals:
    def __init__(self, engine: Engine, *, confidential: bool = False) -> None:
        self._engine = engine
        expects = col(ReferralRow.expects)
        self._own = select(ReferralRow).where(expects == CONFIDENCE if confidential else expects != CONFIDENCE)

    def add(self, row: ReferralRow | ReferralMessageRow) -> None:
        """Adding it again changes nothing."""
        with self._engine.begin() as connection:
            connection.execute(upsert(self._engine, type(row)).on_conflict_do_nothing(), row.model_dump())

    def find(self, **columns: str) -> ReferralRow | None:
        with Session(self._engine) as session:
            return session.exec(self._own.filter_by(**columns)).first()

    def where(self, *conditions: ColumnElement[bool]) -> list[ReferralRow]:
        """Oldest first."""
        with Session(self._engine) as session:
            return list(session.exec(self._own.where(*conditions).order_by(col(ReferralRow.created_at))))

    def unfinished(self) -> list[ReferralRow]:
        return self.where(col(ReferralRow.state) != "closed")

    def scheduled(self, *conditions: ColumnElement[bool]) -> list[ReferralRow]:
        return self.where(col(ReferralRow.due_at).is_not(None), col(ReferralRow.state) == "open", *conditions)

    def message(self, message_id: str) -> ReferralMessageRow | None:
        with Session(self._engine) as session:
            return session.get(ReferralMessageRow, message_id)

    def forget_message(self, message_id: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(delete(ReferralMessageRow).where(col(ReferralMessageRow.id) == message_id))

    def messages(self, referral_ids: Collection[str]) -> list[ReferralMessageRow]:
        """Oldest first."""
        theirs = select(ReferralMessageRow).where(col(ReferralMessageRow.referral_id).in_(referral_ids))
        with Session(self._engine) as session:
            return list(session.exec(theirs.order_by(col(ReferralMessageRow.created_at))))

    def change(self, referral_id: str, *conditions: ColumnElement[bool], **values: object) -> bool:
        """False if the conditions no longer hold."""
        own = update(ReferralRow).where(col(ReferralRow.id) == referral_id, *conditions)
        with self._engine.begin() as connection:
            return bool(connection.execute(own.values(values)).rowcount)

    def move(self, referral_id: str, sources: Collection[State], state: State, **values: object) -> bool:
        """Changes the state, if it is one of `sources`. Of two people who click at once, the first wins."""
        is_there = col(ReferralRow.state).in_(sources)
        return self.change(referral_id, is_there, state=state, changed_at=datetime.now(UTC), **values)

    def end(self, referral_id: str, outcome: Result, **values: object) -> bool:
        return self.move(referral_id, ("open", "taken"), "closed", outcome=outcome, **values)

    def note_reply(self, referral_id: str) -> None:
        self.change(referral_id, col(ReferralRow.answered_at).is_(None), answered_at=datetime.now(UTC))
        self.change(referral_id, waiting_since=None)
