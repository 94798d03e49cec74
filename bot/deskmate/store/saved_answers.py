"""Answers that editors wrote. Each is a handbook source of its own, except on the sample company."""

import json
import re
import threading

from sqlalchemy import Engine
from sqlmodel import Session, col, delete, func, select, update

from deskmate.store.review_tables import AuditRow, NoteRow, SavedAnswerRow
from deskmate_tools.embedding import Embedder, Progress
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook import Index, Passage, SampleHandbook, Sources, Tags
from deskmate_tools.handbook.files import read_upload
from deskmate_tools.text import fold, literal, shorten

_SAVING = threading.Lock()
"""So that the second of two answers which are saved at once sees the first."""


class WouldReplaceError(ToolError):
    def __init__(self, other: SavedAnswerRow) -> None:
        super().__init__(f"{other.author} saved another answer to this question on {other.dated}")
        self.other = other


class SavedAnswers:
    def __init__(self, engine: Engine, embedder: Embedder | None, *, sample: bool) -> None:
        self._engine = engine
        self._sources = Sources(engine, embedder)
        self._sample = sample

    def all(self) -> list[SavedAnswerRow]:
        source = col(SavedAnswerRow.source)
        query = select(SavedAnswerRow).where(source.is_(None) if self._sample else source.is_not(None))
        with Session(self._engine) as session:
            return list(session.exec(query.order_by(SavedAnswerRow.question)))

    def rival(self, row: SavedAnswerRow, replacing: str) -> SavedAnswerRow | None:
        """What saving would overwrite unasked: an edit since the version `replacing`, or a colleague's answer."""
        stored = self.all()
        if own := next((one for one in stored if one.id == row.id), None):
            return own if replacing and own.version not in (replacing, row.version) else None
        same = next((one for one in stored if _subject(one) == _subject(row)), None)
        return same if same and same.author != row.author and same.version != replacing else None

    def save(self, row: SavedAnswerRow, replacing: str = "") -> str:
        """Returns its name. A new answer replaces only one to the very same question, for the same people."""
        with _SAVING:
            if rival := self.rival(row, replacing):
                raise WouldReplaceError(rival)
            others = [other for other in self.all() if other.id != row.id]
            if same := next((other for other in others if _subject(other) == _subject(row)), None):
                if row.name:
                    raise ToolError("another saved answer has this question and audience; edit that one")
                row.id, row.name, row.review_on = same.id, same.name, row.review_on or same.review_on
            # Names reach source lines and the audit trail. Those of earlier releases hold the first question's words.
            former = row.name
            if not (former and all(word in row.question for word in re.findall(r"[^\W\d_]+", former[9:-3]))):
                row.name = f"Answer - {row.id[:8]}.md"
            if not self._sample:
                tags = Tags(row.user_group or "", row.country or "")
                changes = self._sources.preview_upload(row.name, _document(row), tags)
                if not (changes.documents or changes.unchanged):
                    raise ToolError("the answer holds no text that the handbook could keep")
                self._sources.apply(changes)
                row.source = row.name
            with Session(self._engine) as session, session.begin():
                session.merge(row)
            if former and former != row.name:
                self._forget(former, row.name)
        return row.name

    def delete(self, row: SavedAnswerRow) -> None:
        if row.source:
            self._sources.remove(row.source)
        with Session(self._engine) as session, session.begin():
            session.exec(delete(SavedAnswerRow).where(col(SavedAnswerRow.id) == row.id))

    def _forget(self, former: str, name: str) -> None:
        with Session(self._engine) as session, session.begin():
            lines = update(AuditRow).where(col(AuditRow.action).contains(former))
            session.exec(lines.values(action=func.replace(AuditRow.action, former, name)))
            session.exec(update(NoteRow).filter_by(kind="saved", text=former).values(text=name))
        if not self._sample:
            self._sources.remove(former)


class SampleWithAnswers(SampleHandbook):
    """The sample company's handbook, and the answers that were saved while it was in use."""

    def __init__(self, engine: Engine, embedder: Embedder | None) -> None:
        super().__init__(embedder)
        self._answers = SavedAnswers(engine, None, sample=True)
        self._built: tuple[list[SavedAnswerRow], Index] | None = None

    def index(self, progress: Progress | None = None) -> Index:
        if not (answers := self._answers.all()):
            return super().index()
        if not self._built or self._built[0] != answers:
            passages = [*super().index().passages, *(one for row in answers for one in _passages(row))]
            self._built = answers, Index(passages, self._embedder)
        return self._built[1]

    def groups(self) -> frozenset[str]:
        return frozenset(row.user_group for row in self._answers.all() if row.user_group)


def _subject(row: SavedAnswerRow) -> tuple[str, str | None, str | None]:
    return " ".join(fold(row.question).rstrip("?").split()), row.user_group, row.country


def _document(row: SavedAnswerRow) -> bytes:
    heading = json.dumps(f"{shorten(row.question, 200)} (answered by {row.author})", ensure_ascii=False)
    return f"---\ntitle: {heading}\ndate: {row.dated}\n---\n\n{literal(row.answer)}\n".encode()


def _passages(row: SavedAnswerRow) -> list[Passage]:
    tags = {"group": row.user_group, "country": row.country}
    documents = read_upload(row.name, _document(row)).documents
    return [passage.model_copy(update=tags) for document in documents for passage in document.passages]
