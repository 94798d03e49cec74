"""Block Kit's pieces."""

from collections.abc import Mapping, Sequence
from typing import Any

from deskmate.slack.outbound.splitting import SECTION_LENGTH, split
from deskmate_tools.language import _
from deskmate_tools.text import shorten

Block = dict[str, Any]

DIVIDER: Block = {"type": "divider"}
_MOST_IN_A_VIEW = 100
_MOST_RADIO_BUTTONS = 10


def plain(text: str) -> Block:
    return {"type": "plain_text", "text": text}


def section(mrkdwn: str) -> Block:
    # Without `verbatim`, Slack would turn a plain "@here" into a mention.
    return {"type": "section", "text": {"type": "mrkdwn", "text": mrkdwn, "verbatim": True}, "expand": True}


def sections(mrkdwn: str) -> list[Block]:
    return [section(part) for part in ([mrkdwn] if len(mrkdwn) <= SECTION_LENGTH else split(mrkdwn))]


def header(text: str) -> Block:
    return {"type": "header", "text": plain(text)}


def small_print(mrkdwn: str) -> Block:
    return {"type": "context", "elements": [{"type": "mrkdwn", "text": mrkdwn, "verbatim": True}]}


def button(action: str, label: str, value: str) -> Block:
    return {"type": "button", "action_id": action, "text": plain(label), "value": value}


def row(elements: Sequence[Block]) -> Block:
    return {"type": "actions", "elements": list(elements)}


def buttons(labels: dict[str, str], value: str) -> Block:
    """By action id. The first is the main one."""
    first, *others = (button(action, label, value) for action, label in labels.items())
    return row([first | {"style": "primary"}, *others])


def options(labels: Mapping[str, str]) -> list[Block]:
    return [{"text": plain(shorten(label, 75)), "value": value} for value, label in labels.items()]


def field(name: str, label: str, element: Block, *, required: bool = False, hint: str = "") -> Block:
    block = {"type": "input", "block_id": name, "label": plain(label), "optional": not required}
    return block | {"element": element | {"action_id": name}} | ({"hint": plain(hint)} if hint else {})


def text_box(longest: int, initial: str | None = None, *, lines: bool = False) -> Block:
    box: Block = {"type": "plain_text_input", "max_length": longest, "multiline": lines}
    return box | ({"initial_value": initial} if initial else {})


def choice(labels: Mapping[str, str], chosen: str | None = None) -> Block:
    """The first is chosen, unless another is."""
    offered = options(labels)
    initial = next((one for one in offered if one["value"] == chosen), offered[0])
    kind = "radio_buttons" if len(offered) <= _MOST_RADIO_BUTTONS else "static_select"
    return {"type": kind, "options": offered, "initial_option": initial}


def modal(title: str, blocks: Sequence[Block]) -> Block:
    view = {"type": "modal", "title": plain(shorten(title, 24)), "close": plain(_("Close"))}
    return view | {"blocks": list(blocks[:_MOST_IN_A_VIEW])}


def form(title: str, blocks: Sequence[Block], submit: str, callback: str, metadata: str) -> Block:
    return modal(title, blocks) | {"submit": plain(submit), "callback_id": callback, "private_metadata": metadata}


def submitted(body: dict[str, Any]) -> dict[str, str]:
    """A form's values, by field."""
    inputs = {name: block.get(name, {}) for name, block in body["view"]["state"]["values"].items()}
    return {name: (one.get("selected_option") or one).get("value") or "" for name, one in inputs.items()}
