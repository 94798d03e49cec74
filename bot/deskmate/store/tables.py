"""The tables of runs, the queue, Slack, spending and models."""

from datetime import date, datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, Double, Index, false
from sqlmodel import Field, SQLModel


class RunRow(SQLModel, table=True):
    """The record is the whole run. The other columns repeat the parts of it that queries need."""

    __tablename__ = "run"
    __table_args__ = (
        Index("run_by_channel", "channel", "started_at"),
        *(
            Index(f"run_by_{name}", name, "started_at")
            for name in ("domain", "status", "stop_reason", "needs_look", "answered")
        ),
    )

    id: str = Field(primary_key=True)
    thread: str = Field(index=True)
    channel: str
    user_id: str = Field(index=True)
    started_at: datetime = Field(index=True)
    domain: str
    status: str
    stop_reason: str | None
    withheld: bool
    """A personal report, which nothing lists."""
    steps: int
    cost_micros: int = Field(sa_type=BigInteger)
    record: dict[str, Any] = Field(sa_type=JSON)
    words: str = Field(default="", sa_column_kwargs={"server_default": ""})
    """The question in lower case. Emptying it removes the run from search, the citations and the test set."""
    message: str = Field(default="", index=True, sa_column_kwargs={"server_default": ""})
    asker: str = Field(default="", sa_column_kwargs={"server_default": ""})
    """Their name, as it is searched."""
    answered: str | None = None
    """How its question was answered, if this is the run that counts for it."""
    needs_look: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    handled: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    undelivered: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    """It asked a question that has not been posted, so nothing is pending."""


class ThreadFactRow(SQLModel, table=True):
    """Something that holds of a thread, and bears on who may read it. It outlives the run that brought it."""

    __tablename__ = "thread_fact"
    __table_args__ = (Index("fact_by_kind", "kind", "value"),)

    thread: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    value: str = Field(primary_key=True)


class ThreadLinkRow(SQLModel, table=True):
    """Threads that share words are one conversation. A thread with no row is one by itself."""

    __tablename__ = "thread_link"

    thread: str = Field(primary_key=True)
    conversation: str = Field(index=True)


class JournalRow(SQLModel, table=True):
    """One result of queued work that is under way."""

    __tablename__ = "journal"

    work_id: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    result: str
    created_at: datetime


class DailyTotalRow(SQLModel, table=True):
    """The runs of one day (UTC), added up. It holds no text and no person, so it outlives them."""

    __tablename__ = "daily_total"

    day: date = Field(primary_key=True)
    domain: str = Field(primary_key=True)
    status: str = Field(primary_key=True)
    runs: int
    steps: int
    cost_micros: int = Field(sa_type=BigInteger)
    millis: int = Field(sa_type=BigInteger)


class DailyQuestionsRow(SQLModel, table=True):
    """The same for questions."""

    __tablename__ = "daily_questions"

    day: date = Field(primary_key=True)
    domain: str = Field(primary_key=True)
    answered: str = Field(primary_key=True)
    questions: int


class ApprovalRow(SQLModel, table=True):
    __tablename__ = "approval"

    id: str = Field(primary_key=True)
    user_id: str
    thread: str
    channel: str
    created_at: datetime
    verdict: str | None = Field(default=None, index=True)
    decided_by: str | None = None
    """The piece of work that claimed the decision, so that its own replay may go on."""
    begun: bool = False
    """Whether the act has been started."""
    paused: str
    """JSON: the exact call, and what the run needs to go on. Emptied once the run has gone on."""


class RevisionRow(SQLModel, table=True):
    """When a Slack message, or the user groups, last changed. What was read before that is out of date."""

    __tablename__ = "slack_revision"

    subject: str = Field(primary_key=True)
    changed: float
    """A Slack timestamp."""
    created_at: datetime


class StopRow(SQLModel, table=True):
    """An asker's click on Stop. The run may be on another replica."""

    __tablename__ = "stop"

    run_id: str = Field(primary_key=True)
    created_at: datetime


class AllowanceRow(SQLModel, table=True):
    """Each one gives a thread its limits once more."""

    __tablename__ = "allowance"

    run_id: str = Field(primary_key=True, foreign_key="run.id", ondelete="CASCADE")
    thread: str = Field(index=True)


class InboxRow(SQLModel, table=True):
    """A message that has been acknowledged, and is about to be queued."""

    __tablename__ = "inbox"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int | None = Field(default=None, primary_key=True)
    work_id: str
    lane: str
    kind: str
    payload: str


class LastTryRow(SQLModel, table=True):
    """Queued work that has been tried alone, after two crashes. The id also has its number of results, and a mark."""

    __tablename__ = "last_try"

    work_id: str = Field(primary_key=True)
    created_at: datetime


class ReplicaRow(SQLModel, table=True):
    __tablename__ = "replica"

    id: str = Field(primary_key=True)
    beats: int = Field(sa_type=BigInteger)
    """A count, not a time, so that the replicas' clocks need not agree."""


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
    log_of: str | None = Field(default=None, index=True)
    """For a step log: the person whose erasure deletes it."""


class ReservationRow(SQLModel, table=True):
    """What one model call holds of one budget. Settling deletes it, and so does deleting the budget."""

    __tablename__ = "reservation"

    id: str = Field(primary_key=True)
    position: int = Field(primary_key=True)
    """The order in which the call's budgets are locked."""
    scope: str = Field(foreign_key="budget.scope", ondelete="CASCADE", index=True)
    micros: int = Field(sa_type=BigInteger)
    model: str
    made_at: float = Field(sa_type=Double)
    live_until: float = Field(sa_type=Double)
    """In Unix time, as `made_at` is. Afterwards the charge is unconfirmed."""
    cause: str | None = None
    """Why the bill is unknown. None if the process died before it could say."""


class ReachedCapRow(SQLModel, table=True):
    """A month's cap that has refused a call, and would have with no other call in flight."""

    __tablename__ = "reached_cap"

    scope: str = Field(primary_key=True)
    cap_micros: int = Field(primary_key=True, sa_type=BigInteger)


class OutageRow(SQLModel, table=True):
    """A model whose latest requests all failed. Its first reply deletes the row."""

    __tablename__ = "outage"

    model: str = Field(primary_key=True)
    failures: int
    trials: int
    """Calls that were let through after a pause."""
    paused_until: float = Field(sa_type=Double)


class ExamRow(SQLModel, table=True):
    __tablename__ = "judge_exam"

    key: str = Field(primary_key=True)
    """The model, a digest of its address, and the exam's version."""
    fit: bool | None = None
    """None until the exam has been taken to its end."""
    mistakes: str = ""
    locked_until: float = Field(default=0, sa_type=Double)
    """While a process takes the exam. It is a time, so that a crash frees the lock."""
