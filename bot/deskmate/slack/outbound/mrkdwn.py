"""Turns Markdown into Slack's mrkdwn, and cuts it into messages. All text is escaped: any markup is made here."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from deskmate_tools.text import is_address

FENCE = "```"
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_BARE_URL = re.compile(r"(https?://(?:[^\s<>()\"“”]|\([^\s<>()]*\))+(?<![.,;:!?'’]))")
_MARKS = {"strong": "*", "em": "_", "s": "~"}
_WIDEST_TABLE = 72
_MOST_ROWS, _MOST_COLUMNS = 100, 20
_LONGEST_LINK = 2000


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def quoted(text: str) -> str:
    """Somebody's own words, with no markup made of them."""
    return "\n".join(f"> {line}" for line in escape(text).splitlines())


def code_block(text: str) -> str:
    # A zero-width space keeps backticks in the text from closing the block.
    safe = escape(text.rstrip("\n")).replace("``", "`\u200b`\u200b")
    return f"{FENCE}\n{safe}\n{FENCE}"


def to_mrkdwn(markdown: str) -> str:
    return "\n\n".join(_blocks(SyntaxTreeNode(_PARSER.parse(markdown))))


def first_table(markdown: str) -> tuple[str, list[list[str]]] | None:
    """Its mrkdwn and its cells, if Slack's table block can hold it. A message may have only one."""
    node = next((node for node in SyntaxTreeNode(_PARSER.parse(markdown)).walk() if node.type == "table"), None)
    if not node or any(child.type == "link" for child in node.walk()):
        return None
    cells, text = (
        [[_plain(cell) for cell in row.children] for part in node.children for row in part.children],
        _table(node),
    )
    if node.parent and node.parent.type == "blockquote" and FENCE not in text:
        text = re.sub("^", "> ", text, flags=re.MULTILINE)
    return (text, cells) if 1 < len(cells) <= _MOST_ROWS and len(cells[0]) <= _MOST_COLUMNS else None


def _blocks(parent: SyntaxTreeNode) -> Iterator[str]:
    for node in parent.children:
        match node.type:
            case "paragraph":
                yield _inline(node)
            case "heading":
                yield f"*{_inline(node).replace('*', '')}*"
            case "fence" | "code_block":
                yield code_block(node.content)
            case "bullet_list" | "ordered_list":
                yield "\n".join(_items(node))
            case "blockquote":
                # Slack shows no code block inside a quote, so a table stands beside it.
                parts = (p if FENCE in p else re.sub("^", "> ", p, flags=re.MULTILINE) for p in _blocks(node))
                yield "\n".join(parts)
            case "table":
                yield _table(node)
            case "hr":
                yield "───"


def _items(node: SyntaxTreeNode) -> Iterator[str]:
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        marker = f"{number}." if node.type == "ordered_list" else "•"
        parts = (f"\n{p}" if FENCE in p else f"\n{p}".replace("\n", "\n    ") for p in _blocks(item))
        body = "".join(parts)
        yield marker + (body if body.startswith(f"\n{FENCE}") else f" {body.lstrip()}")


def _table(node: SyntaxTreeNode) -> str:
    """Aligned columns when they fit a phone held sideways, and otherwise one labelled line a row."""
    rows = [row.children for part in node.children for row in part.children]
    cells = [[_plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    has_link = any(child.type == "link" for child in node.walk())
    if len(rows) == 1 or (sum(widths) + 2 * len(widths) <= _WIDEST_TABLE and not has_link):
        cells.insert(1, ["-" * width for width in widths])
        return code_block("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))
    labels = [f"*{escape(label)}:* " if label else "" for label in cells[0]]
    return "\n".join(
        "• " + " · ".join(label + _inline(cell) for label, cell in zip(labels, row, strict=True) if _plain(cell))
        for row in rows[1:]
    )


def _plain(node: SyntaxTreeNode) -> str:
    if node.type in ("softbreak", "hardbreak"):
        return " "
    return "".join(map(_plain, node.children)) if node.children or node.is_nested else node.content


def _inline(node: SyntaxTreeNode) -> str:
    match node.type:
        case "text":
            parts = _BARE_URL.split(node.content)
            return "".join(_link(part, "") if i % 2 else escape(part) for i, part in enumerate(parts))
        case "softbreak" | "hardbreak":
            return "\n"
        case "code_inline":
            return f"`{escape(node.content)}`"
        case "link" | "image":
            return _link(str(node.attrs.get("href") or node.attrs.get("src") or ""), _plain(node))
    mark = _MARKS.get(node.type, "")
    return f"{mark}{''.join(map(_inline, node.children))}{mark}"


def _link(url: str, label: str) -> str:
    """Only web and mail addresses: `[x](!channel)` would otherwise become a mention."""
    target = escape(quote(url, safe="%/:=&?~#+!$,;'@()*[]"))
    link = f"<{target}|{escape(label)}>" if label and label != url else f"<{target}>"
    if is_address(url) and len(link) <= _LONGEST_LINK:
        return link
    return escape(label or url)


SECTION_LENGTH = 2900
"""Slack allows 3,000 characters in a section."""
_WORD = re.compile(r"(?:<[^<>]*>|[^\s<])+\s*|\s+|<")
_ATOM = re.compile(r"<[^<>]*>|&\w{2,3};|.", re.DOTALL)


def split(mrkdwn: str, length: int = SECTION_LENGTH) -> list[str]:
    room = length - 2 * (len(FENCE) + 1)
    chunks = [""]
    for piece in _pieces(mrkdwn, room):
        if len(chunks[-1]) + len(piece) > room:
            chunks.append("")
        chunks[-1] += piece
    messages = []
    in_code = False
    for chunk in chunks:
        opening = f"{FENCE}\n" if in_code else ""
        in_code ^= chunk.split("\n").count(FENCE) % 2 == 1
        message = opening + chunk.strip("\n") + (f"\n{FENCE}" if in_code else "")
        messages.append(re.sub(rf"(^|\n){FENCE}\n{FENCE}$|^{FENCE}\n{FENCE}\n", "", message))
    return [message for message in messages if message.strip()]


def _pieces(mrkdwn: str, room: int) -> Iterator[str]:
    """The largest units that fit: paragraphs, then lines, then words, then characters."""
    for paragraph in re.split(r"(?<=\n\n)", mrkdwn):
        for line in [paragraph] if len(paragraph) <= room else paragraph.splitlines(keepends=True):
            for word in [line] if len(line) <= room else _WORD.findall(line):
                yield from [word] if len(word) <= room else _ATOM.findall(word)
