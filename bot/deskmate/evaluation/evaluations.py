"""Runs the saved test set and stores each result as it comes, so that any process can show progress and compare."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from sqlalchemy import Engine
from sqlalchemy.exc import IntegrityError
from sqlmodel import Session, col, select, update

from deskmate.app import App
from deskmate.evaluation.cases import saved_case
from deskmate.evaluation.history import result_row
from deskmate.evaluation.replay import replay
from deskmate.evaluation.scoring import Result
from deskmate.ids import derived_id
from deskmate.limits import MICROS, micros
from deskmate.record import EVAL
from deskmate.runtime.history import queued_in
from deskmate.store.ledger import user_scope
from deskmate.store.review_tables import EvaluationRow, ResultRow, SavedCaseRow
from deskmate.store.transactions import DATABASE_ERRORS, retry_in_thread
from deskmate.tuning import tuning
from deskmate_tools.handbook.catalogue import read_revision

UNDER_WAY = ("running", "stopping")
LANE = "tests"
"""Where the browser's evaluations are queued, under their own ids."""
_SILENCE = timedelta(seconds=15)
"""An evaluation that is not queued, and has not shown for this long that it is alive, has lost its process."""


class Evaluations:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def latest(self, limit: int, only: str | None = None) -> list[EvaluationRow]:
        query = select(EvaluationRow).order_by(col(EvaluationRow.started_at).desc()).limit(limit)
        with Session(self._engine) as session:
            rows = list(session.exec(query.where(EvaluationRow.id == only) if only is not None else query))
        silent = [row for row in rows if row.state in UNDER_WAY and datetime.now(UTC) - row.active_at > _SILENCE]
        queued = queued_in(self._engine, LANE) if silent else []
        for row in silent:
            if row.id not in queued:
                row.state = "interrupted"
        return rows

    def queued(self) -> list[EvaluationRow]:
        """The browser's that are under way. The terminal's are never queued, so they hold nobody up."""
        rows = [row for one in queued_in(self._engine, LANE) for row in self.latest(1, one)]
        return [row for row in rows if row.state in UNDER_WAY]

    def cases(self, ids: Sequence[str]) -> list[SavedCaseRow]:
        """In that order, without any that has been deleted."""
        with Session(self._engine) as session:
            return [row for one in ids if (row := session.get(SavedCaseRow, one))]

    def results(self, ids: Collection[str]) -> list[ResultRow]:
        with Session(self._engine) as session:
            return list(session.exec(select(ResultRow).where(col(ResultRow.evaluation_id).in_(ids))))

    def add(self, row: EvaluationRow | ResultRow) -> bool:
        """False for an evaluation that is there already, and for the result of a case that has been deleted."""
        try:
            with Session(self._engine, expire_on_commit=False) as session, session.begin():
                session.add(row)
        except IntegrityError:
            return False
        return True

    def move(self, evaluation_id: str, before: Collection[str], after: str) -> bool:
        """Changes its state, if that is one of `before`."""
        return self.change(evaluation_id, before, state=after)

    def change(self, evaluation_id: str, states: Collection[str], **values: object) -> bool:
        """Also shows that it is alive. False, with nothing changed, if it is in none of these states."""
        wanted = update(EvaluationRow).where(
            col(EvaluationRow.id) == evaluation_id, col(EvaluationRow.state).in_(states)
        )
        with self._engine.begin() as connection:
            return connection.execute(wanted.values(active_at=datetime.now(UTC), **values)).rowcount > 0

    @asynccontextmanager
    async def unqueued(self, evaluation_id: str) -> AsyncIterator[None]:
        """For an evaluation that ends with this process."""

        async def beat() -> None:
            while True:
                await asyncio.sleep(tuning.evaluation_beat)
                with suppress(*DATABASE_ERRORS):
                    await asyncio.to_thread(self.change, evaluation_id, UNDER_WAY)

        beating = asyncio.create_task(beat())
        try:
            yield
        finally:
            beating.cancel()
            self.move(evaluation_id, UNDER_WAY, "interrupted")  # Not in a thread: the task may have been cancelled.


def new_evaluation(app: App, evaluation_id: str, user_id: str, label: str, cases: int, cap: Decimal) -> EvaluationRow:
    """It blocks."""
    now = datetime.now(UTC)
    return EvaluationRow(
        id=evaluation_id,
        started_at=now,
        active_at=now,
        user_id=user_id,
        label=label,
        state="running",
        cases=cases,
        cap_micros=micros(cap),
        setup=_setup(app),
    )


async def run_evaluation(app: App, evaluation_id: str, case_ids: Sequence[str]) -> AsyncIterator[Result]:
    """Replays those of a stored evaluation's cases that have no result yet, until they end or someone stops it."""
    store = Evaluations(app.engine)
    [evaluation] = await retry_in_thread(store.latest, 1, evaluation_id)
    done = {result.case_id for result in await retry_in_thread(store.results, [evaluation_id])}
    rows = await retry_in_thread(store.cases, [one for one in case_ids if one not in done])
    setup, ending = evaluation.setup | await retry_in_thread(_setup, app), "finished"
    if rows and done and setup != evaluation.setup:  # One score must not be of two set-ups.
        rows, ending = [], "interrupted"
    elif rows and not await retry_in_thread(lambda: store.change(evaluation_id, ["running"], setup=setup)):
        rows, ending = [], "stopped"
    askers, left = [_asker(evaluation_id, row.run_id) for row in rows], iter(rows)
    cap = await retry_in_thread(_left_of_cap, app, evaluation, case_ids, askers)
    async for result in replay(app, [saved_case(row) for row in rows], cap, setup.get("domain"), askers):
        row = next(left)
        stored = result_row(saved_case(row).digest(""), result)
        stored.evaluation_id, stored.case_id = evaluation_id, row.run_id
        await retry_in_thread(store.add, stored)
        yield result
        if result.out_of_money:
            ending = "out_of_money"
        elif not await retry_in_thread(store.change, evaluation_id, ["running"]):
            ending = "stopped"
            break
    await retry_in_thread(store.move, evaluation_id, UNDER_WAY, ending)


def _setup(app: App) -> dict[str, str]:
    """What it runs on, so that a comparison can say what changed."""
    sample = [passage.model_dump_json() for passage in app.handbook.index().passages] if app.sample else []
    return {
        "model": app.provider.name if app.provider else "none",
        "judge": app.judge.name if app.judge else "none",
        "handbook": derived_id(*sample or [read_revision(app.engine) or ""]),
        "house rules": derived_id(*(app.settings.domain(name).house_rules for name in app.domains)),
    }


def _asker(evaluation_id: str, case_id: str) -> str:
    """The same after a crash, so that the ledger counts what a case spent before it."""
    return f"{EVAL}-{derived_id(evaluation_id, case_id)}"


def _left_of_cap(app: App, evaluation: EvaluationRow, case_ids: Sequence[str], coming: Collection[str]) -> Decimal:
    """What the `coming` askers have spent today is not taken off, since their own budgets count it."""
    zone = app.settings.timezone
    first, today = evaluation.started_at.astimezone(zone).date(), datetime.now(zone).date()
    days = [first + timedelta(days=n) for n in range((today - first).days + 1)]
    scopes = {user_scope(_asker(evaluation.id, one), day) for one in case_ids for day in days}
    spent = sum(map(app.ledger.used, scopes - {user_scope(asker, today) for asker in coming}))
    return Decimal(max(0, evaluation.cap_micros - spent)) / MICROS
