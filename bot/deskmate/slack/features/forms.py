"""Shows a domain's forms as modals, and takes their submissions."""

import asyncio
import json
import time
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from deskmate.record import RunRecord
from deskmate.runs.request import PlannedCall
from deskmate.slack.actions import GONE, Acknowledgement, Action, RefusedActionError, its_asker
from deskmate.slack.api import SlackRefusedError
from deskmate.slack.context import SlackContext
from deskmate.slack.features.choices import ApprovalVerdict, Redirection
from deskmate.slack.outbound import blocks
from deskmate.slack.outbound.controls import OPEN_FORM
from deskmate.slack.payloads import SlashCommand
from deskmate_domains.contract import Asker, Choice, Form, FormField
from deskmate_tools.language import N_, _
from deskmate_tools.text import shorten

CALLBACK, CHOICE_CALLBACK = "domain_form", "choice_form"
OPEN_FROM_HOME, HOME_CALLBACK = "home_form_open", "home_form"
_LONGEST_INPUT, _LONGEST_VALUE = 200, 2000
_UNAVAILABLE = N_("I can't open that for you. If you are staff here, please try again.")
_NO_CHOICE = Choice(label="", message="")


class _HomeChoice(BaseModel):
    """No run stands behind the App Home, so its button holds all of this."""

    domain: str
    choice: Choice


def home_buttons(domain: str, choices: Sequence[Choice]) -> blocks.Block:
    def value(choice: Choice) -> str:
        text = _HomeChoice(domain=domain, choice=choice).model_dump_json(exclude_defaults=True)
        is_too_long = len(text) > _LONGEST_VALUE and choice.options
        return value(choice.model_copy(update={"options": {}})) if is_too_long else text

    return blocks.row([blocks.button(f"{OPEN_FROM_HOME}:{n}", one.label, value(one)) for n, one in enumerate(choices)])


