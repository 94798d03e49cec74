"""Removes one person from the database."""

import json
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy import Engine, String, cast, or_
from sqlalchemy.exc import OperationalError
from sqlmodel import Session, col, delete, func, select, update

from deskmate.record import EVAL, RunRecord
from deskmate.store.database import write_first
from deskmate.store.privacy import conversations
from deskmate.store.privacy.retention import compact, delete_runs, has_replicas
from deskmate.store.review_tables import (
    AuditRow,
    EvaluationRow,
    FeedbackRow,
    NoteRow,
    ReviewerNameRow,
    SavedCaseRow,
    SignInRow,
)
from deskmate.store.run_rows import remove_words, rewrite
from deskmate.store.tables import ApprovalRow, BudgetRow, InboxRow, RunRow, SlackPostRow, SlackThreadRow, ThreadFactRow
from deskmate_domains.contract import Domain
from deskmate_tools.people import person
from deskmate_tools.people.directory import EmployeeRow
from deskmate_tools.referrals import ReferralMessageRow, ReferralRow
from deskmate_tools.text import count, fold

_ERASED = "(erased)"


@dataclass
class Erased:
    removed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    """What running it again may yet remove."""
    kept: list[str] = field(default_factory=list)
    """What it never removes."""


def erase_person(
    engine: Engine,
    user_id: str,
    domains: Iterable[Domain],
    forget_queued: Callable[[Engine, str, Collection[str]], int],
) -> Erased:
    """Erases them. Their logs' rows are marked with `log_of`, for whoever deletes those from Slack.

    `forget_queued` removes their work from the queue, and returns how much of it is unfinished.
    """
    report, domains = Erased(), list(domains)
    with Session(engine) as session:
        threads = set(session.exec(select(RunRow.thread).where(RunRow.user_id == user_id)))
        threads |= set(session.exec(select(ThreadFactRow.thread).filter_by(kind="person", value=user_id)))
        stored = session.exec(select(func.count()).where(col(InboxRow.payload).contains(f'"user":"{user_id}"'))).one()
    # First, because afterwards nothing says which threads were theirs.
    if unfinished := stored + forget_queued(engine, user_id, threads):
        report.failed.append(
            f"Everything: {count(unfinished, 'message')} of theirs or in their threads is still queued."
        )
        return report
    with Session(engine) as session, session.begin():
        write_first(session.connection())
        _erase_runs(session, user_id, threads, report)
        _erase_from_review(session, user_id, report)
        email = person.known_email(session, user_id)
        _erase_from_referrals(session, user_id, email, report)
        tools = {name for domain in domains for name in domain.storage.tools_about_colleagues}
        _erase_from_look_ups(session, user_id, email, tools, report)
        for erase in [*(domain.storage.erase for domain in domains), person.erase]:
            report.removed += erase(session, user_id, email)
        for other in (ApprovalRow, SlackThreadRow, SignInRow, ReviewerNameRow):
            session.exec(delete(other).where(col(other.user_id) == user_id))
        session.exec(delete(BudgetRow).where(col(BudgetRow.scope).startswith(f"user:{user_id}:", autoescape=True)))
        session.exec(delete(ThreadFactRow).filter_by(kind="person", value=user_id))
        conversations.forget_ended(session.connection())
    try:
        rewritten = compact(engine, fully=True)
    except OperationalError:
        rewritten = False
    if not rewritten:
        report.failed.append(
            "Deleted text in the database's files: it was too busy, or its disk too full, to rewrite them."
        )
    if has_replicas(engine):
        report.kept.append(
            "Traces in PostgreSQL's files, until their space is used again. "
            "To rewrite the files now, stop the bot and run this again."
        )
    wal = ", and PostgreSQL's write-ahead log until it is recycled" if engine.dialect.name == "postgresql" else ""
    report.kept.append(f"The conversations in Slack, the model provider's records, your backups and exports{wal}.")
    return report


def _erase_runs(session: Session, user_id: str, threads: set[str], report: Erased) -> None:
    own = session.exec(select(RunRow).where(RunRow.user_id == user_id)).all()
    cases = session.exec(select(SavedCaseRow.question).where(SavedCaseRow.user_id == user_id)).all()
    questions = {*(row.words for row in own), *map(fold, cases)} - {""}
    replays = session.exec(select(RunRow.id, RunRow.words).where(RunRow.channel == EVAL))
    theirs = select(RunRow.id).where(RunRow.user_id == user_id)
    saved = session.exec(select(NoteRow.text).where(NoteRow.kind == "saved", col(NoteRow.run_id).in_(theirs)))
    report.kept += [f'The handbook source "{name}". `deskmate handbook remove` removes it.' for name in set(saved)]
    if sent := session.exec(
        select(func.count()).where(col(ReferralRow.run_id).in_(theirs), ReferralRow.ts != "", ReferralRow.team != "")
    ).one():
        report.kept.append(f"{count(sent, 'message')} that they had the bot send to a team's channel.")
    doomed = [*(row.id for row in own), *(run_id for run_id, words in replays if words in questions)]
    logs = {row.id for row in own}
    quoted = re.compile("|".join(re.escape(row.record["goal"]) for row in own if " " in row.record["goal"]) or "(?!)")
    for thread in threads:
        for stored in session.exec(
            select(RunRow.record).where(RunRow.thread == thread, RunRow.user_id != user_id)
        ).all():
            record = RunRecord.model_validate(stored)
            if user_id in {record.provenance.author, *record.provenance.others}:
                _erase_from_a_colleagues_run(session, record, user_id, quoted)
                logs.add(record.run_id)
    _mark_logs(session, logs, user_id)
    delete_runs(session, doomed)
    report.removed.append(count(len(own), "run"))


