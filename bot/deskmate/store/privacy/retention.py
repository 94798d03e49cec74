"""Removes text that has had its time. The daily totals and the budgets' months stay."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sqlalchemy import Engine
from sqlalchemy.exc import OperationalError
from sqlmodel import Session, col, delete, select

from deskmate.store import text_search
from deskmate.store.database import ahead_of_other_writers
from deskmate.store.privacy import conversations
from deskmate.store.review_tables import SentFormRow, SignInRow
from deskmate.store.tables import (
    ApprovalRow,
    BudgetRow,
    JournalRow,
    LastTryRow,
    ReplicaRow,
    RevisionRow,
    RunRow,
    SlackPostRow,
    StopRow,
)
from deskmate.tuning import tuning
from deskmate_domains.contract import Domain
from deskmate_tools.referrals import CONFIDENCE, ReferralRow

_BATCH = 500


def apply_retention(engine: Engine, days: int, domains: Iterable[Domain] = ()) -> int:
    """Removes what is older than `days`, and returns how many runs were removed."""
    now, removed = datetime.now(UTC), 0
    cutoff = now - timedelta(days=days)
    # A post that is still to come, and a confidential line that is still in use, hang on their runs.
    is_used = (col(ReferralRow.expects) == CONFIDENCE) & (col(ReferralRow.changed_at) >= cutoff)
    is_to_come = col(ReferralRow.due_at).is_not(None) & (col(ReferralRow.state) == "open")
    needed = select(ReferralRow.run_id).where(is_used | is_to_come)
    due = select(RunRow.id).where(RunRow.started_at < cutoff, col(RunRow.id).not_in(needed)).limit(_BATCH)
    while True:
        with Session(engine) as session, session.begin():
            if not (old := session.exec(due).all()):
                break
            delete_runs(session, old)
            removed += len(old)
    with Session(engine) as session, session.begin():
        for table in (ApprovalRow, StopRow, LastTryRow, JournalRow, RevisionRow, SentFormRow):
            session.exec(delete(table).where(col(table.created_at) < cutoff))
        # A log's row holds no text, and is how `erase` finds the file in Slack.
        no_log = col(SlackPostRow.log_of).is_(None) & ~col(SlackPostRow.key).contains(":log")
        session.exec(delete(SlackPostRow).where(col(SlackPostRow.created_at) < cutoff, no_log))
        session.exec(delete(SignInRow).where(col(SignInRow.expires_at) < now))
        conversations.forget_ended(session.connection())
        for domain in domains:
            domain.storage.prune(session, cutoff)
    if removed:
        with suppress(OperationalError):  # The next day's job tries again.
            compact(engine, fully=False)
    return removed


def delete_runs(session: Session, run_ids: Collection[str]) -> None:
    """Their notes, feedback and referrals go with them."""
    ids = list(run_ids)
    for batch in (ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH)):
        session.exec(delete(RunRow).where(col(RunRow.id).in_(batch)))
        session.exec(delete(BudgetRow).where(col(BudgetRow.scope).in_([f"run:{one}" for one in batch])))


def compact(engine: Engine, *, fully: bool) -> bool:
    """Deleted rows stay in the files until these are rewritten. False if a reader kept that from finishing.

    SQLite's `secure_delete` is not enough: moving a row between pages can leave a copy of it behind.
    """
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        text_search.drop_deleted_words(connection)
        if engine.dialect.name == "postgresql":
            if fully:  # Otherwise autovacuum frees the space.
                connection.exec_driver_sql("VACUUM" if has_replicas(engine) else "VACUUM FULL")
            return True
        if fully:
            ahead_of_other_writers(connection, "VACUUM")
        deadline = time.monotonic() + tuning.database_checkpoint
        # It gives up at once while another connection makes a checkpoint.
        while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return True


def has_replicas(engine: Engine) -> bool:
    """Whether a bot is running on PostgreSQL. Rewriting a table there would keep it from even reading."""
    with Session(engine) as session:
        return session.exec(select(ReplicaRow.id)).first() is not None
