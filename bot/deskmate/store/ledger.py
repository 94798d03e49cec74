"""Money: reserved before a model call, settled after it, in integer micro-dollars.

A budget's total counts settled money and every stored reservation, so the caps hold whatever becomes of a process.
"""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache

from sqlalchemy import Engine

from deskmate.limits import LimitReachedError, Limits, StopReason, micros
from deskmate.store.model_health import Outages
from deskmate.store.transactions import Transaction, transaction

_USED = "SELECT used_micros FROM budget WHERE scope = :scope"
_REMOVE = "DELETE FROM reservation WHERE id = :id RETURNING position, scope, micros"
_UNCONFIRM = "UPDATE reservation SET live_until = 0, cause = :cause WHERE id = :id"
_REACH_CAP = "INSERT INTO reached_cap (scope, cap_micros) VALUES (:scope, :cap) ON CONFLICT DO NOTHING"
_HELD_BY_OTHERS = (
    "SELECT coalesce(sum(micros), 0) FROM reservation WHERE scope = :scope AND live_until > :now AND id != :id "
    "AND id NOT IN (SELECT id FROM reservation WHERE scope = :run)"
)
_BALANCE = (
    "SELECT (SELECT coalesce(max(used_micros), 0) FROM budget WHERE scope = :scope), "
    "(SELECT coalesce(sum(micros), 0) FROM reservation WHERE scope = :scope AND live_until > :now), "
    "(SELECT coalesce(sum(micros), 0) FROM reservation WHERE scope = :scope AND live_until <= :now), "
    "(SELECT count(*) FROM reached_cap WHERE scope = :scope AND cap_micros = :cap)"
)


def month_scope(day: date) -> str:
    return f"month:{day:%Y-%m}"


def user_scope(user: str, day: date) -> str:
    return f"user:{user}:{day}"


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
            Budget("user_cost", user_scope(self.user, self.day), micros(limits.user_cost)),
            Budget("thread_cost", self.thread_scope, micros(limits.thread_cost)),
            Budget("cost", self.run_scope, micros(limits.cost)),
        ]


@dataclass(frozen=True)
class Reservation:
    """One request to a model, as the ledger knows it."""

    model: str = ""
    seconds: float = 0
    """How long the request can take. If it is not settled by then, its charge is unconfirmed."""
    id: str = field(default_factory=lambda: secrets.token_hex(6))


@dataclass(frozen=True)
class Balance:
    charged: int
    """What calls that have ended cost, the unconfirmed ones included."""
    unconfirmed: int
    reserved: int
    """What calls in flight hold."""
    cap_reached: bool


class BudgetHeldError(LimitReachedError):
    """Only other runs' calls in flight are in the way, so there may soon be room."""


class Ledger:
    """Given the same reservation, every write is safe to do twice."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.outages = Outages(engine)

    def reserve(self, budgets: Sequence[Budget], amount: int, reservation: Reservation | None = None) -> None:
        """From every budget or from none."""
        reservation, scopes = reservation or Reservation(), [budget.scope for budget in budgets]
        with transaction(self._engine) as database:
            totals = _add(database, scopes, amount)
            if not _store(database, scopes, amount, reservation):
                return  # An earlier try went through. Leaving without a commit undoes this one.
            if not (over := [budget for budget in budgets if totals[budget.scope] > budget.cap]):
                database.commit()
                return
            run = next((budget.scope for budget in budgets if budget.reason == "cost"), "")
            values = {"now": time.time(), "id": reservation.id, "run": run}
            held = {one: database.run(_HELD_BY_OTHERS, {"scope": one.scope, **values})[0][0] for one in over}
        if not (spent := next((one for one in over if totals[one.scope] - held[one] > one.cap), None)):
            raise BudgetHeldError(over[0].reason)
        if spent.reason == "workspace_cost":
            self._write(_REACH_CAP, scope=spent.scope, cap=spent.cap)
        raise LimitReachedError(spent.reason)

    def settle(self, reservation: Reservation, charged: int) -> dict[str, int]:
        """Replace a reservation by what was billed. Returns what each scope has used now."""
        with transaction(self._engine) as database:
            totals = settle_in(database, reservation.id, charged)
            database.commit()
        return totals

    def leave_unconfirmed(self, reservation: Reservation, cause: str) -> None:
        """Keep it charged, because nobody knows what was billed."""
        self._write(_UNCONFIRM, id=reservation.id, cause=cause)

    def used(self, scope: str) -> int:
        """What is charged and what is reserved, together."""
        with transaction(self._engine) as database:
            return sum(used for (used,) in database.run(_USED, {"scope": scope}))

    def balance(self, scope: str, cap: int) -> Balance:
        with transaction(self._engine) as database:
            [row] = database.run(_BALANCE, {"scope": scope, "cap": cap, "now": time.time()})
        used, reserved, unconfirmed, reached = map(int, row)
        return Balance(used - reserved, unconfirmed, reserved, bool(reached))

    def _write(self, sql: str, **values: object) -> None:
        with transaction(self._engine) as database:
            database.run(sql, values)
            database.commit()


def settle_in(database: Transaction, reservation_id: str, charged: int) -> dict[str, int]:
    """Settle inside the caller's transaction. Empty if the reservation was settled already."""
    if not (rows := sorted(database.run(_REMOVE, {"id": reservation_id}))):
        return {}
    _, scopes, reserved = zip(*rows, strict=True)
    return _add(database, scopes, charged - reserved[0])


def _add(database: Transaction, scopes: Sequence[str], amount: int) -> dict[str, int]:
    """The rows stay locked until the transaction ends."""
    return dict(database.run(_adding(len(scopes)), _values(scopes, amount)))


def _store(database: Transaction, scopes: Sequence[str], amount: int, reservation: Reservation) -> bool:
    now = time.time()  # Only now, because waiting for the budgets' locks may have taken long.
    values = {"id": reservation.id, "model": reservation.model, "now": now, "until": now + reservation.seconds}
    return bool(database.run(_storing(len(scopes)), _values(scopes, amount) | values))


def _values(scopes: Sequence[str], amount: int) -> dict[str, object]:
    return {"amount": amount, **{f"scope{n}": scope for n, scope in enumerate(scopes)}}


@cache
def _adding(scopes: int) -> str:
    rows = ", ".join(f"(:scope{n}, :amount)" for n in range(scopes))
    return (
        f"INSERT INTO budget (scope, used_micros) VALUES {rows} ON CONFLICT (scope) "  # noqa: S608 (only placeholders)
        "DO UPDATE SET used_micros = budget.used_micros + excluded.used_micros RETURNING scope, used_micros"
    )


@cache
def _storing(scopes: int) -> str:
    rows = ", ".join(f"(:id, {n}, :scope{n}, :amount, :model, :now, :until)" for n in range(scopes))
    return (
        "INSERT INTO reservation (id, position, scope, micros, model, made_at, live_until) "  # noqa: S608 (as above)
        f"VALUES {rows} ON CONFLICT DO NOTHING RETURNING position"
    )
