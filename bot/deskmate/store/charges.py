"""Charges whose bill is unknown, and an admin's correction of them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select, update

from deskmate.errors import SetupError
from deskmate.limits import MICROS, dollars, micros
from deskmate.record import EVAL, Event, RunRecord
from deskmate.store.ledger import settle_in
from deskmate.store.review_tables import AuditRow, ResultRow
from deskmate.store.tables import DailyTotalRow, ReachedCapRow, ReservationRow, RunRow
from deskmate.store.transactions import Transaction
from deskmate_tools.text import count


@dataclass(frozen=True)
class Charge:
    """An unconfirmed one. It names no person and holds no text of theirs."""

    id: str
    at: datetime
    model: str
    micros: int
    cause: str


def unconfirmed_charges(engine: Engine, scope: str) -> list[Charge]:
    """A budget's, oldest first."""
    query = select(ReservationRow).where(ReservationRow.scope == scope, ReservationRow.live_until <= time.time())
    with Session(engine) as session:
        return [
            Charge(
                id=row.id,
                at=datetime.fromtimestamp(row.made_at, UTC),
                model=row.model,
                micros=row.micros,
                cause=row.cause or "Deskmate was cut off during the call",
            )
            for row in session.exec(query.order_by(col(ReservationRow.made_at)))
        ]


def correct_charges(engine: Engine, scope: str, ids: Sequence[str], billed: int, admin: str) -> list[Charge]:
    """Settle some of a month's unconfirmed charges at what the provider billed for them together.

    Every budget that they were charged to is corrected, and the audit trail says who did it. The caller checks that
    `admin` is one. Raises `SetupError`, with nothing changed, for an unknown charge or an impossible amount.
    """
    known = {charge.id: charge for charge in unconfirmed_charges(engine, scope)}
    if unknown := [one for one in ids if one not in known]:
        raise SetupError(f"There is no unconfirmed charge {unknown[0]} in that month. It may have been corrected.")
    if not (charges := [known[one] for one in sorted(set(ids))]):
        raise SetupError("There is no unconfirmed charge to correct.")
    reserved = sum(charge.micros for charge in charges)
    # Amounts are shown rounded, and what was shown may be typed back.
    if not 0 <= billed <= max(reserved, _as_shown(reserved), sum(_as_shown(one.micros) for one in charges)):
        raise SetupError(f"The amount must be between $0.00 and the {dollars(reserved)} that was reserved.")
    billed = min(billed, reserved)
    what = f"unconfirmed charge {charges[0].id}" if len(charges) == 1 else count(len(charges), "unconfirmed charge")
    action = f"corrected {what} from {dollars(reserved)} to {dollars(billed)}"
    with Session(engine) as session, session.begin():
        session.add(AuditRow(at=datetime.now(UTC), user_id=admin, action=action))
        if billed < reserved:
            session.exec(delete(ReachedCapRow).where(col(ReachedCapRow.scope) == scope))
        database = Transaction(engine, session.connection().connection)
        for charge in charges:
            part = billed * charge.micros // reserved
            billed, reserved = billed - part, reserved - charge.micros
            _take_off_its_run(session, charge, charge.micros - part)
            if not settle_in(database, charge.id, part):
                raise SetupError(f"The charge {charge.id} has just been settled, so nothing was corrected.")
    return charges


def months_with_charges(engine: Engine) -> list[str]:
    """The scopes of those that have unconfirmed ones, newest first."""
    scope, ended = col(ReservationRow.scope), ReservationRow.live_until <= time.time()
    with Session(engine) as session:
        return list(
            session.exec(select(scope).where(scope.startswith("month:"), ended).distinct().order_by(scope.desc()))
        )


def _as_shown(amount: int) -> int:
    return micros(Decimal(dollars(amount)[1:].replace(",", "")))


def _take_off_its_run(session: Session, charge: Charge, less: int) -> None:
    """So that the run, its day and its test result show what was really spent."""
    scopes = session.exec(select(ReservationRow.scope).where(ReservationRow.id == charge.id)).all()
    run_id = next((scope.removeprefix("run:") for scope in scopes if scope.startswith("run:")), "")
    if not (row := session.get(RunRow, run_id, with_for_update=True)) or not (less := min(less, row.cost_micros)):
        return
    record = RunRecord.model_validate(row.record)
    record.cost_usd = (row.cost_micros - less) / MICROS
    told = "An admin corrected the charge for a call whose bill was unknown."
    record.events.append(Event(after_step=len(record.steps), text=told, cost_usd=-less / MICROS))
    row.cost_micros, row.record = (
        row.cost_micros - less,
        row.record | record.model_dump(mode="json", include={"cost_usd", "events"}),
    )
    if record.channel == EVAL:
        session.exec(update(ResultRow).filter_by(run_id=run_id).values(cost_micros=ResultRow.cost_micros - less))
    elif not record.is_report:
        day = update(DailyTotalRow).filter_by(
            day=row.started_at.astimezone(UTC).date(), domain=row.domain, status=row.status
        )
        session.exec(day.values(cost_micros=DailyTotalRow.cost_micros - less))
