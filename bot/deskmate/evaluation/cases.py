"""Questions with what their answers should hold, from a file or from the saved test set."""

import re
from pathlib import Path

from pydantic import BaseModel, ValidationError

from deskmate.errors import SetupError
from deskmate.evaluation.trial import Circumstances
from deskmate.ids import derived_id
from deskmate.record import Provenance
from deskmate.store.review_tables import SavedCaseRow
from deskmate_tools.errors import ToolError
from deskmate_tools.sheets import read_sheets
from deskmate_tools.text import decode

_MAX_BYTES = 20_000_000
_NO_ANSWER = re.compile(r"(?i)not[ _]found|no answer")


class Quote(BaseModel):
    quote: str


class Case(BaseModel):
    question: str
    kind: str = "lookup"
    handbook: str | None = None
    answer: str = ""
    """The expected answer, used when `must_contain` is empty."""
    must_contain: list[list[str]] = []
    evidence: list[Quote] = []
    provenance: Provenance = Provenance()
    """Of the run that it was saved from."""
    context: Circumstances = Circumstances()

    @property
    def answerable(self) -> bool:
        return self.kind not in ("absent", "false_premise")

    def digest(self, way: str) -> str:
        """It stays the same for as long as two results are comparable."""
        left_out = {"provenance", "context"} if self.context == Circumstances() else {"provenance"}
        return derived_id(way, self.model_dump_json(exclude=left_out))


def expecting(question: str, expected: str) -> Case:
    return Case(question=question, answer=expected, kind="absent" if _NO_ANSWER.fullmatch(expected) else "lookup")


def saved_case(row: SavedCaseRow) -> Case:
    context = Circumstances.model_validate(row.context)
    return expecting(row.question, row.expected).model_copy(update={"provenance": row.provenance, "context": context})


def read_cases(file: Path) -> list[Case]:
    try:
        if file.stat().st_size > _MAX_BYTES:
            raise ToolError(f"it is larger than {_MAX_BYTES // 10**6} MB")
        data = file.read_bytes()
        cases = (
            _json_lines(decode(data)) if file.suffix.lower() in (".jsonl", ".json") else _two_columns(file.name, data)
        )
    except OSError as error:
        raise SetupError(f"{file} cannot be read: {error.strerror}.") from None
    except ToolError as error:
        raise SetupError(f"{file} cannot be used: {error}.") from None
    if not cases:
        raise SetupError(f"{file} holds no question.")
    return cases


def _json_lines(text: str) -> list[Case]:
    cases = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            cases += [Case.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            problem = error.errors()[0]
            raise ToolError(f"line {number}: {' '.join([*map(str, problem['loc']), problem['msg']])}") from None
    return cases


def _two_columns(name: str, data: bytes) -> list[Case]:
    rows = [row for sheet in read_sheets(name, data)[:1] for row in sheet.rows]
    question, answer = 0, 1
    for position, row in enumerate(rows[:10]):
        labels = [cell.lower().strip(" :") for cell in row.cells]
        if row.filled > 1 and (
            asked := [i for i, label in enumerate(labels) if label in ("question", "questions", "q")]
        ):
            others = [i for i in range(len(labels)) if i != asked[0]]
            answer = next((i for i in others if re.search("answer|expect", labels[i])), others[0])
            question, rows = asked[0], [later for later in rows[position + 1 :] if later.cells != row.cells]
            break
    cases = []
    for row in rows:
        if len(row.cells) < 2 or not (row.cells[question] and row.cells[answer]):
            raise ToolError(f"row {row.number} needs a question and its expected answer, or NOT_FOUND")
        cases.append(expecting(row.cells[question], row.cells[answer]))
    return cases
