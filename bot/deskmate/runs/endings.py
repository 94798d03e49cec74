"""The ways that a run ends. Apart from a checked answer, code writes every word."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from deskmate.checks.quotes import supporting_quote
from deskmate.checks.reply import citations, only_asks, without_citations
from deskmate.limits import StopReason
from deskmate.record import Approval, Source, Status
from deskmate.report import source_label
from deskmate.runs.acts import APPROVED
from deskmate.runs.conversation import Draft
from deskmate.runs.domain_run import DomainRun
from deskmate_domains.contract import Findings, Written
from deskmate_tools.handbook import Passage
from deskmate_tools.text import literal

UNCHECKED = "I couldn't write an answer that passed my checks, so here is what I found."
_MOST_PRESSING = ["awaiting_approval", "stopped", "needs_input", "quoted", "answered", "not_found", "failed"]


@dataclass(frozen=True)
class Ending:
    status: Status
    answer: str
    gist: str = "(No answer was given.)"
    sources: list[Source] = field(default_factory=list)
    stop_reason: StopReason | None = None
    partial: str = ""
    """Of a stopped run: its message without the reason, for when another part has given that already."""
    approval: Approval | None = None
    handed_to: str | None = None
    written: Written | None = None


def answered(run: DomainRun, draft: Draft) -> Ending:
    gist = without_citations(draft.text)
    if only_asks(draft.text):
        return Ending("needs_input", draft.text, gist)
    parts = [draft.text]
    if draft.cut_short:
        parts.append(cut_short_note(run))
    cited, sources = citations(draft.text), cited_sources(run, draft.text)
    card = run.domain.card(run)
    quotes, quoted_sources = quote_passages(
        {n: p for n, p in run.passages.items() if p in card.passages and n not in cited}
    )
    parts += [card.text, "From the handbook, word for word:" if quotes else "", quotes]
    return Ending("answered", paragraphs(*parts), gist, sources + quoted_sources)


def cut_short_note(run: DomainRun) -> str:
    return f"_This reply was cut short at the limit of {run.guard.limits.max_tokens:,} tokens._"


def cited_sources(run: DomainRun, reply: str) -> list[Source]:
    return [_source(n, run.passages[n], supporting_quote(reply, n, run.passages[n])) for n in sorted(citations(reply))]


def not_found(run: DomainRun) -> Ending:
    text = paragraphs(run.domain.not_found(run), f"Please ask {run.contact}.")
    return Ending("not_found", text, "(Nothing was found.)")


def quoted(run: DomainRun, why: str) -> Ending:
    """The tool results as they are. `why` says why there are no words of a model."""
    findings = run.domain.findings(run)
    if findings.question:
        return Ending("needs_input", paragraphs(findings.text, literal(findings.question)), findings.question)
    if not findings.text and not findings.passages:
        return not_found(run)
    shown, sources = show_findings(run, findings)
    text = paragraphs(f"_{why}_", shown, f"If that doesn't settle it, ask {run.contact}.")
    return Ending("quoted", text, "(Tool results were shown as they were.)", sources)


def awaiting(approval: Approval) -> Ending:
    proposal = approval.proposal
    place = f"#{proposal.channel}" if proposal.channel else literal(proposal.where)
    # Only a code block shows every character as it is.
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", proposal.text)))
    text = paragraphs(
        f"**With your approval, I will send this to** {place}",
        f"{fence}\n{proposal.text}\n{fence}",
        "Nothing has been sent. This expires in a day.",
    )
    return Ending("awaiting_approval", text, "(An action is waiting for the asker's approval.)", approval=approval)


def declined(expired: bool) -> Ending:
    text = "That was not approved within a day, so nothing was sent." if expired else "Cancelled. Nothing was sent."
    return Ending("stopped", text, text, stop_reason="time" if expired else "user")


def acted(run: DomainRun) -> Ending | None:
    """What the approved acts did, in the tools' own words."""
    acts = [call for call in run.calls_that("act") if call.result.data.get(APPROVED)]
    text = paragraphs(*(literal(call.result.text) for call in acts))
    return Ending("answered" if all(call.outcome == "ok" for call in acts) else "failed", text, text) if acts else None


def outdated(run: DomainRun) -> Ending:
    note = "The handbook, or who may read it here, changed while this waited. Please ask again for anything else."
    ending = acted(run) or failed("")
    return replace(ending, answer=paragraphs(ending.answer, note))


def joined(first: Ending, second: Ending) -> Ending:
    """One reply from two agents' endings. Its status is the one that asks most of the reader."""
    both_stopped = first.stop_reason and second.stop_reason
    status = min(first.status, second.status, key=_MOST_PRESSING.index)
    return replace(
        first,
        status=status,
        answer=paragraphs(first.answer, "---", second.partial if both_stopped else second.answer),
        gist=paragraphs(first.gist, second.gist),
        sources=[*first.sources, *(source for source in second.sources if source not in first.sources)],
        stop_reason=(first.stop_reason or second.stop_reason) if status == "stopped" else None,
        written=first.written or second.written,
    )


def failed(text: str) -> Ending:
    return Ending("failed", text)


def show_findings(run: DomainRun, findings: Findings) -> tuple[str, list[Source]]:
    numbers = {passage: number for number, passage in run.passages.items()}
    quotes, sources = quote_passages({numbers[passage]: passage for passage in findings.passages})
    caveat = "These are the closest handbook passages, word for word. They may not answer your question."
    return paragraphs(findings.text, caveat if quotes else "", quotes), sources


def quote_passages(passages: Mapping[int, Passage]) -> tuple[str, list[Source]]:
    sources = [_source(number, passage, passage.text) for number, passage in passages.items()]
    return paragraphs(*(f"{source_label(source)}\n\n{_blockquote(source.quote)}" for source in sources)), sources


def _blockquote(text: str) -> str:
    # Table rows keep their bars, so that they still show as a table.
    lines = (literal(line).replace("\\|", "|") if line.startswith("|") else literal(line) for line in text.split("\n"))
    return "\n".join(f"> {re.sub(r'^(?=[#>=])', chr(92) * 2, line)}".rstrip() for line in lines)


def _source(number: int, passage: Passage, quote: str) -> Source:
    fields = passage.model_dump(exclude={"text", "links", "group"})
    return Source(n=number, quote=quote, remarks=passage.remarks, **fields)


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
