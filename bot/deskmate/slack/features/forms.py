"""Shows a domain's forms as modals, and takes their submissions."""

import asyncio
import json
import time
from typing import Any

from deskmate.record import RunRecord
from deskmate.runs.request import PlannedCall
from deskmate.slack.api import SlackRefusedError, with_retries
from deskmate.slack.context import SlackContext
from deskmate.slack.features.choices import Redirection
from deskmate.slack.features.proposal_editing import why_not
from deskmate.slack.outbound import blocks
from deskmate.slack.outbound.controls import MOST_CHOICES, OPEN_FORM
from deskmate.slack.payloads import Click, SlashCommand
from deskmate_domains.contract import Choice, Form, FormField
from deskmate_tools.language import N_, _
from deskmate_tools.text import shorten

CALLBACK, CHOICE_CALLBACK = "domain_form", "choice_form"
_LONGEST_INPUT = 200
_UNAVAILABLE = N_("I can't open that for you. If you are staff here, please try again.")
_NO_CHOICE = Choice(label="", message="")


class Forms:
    """Slack gives each of these three seconds, so they run in the listener and not in the queue."""

    def __init__(self, slack: SlackContext) -> None:
        self._slack = slack
        self._app = slack.app
        slack.on_submit.update({CALLBACK: self._on_command_form, CHOICE_CALLBACK: self._on_choice_form})
        slack.on_action.update({f"{OPEN_FORM}:{number}": self._on_choice for number in range(MOST_CHOICES)})
        self._forms = {
            f"{command.name} {word}": (domain.name, form)
            for domain in slack.app.domains.values()
            for command in domain.commands
            for word, form in command.forms.items()
        }

    async def open(self, key: str, body: dict[str, Any]) -> str:
        """A command's form. Returns what to tell the person, if it did not open."""
        origin = {"form": key, "channel": body["channel_id"], "response_url": body["response_url"]}
        return await self._show(*self._forms[key], _NO_CHOICE, body["user_id"], body["trigger_id"], CALLBACK, origin)

    async def _on_command_form(self, body: dict[str, Any]) -> dict[str, Any]:
        origin = json.loads(body["view"]["private_metadata"])
        result = await self._submit(*self._forms[origin["form"]], _NO_CHOICE, body, origin["channel"])
        if not isinstance(result, SlashCommand):
            return result
        result.response_url = origin["response_url"]
        await self._slack.queue.deliver(result.id, result, once_as=result.id)
        return {}

    async def _on_choice(self, body: dict[str, Any]) -> None:
        click = Click.of(body)
        run_id, number = click.value.partition(":")[0], int(click.action.partition(":")[2])
        record = await self._slack.run(run_id)
        if record and (found := self._form_of(record, number, click.user)):
            origin = {"run": run_id, "choice": number}
            refusal = await self._show(record.domain, *found, click.user, body["trigger_id"], CHOICE_CALLBACK, origin)
        else:
            refusal = why_not(click.user, record.user if record and record.user != click.user else None)
        if refusal:
            await self._slack.refuse_click(click, refusal)

    async def _on_choice_form(self, body: dict[str, Any]) -> dict[str, Any]:
        origin, user = json.loads(body["view"]["private_metadata"]), body["user"]["id"]
        record = await self._slack.run(origin["run"])
        if not (record and (found := self._form_of(record, origin["choice"], user))):
            return _told(body["view"]["title"]["text"], _(why_not(user, None)))
        result = await self._submit(record.domain, *found, body, record.channel)
        if not isinstance(result, SlashCommand):
            return result
        now = f"{time.time():.6f}"
        item = Redirection(
            run_id=record.run_id, user=user, ts=now, domain=record.domain, takes_offer=False, submitted=result
        )
        await self._slack.queue.put(f"{record.started_at.timestamp():.6f}:{result.id}", record.thread, item)
        return {}

    def _form_of(self, record: RunRecord, number: int, user: str) -> tuple[Form, Choice] | None:
        """None unless it is this person's, and still there."""
        if record.user != user or number >= len(record.choices) or record.domain not in self._app.domains:
            return None
        choice = record.choices[number]
        form = self._app.domains[record.domain].forms.get(choice.form or "")
        return (form, choice) if form else None

    async def _show(
        self, domain: str, form: Form, choice: Choice, user: str, trigger: str, callback: str, origin: dict[str, Any]
    ) -> str:
        try:
            if not (asker := await self._slack.workspace.colleague(user, patience=0)):
                return _(_UNAVAILABLE)
            values = {**await asyncio.to_thread(form.initial, self._app.resources[domain], asker), **choice.values}
            inputs = [_input(one, values.get(one.name), choice.options.get(one.name)) for one in form.fields]
            view = blocks.form(_(form.title), inputs, _(form.button), callback, json.dumps(origin))
            await with_retries(lambda: self._slack.client.views_open(trigger_id=trigger, view=view), patience=0)
        except SlackRefusedError:
            return _(_UNAVAILABLE)
        return ""

    async def _submit(
        self, domain: str, form: Form, choice: Choice, body: dict[str, Any], channel: str
    ) -> SlashCommand | dict[str, Any]:
        """The work that the form asks for, or else the acknowledgement's body."""
        if not (asker := await self._slack.workspace.colleague(body["user"]["id"], patience=0)):
            return {"response_action": "errors", "errors": {form.fields[0].name: _(_UNAVAILABLE)}}
        values = choice.values | {field.name: "" for field in form.fields} | blocks.submitted(body)
        result = await asyncio.to_thread(form.submit, self._app.resources[domain], asker, values)
        if result.errors:
            errors = {name: shorten(error[:1].upper() + error[1:], 150) for name, error in result.errors.items()}
            return {"response_action": "errors", "errors": errors}
        if not (result.goal or result.tool or result.opening):
            return _told(_(form.title), result.message)
        return SlashCommand(
            id=f"form:{body['view']['id']}",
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
