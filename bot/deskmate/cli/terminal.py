"""The terminal as a way to the bot, beside Slack."""

import asyncio
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError

from deskmate import report
from deskmate.app import App, open_app
from deskmate.cli.console import complain, printable, progress_bar, say, say_json, say_markdown
from deskmate.errors import SetupError
from deskmate.ids import new_id
from deskmate.limits import Limits
from deskmate.record import Route, RunRecord, Status
from deskmate.registry import NO_DOMAIN
from deskmate.routing.reports import Reading
from deskmate.runs.acts import decide
from deskmate.runs.recall import Context
from deskmate.runs.referrals import Sender
from deskmate.runs.request import MAX_MESSAGE_LENGTH, Access, PlannedCall, PossibleReport, Request, started_by
from deskmate.runs.turn import Watcher, open_turn, take_turn
from deskmate.runs.understand import has_fit_model, understand
from deskmate.runtime.journal import Journal
from deskmate.settings import load_settings
from deskmate.store.approvals import Resolution
from deskmate_domains.contract import TERMINAL, Asker, Choice, Form, FormField, Resources, Submission
from deskmate_tools.language import speaking

_VERDICTS: dict[str, Resolution] = {
    **dict.fromkeys(("y", "yes", "approve"), "approved"),
    **dict.fromkeys(("n", "no", "cancel"), "cancelled"),
}
_FLAGS = {
    "steps": "--max-steps",
    "cost": "--max-cost",
    "time": "--max-seconds",
    "fuel": "--fuel",
    "quota": "--quota",
}
_LOOK_BACK = 10


