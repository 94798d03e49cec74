"""Starts and stops a run of a reviewer's cases, and sets two such runs side by side."""

import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

from deskmate.evaluation.evaluations import UNDER_WAY, Evaluations, new_evaluation
from deskmate.evaluation.history import last_scored_before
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
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")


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
class Attempt:
    """How a case fared in one evaluation."""

    evaluation: EvaluationRow
    result: ResultRow
    run: Listed | None


@dataclass(frozen=True)
class Line:
    case: SavedCaseRow
    before: Attempt | None
    after: Attempt | None

    @property
    def why_not_compared(self) -> str:
        """Empty if it is compared."""
        if not self.after or self.after.result.grade == "unscored":
            return "It was not scored this time." if self.after else "It was not asked this time."
        if not self.before or self.before.result.grade == "unscored":
            return "It has no earlier score."
        return "It was edited in between." if self.before.result.digest != self.after.result.digest else ""

    @property
    def change(self) -> int:
        is_compared = not self.why_not_compared
        return (
            change(self.before.result.grade, self.after.result.grade)
            if self.before and self.after and is_compared
            else 0
        )

    @property
    def changed_in_between(self) -> list[str]:
        """The parts of the set-up."""
        if not (self.before and self.after) or self.why_not_compared:
            return []
        before = self.before.evaluation.setup
        return [name for name, value in self.after.evaluation.setup.items() if before.get(name) != value]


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

    def lines(self, after: Evaluation, before: Evaluation | None) -> list[Line]:
        """Each case beside its own last scored result, up to the evaluation `before` if one is chosen.

        What got worse comes first, then what got better, then what is not right.
        """
        earlier = last_scored_before(self._review.app.engine, (before or after).row)
        if before:
            scored = {case: one for case, one in before.results.items() if one.grade != "unscored"}
            earlier |= {case: (result, before.row) for case, result in scored.items()}
        later = {case: (result, after.row) for case, result in after.results.items()}
        runs = self._review.listing.by_id([result.run_id for result, _row in [*earlier.values(), *later.values()]])

        def attempt(found: tuple[ResultRow, EvaluationRow] | None) -> Attempt | None:
            return Attempt(found[1], found[0], runs.get(found[0].run_id)) if found else None

        def order(line: Line) -> tuple[bool, int, bool]:
            return not line.change, line.change, bool(line.after and line.after.result.grade == "right")

        cases = [case for case in Cases(self._review).all() if case.run_id in later or case.run_id in earlier]
        lines = (Line(case, attempt(earlier.get(case.run_id)), attempt(later.get(case.run_id))) for case in cases)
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
    number = typed.strip().removeprefix("$")
    try:
        amount = Decimal(number.replace(",", "") if _THOUSANDS.fullmatch(number) else number)
    except InvalidOperation:
        amount = Decimal("NaN")
    if not amount.is_finite() or not 0 <= amount <= 10**6:
        raise RefusedError("Give an amount in US dollars, such as 2.50.")
    return amount


def _read_cap(typed: str, month: Decimal) -> Decimal:
    if (cap := read_dollars(typed)) > month:
        raise RefusedError(f"The cap cannot be above the month's budget of {dollars(micros(month))}.")
    return cap
