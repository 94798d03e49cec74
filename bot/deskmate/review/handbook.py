"""The handbook as one reviewer may see and change it: sources, documents and saved answers."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import PureWindowsPath

from sqlmodel import Session, col, select

from deskmate.ids import new_id
from deskmate.review.actions import NotFoundError, RefusedError, Review, require_country, require_text
from deskmate.store.review_tables import SavedAnswerRow
from deskmate.store.saved_answers import SavedAnswers
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook import Changes, Passage, Sources, Tags
from deskmate_tools.handbook.catalogue import read_passages
from deskmate_tools.handbook.corpus import DocumentKey
from deskmate_tools.handbook.files import require_size
from deskmate_tools.handbook.sources import Listing
from deskmate_tools.handbook.tables import DocumentRow, SourceRow
from deskmate_tools.text import shorten

SAMPLE = ""
"""The source's name for the sample company's documents, which are not stored."""


@dataclass(frozen=True)
class Document:
    source: str
    path: str
    title: str
    dated: date | None


@dataclass(frozen=True)
class AnswerForm:
    question: str
    answer: str
    group: str = ""
    country: str = ""
    review_on: str = ""


class HandbookReview:
    """A restricted source's name, files and problems are restricted too. The methods block."""

    def __init__(self, review: Review) -> None:
        self._review, self._app, self._in_group = review, review.app, review.reviewer.in_group
        self._sources = Sources(review.app.engine)  # The index embeds new text in the background.
        self._answers = SavedAnswers(review.app.engine, review.app.embedder, sample=review.app.sample)

    def sources(self) -> list[Listing]:
        """Without those that hold a saved answer."""
        answers = {one.source for one in SavedAnswers(self._app.engine, None, sample=False).all()}
        listing = self._sources.listing()
        return [one for one in listing if self._in_group(one.source.user_group) and one.source.name not in answers]

    def source(self, name: str) -> SourceRow:
        for row in self._sources.rows():
            if row.name == name and not row.removed and self._in_group(row.user_group):
                return row
        raise NotFoundError("There is no such source, or it is restricted to a group that you are not in.")

    def documents(self, source: str | None = None) -> list[Document]:
        """Of one source, or else all that the bot answers from."""
        if source == SAMPLE or (source is None and self._app.sample):
            return list(dict.fromkeys(Document(SAMPLE, p.document, p.title, p.dated) for p in self._sample()))
        names = [self.source(source).name] if source else self._readable_sources()
        query = select(DocumentRow.source, DocumentRow.path, DocumentRow.title, col(DocumentRow.dated))
        with Session(self._app.engine) as session:
            rows = session.exec(query.where(col(DocumentRow.source).in_(names)).order_by(DocumentRow.path))
            return [Document(*row) for row in rows]

    def passages(self, source: str, path: str) -> list[Passage]:
        """A document as the bot reads it."""
        if source == SAMPLE:
            found = [passage for passage in self._sample() if passage.document == path]
        else:
            query = select(DocumentRow.text_digest).filter_by(source=self.source(source).name, path=path)
            with Session(self._app.engine) as session:
                keys = [DocumentKey(source, path, digest) for digest in session.exec(query)]
            found = next(iter(read_passages(self._app.engine, keys).values()), [])
        if not found:
            raise NotFoundError("There is no such document. It may have been removed.")
        return found

    def upload(self, file_name: str, data: bytes, group: str, country: str, *, replace: bool) -> Changes:
        """A source that is replaced keeps its audience, unless another is chosen."""
        self._review.require_editor()
        self._review.require_groups([group] if group else [])
        # A browser numbers a second download: "Handbook (1).pdf" is the same source.
        name = re.sub(r" ?\(\d\)(?=\.\w+$)", "", PureWindowsPath(require_text(file_name, 200)).name)
        if taken := next((s for s in self._sources.rows() if s.name.casefold() == name.casefold()), None):
            if not self._in_group(taken.user_group):
                raise RefusedError("That name is taken. Rename the file.")
            if not (replace or taken.location):
                raise RefusedError(f"There is a source called {taken.name} already. Tick “Replace” to replace it.")
        try:
            require_size(name, len(data))
            changes = self._sources.preview_upload(name, data, Tags(group or None, require_country(country)))
        except ToolError as error:
            raise RefusedError(f"{name} was not added: {str(error).rstrip('.')}.") from None
        if not (changes.documents or changes.unchanged):
            raise RefusedError(" ".join([*changes.problems(), *changes.details(), "Nothing was changed."]))
        self._sources.apply(changes)
        self._changed("uploaded", changes.source.name, changes.source.user_group)
        return changes

    def audit(self, did: str, name: str, group: str | None) -> None:
        self._review.audit(f"{did} {'a restricted source' if group else shorten(name, 120)}")

    def remove(self, name: str) -> None:
        self._review.require_editor()
        source = self.source(name)
        self._sources.remove(source.name)
        self._changed("removed", source.name, source.user_group)

    def answers(self) -> list[SavedAnswerRow]:
        return [row for row in self._answers.all() if self._in_group(row.user_group)]

    def answer(self, answer_id: str) -> SavedAnswerRow:
        if not (row := next((row for row in self.answers() if row.id == answer_id), None)):
            raise NotFoundError("There is no such saved answer.")
        return row

    def save_answer(self, answer_id: str | None, form: AnswerForm, replacing: str) -> None:
        """A change of words makes the reviewer its author, as of today."""
        self._review.require_editor()
        self._review.require_groups([form.group] if form.group else [])
        words = {"question": require_text(form.question), "answer": require_text(form.answer)}
        signed = {"author": self._review.reviewer.name, "dated": datetime.now(self._app.settings.timezone).date()}
        new = {"id": new_id(), "name": ""}
        row = self.answer(answer_id) if answer_id else SavedAnswerRow.model_validate(new | words | signed)
        restricted = row.user_group or form.group
        if words != row.model_dump(include=set(words)):
            row.sqlmodel_update(words | signed)
        row.user_group, row.country = form.group or None, require_country(form.country)
        try:
            row.review_on = date.fromisoformat(form.review_on) if form.review_on else None
        except ValueError:
            raise RefusedError("Give the review date as a year, month and day, such as 2030-04-01.") from None
        try:
            name = self._answers.save(row, replacing)
        except ToolError as error:
            raise RefusedError(f"Nothing was saved: {str(error).rstrip('.')}.") from error
        self._changed("edited" if answer_id else "saved", name, restricted)

    def delete_answer(self, answer_id: str) -> None:
        self._review.require_editor()
        self._answers.delete(row := self.answer(answer_id))
        self._changed("deleted", row.name, row.user_group)

    def _changed(self, did: str, name: str, group: str | None) -> None:
        self.audit(did, name, group)
        self._app.handbook.index()  # So that the next asker does not wait for it.

    def _readable_sources(self) -> list[str]:
        return [row.name for row in self._sources.rows() if self._in_group(row.user_group)]

    def _sample(self) -> list[Passage]:
        passages = self._app.handbook.index().passages if self._app.sample else []
        return [passage for passage in passages if self._in_group(passage.group)]
