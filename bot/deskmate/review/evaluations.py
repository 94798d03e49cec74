"""Starts and stops a run of a reviewer's cases, and sets two such runs side by side."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

from deskmate.evaluation.evaluations import UNDER_WAY, Evaluations, new_evaluation
from deskmate.evaluation.scoring import change
from deskmate.ids import derived_id
from deskmate.limits import dollars, micros
from deskmate.review.actions import NotFoundError, RefusedError, Review
from deskmate.review.annotations import Annotations
from deskmate.review.cases import Cases
from deskmate.review.listing import Listed
from deskmate.store.review_tables import EvaluationRow, ResultRow, SavedCaseRow
from deskmate_tools.text import shorten

_LISTED = 20


@dataclass(frozen=True)
class Evaluation:
    """A run of the test set, with the results of only those cases that the reviewer may read."""

    row: EvaluationRow
    by: str
    results: dict[str, ResultRow]
    done: int
    cost_micros: int

    @property
    def under_way(self) -> bool:
        return self.row.state in UNDER_WAY

    @property
    def grades(self) -> Counter[str]:
        return Counter(result.grade for result in self.results.values())


@dataclass(frozen=True)
class Line:
    """One case, with its result and run in each evaluation that is shown."""

    case: SavedCaseRow
    results: list[ResultRow | None]
    runs: list[Listed | None]

    @property
    def was_edited(self) -> bool:
        return len({result.digest for result in self.results if result}) > 1

    @property
    def change(self) -> int:
        before, after = self.results[0], self.results[-1]
        return change(before.grade, after.grade) if before and after and not self.was_edited else 0


class Proving:
    def __init__(self, review: Review) -> None:
        self._review = review
        self._store = Evaluations(review.app.engine)

    def evaluations(self, only: str | None = None) -> list[Evaluation]:
        """Newest first."""
        rows = self._store.latest(_LISTED, only)
        readable = {case.run_id for case in Cases(self._review).all()}
        results = self._store.results([row.id for row in rows])
        names = Annotations(self._review.app.engine).names({row.user_id for row in rows})
        found = []
        for row in rows:
            own = [result for result in results if result.evaluation_id == row.id]
            shown = {result.case_id: result for result in own if result.case_id in readable}
            if shown or not own:
                cost = sum(result.cost_micros for result in own)
                found.append(Evaluation(row, names.get(row.user_id, "Someone"), shown, len(own), cost))
        return found

    def get(self, evaluation_id: str) -> Evaluation:
        if not (found := self.evaluations(evaluation_id)):
            raise NotFoundError("There is no such test run.")
        return found[0]

    def lines(self, shown: Sequence[Evaluation]) -> list[Line]:
        """What got worse comes first, then what got better, then what is not right."""
        runs = self._review.listing.by_id([result.run_id for one in shown for result in one.results.values()])
        lines = []
        for case in Cases(self._review).all():
            if any(results := [one.results.get(case.run_id) for one in shown]):
                lines.append(Line(case, results, [runs.get(result.run_id) if result else None for result in results]))

        def order(line: Line) -> tuple[bool, int, bool]:
            last = line.results[-1]
            return not line.change, line.change, bool(last and last.grade == "right")

        return sorted(lines, key=order)

    def start(self, label: str, typed_cap: str, once: str) -> tuple[str, list[str]]:
        """Stores the evaluation, unless this form has before. Returns its id and its cases' ids, to be queued."""
        app, reviewer, cases = self._review.app, self._review.reviewer, Cases(self._review).all()
        cap = _read_cap(typed_cap, app.settings.limits.workspace_cost)
        evaluation_id = derived_id(reviewer.id, once, label, typed_cap)
        if not cases:
            raise RefusedError("There is no case to run.")
        if any(row.id != evaluation_id for row in self._store.queued()):
            raise RefusedError("The tests are running already. Wait for them, or stop them.")
        row = new_evaluation(app, evaluation_id, reviewer.id, shorten(label, 80), len(cases), cap)
        if self._store.add(row):
            self._review.audit(f"ran the tests, for at most {dollars(micros(cap))}")
        return evaluation_id, [case.run_id for case in cases]

    def stop(self, evaluation_id: str) -> None:
        if self._store.move(self.get(evaluation_id).row.id, ["running"], "stopping"):
            self._review.audit("stopped the tests")


def read_dollars(typed: str) -> Decimal:
    try:
        amount = Decimal(typed.strip().removeprefix("$"))
    except InvalidOperation:
        amount = Decimal("NaN")
    if not amount.is_finite() or not 0 <= amount <= 10**6:
        raise RefusedError("Give an amount in US dollars, such as 2.50.")
    return amount


def _read_cap(typed: str, month: Decimal) -> Decimal:
    if (cap := read_dollars(typed)) > month:
        raise RefusedError(f"The cap cannot be above the month's budget of {dollars(micros(month))}.")
    return cap
