"""Remembers how each question fared, so that the next evaluation can say what changed."""

from collections.abc import Sequence
from typing import cast

from sqlalchemy import Engine
from sqlmodel import Session, col, select

from deskmate.evaluation.cases import Case
from deskmate.evaluation.scoring import Grade, Result
from deskmate.store.review_tables import CaseResultRow, EvalResultRow, EvaluationRow


def compare_with_last(engine: Engine, cases: Sequence[Case], results: Sequence[Result], way: str) -> None:
    """For results that are stored nowhere else. Only a case with the same expectation, run the same `way`, compares.

    A result that was not scored says nothing about the answer, so the one before it stays the baseline.
    """
    scored = [(case.digest(way), result) for case, result in _scored(cases, results)]
    with Session(engine) as session, session.begin():
        for digest, result in scored:
            result.set_baseline(_last_grade(session, digest))
        for digest, result in scored:
            session.merge(EvalResultRow(digest=digest, was_right=result.right, was_quoted=result.grade == "quoted"))


def compare_with_stored(
    engine: Engine, cases: Sequence[Case], results: Sequence[Result], way: str, evaluation: EvaluationRow
) -> None:
    """For the saved test set, whose earlier runs in the terminal and in the browser count alike."""
    earlier = (
        select(CaseResultRow, EvaluationRow)
        .join(EvaluationRow)
        .where(EvaluationRow.id != evaluation.id, CaseResultRow.grade != "unscored")
        .order_by(col(EvaluationRow.started_at))
    )
    with Session(engine) as session:
        domain = evaluation.setup.get("domain")
        grades = {row.digest: row.grade for row, run in session.exec(earlier) if run.setup.get("domain") == domain}
        for case, result in _scored(cases, results):
            stored = cast(Grade | None, grades.get(case.digest("")))
            result.set_baseline(stored or _last_grade(session, case.digest(way)))


def _scored(cases: Sequence[Case], results: Sequence[Result]) -> list[tuple[Case, Result]]:
    return [(case, result) for case, result in zip(cases, results, strict=False) if result.grade != "unscored"]


def _last_grade(session: Session, digest: str) -> Grade | None:
    if not (last := session.get(EvalResultRow, digest)):
        return None
    return "right" if last.was_right else "quoted" if last.was_quoted else "wrong"