def flag_limits(
    steps: int | None, cost: float | None, seconds: float | None, fuel: int | None, quota: list[str] | None
) -> Limits:
    quotas = dict(item.partition("=")[::2] for item in quota or [])
    given: dict[str, Any] = {
        "steps": steps,
        "cost": cost,
        "time": seconds,
        "fuel": fuel,
        "quota": quotas or None,
    }
    try:
        return Limits(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        reason = "write it as NAME=N, such as model=2" if problem["loc"][0] == "quota" else problem["msg"]
        raise SetupError(f"{_FLAGS[str(problem['loc'][0])]}: {reason}.") from None


def typed_lines() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("\n> ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line or line.strip().lower() in ("exit", "quit"):
            return
        if line.strip():
            yield line.strip()


@contextmanager
def terminal_app() -> Iterator[tuple[App, asyncio.Runner]]:
    """The loop runs only while there is work, so Ctrl-C at a prompt takes effect at once."""
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        app = runner.run(stack.enter_async_context(open_app(load_settings(), sample=None)))
        try:
            warm_up(app)
            yield app, runner
        finally:
            runner.run(stack.aclose())


def warm_up(app: App) -> None:
    """Indexing happens here, where it can show progress and uses no run's time."""
    with progress_bar("Embedding the handbook") as progress:
        app.handbook.index(progress)


def converse(
    messages: Iterable[str],
    domain: str | None,
    thread: str | None,
    limits: Limits,
    groups: list[str],
    as_json: bool,
    *,
    email: str | None = None,
    prompts: bool = False,
) -> list[Status]:
    """With `prompts`, an approval is asked for at once. Otherwise the thread's next yes or no decides it."""
    statuses = []
    thread = thread or f"{TERMINAL}-{new_id()}"
    with terminal_app() as (app, runner):
        if domain:
            app.require_domain(domain, "--domain")
        app.require_known_quotas(limits, "--quota")
        for text in messages:
            while text:
                request = _request(app, text, thread).model_copy(update={"domain": domain, "limits": limits})
                request.asker.groups, request.asker.email = frozenset(groups), email
                if not (chosen := as_chosen(app, request)):
                    break
                record = runner.run(_take(app, chosen))
                if as_json:
                    say_json(record.as_json())
                else:
                    _show(record)
                statuses.append(record.status)
                if record.approval:
                    text = _ask_for_approval(thread, record, prompts and not as_json)
                else:
                    text = "" if as_json else offer(record)
    return statuses


async def _take(app: App, request: Request) -> RunRecord:
    verdict = _VERDICTS.get(request.text.lower().strip(" .!"))
    waiting = await asyncio.to_thread(app.approvals.waiting_in, request.thread, TERMINAL) if verdict else None
    access = Access(groups=request.asker.groups)
    if not (verdict and waiting):
        return await take_turn(app, request)
    sender = await _sender(app) if verdict == "approved" else None  # First, so that a wrong token uses no approval up.
    request = await decide(app.approvals, waiting, TERMINAL, verdict, new_id(), access, Journal()) or request
    return await take_turn(app, request, sender=sender)


async def _sender(app: App) -> Sender | None:
    if not app.settings.slack_bot_token:
        return None
    from deskmate.slack.api import web_client
    from deskmate.slack.outbound.outbox import Outbox
    from deskmate.slack.referrals.courier import Courier
    from deskmate.slack.workspace import Workspace, identify

    client = web_client(app.settings)
    workspace = Workspace(client, await identify(client), app)
    return Courier(app, client, workspace, Outbox(client, app.engine))


def _ask_for_approval(thread: str, record: RunRecord, now: bool) -> str:
    """The answer, or nothing if it is left for later."""
    labels = {choice.label.lower(): choice.label for choice in record.choices}
    if labels:
        complain(f"\nTo correct it, type: {' | '.join(labels.values())}")
    print(
        "\nNothing has been sent. This expires in a day.\nApprove? Type yes or no. ",
        end="",
        file=sys.stderr,
        flush=True,
    )
    if now and (typed := sys.stdin.readline()):
        answer = typed.strip().lower()
        return labels.get(answer) or ("yes" if _VERDICTS.get(answer) == "approved" else "no")
    complain(f"(Or later: deskmate ask --thread {shlex.quote(thread)} yes)")
    return ""


def show_routes(messages: Iterable[str], as_json: bool) -> None:
    with terminal_app() as (app, runner):
        for text in messages:
            reading = app.sensitivity.read(text[:MAX_MESSAGE_LENGTH])
            route = runner.run(_route(app, text, reading))
            if as_json:
                say_json({"text": text} | route.model_dump() | asdict(reading))
            else:
                doubt = ", if a fit model finds that it is no personal report" if reading.doubtful else ""
                say(report.routing_text(route) + (f" ({reading.concern})" if reading.concern else doubt))


async def _route(app: App, text: str, reading: Reading) -> Route:
    """As in a run, no model sees a report, and only a fit one sees what may be one."""
    if reading.concern:
        return Route(domain=NO_DOMAIN, by="sensitive")
    request, context = _request(app, text, f"route-{new_id()}"), Context(now=datetime.now(UTC))
    request.trigger = PossibleReport() if reading.doubtful else request.trigger
    turn = open_turn(app, request, context, Journal(), Watcher())
    if reading.doubtful and not await has_fit_model(app, turn):
        turn = replace(turn, provider=None)
    return (await understand(app, turn)).route


def _request(app: App, text: str, thread: str) -> Request:
    asker = Asker(id=TERMINAL, name="The terminal user", is_admin=True, timezone=app.settings.timezone.key)
    return Request(text=text, thread=thread, channel=TERMINAL, asker=asker, private=True)


def _show(record: RunRecord) -> None:
    with speaking(record.language):
        say_markdown(report.answer_markdown(record))
    for file in record.files:
        say(f"\n{file.name}:\n{file.content}")
    if record.domain != NO_DOMAIN or record.model_calls:
        say(f"\nSteps of run {record.run_id} ({record.domain}, {record.mode} mode, {record.status})")
        say(f"{report.steps_text(record)}\n\n{report.footer(record)}")


def offer(record: RunRecord) -> str:
    """Names the reply's choices. Where it only asks for a form, returns that one's label, to be taken at once."""
    if record.status == "needs_input" and len(record.choices) == 1 and record.choices[0].form:
        return record.choices[0].label
    if record.choices:
        complain("\nTo go on in this thread, type: " + " | ".join(choice.label for choice in record.choices))
    return ""


def as_chosen(app: App, request: Request) -> Request | None:
    """The request, made a click if its text is the label of a choice last offered. None if a form gave no work."""
    record = next((one for one in list(app.runs.newest(_LOOK_BACK, request.thread)) if one.choices), None)
    choice = record and next((one for one in record.choices if one.label.lower() == request.text.lower()), None)
    if not (record and choice) or (domain := choice.domain or record.domain) not in app.domains:
        return request
    result = Submission(goal=choice.message, tool=choice.tool, arguments=choice.arguments)
    if form := app.domains[domain].forms.get(choice.form or ""):
        result = _fill_in(form, choice, app.resources[domain], request.asker)
        if not (result.goal or result.tool or result.opening):
            complain(result.message)
            return None
    if record.approval:  # The corrected proposal takes its place.
        app.approvals.abandon(record.approval.id)
    change = {
        "text": result.goal or choice.label,
        "domain": domain,
        "trigger": started_by(
            PlannedCall(tool=result.tool, arguments=result.arguments) if result.tool else None,
            [PlannedCall(tool=tool, arguments=arguments) for tool, arguments in result.opening],
        ),
    }
    return request.model_copy(update=change)


def _fill_in(form: Form, choice: Choice, resources: Resources, asker: Asker) -> Submission:
    complain(f'\n{form.title}. Type "cancel" to leave the form.')
    values, unsettled = {**form.initial(resources, asker), **choice.values}, form.fields
    while True:
        for field in unsettled:
            answer = _ask(field, choice.options.get(field.name) or field.choices, values.get(field.name, ""))
            if answer is None:
                return Submission(message=f'\nNothing was sent. To fill it in, type "{choice.label}" in this thread.')
            values[field.name] = answer
        if not (result := form.submit(resources, asker, values)).errors:
            return result
        complain("\n".join(result.errors.values()))
        unsettled = [field for field in form.fields if field.name in result.errors] or form.fields
        values |= {field.name: "" for field in unsettled}


def _ask(field: FormField, choices: Sequence[str], default: str) -> str | None:
    """None when the asker leaves the form, or the input ends."""
    by_answer = {str(number): one for number, one in enumerate(choices, 1)} | {one.lower(): one for one in choices}
    hint = ", ".join(f"{number}: {one}" for number, one in enumerate(choices, 1)) or field.hint
    prompt = " ".join(filter(None, [field.label, hint and f"({hint})", default and f"[{default}]"]))
    while True:
        print(printable(f"{prompt} > "), end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line or line.strip().lower() in ("cancel", "exit", "quit"):
            return None
        answer = line.strip() or default
        if choices:
            if answer.lower() in by_answer:
                return by_answer[answer.lower()]
        elif answer or not field.required:
            return answer
