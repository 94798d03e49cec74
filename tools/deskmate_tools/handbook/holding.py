"""Holds back a sync that would undo much of a source, until an editor has accepted or refused it."""

from collections.abc import Collection

from sqlalchemy import Engine
from sqlmodel import Session, col, select

from deskmate_tools.handbook.changes import Changes, text_digest
from deskmate_tools.handbook.comparing import stored_documents
from deskmate_tools.handbook.tables import CHANGE, DecisionRow, DocumentRow, ItemRow, SourceRow

_FEWEST_HELD = 5
_REMOVED = "removed"


def hold_back(engine: Engine, changes: Changes) -> None:
    """Takes out of `changes` what an editor has refused or must see first. A restriction is never held."""
    asked = {key: row for (about, key), row in changes.decisions.items() if about == CHANGE}
    if not (asked or changes.replaces):
        return
    with Session(engine) as session:
        stored = stored_documents(session, changes.source.name)
        items = list(session.exec(select(ItemRow).where(ItemRow.source == changes.source.name)))
        elsewhere = _restricted_elsewhere(session, changes.source)
    moved = (path for path in changes.removed if path in stored and stored[path].file_digest in elsewhere)
    proposed = _proposed(changes, {*changes.restricted, *moved})
    answered = {path: row for path, row in asked.items() if row.answer is not None and proposed.get(path) == row.change}
    unanswered = {path: change for path, change in proposed.items() if path not in answered}
    undone = sum(path in stored for path in unanswered)
    waiting = unanswered if undone >= _FEWEST_HELD and 3 * undone > len(stored) else {}
    refused = {path: row for path, row in answered.items() if not row.answer}

    if not changes.failure:
        release(changes)
    changes.decisions |= {(CHANGE, path): row for path, row in refused.items()}
    urls = {path: row.url for path, row in stored.items()} | {one.path: one.url for one in changes.documents}
    for path, change in waiting.items():
        url = urls.get(path) if changes.source.kind else None
        row = DecisionRow(source=changes.source.name, about=CHANGE, key=path, path=path, url=url, change=change)
        if path in asked and asked[path].answer is None:
            row.asked_at = asked[path].asked_at
        changes.decisions[CHANGE, path] = row
        changes.left_out.pop(path, None)
    _keep_as_stored(changes, {*waiting, *refused}, items)


def release(changes: Changes) -> None:
    """Forgets the source's held sync, as these changes take its place."""
    changes.decisions = {key: row for key, row in changes.decisions.items() if row.about != CHANGE}


def _proposed(changes: Changes, restricted: Collection[str]) -> dict[str, str]:
    """What would happen to each document. A file that better readers read differently has not changed."""
    kinds = dict.fromkeys(changes.added, "added") | dict.fromkeys(changes.changed, "changed")
    read = (one for one in changes.documents if one.path in kinds and not one.reread)
    removed = {path: _REMOVED for path in changes.removed if path not in restricted}
    return removed | {one.path: f"{kinds[one.path]} {text_digest(one)}" for one in read}


def _restricted_elsewhere(session: Session, source: SourceRow) -> set[str]:
    """Moving a file into a restricted folder is how it is restricted."""
    group = col(SourceRow.user_group)
    narrower = group.is_not(None) & (group != (source.user_group or ""))
    return set(session.exec(select(DocumentRow.file_digest).join(SourceRow).where(narrower)))


def _keep_as_stored(changes: Changes, paths: set[str], items: list[ItemRow]) -> None:
    changes.documents = [one for one in changes.documents if one.path not in paths]
    for listed in (changes.added, changes.changed, changes.removed):
        listed[:] = [path for path in listed if path not in paths]
    if changes.items is not None:  # Or the next sync would take those pages to be up to date.
        earlier = {item.id: item for item in items if item.path in paths}
        seen = {item.id: item for item in changes.items if item.path not in paths}
        changes.items = list((seen | earlier).values())
