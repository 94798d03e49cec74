"""Turns a run that has ended into its record."""

from deskmate.app import App
from deskmate.limits import MICROS, micros
from deskmate.record import Mode, Route, RunRecord
from deskmate.runs.context import Context
from deskmate.runs.endings import Ending
from deskmate.runs.guard import Guard
from deskmate.runs.request import MAX_MESSAGE_LENGTH, Request
from deskmate.runs.support import WITHHELD
from deskmate.runs.team import Team
from deskmate.runs.waste import mark_waste

SAMPLE_LABEL = "_Sample company: its handbook, traveller and fare table are made up._"


def make_record(
    app: App, request: Request, context: Context, guard: Guard, team: Team, route: Route, mode: Mode, ending: Ending
) -> RunRecord:
    limits, runs = guard.limits, team.runs
    mark_waste(runs, ending)
    provider = app.provider.fallback if app.provider and guard.fell_back else app.provider
    return RunRecord(
        run_id=request.run_id,
        thread=request.thread,
        channel=request.channel,
        user=request.asker.id,
        user_name=request.asker.name,
        started_at=context.now,
        goal=WITHHELD if context.concern else request.text[:MAX_MESSAGE_LENGTH],
        concern=context.concern,
        saw_handbook=context.saw_handbook or bool(team.passages),
        restricted_to=sorted({*context.restricted_to, *(p.group for p in team.passages if p.group)}),
        domain=route.domain,
        routing=route,
        mode=mode,
        model=provider.name if provider else None,
        prompt_version=guard.prompt_version,
        sample=app.sample,
        status=ending.status,
        stop_reason=ending.stop_reason,
        answer=f"{SAMPLE_LABEL}\n\n{ending.answer}" if app.sample and (runs or ending.sources) else ending.answer,
        gist=ending.gist,
        private_note="" if request.private else "\n".join(filter(None, (r.domain.private_note(r) for r in runs))),
        sources=ending.sources,
        parts={name: text for run in runs for name, text in run.parts.items()},
        written=ending.written,
        notes=[
            " ".join(map(str, c.args.values())) for run in runs for c in run.calls_that("draft") if c.outcome == "ok"
        ],
        approval=ending.approval,
        handed_to=ending.handed_to,
        handed_from=request.handed_from,
        model_calls=guard.model_calls,
        cost_usd=guard.cost / MICROS,
        seconds=round(guard.seconds, 3),
        steps=guard.steps,
        events=guard.events,
        limits=limits,
        thread_steps_left=max(0, limits.thread_steps - guard.thread_steps_used - len(guard.steps)),
        thread_cost_left_usd=max(0, micros(limits.thread_cost) - app.ledger.used(guard.account.thread_scope)) / MICROS,
    )
