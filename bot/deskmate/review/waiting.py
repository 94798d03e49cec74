"""What staff have sent to a team and still wait for, and how soon the team replies."""

import statistics
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, func, select

from deskmate.record import RunRecord
from deskmate.review.actions import Review
from deskmate.store.tables import RunRow
from deskmate_tools.referrals import ReferralRow

MOST_LISTED = 200
_AWAITED = col(ReferralRow.state) != "closed", col(ReferralRow.expects).in_(("reply", "decision"))


@dataclass(frozen=True)
class Waiting:
    referral: ReferralRow
    record: RunRecord
    """As the reviewer may see it."""
    subject: str
    age: timedelta


@dataclass(frozen=True)
class Replies:
    """Of the hand-offs in a period."""

    sent: int
    answered: int
    median: timedelta | None
    """From sending to the first reply, of those that have one."""


def waiting(review: Review) -> list[Waiting]:
    """Oldest first."""
    query = select(ReferralRow, RunRow.record).join(RunRow).where(*_AWAITED, *_reviewed(review))
    with Session(review.app.engine) as session:
        rows = session.exec(query.order_by(col(ReferralRow.created_at)).limit(MOST_LISTED)).all()
    views, now = review.views.of([RunRecord.model_validate(stored) for _, stored in rows]), datetime.now(UTC)
    return [
        Waiting(
            row,
            view.record,
            view.show(row.subject) or view.record.goal,
            now - (row.waiting_since or row.created_at or view.record.started_at),
        )
        for (row, _), view in zip(rows, views, strict=True)
    ]


def unanswered_referrals(review: Review) -> tuple[int, timedelta]:
    """How many wait for a colleague's word, and the longest that one has."""
    query = select(func.count(), func.min(ReferralRow.waiting_since)).select_from(ReferralRow).join(RunRow)
    with Session(review.app.engine) as session:
        unanswered = col(ReferralRow.waiting_since).is_not(None)
        number, oldest = session.exec(query.where(*_AWAITED, *_reviewed(review), unanswered)).one()
    return number, datetime.now(UTC) - oldest if oldest else timedelta()


def replies(review: Review, since: datetime) -> Replies:
    query = select(ReferralRow.created_at, ReferralRow.answered_at).join(RunRow).where(*_reviewed(review))
    with Session(review.app.engine) as session:
        rows = session.exec(
            query.where(ReferralRow.expects == "reply", ReferralRow.outcome == "", col(ReferralRow.created_at) >= since)
        ).all()
    seconds = [(answered - sent).total_seconds() for sent, answered in rows if sent and answered]
    return Replies(len(rows), len(seconds), timedelta(seconds=statistics.median(seconds)) if seconds else None)


def _reviewed(review: Review) -> list[ColumnElement[bool]]:
    # Joined to an empty string, so that the query starts from the few referrals and not from the many runs.
    return [(col(RunRow.domain) + "").in_(review.reviewer.domains), ~col(RunRow.withheld)]