class Forms:
    """Slack gives each of these three seconds, so they run in the listener and not in the queue."""

    def __init__(self, slack: SlackContext) -> None:
        self._slack = slack
        self._app = slack.app
        slack.actions.on(CALLBACK, do=self._on_command_form, load=self._command_form, allow=slack.actions.staff)
        slack.actions.on(OPEN_FORM, do=self._on_choice, load=slack.its_run, allow=its_asker)
        slack.actions.on(
            CHOICE_CALLBACK,
            do=self._on_choice_form,
            load=lambda a: slack.run(json.loads(a.value)["run"]),
            allow=its_asker,
        )
        slack.actions.on(
            OPEN_FROM_HOME, HOME_CALLBACK, do=self._on_home, load=self._home_form, allow=slack.actions.staff
        )
        self._forms = {
            f"{command.name} {word}": (domain.name, form)
            for domain in slack.app.installed.values()
            for command in domain.commands
            for word, form in command.forms.items()
        }

    async def open(self, key: str, body: dict[str, Any]) -> str:
        """A command's form. Returns what to tell the person, if it did not open."""
        origin = {"form": key, "channel": body["channel_id"], "response_url": body["response_url"]}
        try:
            if asker := await self._slack.workspace.colleague(body["user_id"], patience=0):
                await self._show(body, asker, *self._forms[key], _NO_CHOICE, CALLBACK, origin)
        except SlackRefusedError:
            asker = None
        return "" if asker else _(_UNAVAILABLE)

    async def _command_form(self, action: Action) -> tuple[str, Form] | None:
        return self._forms.get(json.loads(action.value)["form"])

    async def _on_command_form(self, action: Action, found: tuple[str, Form]) -> Acknowledgement:
        origin = json.loads(action.value)
        if not isinstance(result := await self._submit(action, *found, _NO_CHOICE, origin["channel"]), SlashCommand):
            return result
        result.response_url = origin["response_url"]
        await self._slack.queue.deliver(result.id, result, once_as=result.id)
        return None

    async def _home_form(self, action: Action) -> tuple[str, Form, Choice] | None:
        held = _HomeChoice.model_validate_json(action.value)
        domain = self._app.domains.get(held.domain)
        form = domain.forms.get(held.choice.form or "") if domain else None
        return (held.domain, form, held.choice) if form else None

    async def _on_home(self, action: Action, found: tuple[str, Form, Choice]) -> Acknowledgement:
        if not action.is_form:
            asker = await self._slack.actions.staff(action)
            await self._show(action.body, asker, *found, HOME_CALLBACK, json.loads(action.value))
            return None
        channel = await self._slack.workspace.direct_channel(action.user, patience=0)
        if not isinstance(result := await self._submit(action, *found, channel), SlashCommand):
            return result
        await self._slack.queue.deliver(result.id, result, once_as=result.id)
        return None

    async def _on_choice(self, action: Action, record: RunRecord) -> None:
        origin = {"run": record.run_id, "choice": (number := int(action.id.partition(":")[2]))}
        asker = await self._slack.actions.staff(action)
        await self._show(action.body, asker, *self._form_of(record, number), CHOICE_CALLBACK, origin)

    async def _on_choice_form(self, action: Action, record: RunRecord) -> Acknowledgement:
        found = self._form_of(record, json.loads(action.value)["choice"])
        if not isinstance(result := await self._submit(action, *found, record.channel), SlashCommand):
            return result
        now, order = f"{time.time():.6f}", f"{record.started_at.timestamp():.6f}"
        if record.approval:  # The corrected proposal takes its place.
            replaced = ApprovalVerdict(
                approval=record.approval.id,
                user=action.user,
                thread=record.thread,
                verdict="cancelled",
                claimant=result.id,
            )
            await self._slack.queue.put(f"{order}:{record.approval.id}:corrected", record.thread, replaced)
        item = Redirection(
            run_id=record.run_id, user=action.user, ts=now, domain=found[0], takes_offer=False, submitted=result
        )
        await self._slack.queue.put(f"{order}:{result.id}", record.thread, item)
        return None

    def _form_of(self, record: RunRecord, number: int) -> tuple[str, Form, Choice]:
        choice = next(iter(record.choices[number:]), _NO_CHOICE)
        domain = self._app.domains.get(choice.domain or record.domain)
        if not (domain and (form := domain.forms.get(choice.form or ""))):
            raise RefusedActionError(_(GONE))
        return domain.name, form, choice

    async def _show(
        self, body: dict[str, Any], asker: Asker, domain: str, form: Form, choice: Choice, callback: str, origin: object
    ) -> None:
        values = {**await asyncio.to_thread(form.initial, self._app.resources[domain], asker), **choice.values}
        inputs = [_input(one, values.get(one.name), choice.options.get(one.name)) for one in form.fields]
        await self._slack.actions.show(
            body, blocks.form(_(form.title), inputs, _(form.button), callback, json.dumps(origin, ensure_ascii=False))
        )

    async def _submit(
        self, action: Action, domain: str, form: Form, choice: Choice, channel: str
    ) -> SlashCommand | Acknowledgement:
        """The work that the form asks for, or else what keeps it open."""
        asker = await self._slack.actions.staff(action)
        values = choice.values | {field.name: "" for field in form.fields} | action.values
        result = await asyncio.to_thread(form.submit, self._app.resources[domain], asker, values)
        if result.errors:
            errors = {name: shorten(error[:1].upper() + error[1:], 150) for name, error in result.errors.items()}
            return {"response_action": "errors", "errors": errors}
        if not (result.goal or result.tool or result.opening):
            return _told(_(form.title), result.message)
        return SlashCommand(
            id=f"form:{action.form_id}",
            channel=channel,
            user=asker.id,
            domain=domain,
            goal=result.goal or _(form.title),
            call=PlannedCall(tool=result.tool, arguments=result.arguments) if result.tool else None,
            opening=[PlannedCall(tool=tool, arguments=arguments) for tool, arguments in result.opening],
        )


def _told(title: str, text: str) -> dict[str, Any]:
    return {"response_action": "update", "view": blocks.modal(title, [{"type": "section", "text": blocks.plain(text)}])}


def _input(field: FormField, value: str | None, options: list[str] | None) -> blocks.Block:
    choices = {one: one for one in options} if options else {one: _(one) for one in field.choices}
    element = blocks.choice(choices, value) if choices else blocks.text_box(_LONGEST_INPUT, value)
    return blocks.field(field.name, _(field.label), element, required=field.required, hint=_(field.hint))
