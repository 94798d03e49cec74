"""The last stage: turns a run that has ended into its record, and stores it."""

import re
from collections.abc import Sequence

from pydantic_ai import ModelMessagesTypeAdapter

from deskmate.checks.reply import CITATION, citations
from deskmate.limits import MICROS, micros
from deskmate.record import READ_FILE, REPLY, Audience, RunRecord, Step
from deskmate.runs.domain_run import DomainRun
from deskmate.runs.guard.core import Usage
from deskmate.runs.guard.journal import dump
from deskmate.runs.recall import Context, SavedRun
from deskmate.runs.replies import Reply, paragraphs
from deskmate.runs.request import MAX_MESSAGE_LENGTH, Surroundings
from deskmate.runs.state import HandOff, MoveToDM, Pause, Shared
from deskmate.runs.understand import Understanding
from deskmate.runs.verify import arguments_may_reveal, unused_sums, why_refused
from deskmate.runs.work import Outcome
from deskmate.store.approvals import Approvals
from deskmate.store.runs import RunStore
from deskmate_tools.language import _, current_language

WITHHELD = "(A personal report. Its text is not kept.)"
_UNUSED = "its result was never used"
_FAILURES = {"repeat": "a repeat", "error": "the call failed", "timeout": "the call timed out"}


def make_record(
    context: Context, shared: Shared, understood: Understanding, outcome: Outcome, sample: bool
) -> RunRecord:
    request, guard, reply, limits = shared.request, shared.guard, outcome.reply, shared.guard.limits
    interruption = None if reply.withheld else shared.interruption
    runs = [] if reply.withheld or isinstance(interruption, MoveToDM) else outcome.runs
    _mark_waste(runs, reply)
    shared.personal |= any(map(arguments_may_reveal, runs))
    provider = shared.provider.fallback if shared.provider and guard.fell_back else shared.provider
    audience, route = _audience(context, shared, outcome), understood.route
    label = _("_Sample company: its handbook, traveller and fare table are made up._")
    record = RunRecord(
        run_id=request.run_id,
        thread=request.thread,
        channel=request.channel,
        user=request.asker.id,
        user_name=request.asker.name,
        started_at=context.paused.started_at if context.paused else context.now,
        goal=WITHHELD if reply.withheld else request.text[:MAX_MESSAGE_LENGTH],
        concern=reply.concern,
        withheld=reply.withheld,
        saw_handbook=context.saw_handbook or bool(shared.numbers),
        restricted_to=sorted(audience.groups),
        domains_seen=sorted(audience.domains),
        asker_only=audience.asker_only,
        personal=shared.personal,
        domain=route.domain,
        routing=route,
        intent=context.paused.intent if context.paused else understood.intent,
        language=current_language(),
        mode=outcome.mode,
        model=provider.name if provider else None,
        prompt_version=guard.prompt_version,
        sample=sample,
        status=reply.status,
        stop_reason=reply.stop_reason,
        answer=paragraphs(label if sample and (runs or reply.sources) else "", reply.answer),
        caveats=[] if reply.withheld else request.surroundings.caveats,
        gist=reply.gist,
        private_note="" if request.private else "\n".join(filter(None, (r.domain.private_note(r) for r in runs))),
        sources=reply.sources,
        parts={name: text for run in runs for name, text in run.parts.items()},
        written=reply.written,
        notes=[
            " ".join(map(str, c.args.values())) for run in runs for c in run.calls_that("draft") if c.outcome == "ok"
        ],
        choices=list(reply.choices),
        asked=reply.asked,
        approval=interruption.approval if isinstance(interruption, Pause) else None,
        handed_to=interruption.domain if isinstance(interruption, HandOff) else None,
        handed_from=request.handed_from,
        moved_to_dm=isinstance(interruption, MoveToDM),
        model_calls=guard.model_calls,
        judge_calls=guard.judge_calls,
        checked_by=shared.checked_by,
        cost_usd=guard.cost / MICROS,
        seconds=round(guard.seconds, 3),
        steps=[] if reply.withheld else [_without_files(step) for step in guard.steps],
        events=[] if reply.withheld else guard.events,
        crash=reply.crash,
        limits=limits,
        thread_steps_left=max(0, limits.thread_steps - guard.thread_steps_used - len(guard.steps)),
        thread_cost_left_usd=max(0, micros(limits.thread_cost) - guard.ledger.used(guard.account.thread_scope))
        / MICROS,
    )
    # A paused run goes on with the numbers that its agent has seen.
    return record if record.approval else numbered_as_cited(record)


