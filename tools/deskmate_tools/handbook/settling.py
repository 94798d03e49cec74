"""What editors and admins decide about a source. What they let in comes with its next sync. The functions block."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select, update

from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.changes import UNWANTED
from deskmate_tools.handbook.listing import Lookalikes
from deskmate_tools.handbook.storing import lock_source, revise, withdraw
from deskmate_tools.handbook.tables import (
    CHANGE,
    PAGE,
    DecisionRow,
    DocumentRow,
    FileRow,
    ItemRow,
    LookalikeRow,
    SourceRow,
    new_edition,
)

Keep = Literal["newer", "first", "second", "both"]


def say_who_may_read(
    engine: Engine, name: str, group: str | None, shown: Sequence[DecisionRow], *, admits_new_pages: bool | None
) -> None:
    """`group` is None for all staff. The answer covers the waiting pages that were `shown`, and no later ones."""
    with _editing(engine, name) as (session, source):
        if not source.kind:
            raise ToolError(f"{name} is not a connected source. Add it again to change who may read it.")
        source.user_group, source.needs_audience = group, False
        source.confirmed_whole, source.confirmed_grants = True, None
        source.admits_new_pages = source.admits_new_pages if admits_new_pages is None else admits_new_pages
        _answer(session, source, shown, True)


def set_audience(engine: Engine, name: str, group: str | None, country: str | None) -> None:
    """Widens or narrows it at once. None is for all staff, and for every country."""
    with _editing(engine, name) as (session, source):
        if source.country != country:
            session.exec(update(DocumentRow).where(col(DocumentRow.source) == name).values(compared=False))
        source.user_group, source.country = group, country


def answer(engine: Engine, name: str, shown: Sequence[DecisionRow], *, accept: bool) -> None:
    """On held changes, waiting pages, or documents that were taken out."""
    with _editing(engine, name) as (session, source):
        if accept and source.needs_audience:
            raise ToolError(f"First say who may read {name}.")
        _answer(session, source, shown, accept)


def remove_document(engine: Engine, name: str, path: str) -> None:
    """It stays out at later syncs, until an editor puts it back. A skipped file stops being a problem."""
    with _editing(engine, name) as (session, source):
        _take_out(session, source, path)


def choose(engine: Engine, pairs: Collection[Lookalikes], keep: Keep) -> int:
    """Returns how many it settled. It never takes out a document in favour of one that is gone."""
    settled = 0
    for pair in pairs:
        if keep == "newer" and not pair.has_successor:
            continue
        kept, other = (pair.second, pair.first) if keep == "second" else (pair.first, pair.second)
        with _editing(engine, other.source) as (session, source):
            if not (session.get(DocumentRow, kept.id) and session.get(DocumentRow, other.id)):
                continue
            if keep == "both":
                session.exec(update(LookalikeRow).where(col(LookalikeRow.id) == pair.row.id).values(both_kept=True))
            else:
                _take_out(session, source, other.path)
            settled += 1
    return settled


@contextmanager
def _editing(engine: Engine, name: str) -> Iterator[tuple[Session, SourceRow]]:
    with Session(engine) as session, session.begin():
        source = lock_source(session, name)
        if not source or source.removed:
            raise ToolError(f'There is no source called "{name}".')
        yield session, source
        source.edition = new_edition()
        revise(session, engine)


def _answer(session: Session, source: SourceRow, shown: Sequence[DecisionRow], accept: bool) -> None:
    left_out = dict(source.left_out)
    for seen in shown:
        row = session.get(DecisionRow, (source.name, seen.about, seen.key))
        if not row or row.change != seen.change:
            raise ToolError(f"{source.name} has been synced since, so nothing was changed. Look at it again.")
        row.answer = accept
        if row.about == PAGE and accept:
            _read_again(session, source, row.path)
            left_out.pop(row.path, None)
        elif row.about == PAGE:
            withdraw(session, source.name, [row.path])
            left_out[row.path] = UNWANTED
    source.left_out = left_out


def _read_again(session: Session, source: SourceRow, path: str) -> None:
    kept = update(FileRow).where(col(FileRow.source) == source.name, col(FileRow.path).in_(["", path]))
    if not (source.location or session.exec(kept.values(read_with="")).rowcount):
        raise ToolError(f"An earlier version of Deskmate did not keep the file of {source.name}. Upload it again.")


def _take_out(session: Session, source: SourceRow, path: str) -> None:
    item = session.exec(select(ItemRow).filter_by(source=source.name, path=path)).first()
    failed = [problem for problem in source.problems if problem.startswith(f"{path} was not indexed")]
    if not (withdraw(session, source.name, [path]) or path in source.skipped or failed):
        raise ToolError(f'{source.name} has no document called "{path}".')
    session.exec(delete(DecisionRow).filter_by(source=source.name, about=CHANGE, key=path))
    session.merge(DecisionRow(source=source.name, about=PAGE, key=item.id if item else path, path=path, answer=False))
    source.left_out = source.left_out | {path: UNWANTED}
    source.skipped = {other: why for other, why in source.skipped.items() if other != path}
    about_it = (f"{path} was not indexed", f"{path} has scanned pages", f"{path}: ")
    source.problems = [problem for problem in source.problems if not problem.startswith(about_it)]
