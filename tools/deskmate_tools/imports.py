"""An import in two steps, for the terminal and the browser alike: a preview that changes nothing, and its commit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import JSON, Engine
from sqlmodel import Field, Session, SQLModel

from deskmate_tools.records import Answers, Imported, Recall


class ImportAnswersRow(SQLModel, table=True):
    __tablename__ = "import_answers"

    header: str = Field(primary_key=True)
    """A hash of the kind of table and of the file's headings."""
    answers: dict[str, Any] = Field(sa_type=JSON)


@dataclass(frozen=True)
class UnknownStatus:
    """Its rows are left out until `Answers.statuses` says what it means."""

    status: str

    def __str__(self) -> str:
        return f'Do people with the status "{self.status}" still work here?'


@dataclass(frozen=True)
class UnknownUnit:
    """Those balances are left out until `Conventions.unit` is given."""

    leave: str

    def __str__(self) -> str:
        return f'Are the balances of "{self.leave}" days or hours? They have no unit, and are high for days.'


@dataclass(frozen=True)
class LargeRemoval:
    """Commit only after a yes."""

    removed: int
    of: int

    def __str__(self) -> str:
        return f"This removes {self.removed:,} of the directory's {self.of:,} people. Is that right?"


Question = UnknownStatus | UnknownUnit | LargeRemoval


@dataclass(frozen=True)
class Preview:
    """To answer a question, make a new preview with more `Answers`."""

    imported: Imported[Any]
    """Its columns, rows and bad rows."""
    summary: Sequence[str]
    store: Callable[[], str]
    questions: Sequence[Question] = ()
    refusal: str = ""
    """Why it cannot be committed."""
    is_partial: bool = False
    """It leaves out rows, and nobody asked for that."""

    def commit(self, engine: Engine) -> str:
        """Stores it, remembers the answers for files with the same headings, and says what changed."""
        if self.refusal:
            raise ValueError(self.refusal)
        done = self.store()
        with Session(engine) as session, session.begin():
            for table in self.imported.tables:
                if answers := table.answers.model_dump(exclude_defaults=True):
                    session.merge(ImportAnswersRow(header=table.fingerprint, answers=answers))
        return done


def recalling(engine: Engine, given: Answers) -> Recall:
    """What is given now comes before what was said of such a file earlier."""

    def recall(fingerprint: str) -> Answers:
        with Session(engine) as session:
            row = session.get(ImportAnswersRow, fingerprint)
        before = Answers.model_validate(row.answers if row else {})
        kept = {name: heading for name, heading in before.columns.items() if heading not in given.columns.values()}
        return Answers(columns=kept | given.columns, statuses=before.statuses | given.statuses)

    return recall
