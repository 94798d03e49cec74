"""One message, from its text to a stored run. Slack and the terminal both call `take_turn`."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

from deskmate.app import App
from deskmate.ops.tracing import span
from deskmate.record import Crash, Route, RunRecord, Step
from deskmate.registry import NO_DOMAIN
from deskmate.runs import replies
from deskmate.runs.approvals import Acts, Sender
from deskmate.runs.guard.core import Guard
from deskmate.runs.guard.journal import Entry, Journal
from deskmate.runs.judging import is_fit
from deskmate.runs.recall import Context, recall, today_of
from deskmate.runs.recording import make_record, store
from deskmate.runs.replies import Reply
from deskmate.runs.request import Request, derived_id, new_id
from deskmate.runs.screen import Support, screen
from deskmate.runs.state import PersonalReport, Shared
from deskmate.runs.surroundings import focus
from deskmate.runs.understand import Interpreter, Understanding, understand
from deskmate.runs.work import Outcome, work
from deskmate.store.ledger import Account
from deskmate.store.retrying import retry_in_thread
from deskmate.store.withholding import withhold_handed_run
from deskmate_tools.language import _, speaking

_UNROUTED = Understanding(route=Route(domain=NO_DOMAIN, by="request"))
_WITHHELD = Understanding(route=Route(domain=NO_DOMAIN, by="sensitive"))


class Watcher:
    """Follows a run as it happens. Override what you need."""

    stop: asyncio.Event | None = None
    """Set when the asker wants the run to stop."""

    async def started(self) -> None:
        """A domain is about to begin."""

    def stepped(self, steps: Sequence[Step]) -> None:
        """A step was added. This must not block."""


async def take_turn(
    app: App,
    request: Request,
    journal: Journal | None = None,
    watcher: Watcher | None = None,
    messenger: Sender | None = None,
    earlier: Sequence[Entry] = (),
) -> RunRecord:
    """Answers one message. Whatever goes wrong, there is a stored record with an answer or a reason.

    After a hand-off it is the record of the run that took over. `earlier` starts the journal, if none is given.
    """
    journal, watcher = journal or Journal(earlier), watcher or Watcher()
    with speaking(app.settings.language or request.asker.locale), span("run", run_id=request.run_id):
        context = await journal.once(
            f"{request.run_id}:recall",
            Context,
            lambda: retry_in_thread(recall, request, app.runs, app.people, app.approvals),
        )
        shared = open_run(app, request, context, journal, watcher)
        understood, outcome = await _respond(app, context, shared, watcher, Acts(app.approvals, messenger or Sender()))

        def keep() -> RunRecord:
            if not request.decision and (stored := app.runs.get(request.run_id)):
                return stored  # A replica that was taken for dead ended it first, perhaps in another way.
            record = make_record(context, shared, understood, outcome, app.sample)
            if record.concern and request.handed_from:
                withhold_handed_run(app.engine, record)
            store(record, shared, outcome, app.runs, app.approvals)
            return record

        record = await journal.once(f"{request.run_id}:record", RunRecord, lambda: retry_in_thread(keep))
    if not record.handed_to:
        return record
    moved = {"run_id": derived_id(record.run_id, record.handed_to), "handed_from": record.run_id}
    request = request.model_copy(update=moved | {"domain": record.handed_to, "inherits": record.audience})
    return await take_turn(app, request, journal, watcher, messenger)


async def _respond(
    app: App, context: Context, shared: Shared, watcher: Watcher, acts: Acts
) -> tuple[Understanding, Outcome]:
    """The stages between recall and record: screen, understand, work."""
    request, settings, understood = shared.request, app.settings, _UNROUTED
    support = Support(app.handbook, settings.sensitive_contact or settings.contact, app.embedder is not None)
    try:
        if not (reply := await _screen(app, context, shared, support)):
            shared.request = await focus(request, app.provider, shared.guard)
            if shared.request.text != request.text:
                reply = await _screen(app, context, shared, support)
        if reply:
            return _WITHHELD if reply.withheld else _UNROUTED, Outcome("direct", reply)

        pinned, model = settings.channel(request.channel).domain, interpreter(app, shared.guard)
        understood = await understand(shared.request, context, app.router, pinned, model, doubtful=shared.doubtful)
        shared.intent = understood.intent
        if understood.country:
            await retry_in_thread(app.people.set_country, request.asker.id, understood.country)
            shared.person = shared.person.model_copy(update={"country": understood.country})

        if understood.route.domain != NO_DOMAIN:
            await watcher.started()
        outcome = await work(understood.route, context, shared, app.domains, acts)
        if isinstance(report := shared.interruption, PersonalReport):
            return _WITHHELD, Outcome(
                "agent", await retry_in_thread(support.reply, report.concern, shared.person.country)
            )
    except Exception as error:
        outcome = Outcome("direct", replies.crashed(request.run_id, error))
    if shared.doubtful and not (shared.guard.agent_replies and await _has_fit_model(app, shared.guard)):
        return _WITHHELD, Outcome("direct", support.unread())
    return understood, outcome


async def _screen(app: App, context: Context, shared: Shared, support: Support) -> Reply | None:
    """The reply, if the message goes no further. Only a fit model is shown one that may be a personal report."""
    screening = await retry_in_thread(screen, shared.request, context, app.sensitivity, support)
    shared.doubtful |= screening.doubtful
    if screening.doubtful and not await _has_fit_model(app, shared.guard):
        return support.unread()
    return screening.reply


async def _has_fit_model(app: App, guard: Guard) -> bool:
    """Whether the model that answers has passed the exam. With the judge off, none takes it."""
    provider = app.provider.fallback if app.provider and guard.fell_back else app.provider
    return bool(provider and app.judge and await is_fit(provider, guard, app.engine))


def interpreter(app: App, guard: Guard) -> Interpreter:
    return Interpreter(app.provider, guard, partial(_has_fit_model, app, guard))


def open_run(app: App, request: Request, context: Context, journal: Journal, watcher: Watcher) -> Shared:
    """A run's guard, with nothing used yet, and what its agents will share."""
    day = context.now.astimezone(app.settings.timezone).date()
    account = Account(request.run_id, request.thread, request.asker.id, day)
    limits = app.limits(None, request.channel, request.limits).raised(context.allowances)
    guard = Guard(limits, account, app.ledger, journal, context.steps_used, watcher.stepped, watcher.stop)
    today = today_of(request, context.now)
    return Shared(
        request,
        guard,
        context.person,
        context.history,
        "new",
        today,
        app.provider,
        app.judge,
        app.settings.judge_max_tokens,
    )


def standalone_guard(app: App, purpose: str) -> Guard:
    """A guard for model calls that belong to no one's run. Each is a new payer, so only the month adds up."""
    name = f"{purpose}-{new_id()}"
    account = Account(name, name, name, datetime.now(app.settings.timezone).date())
    return Guard(app.limits(None), account, app.ledger, Journal())


def give_up(app: App, request: Request, cause: Crash) -> RunRecord:
    """The stored run if it did end, or else a failed one. Nothing reads the message, which may be what crashes."""
    context = Context(now=datetime.now(UTC), steps_used=app.runs.so_far(request.thread)[1])
    unread = request.model_copy(update={"text": "(Not kept, in case it was a personal report.)"})
    shared = open_run(app, unread, context, Journal(), Watcher())
    shared.guard.cost = app.ledger.used(shared.guard.account.run_scope)
    reply = Reply("failed", _("Something went wrong on my side, so I have no answer. Please ask again."), crash=cause)
    record = make_record(context, shared, _UNROUTED, Outcome("direct", reply), app.sample)
    record.abandoned = True
    app.runs.save(record)
    return app.runs.get(request.run_id) or record
