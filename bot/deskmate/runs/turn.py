"""One message, from its text to a stored run. Slack and the terminal both call `take_turn`."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from deskmate.app import App
from deskmate.ids import derived_id, new_id
from deskmate.ops.tracing import span
from deskmate.record import Crash, RunRecord, Step
from deskmate.registry import NO_DOMAIN
from deskmate.runs import replies
from deskmate.runs.acts import Acts
from deskmate.runs.domain_run import Turn
from deskmate.runs.endings import PersonalReport, Reply
from deskmate.runs.guard import Guard
from deskmate.runs.recall import Context, focus, recall
from deskmate.runs.recording import EndedTurn, keep, make_record
from deskmate.runs.referrals import Sender
from deskmate.runs.request import MAX_MESSAGE_LENGTH, PossibleReport, Request, Rerouted
from deskmate.runs.understand import has_fit_model, screen, too_long, understand
from deskmate.runs.work import Work, work
from deskmate.runtime.journal import Journal
from deskmate.store.ledger import Account
from deskmate.store.transactions import retry_in_thread
from deskmate_tools.language import _, speaking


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
    sender: Sender | None = None,
) -> RunRecord:
    """Answers one message. Whatever goes wrong, there is a stored record with an answer or a reason.

    When the message is handed on, it is the record of the run that took over.
    """
    journal, watcher, name = journal or Journal(), watcher or Watcher(), request.run_id
    with speaking(app.settings.language or request.asker.locale), span("run", run_id=name):
        context = await journal.once(f"{name}:context", Context, lambda: retry_in_thread(recall, app, request))
        turn = open_turn(app, request, context, journal, watcher)
        outcome = await _respond(app, turn, watcher, Acts(app, sender or Sender()))
        record = await journal.once(f"{name}:record", RunRecord, lambda: retry_in_thread(keep, app, outcome))
    if not record.handed_to:
        return record
    again = {
        "run_id": derived_id(name, record.handed_to),
        "domain": record.handed_to,
        "trigger": Rerouted(from_run=name, not_a_report=request.not_a_report),
        "provenance": record.provenance,
    }
    return await take_turn(app, request.model_copy(update=again), journal, watcher, sender)


async def _respond(app: App, turn: Turn, watcher: Watcher, acts: Acts) -> EndedTurn:
    """The stages between recall and record: screen, understand, work."""
    outcome = EndedTurn(turn, Work("direct", too_long()))
    try:
        match await _screened(app, turn):
            case PersonalReport() as report:
                return EndedTurn(turn, Work("direct", report))
            case Turn() as turn if len(turn.request.text) <= MAX_MESSAGE_LENGTH:
                understood = await understand(app, turn)
                turn = await _having_learnt(app, replace(turn, intent=understood.intent), understood.told)
                if understood.route.domain != NO_DOMAIN:
                    await watcher.started()
                outcome = EndedTurn(turn, await work(turn, understood.route, app.domains, acts), understood.route)
    except Exception as error:
        outcome = EndedTurn(turn, Work("direct", replies.crashed(turn.request.run_id, error)))
    if not isinstance(turn.request.trigger, PossibleReport) or isinstance(outcome.work.ending, PersonalReport):
        return outcome
    return replace(outcome, unread=not (turn.guard.agent_replies and await has_fit_model(app, turn)))


async def _screened(app: App, turn: Turn) -> Turn | PersonalReport:
    """The turn, about the message that it points to. Only a fit model is shown what may be a personal report."""
    if isinstance(request := await retry_in_thread(screen, app, turn), PersonalReport):
        return request
    turn = replace(turn, request=request)
    if isinstance(request.trigger, PossibleReport) and not await has_fit_model(app, turn):
        turn = replace(turn, provider=None)
    if (
        len(request.text) > MAX_MESSAGE_LENGTH
        or (pointed := await focus(request, turn.provider, turn.guard)) is request
    ):
        return turn
    alone = pointed.model_copy(update={"surroundings": request.surroundings.model_copy(update={"remarks": []})})
    if isinstance(again := await _screened(app, replace(turn, request=alone)), PersonalReport):
        return again
    return replace(again, request=pointed.model_copy(update={"trigger": again.request.trigger}))


async def _having_learnt(app: App, turn: Turn, told: dict[str, str]) -> Turn:
    if not told:
        return turn
    await retry_in_thread(app.people.remember, turn.request.asker.id, **told)
    return replace(
        turn, context=turn.context.model_copy(update={"person": turn.context.person.model_copy(update=told)})
    )


def open_turn(app: App, request: Request, context: Context, journal: Journal, watcher: Watcher) -> Turn:
    """With a guard of which nothing is used yet."""
    day = context.now.astimezone(app.settings.timezone).date()
    account = Account(request.run_id, request.thread, request.asker.id, day)
    limits = app.limits(None, request.channel, request.limits).raised(context.allowances)
    guard = Guard(limits, account, app.ledger, journal, context.steps_used, watcher.stepped, watcher.stop)
    return Turn(request, context, guard, app.provider, app.judge)


def standalone_guard(app: App, purpose: str) -> Guard:
    """A guard for model calls that belong to no one's run. Each is a new payer, so only the month adds up."""
    name = f"{purpose}-{new_id()}"
    account = Account(name, name, name, datetime.now(app.settings.timezone).date())
    return Guard(app.limits(None), account, app.ledger, Journal())


def give_up(app: App, request: Request, cause: Crash) -> RunRecord:
    """The stored run if it did end, or else a failed one. Nothing reads the message, which may be what crashes."""
    context = Context(now=datetime.now(UTC), steps_used=app.runs.so_far(request.thread)[1])
    unread = request.model_copy(update={"text": "(Not kept, in case it was a personal report.)"})
    turn = open_turn(app, unread, context, Journal(), Watcher())
    turn.guard.cost = app.ledger.used(turn.guard.account.run_scope)
    reply = Reply("failed", _("Something went wrong on my side, so I have no answer. Please ask again."), crash=cause)
    record = make_record(app, EndedTurn(turn, Work("direct", reply)))
    record.abandoned = True
    app.runs.save(record)
    return app.runs.get(request.run_id) or record
