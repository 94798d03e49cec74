"""Finds runs for a reviewer, a page at a time. No query counts rows or skips them, so size does not slow it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field
from sqlalchemy import ColumnElement, Engine, and_, false, func, true, tuple_
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, exists, select

from deskmate.ids import derived_id
from deskmate.limits import StopReason
from deskmate.record import EVAL, RunRecord, Status
from deskmate.review.annotations import Annotations
from deskmate.review.wording import limit_name
from deskmate.store.privacy.views import ANONYMOUS, View, Views
from deskmate.store.questions import Answered, how_answered
from deskmate.store.review_tables import FeedbackRow, NoteRow
from deskmate.store.tables import RunRow
from deskmate.store.text_search import Search, searchable

Text = Annotated[str, Field(max_length=200)]
Day = Annotated[date, Field(ge=date(2000, 1, 1), le=date(2999, 1, 1))]


class Filters(BaseModel):
    q: Text = ""
    domain: Text = ""
    answered: Answered | None = None
    status: Status | None = None
    stop_reason: StopReason | None = None
    feedback: Literal["up", "down"] | None = None
    person: Text = ""
    since: Day | None = None
    until: Day | None = None
    show: Literal["runs", "threads", "attention", "open", "trials"] = "runs"
    """Open runs are those not marked handled. Trials, from Try it and the tests, are in no other list."""
    before: AwareDatetime | None = None
    before_id: Text = ""


@dataclass(frozen=True)
class Listed:
    """A run with what people have added to it, all as one reader may see it."""

    view: View
    handled: bool
    feedback: list[FeedbackRow]
    notes: list[NoteRow]
    answered: str | None
    """How its question was answered, if this run counts for one. For a trial, how it would count."""

    @property
    def record(self) -> RunRecord:
        return self.view.record

    @property
    def readable(self) -> bool:
        return self.view.readable

    @property
    def version(self) -> str:
        """Changes when feedback comes in."""
        return derived_id(*sorted(f"{one.good} {one.comment}" for one in self.feedback))

    @property
    def concerns(self) -> list[str]:
        """Why it needs a look."""
        record = self.record
        reasons = {
            f"stopped by {limit_name(record.stop_reason)}": record.status == "stopped" and record.stop_reason != "user",
            "failed": record.status == "failed",
            "thumbs down": any(not one.good for one in self.feedback),
            "failed check": any(step.faults for step in record.steps),
        }
        return [reason for reason, holds in reasons.items() if holds]


class Listing:
    def __init__(self, engine: Engine, views: Views, domains: Collection[str] | None) -> None:
        self._engine = engine
        self._views = views
        self._domains = domains

    def page(self, filters: Filters, size: int) -> tuple[list[Listed], Filters | None]:
        """Newest first, with the filters that give the next page."""
        search = Search(self._engine, filters.q) if filters.q.strip() else None
        shown: list[Listed] = []
        batch = filters
        while len(shown) <= size:
            rows = self._rows(self._conditions(batch, search), size + 1)
            matches = self._matches(rows, filters, search)
            if filters.show == "threads" and _depends_on_words(filters, search):
                latest = self._latest_matches({row.thread for row in rows}, filters, search)
                matches = [one for one in matches if one.record.run_id in latest]
            shown += matches
            if len(rows) <= size:
                break
            batch = _older(filters, RunRecord.model_validate(rows[-1].record))
        return shown[:size], _older(filters, shown[size - 1].record) if shown[size:] else None

    def thread_totals(self, run_ids: Collection[str]) -> dict[str, tuple[int, int]]:
        """For each run: how many runs its thread has, and what they cost."""
        other = aliased(RunRow)
        query = select(RunRow.id, func.count(), func.sum(other.cost_micros)).join(
            other, col(other.thread) == RunRow.thread
        )
        query = query.where(col(RunRow.id).in_(run_ids), self._visible(other)).group_by(RunRow.id)
        with Session(self._engine) as session:
            return {run_id: (runs, int(cost)) for run_id, runs, cost in session.exec(query)}

    def by_id(self, run_ids: Collection[str]) -> dict[str, Listed]:
        rows = self._rows([col(RunRow.id).in_(run_ids)], len(run_ids))
        return {one.record.run_id: one for one in self._listed(rows)}

    def every(self, filters: Filters | None) -> Iterator[Listed]:
        while filters:
            found, filters = self.page(filters, 200)
            yield from found

    def thread(self, thread: str, most: int = 200, only: str | None = None) -> list[Listed]:
        wanted = [col(RunRow.thread) == thread, *([col(RunRow.id) == only] if only else [])]
        return self._listed(self._rows(wanted, most))[::-1]

    def starting_with(self, id_start: str) -> list[Listed]:
        """At most two: enough to tell that the start of an id is ambiguous."""
        return self._listed(self._rows([col(RunRow.id).startswith(id_start, autoescape=True)], 2))

    def newest(self, thread: str | None = None) -> Iterator[Listed]:
        """Trials too. Asking by thread would tell whose a hidden run is, so that leaves those out."""
        wanted, started = [col(RunRow.thread) == thread] if thread else [], col(RunRow.started_at)
        older: list[ColumnElement[bool]] = []
        while rows := self._rows([*wanted, *older], 100):
            yield from (one for one in self._listed(rows) if not thread or one.record.thread)
            older = [tuple_(started, col(RunRow.id)) < (rows[-1].started_at, rows[-1].id)]

    def _matches(self, rows: list[RunRow], filters: Filters, search: Search | None) -> list[Listed]:
        return [one for one in self._listed(rows) if _may_match(one.view, filters, search)]

    def _latest_matches(self, threads: Collection[str], filters: Filters, search: Search | None) -> set[str]:
        """The id of each thread's. SQL cannot tell, as it does not know which words are hidden."""
        rows = self._rows([col(RunRow.thread).in_(threads), *self._matching(RunRow, filters, search)], None)
        matching = {one.record.run_id for one in self._matches(rows, filters, search)}
        best_last = sorted(rows, key=lambda row: (row.answered is not None, row.started_at, row.id))
        return set({row.thread: row.id for row in best_last if row.id in matching}.values())

    def _visible(self, run: type[RunRow]) -> ColumnElement[bool]:
        # Joined to an empty string, so that no planner prefers the index by domain, which narrows nothing.
        reviewed = true() if self._domains is None else (col(run.domain) + "").in_(self._domains)
        return reviewed & ~col(run.withheld)

    def _rows(self, conditions: list[ColumnElement[bool]], limit: int | None) -> list[RunRow]:
        query = select(RunRow).where(self._visible(RunRow), *conditions)
        with Session(self._engine) as session:
            return list(session.exec(query.order_by(col(RunRow.started_at).desc(), col(RunRow.id).desc()).limit(limit)))

    def _listed(self, rows: list[RunRow]) -> list[Listed]:
        store, ids = Annotations(self._engine), [row.id for row in rows]
        feedback, notes = store.feedback(ids), store.notes(ids)
        found = []
        for row, view in zip(rows, self._views.of([RunRecord.model_validate(row.record) for row in rows]), strict=True):
            ratings = [
                FeedbackRow(
                    run_id=row.id, user_id="", good=one.good, comment=view.show(one.comment) if view.readable else ""
                )
                for one in feedback
                if one.run_id == row.id
            ]
            own = [
                note
                for note in notes
                if note.run_id == row.id and view.sight != "counts" and (view.readable or note.blind)
            ]
            for note in own:
                note.text = note.text if note.blind else view.show(note.text)
                # A reviewer who notes on their own DM is shown as any reviewer: hiding that would give them away.
                if note.kind == "reply" and note.author == row.user_id and view.sight != "everything":
                    note.author, note.author_name = "", ANONYMOUS
            answered = how_answered(view.record) if row.channel == EVAL else row.answered
            found.append(Listed(view, row.handled, ratings, own, answered))
        return found

    def _conditions(self, filters: Filters, search: Search | None) -> list[ColumnElement[bool]]:
        started = col(RunRow.started_at)
        wanted = self._matching(RunRow, filters, search)
        if _depends_on_words(filters, search):
            wanted.append(self._views.may_have_words())
        if filters.before:
            wanted += [started <= filters.before, (started < filters.before) | (col(RunRow.id) < filters.before_id)]
        if filters.show == "attention":
            wanted.append(col(RunRow.needs_look) == True)  # noqa: E712 (SQL, which the index needs)
        if filters.show in ("attention", "open"):
            wanted.append(~col(RunRow.handled))
        # A thread is listed when any of its runs matches, by the latest question that does, or else the latest run.
        if filters.show == "threads" and not _depends_on_words(filters, search):
            other = aliased(RunRow)
            later = tuple_(col(other.started_at), col(other.id) + "") > tuple_(started, col(RunRow.id))
            own, theirs = col(RunRow.answered).is_not(None), col(other.answered).is_not(None)
            better = (theirs & ~own) | (later & (theirs | ~own))
            alike = self._matching(other, filters, search)
            wanted.append(~exists().where(col(other.thread) == RunRow.thread, better, self._visible(other), *alike))
        return wanted

    def _matching(self, run: type[RunRow], filters: Filters, search: Search | None) -> list[ColumnElement[bool]]:
        def column(name: str) -> ColumnElement[str]:
            """The other runs of a thread are found by its index, and by no other."""
            own: ColumnElement[str] = getattr(run, name)
            return own if run is RunRow else own + ""

        equal = {"domain": filters.domain, "status": filters.status, "stop_reason": filters.stop_reason}
        wanted = [column(name) == value for name, value in equal.items() if value]
        if filters.answered:  # A question that the bot asked back has no answer either.
            wanted.append(column("answered").in_({filters.answered, *["asked_back"] * (filters.answered == "none")}))
        if search:
            wanted.append(search.matches(column("id")))
        if not (search and search.ids):
            wanted.append(column("channel") == EVAL if filters.show == "trials" else column("channel") != EVAL)
        if person := filters.person.strip(" <@>"):
            words = searchable(person).split()
            named = and_(*(col(run.asker).contains(word) for word in words)) if words else false()
            wanted.append((column("user_id") == person.upper()) | named)
        if filters.feedback:
            rated = select(FeedbackRow.run_id).where(FeedbackRow.good == (filters.feedback == "up"))
            wanted.append(column("id").in_(rated))
        if filters.since:
            wanted.append(col(run.started_at) >= datetime.combine(filters.since, time.min, UTC))
        if filters.until:
            wanted.append(col(run.started_at) <= datetime.combine(filters.until, time.max, UTC))
        return wanted


def _depends_on_words(filters: Filters, search: Search | None) -> bool:
    return bool(filters.person.strip() or (search and not search.ids))


def _may_match(view: View, filters: Filters, search: Search | None) -> bool:
    """That hidden words or a hidden name match would give them away, and so would a link to more."""
    if filters.person.strip() and view.sight != "everything":
        return False
    return view.readable or not search or bool(search.ids)


def _older(filters: Filters, than: RunRecord) -> Filters:
    return filters.model_copy(update={"before": than.started_at, "before_id": than.run_id})
