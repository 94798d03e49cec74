"""The facts about a conversation: a thread, with those that its words were moved to or borrowed by."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import get_args

from sqlalchemy import ColumnElement, Connection, Engine, Insert, bindparam, delete, exists, or_, select, union, update
from sqlalchemy.orm import aliased
from sqlmodel import col

from deskmate.record import Mark, Provenance, SeenDocument
from deskmate.store.review_tables import SavedCaseRow
from deskmate.store.tables import RunRow, ThreadFactRow, ThreadLinkRow
from deskmate_tools.handbook import Passage
from deskmate_tools.handbook.tables import DocumentRow, SourceRow
from deskmate_tools.sql import upsert

PERSONAL_MARKS: frozenset[Mark] = frozenset({"personal", "report", "possible_report", "kept_out"})
_OF_ONE_MESSAGE: frozenset[Mark] = frozenset({"report", "shared"})
_THREAD, _KIND, _VALUE = col(ThreadFactRow.thread), col(ThreadFactRow.kind), col(ThreadFactRow.value)
_LINKED, _CONVERSATION = col(ThreadLinkRow.thread), col(ThreadLinkRow.conversation)
_DOCUMENT = col(DocumentRow.source), col(DocumentRow.path), col(DocumentRow.title)
_GROUP = col(SourceRow.user_group)
_AT_PATHS = (
    select(*_DOCUMENT, _GROUP, col(SourceRow.country))
    .join(SourceRow)
    .where(col(DocumentRow.path).in_(bindparam("paths", expanding=True)))
)


@dataclass(frozen=True)
class Conversation:
    """What holds of all its runs together, earlier and later."""

    provenance: Provenance
    shared: frozenset[str]
    """The messages that their asker lets reviewers read."""

    @property
    def is_personal(self) -> bool:
        return bool(self.provenance.marks & PERSONAL_MARKS)


def note(connection: Connection, thread: str, provenance: Provenance) -> None:
    """Adds what a run, or its asker's choice, brings to a thread. Noting it again changes nothing."""
    facts = [
        *((mark, provenance.message if mark in _OF_ONE_MESSAGE else "") for mark in provenance.marks),
        *(("domain", domain) for domain in provenance.domains),
        *(("group", group) for group in provenance.groups),
        *(("document", json.dumps(document)) for document in provenance.documents),
        *(("person", person) for person in {provenance.author, *provenance.others} - {""}),
    ]
    if facts:
        rows = [{"thread": thread, "kind": kind, "value": value} for kind, value in sorted(facts)]
        connection.execute(_adding(connection.engine, ThreadFactRow), rows)
    if others := provenance.threads - {thread}:
        _join(connection, sorted({thread, *others}))


def take_off_the_report_mark(engine: Engine, thread: str, message: str) -> None:
    with engine.begin() as connection:
        connection.execute(delete(ThreadFactRow).filter_by(thread=thread, kind="report", value=message))


def conversations_of(engine: Engine, threads: Collection[str]) -> dict[str, Conversation]:
    """By thread."""
    with engine.connect() as connection:
        theirs = select(_CONVERSATION).where(_LINKED.in_(threads))
        linked = connection.execute(select(_LINKED, _CONVERSATION).where(_CONVERSATION.in_(theirs)))
        links = {row.thread: row.conversation for row in linked}
        facts: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for thread, kind, value in connection.execute(
            select(_THREAD, _KIND, _VALUE).where(_THREAD.in_({*threads, *links}))
        ):
            facts[links.get(thread, thread)][kind].add(value)
    return {thread: _conversation(facts[links.get(thread, thread)]) for thread in threads}


