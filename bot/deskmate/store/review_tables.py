"""The tables of review: what staff and reviewers say of runs, and who looked."""

from datetime import date, datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, UniqueConstraint, false
from sqlmodel import Field, SQLModel

from deskmate.ids import derived_id
from deskmate.record import Provenance


class FeedbackRow(SQLModel, table=True):
    __tablename__ = "feedback"

    run_id: str = Field(primary_key=True, foreign_key="run.id", ondelete="CASCADE")
    user_id: str = Field(primary_key=True)
    good: bool = Field(index=True)
    comment: str = ""


class NoteRow(SQLModel, table=True):
    __tablename__ = "note"

    id: str = Field(primary_key=True)
    run_id: str = Field(foreign_key="run.id", ondelete="CASCADE", index=True)
    author: str
    author_name: str
    kind: str
    """note, good, wasted, correction or reply."""
    step: int | None = None
    text: str
    created_at: datetime
    blind: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    """Its author saw the run's steps and not its words, so it quotes none."""
    delivery: str | None = None
    """Of a correction: queued, posted, unconfirmed, the code with which Slack refused it, or then dismissed."""


class AuditRow(SQLModel, table=True):
    __tablename__ = "audit"

    id: int | None = Field(default=None, primary_key=True)
    at: datetime = Field(index=True)
    user_id: str
    action: str
    run_id: str | None = Field(default=None, index=True)


class ReviewerNameRow(SQLModel, table=True):
    """For the audit trail, which must be readable after they have left, and without Slack."""

    __tablename__ = "reviewer_name"

    user_id: str = Field(primary_key=True)
    name: str


class RunTextRow(SQLModel, table=True):
    """A run's question as it is searched. A trigger removes it when the run's `words` are emptied."""

    __tablename__ = "run_text"

    id: int | None = Field(default=None, primary_key=True)
    run_id: str = Field(foreign_key="run.id", ondelete="CASCADE", index=True)
    words: str


class CitationRow(SQLModel, table=True):
    """A section that a run cited or quoted. The same trigger removes it."""

    __tablename__ = "citation"

    run_id: str = Field(primary_key=True, foreign_key="run.id", ondelete="CASCADE")
    n: int = Field(primary_key=True)
    at: datetime = Field(index=True)
    document: str
    title: str
    section: str
    source: str = Field(default="", sa_column_kwargs={"server_default": ""})
    """Empty when the run read documents of this name in several. The country then tells them apart."""
    country: str | None = None


class GapRow(SQLModel, table=True):
    """One of a run's gaps, or its question if it found nothing and named no gap. The text stays with the run."""

    __tablename__ = "gap"

    run_id: str = Field(primary_key=True, foreign_key="run.id", ondelete="CASCADE")
    n: int = Field(primary_key=True)
    at: datetime = Field(index=True)
    answered: bool = False


class SavedAnswerRow(SQLModel, table=True):
    """An answer that an editor wrote, as they wrote it."""

    __tablename__ = "saved_answer"

    id: str = Field(primary_key=True)
    name: str
    source: str | None = Field(default=None, foreign_key="handbook_source.name", ondelete="CASCADE")
    """None for one that was saved on the sample company, which stays out of the real handbook."""
    question: str
    answer: str
    author: str
    dated: date
    user_group: str | None = None
    country: str | None = None
    review_on: date | None = None

    @property
    def version(self) -> str:
        """Changes with whatever an editor can change."""
        return derived_id(*map(str, (self.question, self.answer, self.user_group, self.country, self.review_on)))


class SignInRow(SQLModel, table=True):
    """A link that has not been used, or the browser session that it became."""

    __tablename__ = "sign_in"

    digest: str = Field(primary_key=True)
    is_link: bool
    user_id: str
    groups: str = ""
    """For a link from the terminal: the user groups that it was given, separated by spaces."""
    expires_at: datetime


class SavedCaseRow(SQLModel, table=True):
    """The test set. A case is kept past the run that it came from. One that was typed in has an id of its own."""

    __tablename__ = "saved_case"

    run_id: str = Field(primary_key=True)
    user_id: str
    domain: str
    question: str
    expected: str
    other_domains: str = Field(default="", sa_column_kwargs={"server_default": ""})
    """Those that a reader must review too, separated by spaces."""
    context: dict[str, Any] = Field(default_factory=dict, sa_type=JSON, sa_column_kwargs={"server_default": "{}"})
    """The country, groups and earlier turns that it is asked with."""

    thread: str = Field(default="", sa_column_kwargs={"server_default": ""})
    """Of the run that it came from."""
    message: str = Field(default="", sa_column_kwargs={"server_default": ""})

    @property
    def version(self) -> str:
        """Changes with whatever a reviewer can change."""
        return derived_id(
            self.question, self.expected, *(str(self.context.get(name)) for name in ("country", "groups"))
        )

    @property
    def provenance(self) -> Provenance:
        return Provenance(
            message=self.message or self.run_id,
            threads=frozenset(filter(None, [self.thread])),
            domains=frozenset([self.domain, *self.other_domains.split()]),
            groups=frozenset(self.context.get("groups", ())),
        )


class EvaluationRow(SQLModel, table=True):
    """One run of the test set."""

    __tablename__ = "evaluation"

    id: str = Field(primary_key=True)
    started_at: datetime
    active_at: datetime
    """When it last showed that it was alive."""
    user_id: str
    label: str
    state: str
    """running, stopping, finished, stopped, out_of_money, interrupted."""
    cases: int
    cap_micros: int = Field(sa_type=BigInteger)
    setup: dict[str, str] = Field(sa_type=JSON)
    """The model, the judge, and digests of the handbook and the house rules."""


class ResultRow(SQLModel, table=True):
    """How a question fared, once. It holds no text: the answer's words stay with its run."""

    __tablename__ = "result"
    __table_args__ = (UniqueConstraint("evaluation_id", "case_id"),)

    id: int | None = Field(default=None, primary_key=True)
    evaluation_id: str | None = Field(default=None, foreign_key="evaluation.id", ondelete="CASCADE")
    case_id: str | None = Field(default=None, foreign_key="saved_case.run_id", ondelete="CASCADE")
    """Both are None for a question from a file, and for a search."""
    digest: str = Field(index=True)
    """Of the case as it was then."""
    run_id: str
    grade: str
    scored_by: str
    cost_micros: int = Field(sa_type=BigInteger)


class SettingRow(SQLModel, table=True):
    """A setting that an admin gave in the browser."""

    __tablename__ = "setting"

    key: str = Field(primary_key=True)
    """Its place in the settings file, such as domains.hr.contact."""
    value: str
    """JSON, as text, so that both databases can compare it."""


class ChecklistRow(SQLModel, table=True):
    """An item of the set-up that an admin does not need, or the latest check with its findings."""

    __tablename__ = "checklist"

    item: str = Field(primary_key=True)
    at: datetime
    findings: list[dict[str, str]] = Field(default_factory=list, sa_type=JSON)


class SentFormRow(SQLModel, table=True):
    """A form that was sent moments ago."""

    __tablename__ = "sent_form"

    digest: str = Field(primary_key=True)
    created_at: datetime
    led_to: str | None = None
    """The address of the page that followed. None while it is being acted on."""
