"""The numbered options that a person was shown, kept so that a later message or click can choose one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Engine
from sqlmodel import Session, col, delete, select

from deskmate_tools.travel.itinerary import Journey, Lodging
from deskmate_tools.travel.marks import Mark
from deskmate_tools.travel.money import Price
from deskmate_tools.travel.tables import OptionRow

Kind = Literal["fare", "flight_home", "hotel"]
Merit = Literal["cheapest", "fastest", "fewest stops", "negotiated"]


class Option(BaseModel):
    kind: Kind
    number: int
    item: Journey | Lodging
    price: Price
    traveller_id: str
    personal: bool | None = None
    """None while nobody has said whether the trip is for work."""
    marks: list[Mark] = []
    merits: list[Merit] = []
    budget: Literal["within", "over", "unknown"] | None = None
    """It reveals the traveller's budget, so only they may see it, and it is not stored."""

    @property
    def journey(self) -> Journey | None:
        return self.item if isinstance(self.item, Journey) else None

    @property
    def lodging(self) -> Lodging | None:
        return self.item if isinstance(self.item, Lodging) else None


@dataclass(frozen=True)
class Scope:
    """One person in one thread."""

    user_id: str
    thread: str
    private: bool
    continues_a_dm: bool = False
    """A new message in a DM starts a thread of its own, yet may speak of the one before."""


def is_comparison(options: Sequence[Option]) -> bool:
    """Fares from one place to several."""
    queries = [option.item.query for option in options if isinstance(option.item, Journey)]
    return len({query.origin.label for query in queries}) == 1 and len({q.destination.label for q in queries}) > 1


def as_shown(options: Sequence[Option]) -> list[Option]:
    """A comparison shows only each destination's first fare, which is its cheapest, numbered from 1."""
    if not is_comparison(options):
        return list(options)
    firsts: dict[str, Option] = {}
    for option in options:
        if isinstance(option.item, Journey):
            firsts.setdefault(option.item.query.destination.label, option)
    return [option.model_copy(update={"number": n, "merits": []}) for n, option in enumerate(firsts.values(), 1)]


class ShownOptions:
    def __init__(self, engine: Engine, scope: Scope) -> None:
        self._engine = engine
        self._scope = scope

    def add(self, run_id: str, options: Sequence[Option]) -> None:
        scope, now = self._scope, datetime.now(UTC)
        with Session(self._engine) as session, session.begin():
            for option in options:
                row = OptionRow(
                    run_id=run_id,
                    kind=option.kind,
                    number=option.number,
                    user_id=scope.user_id,
                    traveller_id=option.traveller_id,
                    thread=scope.thread,
                    private=scope.private,
                    option=option.model_dump(mode="json", exclude={"budget"}),
                    shown_at=now,
                )
                session.merge(row)

    def latest(self, kind: Kind, run_id: str | None = None) -> list[Option]:
        """Those of that run, or else of the last one that listed any."""
        run_id = run_id or self._last_run(col(OptionRow.kind) == kind)
        return [option for option in self._of_run(run_id) if option.kind == kind]

    def last_kind(self) -> Kind:
        """Of the last reply's lists, the one that stands first."""
        return min((option.kind for option in self._of_run(self._last_run())), default="fare")

    def _last_run(self, *conditions: ColumnElement[bool]) -> str | None:
        own = select(OptionRow.run_id).where(OptionRow.user_id == self._scope.user_id, *conditions)
        newest = own.order_by(col(OptionRow.shown_at).desc()).limit(1)
        with Session(self._engine) as session:
            here = session.exec(newest.where(OptionRow.thread == self._scope.thread)).first()
            return here or (
                session.exec(newest.where(col(OptionRow.private))).first() if self._scope.continues_a_dm else None
            )

    def _of_run(self, run_id: str | None) -> list[Option]:
        rows = select(OptionRow).where(OptionRow.user_id == self._scope.user_id, OptionRow.run_id == run_id)
        with Session(self._engine) as session:
            return [Option.model_validate(row.option) for row in session.exec(rows.order_by(col(OptionRow.number)))]


def erase(session: Session, user_id: str) -> None:
    session.exec(
        delete(OptionRow).where((col(OptionRow.user_id) == user_id) | (col(OptionRow.traveller_id) == user_id))
    )


def prune(session: Session, cutoff: datetime) -> None:
    session.exec(delete(OptionRow).where(col(OptionRow.shown_at) < cutoff))
