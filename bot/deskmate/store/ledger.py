"""Money: reserved before a model call, settled after it, in integer micro-dollars."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache

from sqlalchemy import Connection, Engine, TextClause, text

from deskmate.limits import LimitReachedError, Limits, StopReason, micros

_USED = text("SELECT used_micros FROM budget WHERE scope = :scope")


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
        with self._engine.begin() as connection:
            totals = _add(connection, budgets, amount)
            if spent := next((budget for budget in budgets if totals[budget.scope] > budget.cap), None):
                raise LimitReachedError(spent.reason)

    def settle(self, budgets: Sequence[Budget], reserved: int, charged: int) -> dict[str, int]:
        """Returns what each scope has used now, unless nothing had to change."""
        if reserved == charged:
            return {}
        with self._engine.begin() as connection:
            return _add(connection, budgets, charged - reserved)

    def used(self, scope: str) -> int:
        with self._engine.connect() as connection:
            return connection.execute(_USED, {"scope": scope}).scalar() or 0


def _add(connection: Connection, budgets: Sequence[Budget], amount: int) -> dict[str, int]:
    """The rows stay locked until the transaction ends."""
    scopes = {f"scope{n}": budget.scope for n, budget in enumerate(budgets)}
    return {
        row.scope: row.used_micros for row in connection.execute(_adding(tuple(scopes)), scopes | {"amount": amount})
    }


@cache
def _adding(names: tuple[str, ...]) -> TextClause:
    # One statement, written once: this runs twice for every model call, and building SQL cost more than the call.
    rows = ", ".join(f"(:{name}, :amount)" for name in names)
    return text(
        f"INSERT INTO budget (scope, used_micros) VALUES {rows} ON CONFLICT (scope) "  # noqa: S608 (only placeholders)
        "DO UPDATE SET used_micros = budget.used_micros + excluded.used_micros RETURNING scope, used_micros"
    )
