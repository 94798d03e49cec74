"""Is the bot helping? The figures of the overview, and what needs attention."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from sqlalchemy import ColumnElement
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, exists, func, select

from deskmate.record import EVAL
from deskmate.registry import NO_DOMAIN
from deskmate.review.actions import Review
from deskmate.review.annotations import NOT_REFUSED
from deskmate.review.figures import WARNING_SHARE, daily_totals, month_spend
from deskmate.review.handbook import HandbookReview
from deskmate.review.waiting import Replies, replies, unanswered_referrals
from deskmate.review.wording import duration
from deskmate.store.charges import months_with_charges
from deskmate.store.questions import daily_questions, tally
from deskmate.store.review_tables import FeedbackRow, NoteRow
from deskmate.store.tables import RunRow
from deskmate_tools.text import count

_MOST_COUNTED = 1000
_MOST_REFUSED = 5


@dataclass(frozen=True)
class Figures:
    """Of one period, for the reviewer's domains."""

    answered: Counter[str]
    cost_micros: int
    thumbs_up: int
    thumbs_down: int
    replies: Replies
    withheld: int
    """Personal reports, of which nothing else is shown."""

    @property
    def questions(self) -> int:
        return self.answered.total()


@dataclass(frozen=True)
class Task:
    text: str
    page: str
    """Where it is done, below the site's root."""


def start_of(days: int) -> datetime:
    return datetime.combine(datetime.now(UTC).date() - timedelta(days - 1), time.min, UTC)


def figures(review: Review, since: datetime) -> Figures:
    domains = review.reviewer.domains
    totals = daily_totals(review.app, since.date(), domains)
    answered = tally(daily_questions(review.app.engine, since.date(), domains))
    recent = col(RunRow.started_at) >= since

    def rated(good: bool) -> int:
        ids = select(FeedbackRow.run_id).where(FeedbackRow.good == good)
        return _count_runs(review, col(RunRow.id).in_(ids), recent, (col(RunRow.domain) + "").in_(domains))

    reports = _count_runs(
        review, col(RunRow.domain) == NO_DOMAIN, recent, col(RunRow.withheld) & (col(RunRow.channel) != EVAL)
    )
    cost = sum(row.cost_micros for row in totals)
    withheld = reports if NO_DOMAIN in review.reviewer.domains else 0
    return Figures(answered, cost, rated(True), rated(False), replies(review, since), withheld)


def attention(review: Review, today: date) -> list[Task]:
    """The most pressing first."""
    handbook, spend = HandbookReview(review), month_spend(review.app)
    looks = answers_to_look_at(review)
    waits, oldest = unanswered_referrals(review)
    faulty = sum(bool(one.problems) for one in handbook.sources())
    due = sum(bool(one.review_on and one.review_on <= today) for one in handbook.answers())
    unposted = _with_a_refused_correction(review)
    tasks = [
        (spend.cap_reached, Task(f"The month's budget is used up: {spend}", "charts")),
        (not spend.cap_reached and spend.share >= WARNING_SHARE, Task(f"The month's budget is low: {spend}", "charts")),
        (faulty, Task(f"{count(faulty, 'source')} with problems", "handbook")),
        *((True, Task("A correction that Slack refused", f"runs/{run_id}")) for run_id in unposted),
        (waits, Task(f"{count(waits, 'request')} waiting for a person, the oldest for {duration(oldest)}", "waiting")),
        (looks, Task(looks, "?show=attention")),
        (due, Task(f"{count(due, 'saved answer')} due for review", "handbook#answers")),
        (
            review.reviewer.is_admin and months_with_charges(review.app.engine),
            Task("Unconfirmed charges to check", "charts#charges"),
        ),
    ]
    return [task for applies, task in tasks if applies]


def answers_to_look_at(review: Review) -> str:
    """How many, in words. Empty for none."""
    own = (col(RunRow.domain) + "").in_(review.reviewer.domains), ~col(RunRow.withheld), ~col(RunRow.handled)
    looks = _count_runs(review, col(RunRow.needs_look) == True, *own, most=_MOST_COUNTED)  # noqa: E712 (SQL)
    return f"{count(looks, 'answer')}{' or more' * (looks == _MOST_COUNTED)} to look at" if looks else ""


def _with_a_refused_correction(review: Review) -> list[str]:
    """Handled or not. A later correction takes the place of a refused one."""
    later = aliased(NoteRow)
    tried_again = exists().where(
        col(later.run_id) == NoteRow.run_id, col(later.kind) == "correction", col(later.created_at) > NoteRow.created_at
    )
    refused = select(NoteRow.run_id).where(col(NoteRow.delivery).not_in(NOT_REFUSED), ~tried_again)
    own = (col(RunRow.domain) + "").in_(review.reviewer.domains), review.views.counted()
    with Session(review.app.engine) as session:
        return list(session.exec(select(RunRow.id).where(col(RunRow.id).in_(refused), *own).limit(_MOST_REFUSED)))


def _count_runs(review: Review, *conditions: ColumnElement[bool], most: int | None = None) -> int:
    rows = select(RunRow.id).where(*conditions).limit(most).subquery()
    with Session(review.app.engine) as session:
        return session.exec(select(func.count()).select_from(rows)).one()