def store(record: RunRecord, shared: Shared, outcome: Outcome, runs: RunStore, approvals: Approvals) -> None:
    """Stores the record, and the call that it waits on. It is safe to do twice."""
    request = shared.request
    if record.approval and isinstance(pause := shared.interruption, Pause):
        lead = outcome.runs[0]
        conversation = pause.messages if request.surroundings == Surroundings() else []
        saved = SavedRun(
            request=request.model_copy(update={"decision": None, "surroundings": Surroundings()}),
            call=pause.call,
            step=pause.step,
            goal=lead.goal,
            history=list(shared.history),
            calls=[call for call in lead.calls if call.outcome != "refused"],
            passages={
                number: passage
                for passage, number in shared.numbers.items()
                if passage not in request.surroundings.files
            },
            usage=Usage(**shared.guard.usage.model_dump()),
            messages=ModelMessagesTypeAdapter.dump_python(conversation, mode="json"),
            call_id=pause.call_id,
        )
        approvals.open(record.approval.id, record, dump(saved))
    runs.save(record, delivered=not (request.delivered_later and record.asked))
    if request.decision:
        approvals.close(request.decision.approval_id)


def numbered_as_cited(record: RunRecord) -> RunRecord:
    """The record with its passages numbered from 1 in the order that the answer cites them, in the log too."""
    sources = [source.n for source in record.sources]
    found = [number for step in record.steps for number in step.passages]
    order = dict.fromkeys([*(n for n in citations(record.answer) if n in sources), *sources, *found])
    new = {old: number for number, old in enumerate(order, 1)}
    if all(old == number for old, number in new.items()):
        return record

    def renumber(text: str) -> str:
        return CITATION.sub(lambda cited: "".join(f"[{new.get(n, n)}]" for n in citations(cited[0])), text)

    def in_headings(text: str) -> str:
        return re.sub(r"(?m)^\[\d+\](?= )", lambda heading: renumber(heading[0]), text)

    steps = [step.model_copy(deep=True) for step in record.steps]
    for step in steps:
        step.result = (renumber if step.tool == REPLY else in_headings)(step.result)
        step.summary, step.passages = renumber(step.summary), [new[number] for number in step.passages]
        for sentence in getattr(step, "sentences", ()):
            sentence.text, sentence.passage = renumber(sentence.text), new.get(sentence.passage or 0)
    cited = sorted((source.model_copy(update={"n": new[source.n]}) for source in record.sources), key=lambda one: one.n)
    parts = {name: renumber(text) for name, text in record.parts.items()}
    return record.model_copy(
        update={"answer": renumber(record.answer), "sources": cited, "steps": steps, "parts": parts}
    )


def _without_files(step: Step) -> Step:
    return step.model_copy(update={"result": step.summary}) if step.tool == READ_FILE else step


def _audience(context: Context, shared: Shared, outcome: Outcome) -> Audience:
    interruption = shared.interruption
    domains = {run.domain.name for run in outcome.runs}
    own = Audience(
        domains=frozenset(domains | ({interruption.domain} if isinstance(interruption, HandOff) else set())),
        groups=frozenset(passage.group for passage in shared.numbers if passage.group),
        asker_only=shared.personal or isinstance(interruption, MoveToDM),
    )
    return own | context.audience | shared.request.inherits


def _mark_waste(runs: Sequence[DomainRun], reply: Reply) -> None:
    """Marks the steps that the run could have done without."""
    cited, answered = {source.n for source in reply.sources}, reply.status == "answered"
    for run in runs:
        found: set[int] = set()
        unused = [(call.tool, call.args) for call in unused_sums(run, reply.answer)] if answered else []
        for step in run.steps:
            step.waste = _failure(step)
            new = set(step.passages) - found
            found |= new
            # The search that code makes first is no choice of the agent's.
            if answered and new and not new & cited and step is not run.steps[0]:
                step.waste = _UNUSED
            if step.outcome == "ok" and (step.tool, step.args) in unused:
                step.waste = _UNUSED


def _failure(step: Step) -> str | None:
    if step.tool == REPLY:
        return why_refused(step) if step.outcome != "ok" else None
    return "the search found nothing new" if step.fruitless else _FAILURES.get(step.outcome)
