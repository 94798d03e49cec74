"""The handbook as one reviewer may see and change it: sources, documents and saved answers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import PureWindowsPath

from sqlmodel import Session, col, select

from deskmate.ids import derived_id, new_id
from deskmate.review.actions import NotFoundError, RefusedError, Review, StaleFormError, require_country, require_text
from deskmate.review.tasks import ConnectSource
from deskmate.store.review_tables import SavedAnswerRow
from deskmate.store.saved_answers import SavedAnswers
from deskmate_domains.contract import TERMINAL
from deskmate_tools.countries import country_name
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook import Changes, Passage, Sources, Tags, settling
from deskmate_tools.handbook.catalogue import read_passages
from deskmate_tools.handbook.connectors import load_connector
from deskmate_tools.handbook.corpus import DocumentKey
from deskmate_tools.handbook.files import require_size
from deskmate_tools.handbook.listing import Listing, Lookalikes
from deskmate_tools.handbook.tables import DocumentRow, PreviewRow, SourceRow
from deskmate_tools.handbook.uploads import keep_for_preview, take_previewed
from deskmate_tools.text import count, shorten

SAMPLE = ""
"""The source's name for the sample company's documents, which are not stored."""
_LONGEST_ADDRESS = 1000
_CHANGED = "{} has changed since that page was shown, so nothing was done. Look at it again."
_OF_AN_ANSWER = {
    "question": "question",
    "answer": "answer",
    "user_group": "readers",
    "country": "country",
    "review_on": "review date",
}
EVERYONE = "everyone"
"""In a form, in place of a user group."""


@dataclass(frozen=True)
class Document:
    source: str
    path: str
    title: str
    dated: date | None
    country: str | None = None

    @property
    def label(self) -> str:
        return f"{self.title} ({country_name(self.country)})" if self.country else self.title


@dataclass(frozen=True)
class AnswerForm:
    question: str
    answer: str
    group: str = ""
    country: str = ""
    review_on: str = ""


@dataclass(frozen=True)
class ReadersForm:
    readers: str
    country: str
    admits_new_pages: bool
    seen: str
    version: str


@dataclass(frozen=True)
class Upload:
    changes: Changes
    preview_id: str | None = None
    """Set while it waits for the editor to confirm what it replaces."""
    replaces: SourceRow | None = None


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

    def state_of(self, name: str) -> Listing:
        return self._sources.state_of(self.source(name).name)

    def lookalikes(self) -> list[Lookalikes]:
        return [pair for pair in self._sources.lookalikes() if all(map(self._in_group, pair.groups))]

    def documents(self, source: str | None = None) -> list[Document]:
        """Of one source, or else all that the bot answers from."""
        if source == SAMPLE or (source is None and self._app.sample):
            return list(
                dict.fromkeys(Document(SAMPLE, p.document, p.title, p.dated, p.country) for p in self._sample())
            )
        sources = [self.source(source)] if source else self._sources.rows()
        names, countries = self._readable_sources(sources), {row.name: row.country for row in sources}
        query = select(DocumentRow.source, DocumentRow.path, DocumentRow.title, col(DocumentRow.dated))
        with Session(self._app.engine) as session:
            rows = session.exec(query.where(col(DocumentRow.source).in_(names)).order_by(DocumentRow.path))
            return [Document(*row, countries[row[0]]) for row in rows]

    def passages(self, source: str, path: str) -> list[Passage]:
        """A document as the bot reads it."""
        if source == SAMPLE:
            found = [passage for passage in self._sample() if passage.document == path]
        else:
            readable = col(DocumentRow.source).in_(self._readable_sources([self.source(source)]))
            query = select(DocumentRow.text_digest).where(readable).filter_by(path=path)
            with Session(self._app.engine) as session:
                keys = [DocumentKey(source, path, digest) for digest in session.exec(query)]
            found = next(iter(read_passages(self._app.engine, keys).values()), [])
        if not found:
            raise NotFoundError("There is no such document. It may have been removed.")
        return found

    def upload(self, file_name: str, data: bytes, group: str, country: str, confirmed: str = "") -> Upload:
        """A source that is replaced keeps its audience unless another is chosen. `confirmed` is a preview's outline."""
        self._review.require_editor()
        self._review.require_audience(None if group == EVERYONE else group)
        name = PureWindowsPath(require_text(file_name, 200)).name
        tags = Tags("" if group == EVERYONE else group or None, require_country(country))
        rows = self._sources.rows()
        if any(row.name.casefold() == name.casefold() and not self._in_group(row.user_group) for row in rows):
            raise RefusedError("That name is taken. Rename the file.")
        try:
            require_size(name, len(data))
            changes = self._sources.preview_upload(name, data, tags, lambda row: self._in_group(row.user_group))
        except ToolError as error:
            raise RefusedError(f"{name} was not added: {str(error).rstrip('.')}.") from None
        changes.lookalikes.clear()  # The other may be restricted. The Handbook page lists those that are not.
        if not (changes.documents or changes.unchanged) or not changes.upload:
            raise RefusedError(" ".join([*changes.problems(), *changes.details(), "Nothing was changed."]))
        replaces = next((row for row in rows if row.name == changes.source.name), None)
        if replaces and confirmed != changes.outline():
            preview_id = new_id()
            preview = PreviewRow(id=preview_id, name=name, data=data, user_group=group, country=tags.country)
            keep_for_preview(self._app.engine, preview)
            return Upload(changes, preview_id, replaces)
        with _refusals():
            self._sources.apply(changes)
        what = f"{changes.counts()}, for {audience_of(changes.source)}"
        self._changed("uploaded", changes.source.name, changes.source.user_group, what)
        return Upload(changes)

    def confirm_upload(self, preview_id: str, outline: str) -> Upload | None:
        """Without an outline it is cancelled. If the source has changed since, it is previewed again."""
        self._review.require_editor()
        row = take_previewed(self._app.engine, preview_id)
        if not outline:
            return None
        if not row:
            raise RefusedError("This preview has been used or is over an hour old. Upload the file again.")
        return self.upload(row.name, row.data, row.user_group or "", row.country or "", outline)

    def say_who_may_read(self, name: str, form: ReadersForm) -> None:
        """It can widen the audience as well as narrow it."""
        self._review.require_editor()
        group, country = self.chosen_group(form.readers), require_country(form.country)
        state = self._as_seen(name, form.seen)
        source = self._as_shown(name, form.version)
        if self.holds_an_answer(name):
            raise RefusedError("This is a saved answer. Change who may read it on its own page.")
        with _refusals():
            if source.kind:
                covered = state.new_pages if source.needs_audience else []  # Otherwise each has its own buttons.
                settling.say_who_may_read(
                    self._app.engine, name, group, covered, admits_new_pages=form.admits_new_pages
                )
            settling.set_audience(self._app.engine, name, group, country)
        now = source.model_copy(update={"user_group": group, "country": country, "needs_audience": False})
        self._changed("changed who may read", name, group, f"from {audience_of(source)} to {audience_of(now)}")

    def connection(self, kind: str, address: str, readers: str, country: str) -> ConnectSource:
        """The work to queue, if they may connect this."""
        self._review.require_editor()
        editor, address = self._review.reviewer.id, require_text(address, _LONGEST_ADDRESS)
        with _refusals():
            if load_connector(kind).risks_a_secret(address, self._app.settings.for_connectors()) and editor != TERMINAL:
                raise RefusedError("That is not the service's own address, so only the operator can connect it.")
        group = self.chosen_group(readers)
        return ConnectSource(kind=kind, address=address, group=group, country=require_country(country), editor=editor)

    def chosen_group(self, readers: str) -> str | None:
        """None for all staff."""
        if not readers:
            raise RefusedError("Choose who may read it.")
        self._review.require_audience(group := None if readers == EVERYONE else readers)
        return group

    def holds_an_answer(self, name: str) -> bool:
        return any(one.source == name for one in SavedAnswers(self._app.engine, None, sample=False).all())

    def decide(self, name: str, about: str, key: str, seen: str, *, accept: bool) -> None:
        """On one page or change, or without a `key` on all of that kind that wait."""
        self._review.require_editor()
        state = self._as_seen(name, seen)
        rows = (
            [row for row in state.decisions if row.key == key]
            if key
            else [*state.new_pages, *(state.held or state.refused)]
        )
        rows = [row for row in rows if row.about == about]
        with _refusals():
            settling.answer(self._app.engine, name, rows, accept=accept)
        did = f"{'accepted' if accept else 'refused'} {count(len(rows), about)} of"
        self._changed(
            did, name, state.source.user_group, ", ".join(row.path for row in rows if about != "page" or accept)
        )

    def remove_document(self, name: str, path: str, version: str) -> None:
        self._review.require_editor()
        source = self._as_shown(name, version)
        with _refusals():
            settling.remove_document(self._app.engine, source.name, path)
        self._changed("removed a document of", source.name, source.user_group, path)

    def choose(self, ids: list[str], keep: settling.Keep) -> int:
        self._review.require_editor()
        pairs = [pair for pair in self.lookalikes() if pair.row.id in ids]
        with _refusals():
            settled = settling.choose(self._app.engine, pairs, keep)
        for pair in pairs if settled else ():
            kept = {"both": "both", "second": pair.names[1]}.get(keep, pair.names[0])
            is_open = not any(pair.groups) and (pair.has_successor or keep != "newer")
            self._review.audit(
                f"settled the lookalikes {' and '.join(pair.names)}: kept {kept}" if is_open else "settled lookalikes"
            )
        self._app.handbook.index()
        return settled

    def _as_seen(self, name: str, seen: str) -> Listing:
        if (state := self.state_of(name)).seen != seen:
            raise StaleFormError(_CHANGED.format(name))
        return state

    def _as_shown(self, name: str, version: str) -> SourceRow:
        if version not in ("", version_of(source := self.source(name))):
            raise StaleFormError(_CHANGED.format(name))
        return source

    def audit(self, did: str, name: str, group: str | None, what: str = "") -> None:
        details = f": {shorten(what, 300)}" if what else ""
        self._review.audit(f"{did} a restricted source" if group else f"{did} {shorten(name, 120)}{details}")

    def remove(self, name: str, version: str) -> None:
        self._review.require_editor()
        source = self._as_shown(name, version)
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
        self._review.require_audience(form.group)
        words = {"question": require_text(form.question), "answer": require_text(form.answer)}
        signed = {"author": self._review.reviewer.name, "dated": datetime.now(self._app.settings.timezone).date()}
        new = {"id": new_id(), "name": ""}
        row = self.answer(answer_id) if answer_id else SavedAnswerRow.model_validate(new | words | signed)
        before = row.model_dump()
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
        changed = ", ".join(words for field, words in _OF_AN_ANSWER.items() if getattr(row, field) != before[field])
        self._changed("edited" if answer_id else "saved", name, row.user_group, changed if answer_id else "")

    def delete_answer(self, answer_id: str, version: str) -> None:
        self._review.require_editor()
        if version not in ("", (row := self.answer(answer_id)).version):
            raise StaleFormError(_CHANGED.format("This answer"))
        self._answers.delete(row)
        self._changed("deleted", row.name, row.user_group)

    def _changed(self, did: str, name: str, group: str | None, what: str = "") -> None:
        self.audit(did, name, group, what)
        self._app.refresh()  # The first real document ends the sample.
        self._app.handbook.index()  # So that the next asker does not wait for it.

    def _readable_sources(self, rows: list[SourceRow]) -> list[str]:
        return [row.name for row in rows if self._in_group(row.user_group) and not row.is_withheld]

    def _sample(self) -> list[Passage]:
        passages = self._app.handbook.index().passages if self._app.sample else []
        return [passage for passage in passages if self._in_group(passage.group)]


def version_of(source: SourceRow) -> str:
    """Changes with its audience and, for an upload, with its documents. A sync is nobody's work."""
    return derived_id(audience_of(source), "" if source.location else str(source.edition))


def audience_of(source: SourceRow) -> str:
    who = "nobody" if source.needs_audience else f"the group {source.user_group}" if source.user_group else "all staff"
    return f"{who} in {country_name(source.country)}" if source.country else who


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        raise RefusedError(str(error)) from None
