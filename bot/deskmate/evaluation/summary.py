"""Adds up an evaluation's results."""

from collections import Counter

from pydantic import BaseModel

from deskmate.evaluation.scoring import Result, change, is_comparable
from deskmate.limits import dollars
from deskmate.record import to_micros
from deskmate_tools.text import shorten


class Tally(BaseModel):
    right: int
    of: int


class Summary(BaseModel):
    questions: int
    not_run: int
    """Left when a budget ran out. They count as wrong."""
    score: float
    right_answers: Tally
    honest_not_founds: Tally
    quoted: Tally
    """Of the answerable questions that got only passages, those whose passages hold the expected answer."""
    unscored: int
    """The run failed, had no model or money, or no judge read its answer. They count as wrong, and are not compared."""
    by_kind: dict[str, Tally]
    statuses: dict[str, int]
    steps: int
    wasted_steps: int
    tokens: int
    cost_usd: float
    better: list[str]
    worse: list[str]
    not_compared: int
    """They were not run or not scored, or have no earlier scored result."""
    results: list[Result]

    def lines(self) -> list[str]:
        kinds = ", ".join(f"{kind} {tally.right} of {tally.of}" for kind, tally in self.by_kind.items())
        lines = [
            f"Right answers:      {self.right_answers.right} of {self.right_answers.of}",
            f"By kind:            {kinds}",
        ]
        if self.statuses:
            lines += [
                f"Honest not-founds:  {self.honest_not_founds.right} of {self.honest_not_founds.of}",
                f"Statuses:           {', '.join(f'{number} {status}' for status, number in self.statuses.items())}",
                f"Steps:              {self.steps}, of which {self.wasted_steps} wasted",
                f"Tokens and cost:    {self.tokens:,}, {dollars(to_micros(self.cost_usd))}",
            ]
        if quoted := self.quoted.of:
            lines.append(
                f"Only quoted:        {quoted}, of which {self.quoted.right} hold the answer. None is scored right."
            )
        if self.unscored:
            why = "the run or the judge failed, money ran out, or the answer needs a judge or must_contain"
            lines.append(f"Not scored:         {self.unscored}, because {why}.")
        if any(result.was for result in self.results):
            rest = f", {self.not_compared} could not be compared" if self.not_compared else ""
            lines.append(f"Since last scored:  {len(self.better)} better, {len(self.worse)} worse{rest}")
            lines += [f"  Better: {shorten(question, 100)}" for question in self.better]
            lines += [f"  Worse:  {shorten(question, 100)}" for question in self.worse]
        if self.not_run:
            lines.append(f"Not run:            {self.not_run}, because a budget ran out. See --max-cost.")
        return [*lines, f"Score:              {self.score:.0%}"]


def summarise(results: list[Result], questions: int) -> Summary:
    def tally(some: list[Result]) -> Tally:
        return Tally(right=sum(result.right for result in some), of=len(some))

    quoted = [result for result in results if result.answerable and result.status == "quoted"]
    return Summary(
        questions=questions,
        not_run=questions - len(results),
        score=tally(results).right / questions,
        right_answers=tally([result for result in results if result.answerable]),
        honest_not_founds=tally([result for result in results if not result.answerable]),
        quoted=Tally(right=sum(result.grade == "quoted" for result in quoted), of=len(quoted)),
        unscored=sum(result.grade == "unscored" for result in results),
        by_kind={
            kind: tally([r for r in results if r.kind == kind]) for kind in dict.fromkeys(r.kind for r in results)
        },
        statuses=Counter(result.status for result in results if result.status),
        steps=sum(result.steps for result in results),
        wasted_steps=sum(result.wasted_steps for result in results),
        tokens=sum(result.tokens for result in results),
        cost_usd=round(sum(result.cost_usd for result in results), 6),
        better=[result.question for result in results if change(result.was, result.grade) > 0],
        worse=[result.question for result in results if change(result.was, result.grade) < 0],
        not_compared=questions - sum(is_comparable(result.was, result.grade) for result in results),
        results=results,
    )