def _erase_from_a_colleagues_run(session: Session, record: RunRecord, user_id: str, quoted: re.Pattern[str]) -> None:
    """The colleague keeps their own question, its answer and what they have yet to approve."""
    origin, waiting = record.provenance, session.get(ApprovalRow, record.approval.id) if record.approval else None
    record.provenance = origin.model_copy(
        update={"author": "" if origin.author == user_id else origin.author, "others": origin.others - {user_id}}
    )
    if origin.author == user_id:  # The question itself was theirs.
        _drop_case(session, record.run_id)
        remove_words(session.connection(), record)
        session.exec(
            update(ReferralRow).where(col(ReferralRow.run_id) == record.run_id).values(subject="", draft="", text="")
        )
        if waiting:
            session.delete(waiting)
        return
    record = record.reworded(partial(quoted.sub, _ERASED))
    for step in record.steps:  # A follow-up is searched together with the question before it.
        step.args = {name: value if name == "domain" else _ERASED for name, value in step.args.items()}
    rewrite(session.connection(), record)
    if waiting and waiting.paused:  # The act needs only its call. With no messages, the agent does not go on after it.
        saved = json.loads(waiting.paused)
        saved["history"] = [turn for turn in saved.get("history", []) if turn.get("author") == record.user]
        saved["request"].pop("provenance", None)
        saved |= {"messages": [], "calls": [call | {"args": {}} for call in saved.get("calls", [])]}
        saved["usage"] = saved.get("usage", {}) | {"first_steps": {}}
        waiting.paused = quoted.sub(_ERASED, json.dumps(saved, ensure_ascii=False))


def _erase_from_look_ups(session: Session, user_id: str, email: str | None, tools: set[str], report: Erased) -> None:
    """A colleague's run that was told their absences, their balances or their entry."""
    if not (tools and email):
        return
    entry = session.get(EmployeeRow, email.lower())
    names = filter(None, [email, str(entry.record.get("name") or "") if entry else ""])
    named = re.compile(rf"(?<![\w.])(?:{'|'.join(map(re.escape, names))})(?!\w)", re.IGNORECASE)
    used = or_(*(cast(RunRow.record, String).contains(f'"{tool}"') for tool in tools))
    records = [
        record
        for record in map(RunRecord.model_validate, session.exec(select(RunRow.record).where(used)).all())
        if any(step.tool in tools and named.search(step.result) for step in record.steps)
    ]
    for record in records:
        _drop_case(session, record.run_id)
        remove_words(session.connection(), record)
        if record.approval:
            session.exec(delete(ApprovalRow).where(col(ApprovalRow.id) == record.approval.id))
    if records:
        _mark_logs(session, {record.run_id for record in records}, user_id)
        report.removed.append(f"the words of {count(len(records), 'run')} that named them to a colleague")


def _erase_from_review(session: Session, user_id: str, report: Erased) -> None:
    """A test case that follows up on their question goes too, because it holds their words."""
    cases = [
        case.run_id
        for case in session.exec(select(SavedCaseRow)).all()
        if user_id in (case.user_id, *(turn["author"] for turn in case.context.get("history", ())))
    ]
    for case_id in cases:
        _drop_case(session, case_id)
    ratings = session.exec(delete(FeedbackRow).where(col(FeedbackRow.user_id) == user_id)).rowcount
    session.exec(delete(NoteRow).filter_by(author=user_id, kind="reply"))
    report.removed += [count(ratings, "rating"), count(len(cases), "test question")]
    if notes := session.exec(
        update(NoteRow).filter_by(author=user_id).values(author="", author_name="erased")
    ).rowcount:
        report.kept.append(f"{count(notes, 'note')} that they wrote as a reviewer, without their name.")
    session.exec(update(EvaluationRow).where(col(EvaluationRow.user_id) == user_id).values(user_id=""))
    if audited := session.exec(select(func.count()).where(AuditRow.user_id == user_id)).one():
        report.kept.append(f"{count(audited, 'line')} of the audit trail, on what they did as a reviewer.")


def _erase_from_referrals(session: Session, user_id: str, email: str | None, report: Erased) -> None:
    """Those that they sent have gone with their runs."""
    session.exec(delete(ReferralRow).filter_by(about=user_id))
    if written := session.exec(delete(ReferralMessageRow).filter_by(author=user_id)).rowcount:
        report.removed.append(f"{count(written, 'message')} to colleagues")
    for column, theirs in (
        ("handled_by", user_id),
        ("recipient", user_id),
        ("recipient_email", (email or user_id).lower()),
    ):
        session.exec(update(ReferralRow).filter_by(**{column: theirs}).values({column: ""}))


def _drop_case(session: Session, run_id: str) -> None:
    """Removes the case that was saved from this run, if there is one, and the trials that repeated its question."""
    if case := session.get(SavedCaseRow, run_id):
        replays = select(RunRow.id).where(RunRow.channel == EVAL, RunRow.words == fold(case.question))
        delete_runs(session, session.exec(replays).all())
        session.delete(case)
        session.flush()


def _mark_logs(session: Session, run_ids: set[str], user_id: str) -> None:
    """A log's key starts with its run's id, or with that of an approval: the run's id, a dash and a number."""
    keys = session.exec(select(SlackPostRow.key).where(col(SlackPostRow.key).contains(":log")))
    for key in [key for key in keys if re.split("[-:]", key)[0] in run_ids]:
        session.exec(update(SlackPostRow).where(col(SlackPostRow.key) == key).values(log_of=user_id))
