"""How each source stands: what it holds, what went wrong, and what waits for an editor or an admin."""

import hashlib
import mimetypes
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import Engine
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, func, select

from deskmate_tools.handbook.changes import NO_TEXT, UNCONFIRMED, full_name
from deskmate_tools.handbook.readers import READER_VERSION
from deskmate_tools.handbook.tables import CHANGE, PAGE, DecisionRow, DocumentRow, FileRow, LookalikeRow, SourceRow
from deskmate_tools.text import count

_DECORATION = ("image/", "audio/", "video/", "font/", "text/css", "text/javascript", "application/javascript")
_NEVER_BLANK = (".pdf", ".docx", ".doc", ".pptx", ".xlsx", ".xlsm", ".xls")
"""An empty page of a wiki is usual. One of these with no text holds pictures of it."""


@dataclass(frozen=True)
class Question:
    """It names no page, as a page's name may be confidential."""

    key: str
    """Stays the same until there is something new to tell."""
    text: str
    command: str | None = None
    """The one that settles it."""

    @property
    def notice(self) -> str:
        how = f" Settle it on the console's Handbook page, or with: {self.command}" if self.command else ""
        return self.text + how


@dataclass(frozen=True)
class Lookalikes:
    row: LookalikeRow
    first: DocumentRow
    second: DocumentRow
    groups: tuple[str | None, str | None]
    """The user group that each is restricted to."""

    @property
    def has_successor(self) -> bool:
        """Whether the first can take the second's place: it is newer, and for the same people."""
        return self.row.first_is_newer and self.groups[0] == self.groups[1]

    @property
    def names(self) -> list[str]:
        return [full_name(one.source, one.path) for one in (self.first, self.second)]

    def __str__(self) -> str:
        first, second = self.names
        return f"{first} is newer than {second}" if self.row.first_is_newer else f"{first} resembles {second}"


@dataclass(frozen=True)
class Listing:
    source: SourceRow
    documents: int
    read_earlier: int = 0
    """How many of the documents were read by an earlier version's readers."""
    is_kept: bool = False
    """Whether it is an upload whose file is kept."""
    decisions: Sequence[DecisionRow] = ()
    """Those that wait or were refused."""
    lookalikes: Sequence[Lookalikes] = ()

    def __str__(self) -> str:
        source = self.source
        parts = [f"{source.name}: {count(self.documents, 'document')}, {source.location or 'uploaded'}."]
        parts.append("Withheld from everyone." if source.is_withheld else audience(source))
        if source.location:
            parts.append(f"Last good sync: {last_good_sync(source)}.")
        if source.left_out:
            parts.append(f"{len(source.left_out):,} left out.")
        if source.skipped:
            parts.append(f"{len(source.skipped):,} skipped.")
        if self.read_earlier:
            remedy = "The next good sync reads it again" if self.can_sync else "If a file was misread, upload it again"
            parts.append(f"An earlier version of Deskmate read {count(self.read_earlier, 'document')} of it. {remedy}.")
        return " ".join(parts)

    @property
    def can_sync(self) -> bool:
        return bool(self.source.location or self.is_kept)

    @property
    def new_pages(self) -> list[DecisionRow]:
        return [row for row in self.decisions if row.about == PAGE and row.answer is None]

    @property
    def unconfirmed(self) -> list[str]:
        return [path for path, why in self.source.left_out.items() if why == UNCONFIRMED]

    @property
    def taken_out(self) -> list[DecisionRow]:
        return [row for row in self.decisions if row.about == PAGE and row.answer is False]

    @property
    def held(self) -> list[DecisionRow]:
        return [row for row in self.decisions if row.about == CHANGE and row.answer is None]

    @property
    def refused(self) -> list[DecisionRow]:
        return [row for row in self.decisions if row.about == CHANGE and row.answer is False]

    @property
    def waiting(self) -> list[DecisionRow]:
        return [*self.held, *self.new_pages]

    @property
    def seen(self) -> str:
        """An answer carries this, so that it cannot cover what came up after it was given."""
        shown = sorted((row.about, row.key, row.change) for row in self.decisions)
        return hashlib.sha256(repr(shown).encode()).hexdigest()[:16]

    @property
    def unread(self) -> list[str]:
        """The skipped files that are likely to hold a rule."""
        return [path for path, why in self.source.skipped.items() if _may_hold_text(path, why)]

    @property
    def problems(self) -> list[str]:
        source = self.source
        refused = (
            f"An editor refused {count(len(self.refused), 'change')} to {source.name}, so it is behind its source."
        )
        return [
            *(question.text for question in self.questions()),
            *(problem for problem in source.problems if problem != source.failure),
            *([refused] if self.refused else []),
            *(f"{path} was skipped: {source.skipped[path]}." for path in self.unread),
        ]

    def questions(self) -> Iterator[Question]:
        """What admins are told."""
        source = self.source
        if source.failing_since:
            kind = "locked" if source.locked_out else "sync"
            yield Question(f"{kind}:{source.name}:{source.failing_since.timestamp()}", failure_of(source))
        yield from self.to_settle()

    def to_settle(self) -> Iterator[Question]:
        source, name = self.source, self.source.name

        def ask(kind: str, since: object, text: str, command: str) -> Question:
            return Question(f"{kind}:{name}:{since}", text, f"deskmate handbook {command}")

        if source.needs_audience:
            text = (
                f"I cannot tell who may read {name}, so staff get no answers from it. An editor or an admin must say."
            )
            grants = hashlib.sha256(repr(source.confirmed_grants).encode()).hexdigest()[:16]
            yield ask("audience", grants, text, f"readers {shlex.quote(name)}")
        elif pages := self.new_pages:
            text = f"I cannot tell who may read {count(len(pages), 'document')} of {name}, so staff get no answers "
            since = max(row.asked_at for row in pages).timestamp()
            yield ask("pages", since, f"{text}from there. An editor must decide.", f"accept {shlex.quote(name)}")
        if held := self.held:
            undone = sum(not row.change.startswith("added") for row in held)
            text = (
                f"A sync of {name} is held, because it would remove or replace {count(undone, 'document')} of "
                f"{self.documents:,}. Answers still use what was read before. An editor must accept or refuse it."
            )
            yield ask("held", min(row.asked_at for row in held).timestamp(), text, f"accept {shlex.quote(name)}")
        if pairs := [one.row for one in self.lookalikes if one.second.source == name]:
            text = f"{name} has {count(len(pairs), 'lookalike')}: another document may be a version of one of its own."
            since = max(row.found_at for row in pairs).timestamp()
            yield ask("lookalikes", since, f"{text} Both answer until an editor chooses.", "lookalikes")


