"""The replies with which a run can end. Apart from a checked answer, code writes every word.

Those that take a run call its domain's code, which may block, so they are made in a thread.
"""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from deskmate.checks.reply import without_citations
from deskmate.checks.verdict import Verdict
from deskmate.limits import LimitReachedError, Limits, StopReason, dollars, micros
from deskmate.record import REPLY, Approval, Crash, Source, Step
from deskmate.report import source_label, steps_count
from deskmate.runs.domain_run import DomainRun
from deskmate.runs.endings import Reply
from deskmate_domains.contract import Findings, Question
from deskmate_tools.dates import moment
from deskmate_tools.handbook import Passage
from deskmate_tools.language import N_, _, ngettext
from deskmate_tools.text import literal, shorten

log = logging.getLogger(__name__)
_MOST_PRESSING = ["awaiting_approval", "stopped", "needs_input", "quoted", "answered", "not_found", "failed"]
_QUOTED_AFTER_A_FAILURE = 3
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


def answered(run: DomainRun, text: str, verdict: Verdict, *, cut_short: bool = False) -> Reply:
    gist = without_citations(text)
    if verdict.only_asks:
        return Reply("needs_input", paragraphs(text, half_checked_note(run)), gist, asked=Question(text=gist))
    card = run.domain.card(run)
    uncited = {n: p for n, p in run.passages.items() if p in card.passages and n not in verdict.quotes}
    quotes, quoted_sources = quote_passages(uncited)
    heading = _("From the handbook, word for word:") if quotes else ""
    text = paragraphs(
        text, cut_short_note(run) if cut_short else "", half_checked_note(run), card.text, heading, quotes
    )
    sources = cited_sources(run, verdict.quotes) + quoted_sources
    return Reply("answered", text, gist, sources, choices=card.choices, files=card.files)


def half_checked_note(run: DomainRun) -> str:
    """For a model's words, when the operator has switched the judge off."""
    return "" if run.turn.judge else f"_{_('Only the figures and sources of this reply were checked.')}_"


def cut_short_note(run: DomainRun) -> str:
    note = _("This reply was cut short at the limit of {tokens} tokens.")
    model, limits = run.turn.answering, run.guard.limits
    return f"_{note.format(tokens=f'{model.max_tokens(limits) if model else limits.max_tokens:,}')}_"


def cited_sources(run: DomainRun, quotes: Mapping[int, str]) -> list[Source]:
    return [_source(n, run.passages[n], quotes[n]) for n in sorted(quotes)]


def not_found(run: DomainRun) -> Reply:
    text = paragraphs(run.domain.not_found(run), _("Please ask {contact}.").format(contact=run.contact))
    return Reply("not_found", text, "(Nothing was found.)")


def quoted(run: DomainRun, why: str, most: int | None = None) -> Reply:
    """The tool results as they are. `why` says why there are no words of a model."""
    findings = run.domain.findings(run)
    if findings.question:
        return question(findings, findings.question)
    if not findings.text and not findings.passages:
        return not_found(run)
    shown, sources = show_findings(run, replace(findings, passages=findings.passages[:most]))
    text = paragraphs(f"_{why}_", shown, _("If that doesn't settle it, ask {contact}.").format(contact=run.contact))
    return Reply(
        "quoted",
        text,
        "(Tool results were shown as they were.)",
        sources,
        choices=findings.choices,
        files=findings.files,
    )


def unchecked(run: DomainRun, excuse: str = "") -> Reply:
    """In place of a reply that failed the check, or that no judge read for this reason."""
    if not excuse:
        why = _("I couldn't write an answer that passed my checks, so here is what I found.")
        return quoted(run, why, _QUOTED_AFTER_A_FAILURE)
    reason = _(excuse)
    reply = quoted(
        run, _("My answer could not be checked, as {reason}. So here is what I found.").format(reason=reason)
    )
    if reply.status != "not_found":
        return reply
    text = _("My answer could not be checked, as {reason}, and I have nothing else to show. Please ask {contact}.")
    return failed(text.format(reason=reason, contact=run.contact))


def chosen(run: DomainRun) -> Reply:
    """The result of the call behind a button."""
    findings, last = run.domain.findings(run), run.calls[-1]
    if findings.question:
        return question(findings, findings.question)
    if last.outcome != "ok":
        return failed(literal(last.result.text))
    shown, sources = show_findings(run, findings)
    return Reply(
        "answered",
        shown or literal(last.result.text),
        last.result.text,
        sources,
        choices=findings.choices,
        files=findings.files,
    )


