"""Shows a domain's forms as modals, and takes their submissions."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from slack_sdk.web.async_client import AsyncWebClient

from deskmate.app import App
from deskmate.slack.api import SlackRefusedError, patiently
from deskmate.slack.incoming import SlashCommand
from deskmate.slack.outbox import Block
from deskmate.slack.workspace import Workspace
from deskmate.work_queue import WorkQueue
from deskmate_domains.contract import Form, FormField
from deskmate_tools.text import shorten

CALLBACK = "domain_form"
_LONGEST_INPUT = 200
_UNAVAILABLE = "I can't open that for you. If you are staff here, please try again."


class Modals:
    """Slack gives each of these three seconds, so they run in the listener and not in the queue."""

    def __init__(self, app: App, client: AsyncWebClient, workspace: Workspace, queue: WorkQueue) -> None:
        self._app = app
        self._client = client
        self._workspace = workspace
        self._queue = queue
        self._forms = {
            f"{command.name} {word}": (domain.name, form)
            for domain in app.domains.values()
            for command in domain.commands
            for word, form in command.forms.items()
        }

    async def open(self, key: str, body: dict[str, Any]) -> str:
        """Returns what to tell the person, if it did not open."""
        domain, form = self._forms[key]
        try:
            if not (asker := await self._workspace.colleague(body["user_id"], patience=0)):
                return _UNAVAILABLE
            values = await asyncio.to_thread(form.initial, self._app.resources[domain], asker)
            origin = {"form": key, "channel": body["channel_id"], "response_url": body["response_url"]}
            view = _view(form, [_input(field, values) for field in form.fields])
            view |= {"submit": _plain(form.button), "callback_id": CALLBACK, "private_metadata": json.dumps(origin)}
            await patiently(lambda: self._client.views_open(trigger_id=body["trigger_id"], view=view), patience=0)
        except SlackRefusedError:
            return _UNAVAILABLE
        return ""

    async def submit(self, body: dict[str, Any]) -> dict[str, Any]:
        """Returns the acknowledgement's body."""
        origin = json.loads(body["view"]["private_metadata"])
        domain, form = self._forms[origin["form"]]
        if not (asker := await self._workspace.colleague(body["user"]["id"], patience=0)):
            return {"response_action": "errors", "errors": {form.fields[0].name: _UNAVAILABLE}}
        state = body["view"]["state"]["values"]
        inputs = {field.name: state.get(field.name, {}).get(field.name, {}) for field in form.fields}
        values = {name: (one.get("selected_option") or one).get("value") or "" for name, one in inputs.items()}
        result = await asyncio.to_thread(form.submit, self._app.resources[domain], asker, values)
        if result.errors:
            errors = {name: shorten(error[:1].upper() + error[1:], 150) for name, error in result.errors.items()}
            return {"response_action": "errors", "errors": errors}
        if not result.goal:
            return {
                "response_action": "update",
                "view": _view(form, [{"type": "section", "text": _plain(result.message)}]),
            }
        command = SlashCommand(
            id=f"form:{body['view']['id']}",
            channel=origin["channel"],
            user=asker.id,
            domain=domain,
            goal=result.goal,
            response_url=origin["response_url"],
        )
        await self._queue.put(command.id, command.id, command)
        return {}


def _plain(text: str) -> Block:
    return {"type": "plain_text", "text": text}


def _view(form: Form, blocks: list[Block]) -> dict[str, Any]:
    return {"type": "modal", "title": _plain(shorten(form.title, 24)), "close": _plain("Close"), "blocks": blocks}


def _input(field: FormField, values: Mapping[str, str]) -> Block:
    value = values.get(field.name)
    element: Block = {"type": "plain_text_input", "max_length": _LONGEST_INPUT} | (
        {"initial_value": value} if value else {}
    )
    if field.choices:
        options = {choice: {"text": _plain(choice), "value": choice} for choice in field.choices}
        element = {"type": "radio_buttons", "options": list(options.values())}
        element["initial_option"] = options.get(value or "", options[field.choices[0]])
    return {
        "type": "input",
        "block_id": field.name,
        "label": _plain(field.label),
        "optional": not field.required,
        "element": element | {"action_id": field.name},
    } | ({"hint": _plain(field.hint)} if field.hint else {})
