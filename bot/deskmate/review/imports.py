"""An admin's import of a domain's table. The file waits, for an hour at most, while they look at its preview."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from deskmate.app import App
from deskmate.ids import derived_id, new_id
from deskmate.review.actions import NotFoundError, RefusedError, Review
from deskmate_domains.contract import Import
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.tables import PreviewRow
from deskmate_tools.handbook.uploads import keep_for_preview, previewed, take_previewed
from deskmate_tools.imports import LargeRemoval, Preview, UnknownStatus, UnknownUnit
from deskmate_tools.records import HEADER_SEARCH, Answers
from deskmate_tools.sheets import read_sheets
from deskmate_tools.text import shorten

_FLAG = re.compile(r"(add )?--([a-z-]+)( FIELD=HEADING)?")


@dataclass(frozen=True)
class ImportForm:
    columns: Sequence[str] = ()
    """Such as "country=Land". With no heading, the field is left out."""
    statuses: Mapping[str, str] = field(default_factory=dict)
    said: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Column:
    heading: str
    example: str
    field: str
    """What it is read as, if anything."""


@dataclass(frozen=True)
class Look:
    """What importing the file would do."""

    file: str
    columns: list[Column]
    problem: str = ""
    """Why it cannot be imported as it stands."""
    rows: int = 0
    summary: Sequence[str] = ()
    remarks: Sequence[str] = ()
    unknown_statuses: Sequence[str] = ()
    removal: str = ""
    """A question that needs a yes."""

    @property
    def version(self) -> str:
        return derived_id(repr(self))


def imports_of(app: App) -> dict[str, Import]:
    return {one.layout.name: one for domain in app.domains.values() for one in domain.imports}


class Importing:
    """The methods block."""

    def __init__(self, review: Review, table: str) -> None:
        review.require_admin()
        if not (found := imports_of(review.app).get(table)):
            raise NotFoundError("There is no such table.")
        self._review, self._engine, self.table = review, review.app.engine, found

    def keep(self, file_name: str, data: bytes) -> str:
        """Returns the id of the file, for the methods below."""
        if not file_name:
            raise RefusedError("Choose a file.")
        keep_for_preview(
            self._engine, PreviewRow(id=(key := new_id()), name=PureWindowsPath(file_name).name, data=data)
        )
        return key

    def forget(self, file_id: str) -> None:
        take_previewed(self._engine, file_id)

    def look(self, file_id: str, form: ImportForm) -> Look:
        return self._read(file_id, form)[0]

    def commit(self, file_id: str, form: ImportForm, seen: str, *, removal_confirmed: bool) -> str:
        """Only if it would still do what the look with the version `seen` said."""
        look, preview = self._read(file_id, form)
        if look.problem or not preview or look.version != seen:
            raise RefusedError("Nothing was imported: the preview has changed. Look at it again.")
        if look.removal and not removal_confirmed:
            raise RefusedError("Nothing was imported. Confirm the removal first.")
        done = preview.commit(self._engine)
        self.forget(file_id)
        self._review.audit(f"imported {self.table.layout.name} from {shorten(look.file, 80)}: {done}")
        self._review.app.refresh()
        return done

    def _read(self, file_id: str, form: ImportForm) -> tuple[Look, Preview | None]:
        if not (row := previewed(self._engine, file_id)):
            raise NotFoundError("That file has been imported, or is over an hour old. Upload it again.")
        said = {one.key: form.said.get(one.key, "") for one in self.table.choices}
        try:
            answers = Answers.model_validate({"columns": self._chosen(form.columns), "statuses": form.statuses})
            with _as_a_file(row) as file:
                preview = self.table.preview(self._engine, file, answers, said)
        except ValidationError:
            raise RefusedError("Choose from the lists.") from None
        except ToolError as error:
            return Look(row.name, _unread_columns(row), self._in_our_words(f"{row.name}: {error}")), None
        units = (f"{one} They are left out until you say." for one in preview.questions if isinstance(one, UnknownUnit))
        look = Look(
            row.name,
            _columns(preview),
            self._in_our_words(preview.refusal),
            len(preview.imported.items),
            [self._in_our_words(line) for line in preview.summary if line],
            [self._in_our_words(line) for line in [*preview.imported.remarks(), *units]],
            [one.status for one in preview.questions if isinstance(one, UnknownStatus)],
            next((str(one) for one in preview.questions if isinstance(one, LargeRemoval)), ""),
        )
        return look, preview

    def _chosen(self, pairs: Sequence[str]) -> dict[str, str]:
        """A field that is given a column is not left out as well."""
        layout = self.table.layout
        given = [pair for pair in pairs if not pair.endswith("=")]
        if len(chosen := layout.choose(given)) < len(given):
            raise ToolError("two columns are chosen for the same thing")
        return layout.choose(pair for pair in pairs if pair not in given) | chosen

    def _in_our_words(self, message: str) -> str:
        """The terminal's flags are this page's fields."""
        labels = {"column": "Read it as"}
        for one in self.table.choices:
            labels |= {one.key: one.label, **one.choices}

        def named(flag: re.Match[str]) -> str:
            return f"{'choose ' if flag[1] else ''}“{labels[flag[2]]}”" if flag[2] in labels else flag[0]

        return _FLAG.sub(named, message)


@contextmanager
def _as_a_file(row: PreviewRow) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        (file := Path(folder, f"table{re.sub(r'[^.a-z]', '', Path(row.name).suffix.lower())[:10]}")).write_bytes(
            row.data
        )
        yield file


def _columns(preview: Preview) -> list[Column]:
    fields = dict(preview.imported.columns)
    found = {
        heading: Column(heading, _example([row.cells[at] for row in table.rows[:20]]), fields.get(heading, ""))
        for table in preview.imported.tables
        for at, heading in enumerate(table.header.cells)
        if heading
    }
    return list(found.values())


def _unread_columns(file: PreviewRow) -> list[Column]:
    """For a file whose header was not understood: the first of its fullest rows is offered as that."""
    try:
        rows = next((sheet.rows for sheet in read_sheets(file.name, file.data) if sheet.rows), [])
    except ToolError:
        rows = []
    if not rows:
        return []
    top = max(range(min(len(rows), HEADER_SEARCH)), key=lambda at: rows[at].filled)
    below = rows[top + 1 : top + 20]
    return [
        Column(cell, _example([row.cells[at] for row in below]), "") for at, cell in enumerate(rows[top].cells) if cell
    ]


def _example(cells: list[str]) -> str:
    return shorten(next(filter(None, cells), ""), 40)