def question(findings: Findings, text: str) -> Reply:
    asked = Question(text=text, wants=findings.wants)
    return Reply("needs_input", paragraphs(findings.text, literal(text)), text, asked=asked, choices=findings.choices)


def awaiting(approval: Approval) -> Reply:
    proposal = approval.proposal
    place = f"#{proposal.channel}" if proposal.channel else literal(proposal.where)
    if proposal.recipient_email and proposal.channel:
        either = _("{person}, or else {place}")
        place = either.format(person=literal(proposal.recipient_email), place=place)
    # Only a code block shows every character as it is.
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", proposal.text)))
    heading = _("**With your approval, I will send this to** {place}").format(place=place)
    when = f"**{_('When')}:** {literal(moment(proposal.at))}" if proposal.at else ""
    text = paragraphs(
        heading, when, *(["---", proposal.text] if proposal.is_a_post else [f"{fence}\n{proposal.text}\n{fence}"])
    )
    return Reply(
        "awaiting_approval", text, "(An action is waiting for the asker's approval.)", choices=proposal.choices
    )


def declined(*, expired: bool) -> Reply:
    text = (
        _("That was not approved within a day, so nothing was sent.") if expired else _("Cancelled. Nothing was sent.")
    )
    return Reply("stopped", text, text, stop_reason="time" if expired else "user")


def after(first: Reply | None, reply: Reply) -> Reply:
    """The reply, led by the words and sources of another, such as what an act did."""
    if not first:
        return reply
    sources = [*first.sources, *(source for source in reply.sources if source not in first.sources)]
    gist = paragraphs(first.gist, reply.gist)
    answer = paragraphs(first.answer, reply.answer)
    return replace(
        reply,
        answer=answer,
        gist=gist,
        sources=sources,
        gaps=[*first.gaps, *reply.gaps],
        leaves_some_out=any(one.leaves_some_out or one.status in ("not_found", "failed") for one in (first, reply)),
        choices=reply.choices if reply.status == "awaiting_approval" else [*first.choices, *reply.choices],
        files=[*first.files, *reply.files],
    )


def joined(first: Reply, second: Reply) -> Reply:
    """One reply from two agents'. Its status is the one that asks most of the reader."""
    both_stopped = first.stop_reason and second.stop_reason
    status = min(first.status, second.status, key=_MOST_PRESSING.index)
    return replace(
        after(first, replace(second, answer=paragraphs("---", second.partial if both_stopped else second.answer))),
        status=status,
        stop_reason=(first.stop_reason or second.stop_reason) if status == "stopped" else None,
        written=first.written or second.written,
        asked=first.asked or second.asked,
        choices=[*first.choices, *second.choices],
    )


def failed(text: str) -> Reply:
    return Reply("failed", text)


def crashed(run_id: str, error: Exception) -> Reply:
    log.error("Run %s crashed", run_id, exc_info=error)
    text = _("Something went wrong on my side. An admin can look up run {run_id}.").format(run_id=run_id)
    return Reply("failed", text, crash=Crash.of(error))


def show_findings(run: DomainRun, findings: Findings) -> tuple[str, list[Source]]:
    numbers = {passage: number for number, passage in run.passages.items()}
    quotes, sources = quote_passages({numbers[passage]: passage for passage in findings.passages})
    caveat = _("These are the closest handbook passages, word for word. They may not answer your question.")
    return paragraphs(findings.text, caveat if quotes else "", quotes), sources


def quote_passages(passages: Mapping[int, Passage]) -> tuple[str, list[Source]]:
    sources = [_source(number, passage, passage.text) for number, passage in passages.items()]
    return paragraphs(*(f"{source_label(source)}\n\n{blockquote(source.quote)}" for source in sources)), sources


def blockquote(text: str) -> str:
    # Table rows keep their bars, so that they still show as a table.
    lines = (literal(line).replace("\\|", "|") if line.startswith("|") else literal(line) for line in text.split("\n"))
    return "\n".join(f"> {re.sub(r'^(?=[#>=])', chr(92) * 2, line)}".rstrip() for line in lines)


def _source(number: int, passage: Passage, quote: str) -> Source:
    fields = passage.model_dump(exclude={"text", "links", "group"})
    return Source(n=number, quote=quote, remarks=passage.remarks, **fields)


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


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