def threads_with(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """For counting in SQL: whether a run's conversation has a fact that meets the condition."""
    own, other = select(_THREAD).where(condition), aliased(ThreadLinkRow)
    linked = select(col(other.thread)).where(col(other.conversation).in_(select(_CONVERSATION).where(_LINKED.in_(own))))
    return col(RunRow.thread).in_(union(own, linked))


def forget_ended(connection: Connection) -> None:
    """Removes the facts of conversations of which no run or test case is left."""

    def is_live(thread: ColumnElement[str]) -> ColumnElement[bool]:
        return or_(exists().where(col(RunRow.thread) == thread), thread.in_(select(col(SavedCaseRow.thread))))

    other = aliased(ThreadLinkRow)
    live = select(col(other.conversation)).where(is_live(col(other.thread) + ""))
    connection.execute(delete(ThreadLinkRow).where(_CONVERSATION.not_in(live)))
    connection.execute(delete(ThreadFactRow).where(~is_live(_THREAD + ""), ~exists().where(_LINKED == _THREAD)))


def documents_of(engine: Engine, passages: Iterable[Passage], *, stored: bool) -> frozenset[SeenDocument]:
    """The handbook's documents that these are from. Those of the sample company are not `stored`."""
    wanted = {(one.document, one.title, one.group, one.country) for one in passages}
    sources: dict[tuple[str | None, ...], list[str]] = defaultdict(list)
    if wanted and stored:
        with engine.connect() as connection:
            for source, *key in connection.execute(_AT_PATHS, {"paths": sorted({key[0] for key in wanted})}):
                sources[tuple(key)].append(source)
    return frozenset(SeenDocument(source, key[0], key[1]) for key in wanted for source in sources[key] or [""])


def groups_needed(engine: Engine, provenances: Sequence[Provenance]) -> list[frozenset[str]]:
    """For each: the user groups that its sources were restricted to then, or are today."""
    seen = {document for one in provenances for document in one.documents}
    today = _restrictions(engine, seen) if seen else {}
    return [one.groups.union(*(today.get(document, ()) for document in one.documents)) for one in provenances]


def _restrictions(engine: Engine, seen: Collection[SeenDocument]) -> dict[SeenDocument, set[str]]:
    """A document that is no longer where it was may be any that has its title."""
    with engine.connect() as connection:
        restricted = {name: group for name, group in connection.execute(select(col(SourceRow.name), _GROUP)) if group}
        if not restricted:
            return {}
        alike = or_(_DOCUMENT[2].in_({one.title for one in seen}), _DOCUMENT[1].in_({one.path for one in seen}))
        now = [SeenDocument(*row) for row in connection.execute(select(*_DOCUMENT).where(alike))]
    places, by_title = {(one.source, one.path) for one in now}, defaultdict(set)
    for one in now:
        by_title[one.title].add(one.source)
    sources = {one: {one.source, *(() if (one.source, one.path) in places else by_title[one.title])} for one in seen}
    return {one: {restricted[name] for name in names if name in restricted} for one, names in sources.items()}


def _conversation(facts: dict[str, set[str]]) -> Conversation:
    provenance = Provenance(
        domains=frozenset(facts["domain"]),
        groups=frozenset(facts["group"]),
        documents=frozenset(SeenDocument(*json.loads(value)) for value in facts["document"]),
        marks=frozenset(mark for mark in get_args(Mark) if facts[mark]),
    )
    return Conversation(provenance, frozenset(facts["shared"]))


def _join(connection: Connection, threads: Sequence[str]) -> None:
    connection.execute(_adding(connection.engine, ThreadLinkRow), [{"thread": t, "conversation": t} for t in threads])
    # Locked, so that two runs which join at once end in the same conversation.
    names = set(
        connection.scalars(select(_CONVERSATION).where(_LINKED.in_(threads)).order_by(_LINKED).with_for_update())
    )
    if len(names) > 1:
        connection.execute(update(ThreadLinkRow).where(_CONVERSATION.in_(names)).values(conversation=min(names)))


def _adding(engine: Engine, table: type[ThreadFactRow | ThreadLinkRow]) -> Insert:
    return upsert(engine, table).on_conflict_do_nothing()
