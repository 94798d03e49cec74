"""Reads what the asker can see beside their message: its thread, linked messages and their own files."""

import asyncio
import re
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from deskmate.ids import derived_id
from deskmate.record import READ_FILE, Provenance
from deskmate.runs.request import Remark, Surroundings
from deskmate.slack.api import SlackRefusedError, download, with_retries
from deskmate.slack.context import SlackContext
from deskmate.slack.payloads import SlackMessage, is_from_a_person
from deskmate.store.transactions import retry_in_thread
from deskmate.tuning import tuning
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook import Index, Passage, fitting
from deskmate_tools.handbook.readers import read_content
from deskmate_tools.handbook.splitting import split
from deskmate_tools.language import _
from deskmate_tools.text import literal

MOST_MESSAGES = 20
MOST_CHARACTERS = 6000
"""Of the messages together, and again of the files."""
_MOST_FILES = _MOST_LINKS = 3
_MESSAGE_LINK = re.compile(r"https://[\w.-]*slack\.com/archives/(\w+)/p(\d{10})(\d{6})(?:\?\S*?thread_ts=([\d.]+\d))?")


class Gathered(BaseModel):
    surroundings: Surroundings
    provenance: Provenance = Provenance()
    """Of the linked messages."""


async def gather(slack: SlackContext, message: SlackMessage) -> Gathered:
    thread, caveats, provenance = [], [], Provenance()
    had_files = message.thread_ts != message.ts and await retry_in_thread(_had_files, slack, message.thread)
    if had_files or (message.thread_ts != message.ts and message.mentions_the_bot):
        try:
            thread = [
                one
                for one in await _thread(slack, message.channel, message.thread_ts)
                if float(one.ts) < float(message.ts)
            ]
        except SlackRefusedError:
            caveats.append(_("Slack would not show me the rest of this thread."))
    remarks = await _remarks(slack, thread[-MOST_MESSAGES:])
    for channel, seconds, micros, thread_ts in _MESSAGE_LINK.findall(message.text)[:_MOST_LINKS]:
        linked = await _linked(slack, message, channel, f"{seconds}.{micros}", thread_ts)
        remarks += linked
        if linked and channel == message.channel:
            provenance |= Provenance(threads=frozenset([f"{channel}:{thread_ts or f'{seconds}.{micros}'}"]))
        elif linked:  # Reviewers may have no right to another room.
            provenance |= Provenance(marks=frozenset(["personal"]))
        caveats += [] if linked else [_("I can't read the linked message here.")]
    for remark in message.forwarded:
        remarks += [] if await asyncio.to_thread(slack.app.sensitivity.concern, remark.text) else [remark]

    caveats += [
        _("I can't read images, sound or video, so I left out {name}.").format(name=literal(name))
        for name in message.media
    ]
    own = [file for one in [*thread, message] if one.user == message.user for file in one.files]
    if own and not slack.app.provider:
        own, caveats = [], [*caveats, _("I need a model to answer from a file, so I left yours out.")]
    passages = await _passages(slack, own, message.text, caveats)
    found = Surroundings(remarks=_latest(remarks), files=passages, caveats=list(dict.fromkeys(caveats)))
    return Gathered(surroundings=found, provenance=provenance)


async def read_message(slack: SlackContext, channel: str, ts: str, thread_ts: str) -> SlackMessage | None:
    found = await _thread(slack, channel, thread_ts or ts, oldest=ts, latest=ts, inclusive=True)
    return next((message for message in found if message.ts == ts), None)


async def _thread(slack: SlackContext, channel: str, ts: str, **bounds: Any) -> list[SlackMessage]:
    """Its people's messages, oldest first."""

    async def read() -> list[dict[str, Any]]:
        pages = await slack.client.conversations_replies(channel=channel, ts=ts, limit=200, **bounds)
        return [message async for page in pages for message in page["messages"]]

    bot = slack.workspace.bot_user
    found = await with_retries(read, patience=tuning.surroundings_patience)
    return [SlackMessage.of(message, channel, bot) for message in found if is_from_a_person(message, bot)]


async def _remarks(slack: SlackContext, messages: list[SlackMessage], *, answered_too: bool = False) -> list[Remark]:
    """Without outsiders' messages and personal reports. Those that the bot answered are the run's history already."""

    def is_usable(message: SlackMessage) -> bool:
        runs = [one for one in {message.run_id, derived_id(message.subject)} if slack.app.runs.exists(one)]
        if runs and not (answered_too and all(map(slack.app.runs.get, runs))):
            return False
        return bool(message.text) and not slack.app.sensitivity.concern(message.text)

    usable, names = [one for one in messages if await retry_in_thread(is_usable, one)], {}
    for user, team in {one.user: one.user_team for one in usable}.items():
        with suppress(SlackRefusedError):
            if colleague := await slack.workspace.colleague(user, team, tuning.surroundings_patience):
                names[user] = colleague.name
    return [Remark(author=names[one.user], text=one.text, author_id=one.user) for one in usable if one.user in names]


async def _linked(slack: SlackContext, message: SlackMessage, channel: str, ts: str, thread_ts: str) -> list[Remark]:
    """Only where every reader of the answer can open it: in the same room, or in the DM of a member."""
    if channel == message.channel or (message.in_dm and await slack.workspace.channels_of(message.user, [channel])):
        with suppress(SlackRefusedError):
            if linked := await read_message(slack, channel, ts, thread_ts):
                return await _remarks(slack, [linked], answered_too=True)
    return []


async def _passages(slack: SlackContext, files: list[str], question: str, caveats: list[str]) -> list[Passage]:
    """The files' text, or the parts of it nearest the question. What is left out is added to `caveats`."""
    passages: list[Passage] = []
    for file_id in files[-_MOST_FILES:]:
        name = _("your file")
        try:
            name, data = await download(slack.client, file_id)
            if not (own := split(name, await asyncio.to_thread(read_content, name, data, tuning.attachment_reading))):
                raise ToolError(_("it has no text"))
        except (ToolError, SlackRefusedError) as error:
            reason = literal(str(error).rstrip("."))
            caveats.append(_("I couldn't read {name}: {reason}.").format(name=literal(name), reason=reason))
        else:
            title = _("Your file {name}").format(name=name)
            passages += [passage.model_copy(update={"title": title}) for passage in own]
    if not passages:
        return []
    nearest = await asyncio.to_thread(lambda: [hit.passage for hit in Index(passages, None).search(question)])
    kept = set(fitting([*nearest, *passages], MOST_CHARACTERS))
    if len(kept) < len(set(passages)) or len(files) > _MOST_FILES:
        caveats.append(_("That was too much for me to read whole, so I read the parts nearest your question."))
    return [passage for passage in passages if passage in kept]


def _had_files(slack: SlackContext, thread: str) -> bool:
    return any(step.tool == READ_FILE for run in slack.app.runs.newest(1, thread) for step in run.steps)


def _latest(remarks: list[Remark]) -> list[Remark]:
    kept, room = [], MOST_CHARACTERS
    for remark in reversed(remarks):
        if room > 0:
            kept.append(remark.model_copy(update={"text": remark.text[:room]}))
        room -= len(remark.text)
    return kept[::-1]
