"""One message, from its text to a stored run. Slack and the terminal both call `take_turn`."""

import asyncio
import logging
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from deskmate.app import App
from deskmate.limits import MICROS, micros
from deskmate.record import Mode, Route, RunRecord, Step
from deskmate.registry import NO_DOMAIN
from deskmate.runs import endings
from deskmate.runs.answering import answer
from deskmate.runs.context import Context, load_context
from deskmate.runs.domain_run import DomainRun
from deskmate.runs.endings import Ending
from deskmate.runs.guard import Guard
from deskmate.runs.journal import Journal
from deskmate.runs.request import MAX_MESSAGE_LENGTH, Request
from deskmate.runs.routing import choose_route
from deskmate.runs.support import WITHHELD, support
from deskmate.store.ledger import Account

log = logging.getLogger(__name__)

SAMPLE_LABEL = "_Sample company: its handbook, traveller and fare table are made up._"
_TOO_LONG = f"That message is longer than the {MAX_MESSAGE_LENGTH:,} characters that I can read. Please shorten it."
_SHARED_CHANNEL = (
    "People from another organisation can read this channel, so I don't use the handbook here. "
    "Send me a direct message instead."
)


class Watcher:
    """Follows a run as it happens. This one does nothing."""

    async def started(self) -> None:
        """A domain is about to begin."""

    def stepped(self, steps: Sequence[Step]) -> None:
        """A step was added. This must not block."""


async def take_turn(
    app: App, request: Request, journal: Journal | None = None, watcher: Watcher | None = None
) -> RunRecord:
    """Whatever goes wrong in the run, there is a record with an answer or a reason."""
    journal, watcher = journal or Journal(), watcher or Watcher()
    context = await journal.once("context", Context, lambda: asyncio.to_thread(load_context, app, request))
    guard = new_guard(app, request, context, journal, watcher)
    route, run = Route(domain=NO_DOMAIN, by="request"), None
    mode: Mode = "agent" if app.provider else "direct"
    try:
        if concern := context.concern:
            route, mode = Route(domain=NO_DOMAIN, by="sensitive"), "direct"
            ending = await asyncio.to_thread(support, app, concern, request.asker)
        elif len(request.text) > MAX_MESSAGE_LENGTH:
            ending = endings.failed(_TOO_LONG)
        elif (route := await choose_route(app, request, context, guard)).domain == NO_DOMAIN:
            ending = Ending("answered", app.router.help())
        elif request.outsiders_can_read and app.domains[route.domain].needs_handbook:
            ending = endings.failed(_SHARED_CHANNEL)
        else:
            guard.limits = app.limits(route.domain, request.channel, request.limits)
            run = _domain_run(app, request, context, guard, route.domain)
            await watcher.started()
            mode, ending = await answer(run, app.provider)
    except Exception:
        log.exception("Run %s crashed", request.run_id)
        ending = endings.failed(f"Something went wrong on my side. An admin can look up run {request.run_id}.")

    def finish() -> RunRecord:
        record = _record(app, request, context, guard, route, run, mode, ending)
        app.runs.save(record)
        return record

    return await journal.once("save", RunRecord, lambda: asyncio.to_thread(finish))


def new_guard(app: App, request: Request, context: Context, journal: Journal, watcher: Watcher) -> Guard:
    day = context.now.astimezone(app.settings.timezone).date()
    account = Account(request.run_id, request.thread, request.asker.id, day)
    limits = app.limits(None, request.channel, request.limits)
    return Guard(limits, account, app.ledger, journal, context.steps_used, watcher.stepped)


def _domain_run(app: App, request: Request, context: Context, guard: Guard, name: str) -> DomainRun:
    settings = app.settings.domain(name)
    return DomainRun(
        domain=app.domains[name],
        resources=app.resources[name],
        guard=guard,
        goal=request.text,
        asker=request.asker,
        private=request.private,
        outsiders_can_read=request.outsiders_can_read,
        today=(request.sent_at or context.now).astimezone(ZoneInfo(request.asker.timezone)).date(),
        history=context.history,
        contact=settings.contact or app.settings.contact,
        house_rules=settings.house_rules,
    )


def _record(
    app: App,
    request: Request,
    context: Context,
    guard: Guard,
    route: Route,
    run: DomainRun | None,
    mode: Mode,
    ending: Ending,
) -> RunRecord:
    limits = guard.limits
    return RunRecord(
        run_id=request.run_id,
        thread=request.thread,
        channel=request.channel,
        user=request.asker.id,
        started_at=context.now,
        goal=WITHHELD if context.concern else request.text[:MAX_MESSAGE_LENGTH],
        concern=context.concern,
        saw_handbook=context.saw_handbook or bool(run and run.passages),
        restricted_to=sorted(
            {*context.restricted_to, *(p.group for p in (run.passages.values() if run else ()) if p.group)}
        ),
        domain=route.domain,
        routing=route,
        mode=mode,
        model=app.provider.name if app.provider else None,
        sample=app.sample,
        status=ending.status,
        stop_reason=ending.stop_reason,
        answer=f"{SAMPLE_LABEL}\n\n{ending.answer}" if app.sample and (run or ending.sources) else ending.answer,
        gist=ending.gist,
        private_note=run.domain.private_note(run) if run and not run.private else "",
        sources=ending.sources,
        notes=[" ".join(map(str, c.args.values())) for c in run.calls_that("draft") if c.outcome == "ok"]
        if run
        else [],
        model_calls=guard.model_calls,
        cost_usd=guard.cost / MICROS,
        seconds=round(guard.seconds, 3),
        steps=guard.steps,
        events=guard.events,
        limits=limits,
        thread_steps_left=max(0, limits.thread_steps - context.steps_used - len(guard.steps)),
        thread_cost_left_usd=max(0, micros(limits.thread_cost) - app.ledger.used(guard.account.thread_scope)) / MICROS,
    )
