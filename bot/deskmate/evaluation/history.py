"""How each question has fared, whether it was asked from a file, the terminal or the browser."""

from collections.abc import Sequence
from typing import cast

from sqlalchemy import Engine
from sqlmodel import Session, col, select

from deskmate.evaluation.cases import Case
from deskmate.evaluation.scoring import Grade, Result
from deskmate.record import to_micros
from deskmate.store.review_tables import EvaluationRow, ResultRow


def result_row(digest: str, result: Result) -> ResultRow:
    return ResultRow(
        digest=digest,
        run_id=result.run_id or "",
        grade=result.grade,
        scored_by=result.scored_by,
        cost_micros=to_micros(result.cost_usd),
    )


def last_grades(engine: Engine, cases: Sequence[Case], way: str, domain: str | None) -> list[Grade | None]:
    """Only a case with the same expectation, run the same `way`, compares.

    A result that was not scored says nothing about the answer, so the one before it counts.
    """

    def last(session: Session, case: Case) -> Grade | None:
        # An evaluation of the test set keeps its domain in its set-up, and not in each digest.
        digests = [case.digest(way), *([] if way == "search" else [case.digest("")])]
        earlier = (
            select(ResultRow, EvaluationRow)
            .outerjoin(EvaluationRow)
            .where(col(ResultRow.digest).in_(digests), ResultRow.grade != "unscored")
            .order_by(col(ResultRow.id).desc())
        )
        grades = (row.grade for row, run in session.exec(earlier).all() if not run or run.setup.get("domain") == domain)
        return cast(Grade | None, next(grades, None))

    with Session(engine) as session:
        return [last(session, case) for case in cases]


def last_scored_before(engine: Engine, evaluation: EvaluationRow) -> dict[str, tuple[ResultRow, EvaluationRow]]:
    """By case: its last scored result in the evaluations of the test set that began before this one."""
    earlier = (
        select(ResultRow, EvaluationRow)
        .join(EvaluationRow)
        .where(EvaluationRow.started_at < evaluation.started_at, ResultRow.grade != "unscored")
        .order_by(col(ResultRow.id))
    )
    with Session(engine) as session:
        alike = (
            pair for pair in session.exec(earlier) if pair[1].setup.get("domain") == evaluation.setup.get("domain")
        )
        return {result.case_id: (result, run) for result, run in alike if result.case_id}


def remember(engine: Engine, cases: Sequence[Case], results: Sequence[Result], way: str) -> None:
    """For results that belong to no stored evaluation."""
    with Session(engine) as session, session.begin():
        session.add_all(result_row(case.digest(way), result) for case, result in zip(cases, results, strict=False))
