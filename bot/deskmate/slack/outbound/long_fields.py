"""A form's field for a text of any length. One of Slack's boxes holds 3,000 characters, so a long text gets several."""

import re
from collections.abc import Mapping

from deskmate.slack.outbound.blocks import Block, field, text_box
from deskmate_tools.language import _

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
