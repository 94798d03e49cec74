"""The last stage: turns a run that has ended into its record, and stores it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic_ai import ModelMessagesTypeAdapter

from deskmate.app import App
from deskmate.checks.reply import CITATION, citations
from deskmate.limits import MICROS, micros
from deskmate.record import EVAL, READ_FILE, REPLY, Mark, Provenance, Route, RunRecord, Step, is_dm
from deskmate.registry import NO_DOMAIN
from deskmate.runs import replies
from deskmate.runs.domain_run import DomainRun, Turn
from deskmate.runs.endings import MoveToDM, PersonalReport, Proposed, Reply, Reroute
from deskmate.runs.guard import Usage
from deskmate.runs.recall import SavedRun
from deskmate.runs.request import MAX_MESSAGE_LENGTH, Button, Decision, Message, Surroundings
from deskmate.runs.understand import in_case_it_is_a_report, support
from deskmate.runs.verify import unused_sums, why_refused
from deskmate.runs.work import Work
from deskmate.runtime.journal import dump
from deskmate.store.privacy.conversations import documents_of, take_off_the_report_mark
from deskmate_domains.contract import TERMINAL
from deskmate_tools.language import _, current_language

_A_REPORT = "(A personal report. Its text is not kept.)"
_UNUSED = "its result was never used"
_FAILURES = {"repeat": "a repeat", "error": "the call failed", "timeout": "the call timed out"}


@dataclass(frozen=True)
class EndedTurn:
    """All that a turn came to."""

    turn: Turn
    work: Work
    route: Route = field(default_factory=lambda: Route(domain=NO_DOMAIN, by="request"))
    unread: bool = False
    """It may be a personal report, and no fit model has read it."""


def keep(app: App, outcome: EndedTurn) -> RunRecord:
    """Stores the run, and the call that it waits on. It is safe to do twice."""
    request, ending = outcome.turn.request, outcome.work.ending
    if not isinstance(request.trigger, Decision) and (stored := app.runs.get(request.run_id)):
        return stored  # A replica that was taken for dead ended it first, perhaps in another way.
    record = make_record(app, outcome)
    if isinstance(ending, Proposed):
        app.approvals.open(ending.approval.id, record, dump(_saved(outcome, ending)))
    app.runs.save(record, delivered=not (request.delivered_later and record.asked))
    if isinstance(request.trigger, Decision):
        app.approvals.close(request.trigger.approval_id)
    if request.not_a_report:
        take_off_the_report_mark(app.engine, request.thread, request.not_a_report)
    return record


def make_record(app: App, outcome: EndedTurn) -> RunRecord:
    turn, ending, reply = outcome.turn, outcome.work.ending, _reply(app, outcome)
    request, context, guard, limits = turn.request, turn.context, turn.guard, turn.guard.limits
    runs = [] if isinstance(ending, MoveToDM | PersonalReport) else outcome.work.runs
    _mark_waste(runs, reply)
    label = _("_Sample company: its handbook, traveller and fare table are made up._")
    aside = in_case_it_is_a_report(app) if outcome.unread else ""
    notes = [] if request.private else [*(run.domain.private_note(run) for run in runs), aside]
    record = RunRecord(
        run_id=request.run_id,
        thread=request.thread,
        channel=request.channel,
        user=request.asker.id,
        user_name=request.asker.name,
        started_at=context.paused.started_at if context.paused else context.now,
        goal=request.text[:MAX_MESSAGE_LENGTH],
        saw_handbook=context.saw_handbook or bool(turn.numbers),
        provenance=_provenance(app, outcome),
        domain=outcome.route.domain,
        routing=outcome.route,
        intent=context.paused.intent if context.paused else turn.intent,
        clicked=context.paused.clicked if context.paused else isinstance(request.trigger, Button),
        language=current_language(),
        mode=outcome.work.mode,
        model=turn.answering.name if turn.answering else None,
        prompt_version=guard.prompt_version,
        sample=app.sample,
        status=reply.status,
        stop_reason=reply.stop_reason,
        answer=replies.paragraphs(
            label if app.sample and (runs or reply.sources) else "", reply.answer, aside if request.private else ""
        ),
        gaps=list(reply.gaps),
        partial=bool(reply.gaps) or reply.leaves_some_out,
        caveats=request.surroundings.caveats,
        gist=reply.gist,
        private_note="\n".join(filter(None, notes)),
        files=list(reply.files),
        sources=reply.sources,
        parts={name: text for run in runs for name, text in run.parts.items()},
        written=reply.written,
        notes=[
            " ".join(map(str, c.args.values())) for run in runs for c in run.calls_that("draft") if c.outcome == "ok"
        ],
        choices=list(reply.choices),
        asked=reply.asked,
        approval=ending.approval if isinstance(ending, Proposed) else None,
        handed_to=ending.domain if isinstance(ending, Reroute) else None,
        handed_from=context.paused.handed_from if context.paused else request.handed_from,
        moved_to_dm=isinstance(ending, MoveToDM),
        model_calls=guard.model_calls,
        judge_calls=guard.judge_calls,
        checked_by=next((step.checked_by for step in reversed(guard.steps) if step.checked_by), None),
        cost_usd=guard.cost / MICROS,
        seconds=round(guard.seconds, 3),
        steps=[_without_files(step) for step in guard.steps],
        events=guard.events,
        crash=reply.crash,
        limits=limits,
        thread_steps_left=max(0, limits.thread_steps - guard.thread_steps_used - len(guard.steps)),
        thread_cost_left_usd=max(0, micros(limits.thread_cost) - guard.ledger.used(guard.account.thread_scope))
        / MICROS,
    )
    if isinstance(ending, PersonalReport):
        unrouted = {"domain": NO_DOMAIN, "routing": Route(domain=NO_DOMAIN, by="sensitive"), "concern": ending.concern}
        return record.model_copy(update=unrouted | {"goal": _A_REPORT, "caveats": [], "steps": [], "events": []})
    # A paused run goes on with the numbers that its agent has seen.
    return record if record.approval else numbered_as_cited(record)


def _reply(app: App, outcome: EndedTurn) -> Reply:
    """What the asker is told of each way to end."""
    match ending := outcome.work.ending:
        case Proposed(approval=approval, said=said):
            return replies.after(said, replies.awaiting(approval))
        case Reroute(domain):
            return Reply("answered", f"I passed this to the {domain} agent.")
        case MoveToDM():
            return Reply("answered", _("I'll answer that in our direct messages."))
        case PersonalReport(concern):
            return support(app, concern, outcome.turn.context.person, outcome.turn.request)
    return ending


def _provenance(app: App, outcome: EndedTurn) -> Provenance:
    turn, ending, runs = outcome.turn, outcome.work.ending, outcome.work.runs
    request, is_real = turn.request, turn.request.channel != EVAL  # Nothing is personal to a made-up asker.
    marks: dict[Mark, bool] = {
        "dm": is_dm(request.channel) or (request.private and request.channel not in (TERMINAL, EVAL)),
        "personal": is_real and (isinstance(ending, MoveToDM) or any(run.used_personal_tools for run in runs)),
        "report": is_real and isinstance(ending, PersonalReport),
        "possible_report": is_real and outcome.unread,
    }
    calls = [(run.tools.get(call.tool), call) for run in runs for call in [*run.calls, *run.team_calls]]
    results = [call.result for tool, call in calls if tool and tool.uses_handbook]
    read = {passage for result in results for passage in [*result.passages, *result.mentions]}
    used_facts = turn.guard.agent_replies or isinstance(ending, Proposed)
    had_facts = bool(turn.context.person.facts and used_facts and not app.sample)
    own = Provenance(
        message=request.run_id,
        others=frozenset(remark.author_id for remark in request.surroundings.remarks) - {"", request.asker.id},
        domains=frozenset(
            [*(run.domain.name for run in runs), *([ending.domain] if isinstance(ending, Reroute) else [])]
        ),
        groups=frozenset(passage.group for passage in [*turn.numbers, *read] if passage.group),
        documents=documents_of(app.engine, read, stored=not app.sample),
        marks=frozenset(mark for mark, holds in marks.items() if holds),
        knew_asker=had_facts or any(call.result.private for _tool, call in calls),
    )
    whole = request.provenance | turn.context.provenance | own
    return whole.model_copy(update={"threads": whole.threads - {request.thread}})


def _saved(outcome: EndedTurn, proposed: Proposed) -> SavedRun:
    turn, lead, surroundings = outcome.turn, outcome.work.runs[0], outcome.turn.request.surroundings
    conversation = list(proposed.messages) if surroundings == Surroundings() else []
    return SavedRun(
        request=turn.request.model_copy(update={"trigger": Message(), "surroundings": Surroundings()}),
        call=proposed.call,
        step=proposed.step,
        goal=lead.goal,
        history=turn.context.history,
        calls=[call for call in lead.calls if call.outcome != "refused"],
        passages={number: passage for passage, number in turn.numbers.items() if passage not in surroundings.files},
        usage=Usage(**turn.guard.usage.model_dump()),
        messages=ModelMessagesTypeAdapter.dump_python(conversation, mode="json"),
        call_id=proposed.call_id,
    )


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
