"""Lets admins and handbook editors upload, list and remove sources in the bot's DM."""

import asyncio
import logging
import re

from pydantic import BaseModel

from deskmate.routing.router import is_question
from deskmate.runs.turn import standalone_guard
from deskmate.runtime.journal import Journal
from deskmate.slack.actions import Action, anyone, its_value
from deskmate.slack.api import SlackRefusedError, download
from deskmate.slack.context import SlackContext
from deskmate.slack.outbound.blocks import buttons
from deskmate.slack.outbound.mrkdwn import SECTION_LENGTH, escape
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.payloads import Click, SlackMessage
from deskmate.slack.workspace import unidentified
from deskmate_tools.countries import country_code
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook import Changes, Sources, Tags
from deskmate_tools.handbook.listing import audience
from deskmate_tools.language import N_, _
from deskmate_tools.text import shorten

log = logging.getLogger(__name__)

CONFIRM, CANCEL = "handbook_confirm", "handbook_cancel"
_COMMAND = re.compile(r"handbook(?:\s+(list|help|remove\s+.+))?\W*", re.IGNORECASE | re.DOTALL)
_COUNTRY = re.compile(r"(?im)\bcountry\s*[:=]\s*([^\n,;@]+?)\s*(?:$|[,;@]|(?=link\b))")
_LINK = re.compile(r"(?i)\blink\s*[:=]\s*(https?://\S{1,500})")
_UPLOAD_OR_QUESTION = (
    "An editor of the company handbook sent a file with this message. Reply UPLOAD if they want the file in the "
    "handbook, and QUESTION if they ask about it or want something done with it."
)
_NOT_AN_EDITOR = N_(
    "Only workspace admins and handbook editors can change the handbook. "
    "To ask about a file, send your question with it."
)
_USAGE = (
    "Upload a file or a zip export here to add it, or to replace the source with the same name. In the same "
    "message, mention a user group to restrict it, or write `country: Germany` or `link: https://…`.\n"
    "`handbook list` shows the sources, and `handbook remove NAME` removes one."
)


class _Proposal(BaseModel):
    """Travels in the button, so that nothing is kept of an upload that is never confirmed."""

    file_id: str | None = None
    tags: Tags = Tags()
    remove: str | None = None
    outline: str | None = None
    """Of the changes that the preview showed."""


def is_editing(message: SlackMessage) -> bool:
    return message.in_dm and bool(message.files or _COMMAND.fullmatch(message.text))


