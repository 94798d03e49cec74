"""Charges whose bill is unknown, and an admin's correction of them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select

from deskmate.errors import SetupError
from deskmate.limits import dollars
from deskmate.store.ledger import settle_in
from deskmate.store.review_tables import AuditRow
from deskmate.store.tables import ReachedCapRow, ReservationRow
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
    if not 0 <= billed <= reserved:
        raise SetupError(f"The amount must be between $0.00 and the {dollars(reserved)} that was reserved.")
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
            if not settle_in(database, charge.id, part):
                raise SetupError(f"The charge {charge.id} has just been settled, so nothing was corrected.")
    return charges
