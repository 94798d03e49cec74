"""Block Kit's pieces."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from deskmate.slack.outbound.mrkdwn import SECTION_LENGTH, split
from deskmate_tools.language import _
from deskmate_tools.text import shorten

Block = dict[str, Any]

DIVIDER: Block = {"type": "divider"}
FILES: Block = {"type": "file_input", "max_files": 5}
_MOST_IN_A_VIEW = 100
_MOST_RADIO_BUTTONS, _MOST_BEHIND_DOTS = 10, 5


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


def menu(action: str, labels: Mapping[str, str], placeholder: str) -> Block:
    """Behind three dots, while the choices fit there."""
    element = {"type": "overflow", "action_id": action, "options": options(labels)}
    fits = len(labels) <= _MOST_BEHIND_DOTS
    return element if fits else element | {"type": "static_select", "placeholder": plain(placeholder)}


def table(rows: Sequence[Sequence[str]]) -> Block:
    cells = [[{"type": "raw_text", "text": cell or " "} for cell in row] for row in rows]
    return {"type": "table", "rows": cells, "column_settings": [{"is_wrapped": True} for _cell in rows[0]]}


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
    """A form's values, by field. That of a field of files is their IDs, between spaces."""
    inputs = {name: block.get(name, {}) for name, block in body["view"]["state"]["values"].items()}
    files = {name: " ".join(file["id"] for file in one.get("files") or []) for name, one in inputs.items()}
    return {name: (one.get("selected_option") or one).get("value") or files[name] for name, one in inputs.items()}


BOX_LENGTH = 3000
_FILLED = 2500
"""A box is left with room to add something."""
_PIECE = re.compile(rf".{{1,{_FILLED}}}(?:\Z|\n)|.{{1,{_FILLED}}} |.{{1,{_FILLED}}}", re.DOTALL)


def long_field(name: str, label: str, text: str, hint: str = "") -> list[Block]:
    first, *rest = [text] if len(text) <= BOX_LENGTH else [piece.rstrip() for piece in _PIECE.findall(text)]
    boxes = [field(name, label, text_box(BOX_LENGTH, first, lines=True), required=True, hint=hint)]
    return boxes + [
        field(f"{name}:{number}", _("Continued"), text_box(BOX_LENGTH, piece, lines=True))
        for number, piece in enumerate(rest, 1)
    ]


def long_value(values: Mapping[str, str], name: str) -> str:
    """The field's text, from a form's submitted values. Each box starts a new line."""
    boxes = [name, *(f"{name}:{number}" for number in range(1, len(values)))]
    return "\n".join(filter(None, (values.get(box, "").strip() for box in boxes)))