class Editing:
    def __init__(self, slack: SlackContext) -> None:
        self._slack = slack
        self._workspace = slack.workspace
        self._sources = Sources(slack.app.engine, slack.app.embedder)
        slack.actions.on(CONFIRM, do=self._on_click, load=its_value, allow=slack.actions.editor)
        slack.actions.on(CANCEL, do=self._on_click, load=its_value, allow=anyone)
        slack.queued_clicks.update(dict.fromkeys((CONFIRM, CANCEL), self._decide))

    async def handle(self, message: SlackMessage, target: Target) -> bool:
        """False when the message is a question after all."""
        key = f"{message.run_id}:edit"
        command = _COMMAND.fullmatch(message.text)
        try:
            is_editor = await self._workspace.is_editor(message.user)
        except SlackRefusedError as refusal:
            await self._slack.posts.post(key, target, unidentified(refusal))
            return True
        if not is_editor:
            if message.text and not command:
                return False
            with self._slack.workspace.in_language_of(message.user):
                await self._slack.posts.post(key, target, _(_NOT_AN_EDITOR))
        elif message.files:
            if not await self._is_upload(message):
                return False
            for file_id in message.files:
                await self._preview(f"{key}:{file_id}", target, file_id, message)
        elif command and (command[1] or "").lower().startswith("remove"):
            name = shorten(command[1][len("remove") :], 300).strip('`"“”')
            await self._propose(key, target, [f"Remove {name} from the handbook?"], "Remove", _Proposal(remove=name))
        elif command and (command[1] or "").lower() == "list":
            listing = await asyncio.to_thread(self._sources.listing)
            lines = [line for one in listing for line in (f"• {one}", *(f"    {p}" for p in one.problems))]
            await self._slack.posts.post(key, target, escape("\n".join(lines)) or f"The handbook is empty.\n{_USAGE}")
        else:
            await self._slack.posts.post(key, target, _USAGE)
        return True

    async def _is_upload(self, message: SlackMessage) -> bool:
        """An editor can also ask about a file."""
        app, text = self._slack.app, _LINK.sub("", _COUNTRY.sub("", message.text))
        if not re.search(r"\w", re.sub(r"@\S+", "", text)):
            return True
        if app.provider:
            guard, options = standalone_guard(app, "upload"), ("UPLOAD", "QUESTION")
            if said := (await guard.choose(app.provider, "upload", _UPLOAD_OR_QUESTION, text, options)).option:
                return said == "UPLOAD"
        return not is_question(text)

    async def _on_click(self, action: Action, _value: str) -> None:
        click = action.click
        await self._slack.queue.put(click.work_id, "handbook", click)

    async def _decide(self, click: Click, _journal: Journal) -> None:
        """Rights are checked again: they may have changed since the preview."""
        proposal = _Proposal.model_validate_json(click.value)
        try:
            if click.action == CANCEL:
                lines = ["Cancelled. Nothing was changed."]
            elif not await self._workspace.is_editor(click.user):
                lines = [_(_NOT_AN_EDITOR)]
            elif proposal.remove:
                lines = [f"Removed {await asyncio.to_thread(self._sources.remove, proposal.remove)}."]
            else:
                changes = await self._read(proposal)
                if proposal.outline not in (None, changes.outline()):
                    raise ToolError("the handbook has changed since this preview. Send the file again.")
                await asyncio.to_thread(self._sources.apply, changes)
                lines = [f"Done. {changes.summary()} {audience(changes.source)}", *changes.problems()]
        except (ToolError, SlackRefusedError) as error:
            lines = [f"Nothing was changed: {error}"]
        await self._slack.posts.update(click.channel, click.ts, _fit(lines))
        await asyncio.to_thread(self._slack.app.handbook.index)

    async def _preview(self, key: str, target: Target, file_id: str, message: SlackMessage) -> None:
        try:
            proposal = _Proposal(file_id=file_id, tags=await asyncio.to_thread(_tags, message))
            changes = await self._read(proposal)
        except (ToolError, SlackRefusedError) as error:
            await self._slack.posts.post(key, target, _fit([f"I can't add that: {error}"]))
            return
        if not (changes.documents or changes.unchanged or changes.removed):
            await self._slack.posts.post(
                key, target, _fit([*changes.problems(), *changes.details(), "Nothing was changed."])
            )
            return
        lines = [f"Preview of {changes.summary()} {audience(changes.source)}", *changes.problems(), *changes.details()]
        await self._propose(key, target, lines, "Apply", proposal.model_copy(update={"outline": changes.outline()}))

    async def _propose(self, key: str, target: Target, lines: list[str], label: str, proposal: _Proposal) -> None:
        actions = buttons({CONFIRM: label, CANCEL: "Cancel"}, proposal.model_dump_json())
        await self._slack.posts.post(key, target, _fit(lines), actions=actions)

    async def _read(self, proposal: _Proposal) -> Changes:
        name, data = await download(self._slack.client, proposal.file_id or "")
        return await asyncio.to_thread(self._sources.preview_upload, name, data, proposal.tags, lambda _source: True)


def _tags(message: SlackMessage) -> Tags:
    if len(message.groups) > 1:
        raise ToolError("a source can be restricted to one user group only.")
    country = _COUNTRY.search(message.text)
    code = country_code(country[1]) if country else None
    if country and not code:
        raise ToolError(f'I know no country called "{shorten(country[1], 40)}".')
    link = _LINK.search(message.text)
    return Tags(next(iter(message.groups), None), code, link[1] if link else None)


def _fit(lines: list[str]) -> str:
    """One message, so that its buttons can be replaced by the outcome."""
    kept = ""
    for number, line in enumerate(escape(shorten(line, 500)) for line in lines):
        if len(kept) + len(line) > SECTION_LENGTH - 100:
            return f"{kept}… and {len(lines) - number} more. `handbook list` shows every problem."
        kept += f"{line}\n"
    return kept.rstrip()
