"""Money: reserved before a model call, settled after it, in integer micro-dollars."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from sqlalchemy import Engine
from sqlmodel import Session, col, select, update

from deskmate.limits import LimitReachedError, Limits, StopReason, micros
from deskmate.store.tables import BudgetRow
from deskmate_tools.sql import upsert


def month_scope(day: date) -> str:
    return f"month:{day:%Y-%m}"


@dataclass(frozen=True)
class Budget:
    reason: StopReason
    scope: str
    cap: int


@dataclass(frozen=True)
class Account:
    """Whom a run's spending is charged to."""

    run_id: str
    thread: str
    user: str
    day: date

    @property
    def run_scope(self) -> str:
        return f"run:{self.run_id}"

    @property
    def thread_scope(self) -> str:
        return f"thread:{self.thread}"

    def budgets(self, limits: Limits) -> list[Budget]:
        # Always in this order, so that concurrent transactions cannot deadlock. The widest comes
        # first, because it is the one to name when several are spent.
        return [
            Budget("workspace_cost", month_scope(self.day), micros(limits.workspace_cost)),
            Budget("user_cost", f"user:{self.user}:{self.day}", micros(limits.user_cost)),
            Budget("thread_cost", self.thread_scope, micros(limits.thread_cost)),
            Budget("cost", self.run_scope, micros(limits.cost)),
        ]


class Ledger:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def reserve(self, budgets: Sequence[Budget], amount: int) -> None:
        """From every budget or from none. What a crash leaves unsettled stays charged."""
        if not amount:
            return
        with Session(self._engine) as session, session.begin():
            for budget in budgets:
                row = upsert(self._engine, BudgetRow).values(scope=budget.scope, used_micros=0)
                session.exec(row.on_conflict_do_nothing())
                total = col(BudgetRow.used_micros) + amount
                within = update(BudgetRow).where(col(BudgetRow.scope) == budget.scope, total <= budget.cap)
                if not session.exec(within.values(used_micros=total)).rowcount:
                    raise LimitReachedError(budget.reason)

    def settle(self, budgets: Sequence[Budget], reserved: int, charged: int) -> None:
        if reserved == charged:
            return
        with Session(self._engine) as session, session.begin():
            for budget in budgets:
                total = col(BudgetRow.used_micros) + (charged - reserved)
                session.exec(update(BudgetRow).where(col(BudgetRow.scope) == budget.scope).values(used_micros=total))

    def used(self, scope: str) -> int:
        with Session(self._engine) as session:
            return session.exec(select(BudgetRow.used_micros).where(BudgetRow.scope == scope)).first() or 0
