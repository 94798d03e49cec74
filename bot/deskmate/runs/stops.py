"""The message of a run that a limit, or its asker, stopped."""

from collections import Counter
from collections.abc import Sequence

from deskmate.limits import LimitReachedError, Limits, StopReason, dollars, micros
from deskmate.record import REPLY, Step
from deskmate.report import steps_count
from deskmate.runs.domain_run import DomainRun
from deskmate.runs.endings import Reply
from deskmate.runs.replies import paragraphs, show_findings
from deskmate_tools.language import N_, _, ngettext
from deskmate_tools.text import literal, shorten

_NEXT_MOVES: dict[StopReason, str] = {
    "user": "",
    "thread_steps": N_("Start a new thread to go on."),
    "thread_cost": N_("Start a new thread to go on."),
    "user_cost": N_("Try again tomorrow, or ask {contact}."),
    "workspace_cost": N_("An admin can raise the budget. Until then, ask {contact}."),
}
_BUDGETS: dict[StopReason, str] = {
    "cost": N_("the next model call could go over this run's budget of {money}"),
    "thread_cost": N_("the next model call could go over this thread's budget of {money}"),
    "user_cost": N_("the next model call could go over your daily budget of {money}"),
    "workspace_cost": N_("the next model call could go over the workspace's monthly budget of {money}"),
}
_OUTCOMES = {
    "ok": "{tool}",
    "repeat": N_("{tool} refused as a repeat"),
    "error": N_("{tool} failed"),
    "timeout": N_("{tool} timed out"),
    "refused": N_("{tool} refused"),
}


def stopped(run: DomainRun, stop: LimitReachedError, so_far: Reply | None = None) -> Reply:
    """`so_far` is work to show in place of the tool results."""
    findings = run.domain.findings(run)
    shown, sources = (so_far.answer, so_far.sources) if so_far else show_findings(run, findings)
    unanswered = _("**Still unanswered:** “{question}”").format(question=literal(shorten(run.goal, 200)))
    lacking = " " + _("(still missing: {parts})").format(parts=", ".join(findings.missing)) if findings.missing else ""
    next_move = _(_NEXT_MOVES.get(stop.reason, N_("Try a narrower question, or ask {contact}.")))
    partial = paragraphs(unanswered + lacking, shown)
    text = paragraphs(
        _("**I stopped before finishing: {reason}.**").format(reason=describe_limit(stop, run.guard.limits)),
        _("**Done:** {work}").format(work=_work_done(run.guard.steps)) + f"\n{partial}",
        next_move.format(contact=run.contact),
    )
    written = so_far.written if so_far else None
    return Reply("stopped", text, "(The run was stopped by a limit.)", sources, stop.reason, partial, written=written)


def describe_limit(stop: LimitReachedError, limits: Limits) -> str:
    tool = literal(stop.detail)
    match stop.reason:
        case "steps":
            return _("this run reached its limit of {steps}").format(steps=steps_count(limits.steps))
        case "thread_steps":
            return _("this thread reached its limit of {steps}").format(steps=steps_count(limits.thread_steps))
        case "time":
            return _("this run reached its time limit of {seconds} s").format(seconds=f"{limits.time:g}")
        case "fuel":
            return _("the next call needs more than is left of this run's {fuel} fuel").format(fuel=limits.fuel)
        case "quota":
            most = limits.quota[stop.detail.lower()]
            text = ngettext(
                "this run used its quota of {most} {tool} call", "this run used its quota of {most} {tool} calls", most
            )
            return text.format(most=most, tool=tool)
        case "user":
            return _("you asked me to")
        case "loop":
            return _("I was stuck in a loop, repeating the same {tool} call").format(tool=tool)
    return _(_BUDGETS[stop.reason]).format(money=dollars(micros(getattr(limits, stop.reason))))


def _work_done(steps: Sequence[Step]) -> str:
    done, repeated = Counter(map(_what, steps)), _("{what} ({times} times)")
    listed = ", ".join(what if times == 1 else repeated.format(what=what, times=times) for what, times in done.items())
    return f"{steps_count(len(steps))}: {listed}." if steps else _("nothing yet.")


def _what(step: Step) -> str:
    if step.tool != REPLY:
        return _(_OUTCOMES[step.outcome]).format(tool=literal(step.tool))
    if step.outcome != "ok":
        return _("a reply that failed the check")
    return _("the {agent}'s reply").format(agent=literal(step.agent))