def describe(row: DecisionRow) -> str:
    what = row.change.partition(" ")[0] if row.about == CHANGE else "taken out" if row.answer is False else "new"
    return f"{what.capitalize()}: {row.path}"


def audience(source: SourceRow) -> str:
    if source.needs_audience:
        return "For nobody, until an editor or an admin says who may read it."
    who = f"Only for the group {source.user_group}" if source.user_group else "For all staff"
    return f"{who} in {source.country}." if source.country else f"{who}."


def last_good_sync(source: SourceRow) -> str:
    return f"{source.synced_at:%Y-%m-%d %H:%M} UTC" if source.synced_at else "never"


def failure_of(source: SourceRow) -> str:
    until = f", until {source.refused_until:%Y-%m-%d %H:%M} UTC" if source.refused_until else ""
    withheld = "Staff get no answers from it until a sync succeeds."
    meanwhile = withheld if source.is_withheld else f"Answers still use what was read before{until}."
    return f"{source.failure} {meanwhile} Last good sync: {last_good_sync(source)}."


def read_listing(engine: Engine) -> list[Listing]:
    counted = select(DocumentRow.source, func.count()).group_by(DocumentRow.source)
    decisions, lookalikes = defaultdict(list), defaultdict(list)
    with Session(engine) as session:
        counts = dict(session.exec(counted).all())
        earlier = dict(session.exec(counted.where(DocumentRow.reader_version < READER_VERSION)).all())
        kept = set(session.exec(select(FileRow.source).where(FileRow.path == "")))
        for row in session.exec(
            select(DecisionRow).where(col(DecisionRow.answer).is_not(True)).order_by(DecisionRow.path)
        ):
            decisions[row.source].append(row)
        for pair in open_lookalikes(session):
            for name in {pair.first.source, pair.second.source}:
                lookalikes[name].append(pair)
        sources = session.exec(select(SourceRow).where(~col(SourceRow.removed)).order_by(SourceRow.name))
        return [
            Listing(
                s, counts.get(s.name, 0), earlier.get(s.name, 0), s.name in kept, decisions[s.name], lookalikes[s.name]
            )
            for s in sources
        ]


def open_lookalikes(session: Session) -> list[Lookalikes]:
    """Those that nobody has settled, and of which both documents answer."""
    first, second, pair = aliased(DocumentRow), aliased(DocumentRow), LookalikeRow
    withheld = select(SourceRow.name).where(col(SourceRow.needs_audience) | col(SourceRow.locked_out))
    query = (
        select(pair, first, second)
        .join(first, (col(first.source) == pair.first_source) & (col(first.path) == pair.first_path))
        .join(second, (col(second.source) == pair.second_source) & (col(second.path) == pair.second_path))
        .where(~col(pair.both_kept), col(pair.first_source).not_in(withheld), col(pair.second_source).not_in(withheld))
    )
    groups = dict(session.exec(select(SourceRow.name, col(SourceRow.user_group))).all())
    rows = session.exec(query.order_by(pair.second_source, pair.second_path, pair.id))
    return [Lookalikes(row, one, other, (groups.get(one.source), groups.get(other.source))) for row, one, other in rows]


def _may_hold_text(path: str, why: str) -> bool:
    if why == NO_TEXT:
        return path.lower().endswith(_NEVER_BLANK)
    return not (mimetypes.guess_type(path)[0] or "").startswith(_DECORATION)
