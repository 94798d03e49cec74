"""Marks the steps that a run could have done without."""

from collections.abc import Sequence

from deskmate.checks.evidence import Calculated
from deskmate.checks.figures import find_figures
from deskmate.checks.sourcing import MENTAL_ARITHMETIC
from deskmate.record import REPLY, Step
from deskmate.runs.domain_run import DomainRun
from deskmate.runs.endings import Ending

_UNUSED = "its result was never used"
_FAILURES = {"repeat": "a repeat", "error": "the call failed", "timeout": "the call timed out"}


def mark_waste(runs: Sequence[DomainRun], ending: Ending) -> None:
    cited = {source.n for source in ending.sources}
    for run in runs:
        found: set[int] = set()
        for step in run.steps:
            step.waste = _failure(step)
            new = set(step.passages) - found
            found |= new
            # The search that code makes first is no choice of the agent's.
            if ending.status == "answered" and new and not new & cited and step is not run.steps[0]:
                step.waste = _UNUSED
        if ending.status == "answered":
            _mark_unused_sums(run, ending.answer)


def _failure(step: Step) -> str | None:
    if step.tool == REPLY:
        if MENTAL_ARITHMETIC in step.faults:
            return f"{MENTAL_ARITHMETIC}, which failed the check"
        return "it failed the check" if step.outcome != "ok" else None
    return "the search found nothing new" if step.fruitless else _FAILURES.get(step.outcome)


def _mark_unused_sums(run: DomainRun, answer: str) -> None:
    sums = [(call, call.result.computed) for call in run.calls if call.result.computed]
    figures = find_figures(answer) if sums else []
    for call, computed in sums:
        if computed.value is None or any(computed.value in later.inputs for _, later in sums if later is not computed):
            continue
        units = frozenset(figure.unit for figure in figures if figure.unit)
        if not any(map(Calculated(computed.value, units).backs, figures)):
            next(step for step in run.steps if (step.tool, step.args) == (call.tool, call.args)).waste = _UNUSED
