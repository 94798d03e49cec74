"""What a message in a writing thread wants, and of which text. The model says, and code checks what is exact."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ValidationError

from deskmate_domains.contract import Roles, Run, Written
from deskmate_domains.writing.acts import post_text, texts
from deskmate_tools.language import _

_MENTION = re.compile(r"(?<![\w/])#(\w[\w-]*)")
_WISHES = {
    "new": "another text, on another subject or for another occasion",
    "edit": "a change to the last text, such as its length, tone, language or form, or a fact that the message states",
    "research": "an addition to the last text, with facts that must first be looked up",
    "post": "to post or send the last text as it stands, now, and nothing else",
    "later": "to post or send the last text as it stands, but at a time that it names, or with a further request",
    "cancel": "to cancel a post that is scheduled",
}
_SHOWN_LENGTH = 600
_TERMS = """\
Someone asks for a text to be posted in one Slack channel. For them it is now {now:%A %Y-%m-%d, %H:%M} in {zone}. \
Reply with JSON alone: {{"when": ..., "rest": ...}}.
"when" is "now", or the time to post it as "YYYY-MM-DDTHH:MM" in their time zone, or "unclear" if they want it later \
and leave the day or the hour open.
"rest" is their exact words for anything else that they ask, such as another channel, an email or a repeat, or else "".\
"""


@dataclass(frozen=True)
class Wish:
    kind: str | None
    """None when the model's choice could not be read."""
    text: Written | None = None
    version: int | None = None
    """The text's number, when it is not the last."""


class _Terms(BaseModel):
    when: str
    rest: str | None = None


async def read_wish(run: Run, roles: Roles) -> Wish:
    if not (found := texts(run)):
        return Wish("new")
    wishes = dict(_WISHES)
    if channel := _mentioned_channel(run):
        wishes |= {"post": f"{_WISHES['post']}, in #{channel}", "elsewhere": f"to post it now, but not in #{channel}"}
    earlier = {"earlier": "anything that starts from an earlier text or version than the last"} if found[1:] else {}
    kind = await roles.choose(_with_the_text(run, found[-1]), wishes | earlier)
    if kind != "earlier":
        return Wish(kind, found[-1])
    listed = {f"v{n}": f"version {n} of {len(found)}: {one.text[:300]!r}" for n, one in enumerate(found, 1)}
    if (
        not (picked := await roles.choose(run.goal, listed | {"unclear": "it does not say which"}))
        or picked == "unclear"
    ):
        roles.ask(_("Which version do you mean? This thread has {n}.").format(n=len(found)))
    version = int(picked[1:])
    again = {"restore": "only to have that text back, or to see it again"}
    question = f"{_with_the_text(run, found[version - 1])}\n\nTake the text above as the last text."
    return Wish(await roles.choose(question, wishes | again) or "restore", found[version - 1], version)


async def propose_post(run: Run, roles: Roles, wish: Wish) -> None:
    """With no channel that is certain, the model picks among those that are listed."""
    listed: dict[str, str] = run.resources.options.post_channels
    arguments: dict[str, Any] = {"version": wish.version} if wish.version else {}
    if wish.kind == "later":
        if not (terms := await _terms(run, roles)):
            roles.ask(_("On which day, and at what time, should I post it?"))
        arguments |= {} if terms.when == "now" else {"at": terms.when}
    channel = _mentioned_channel(run) if wish.kind == "post" else ""
    if listed and not channel:
        names = {f"c{number}": name for number, name in enumerate(listed, 1)}
        options = {key: f"to post in #{name} (#{listed[name]})" for key, name in names.items()}
        other = {"other": "another place, or it does not say"}
        channel = names.get(await roles.choose(_after_a_question(run), options | other) or "", "")
    await run.call(post_text.name, channel=channel, **arguments)


async def _terms(run: Run, roles: Roles) -> _Terms | None:
    now = run.now.astimezone(ZoneInfo(run.asker.timezone))
    said = await roles.read(_TERMS.format(now=now, zone=run.asker.timezone), _after_a_question(run))
    try:
        terms = _Terms.model_validate_json(said[said.find("{") : said.rfind("}") + 1])
        if terms.when != "now":
            terms.when = f"{datetime.strptime(terms.when[:16], '%Y-%m-%dT%H:%M'):%Y-%m-%dT%H:%M}"  # noqa: DTZ007 (it is local)
    except (ValidationError, ValueError):
        return None
    if terms.rest:
        roles.leave_undone(terms.rest)
    return terms


def _mentioned_channel(run: Run) -> str:
    """The message's only one, or nothing."""
    mentioned = set(_MENTION.findall(run.goal))
    return mentioned.pop() if len(mentioned) == 1 else ""


def _unfinished(run: Run) -> list[str]:
    """The asker's messages since the last text or proposal, which the bot could not act on as they stood."""
    tail = []
    for earlier in reversed(run.history):
        if earlier.written or earlier.status not in ("failed", "needs_input"):
            break
        tail.append(
            f"Their earlier message: {earlier.question}\nThe assistant's reply: {earlier.reply[:_SHOWN_LENGTH]}"
        )
    return tail[::-1]


def _after_a_question(run: Run) -> str:
    return "\n\n".join([*earlier, f"The message: {run.goal}"]) if (earlier := _unfinished(run)) else run.goal


def _with_the_text(run: Run, text: Written) -> str:
    reply = run.history[-1]
    since = _unfinished(run) or (
        [] if reply.written else [f"The assistant's last reply: {reply.reply[:_SHOWN_LENGTH]}"]
    )
    return "\n\n".join([f"The last text:\n{text.text[:_SHOWN_LENGTH]}", *since, f"The message: {run.goal}"])
