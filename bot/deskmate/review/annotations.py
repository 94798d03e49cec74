"""Stores what people add to runs: feedback, notes, the handled mark and the audit trail."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import Engine
from sqlmodel import Session, col, select, update

from deskmate.ids import new_id
from deskmate.store.review_tables import AuditRow, FeedbackRow, NoteRow, ReviewerNameRow, SavedCaseRow
from deskmate.store.tables import RunRow
from deskmate_domains.contract import TERMINAL
from deskmate_tools.referrals import CONFIDENCE, ReferralMessageRow, ReferralRow
from deskmate_tools.sql import upsert

NoteKind = Literal["note", "good", "wasted", "correction", "reply", "saved"]
NOTE_LABELS = {
    "note": "Note",
    "good": "Chose well",
    "wasted": "Wasted steps",
    "correction": "Correction",
    "reply": "Reply",
    "saved": "Saved to the handbook",
}
MAX_NOTE_LENGTH = 3000
OPERATOR = "The operator"
NOT_REFUSED = {
    "posted": "",
    "queued": "not posted yet",
    "unconfirmed": "not known to have been posted",
    "dismissed": "not posted",
}
"""What is said of a correction's delivery. Any other value is the code with which Slack refused it."""


def delivery_problem(note: NoteRow) -> str:
    """For a correction that is not known to be in its thread: why not."""
    return NOT_REFUSED.get(note.delivery or "posted", f"not posted: Slack refused it ({note.delivery})")


def note_line(note: NoteRow) -> str:
    remarks = [NOTE_LABELS[note.kind], f"step {note.step}" if note.step else "", delivery_problem(note)]
    return f"{', '.join(filter(None, remarks))} ({note.author_name}, {note.created_at:%Y-%m-%d}): {note.text}"


class Annotations:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def rate(self, run_id: str, user_id: str, good: bool, comment: str | None = None) -> None:
        """A later rating replaces the earlier one. Without a comment, an earlier comment stays."""
        values = {"good": good} | ({} if comment is None else {"comment": comment.strip()})
        row = upsert(self._engine, FeedbackRow).values({"run_id": run_id, "user_id": user_id, "comment": ""} | values)
        with Session(self._engine) as session, session.begin():
            session.exec(row.on_conflict_do_update(index_elements=["run_id", "user_id"], set_=values))
            if not good:
                session.exec(update(RunRow).where(col(RunRow.id) == run_id).values(needs_look=True, handled=False))

    def feedback(self, run_ids: Collection[str]) -> list[FeedbackRow]:
        with Session(self._engine) as session:
            return list(session.exec(select(FeedbackRow).where(col(FeedbackRow.run_id).in_(run_ids))))

    def add_note(
        self,
        run_id: str,
        author: tuple[str, str],
        text: str,
        kind: NoteKind = "note",
        step: int | None = None,
        note_id: str | None = None,
        *,
        blind: bool = False,
    ) -> bool:
        """`author` is an id and a name. A note with the same id is added once: returns whether this one was."""
        row = NoteRow(
            id=note_id or new_id(),
            run_id=run_id,
            author=author[0],
            author_name=author[1],
            kind=kind,
            step=step,
            blind=blind,
            text=text.strip(),
            created_at=datetime.now(UTC),
            delivery="queued" if kind == "correction" else None,
        )
        insert = upsert(self._engine, NoteRow).on_conflict_do_nothing().returning(col(NoteRow.id))
        with self._engine.begin() as connection:
            return connection.execute(insert, row.model_dump()).first() is not None

    def set_delivery(self, note_id: str, delivery: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(update(NoteRow).where(col(NoteRow.id) == note_id).values(delivery=delivery))

    def notes(self, run_ids: Collection[str]) -> list[NoteRow]:
        """Oldest first, with the messages of the runs' referrals as notes of the kind "reply"."""
        passed_on = select(ReferralMessageRow, ReferralRow.run_id).join(ReferralRow)
        passed_on = passed_on.where(ReferralRow.expects != CONFIDENCE)
        with Session(self._engine) as session:
            notes = list(session.exec(select(NoteRow).where(col(NoteRow.run_id).in_(run_ids))))
            for message, run_id in session.exec(passed_on.where(col(ReferralRow.run_id).in_(run_ids))):
                notes.append(NoteRow(**message.model_dump(exclude={"referral_id"}), run_id=run_id, kind="reply"))
        return sorted(notes, key=lambda note: note.created_at)

    def set_handled(self, run_ids: Collection[str], handled: bool = True) -> bool:
        """Returns whether that changed any."""
        others = update(RunRow).where(col(RunRow.id).in_(run_ids), col(RunRow.handled) != handled)
        with self._engine.begin() as connection:
            return connection.execute(others.values(handled=handled)).rowcount > 0

    def cases(self, run_ids: Collection[str] | None = None) -> list[SavedCaseRow]:
        query = select(SavedCaseRow).order_by(SavedCaseRow.question)
        with Session(self._engine) as session:
            return list(session.exec(query if run_ids is None else query.where(col(SavedCaseRow.run_id).in_(run_ids))))

    def audit(self, user_id: str, action: str, run_ids: Collection[str | None] = (None,), name: str = "") -> None:
        now = datetime.now(UTC)
        with Session(self._engine) as session, session.begin():
            session.add_all(AuditRow(at=now, user_id=user_id, action=action, run_id=run_id) for run_id in run_ids)
            if name:
                named = upsert(self._engine, ReviewerNameRow).values(user_id=user_id, name=name)
                session.exec(named.on_conflict_do_update(index_elements=["user_id"], set_={"name": name}))

    def names(self, user_ids: Collection[str]) -> dict[str, str]:
        """Of those reviewers whose names are known, from the audit trail or else from their notes."""
        wrote = select(NoteRow.author, NoteRow.author_name).where(col(NoteRow.kind).in_(("note", "correction")))
        audited = select(ReviewerNameRow.user_id, ReviewerNameRow.name)
        with Session(self._engine) as session:
            known = {TERMINAL: OPERATOR} | dict(session.exec(audited).all())
            if unknown := set(user_ids) - known.keys():
                known |= dict(session.exec(wrote.where(col(NoteRow.author).in_(unknown)).distinct()).all())
        return known

    def trail(self, limit: int, before: int | None = None) -> list[AuditRow]:
        query = select(AuditRow).order_by(col(AuditRow.id).desc()).limit(limit)
        with Session(self._engine) as session:
            return list(session.exec(query.where(col(AuditRow.id) < before) if before else query))
