"""Grades a run, or a search, against a case."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from deskmate.checks.judge import AskJudge
from deskmate.checks.reply import without_citations
from deskmate.evaluation.cases import Case
from deskmate.evaluation.matching import has_strings, holds, judge_finds
from deskmate.record import RunRecord
from deskmate_tools.handbook import Passage

SEARCH_WINDOW = 4000
"""Characters of ranked passages that count. A limit on passages would reward long ones."""

Grade = Literal["right", "quoted", "wrong", "unscored"]
"""Quoted means that the bot gave no answer of its own, only passages, and that they hold the expected one."""
_RANKS = {"wrong": 0, "quoted": 1, "right": 2}


class Result(BaseModel):
    question: str
    kind: str
    answerable: bool
    right: bool = False
    grade: Grade = "wrong"
    scored_by: Literal["exact", "judge"] = "exact"
    was_right: bool | None = None
    """In the last evaluation, if it was in one."""
    was: Grade | None = None
    out_of_money: bool = False
    status: str | None = None
    run_id: str | None = None
    answer: str = ""
    steps: int = 0
    wasted_steps: int = 0
    tokens: int = 0
    cost_usd: float = 0
    """With the judge's call that scored it."""

    def set_grade(self, grade: Grade) -> None:
        self.grade, self.right = grade, grade == "right"

    def set_baseline(self, grade: Grade | None) -> None:
        self.was, self.was_right = grade, grade == "right" if grade else None


def is_comparable(before: str | None, after: str | None) -> bool:
    return before in _RANKS and after in _RANKS


def change(before: str | None, after: str | None) -> int:
    """Above zero for better, and below for worse. A case that was not scored both times has not changed."""
    return _RANKS[after] - _RANKS[before] if before in _RANKS and after in _RANKS else 0


async def score_run(case: Case, record: RunRecord, judge: AskJudge | None) -> Result:
    result = Result(
        question=case.question,
        kind=case.kind,
        answerable=case.answerable,
        out_of_money=record.stop_reason in ("user_cost", "workspace_cost"),
        status=record.status,
        run_id=record.run_id,
        answer=record.answer,
        steps=len(record.steps),
        wasted_steps=sum(step.waste is not None for step in record.steps),
        tokens=record.routing.tokens + sum(step.tokens for step in record.steps),
        cost_usd=record.cost_usd,
    )
    text = without_citations(record.answer).replace("\\", "")
    model_was_down = record.model and record.mode == "direct" and record.steps
    judge_was_down = record.checked_by == "none"
    if result.out_of_money or record.status == "failed" or model_was_down or judge_was_down:
        result.set_grade("unscored")
    elif not case.answerable:
        result.set_grade("right" if record.status in ("not_found", "quoted", "needs_input") else "wrong")
    elif record.status in ("answered", "quoted") and has_strings(case, text):
        found = None
        if judge and case.answer:
            found, result.scored_by = await judge_finds(case, text, judge), "judge"
        elif case.must_contain:
            found = True
        elif record.status == "quoted" or record.mode == "direct":
            found = holds(case, text)
        grade: Grade = "right" if record.status == "answered" else "quoted"
        result.set_grade("unscored" if found is None else grade if found else "wrong")
    return result


def score_search(case: Case, passages: Sequence[Passage]) -> Result:
    window = "\n".join(passage.full_text for passage in passages)[:SEARCH_WINDOW]
    if found := [_words(entry.quote) in _words(window) for entry in case.evidence]:
        right = all(found) if case.kind == "multi" else any(found)
    else:
        right = has_strings(case, window) if case.must_contain else holds(case, window)
    result = Result(question=case.question, kind=case.kind, answerable=True)
    result.set_grade("right" if right else "wrong")
    return result


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))
