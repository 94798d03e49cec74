"""Remembers how each question fared, so that the next evaluation can say what changed."""

from collections.abc import Sequence

from sqlalchemy import Engine
from sqlmodel import Session

from deskmate.evaluation.cases import Case
from deskmate.evaluation.scoring import Result
from deskmate.runs.request import derived_id
from deskmate.store.review_tables import EvalResultRow


def compare_with_last(engine: Engine, cases: Sequence[Case], results: Sequence[Result], way: str) -> None:
    """Sets each result's `was_right`. Only a case with the same expectation, run the same `way`, is compared."""
    digests = [derived_id(way, case.model_dump_json()) for case in cases]
    finished = [(digest, result) for digest, result in zip(digests, results, strict=False) if not result.out_of_money]
    with Session(engine) as session, session.begin():
        for digest, result in finished:
            last = session.get(EvalResultRow, digest)
            result.was_right = last.was_right if last else None
        for digest, result in finished:
            session.merge(EvalResultRow(digest=digest, was_right=result.right))
