"""Reads Markdown into headings and blocks of plain text, without a site generator's markup."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_HIDDEN = re.compile(
    r"\{%-?\s*comment\s*-?%\}.*?\{%-?\s*endcomment\s*-?%\}|<!--.*?-->|<(script|style|nav)\b.*?</\1>",
    re.DOTALL,
)
_TEMPLATE_TAG = re.compile(r"\{%(.{0,500}?)%\}|\{\{.{0,500}?\}\}|\{:[^}\n]*\}|\{#[\w-]+\}", re.DOTALL)
_HTML_TAG = re.compile(
    r"</?(a|abbr|article|aside|b|blockquote|br|button|caption|center|code|dd|details|div|dl|dt|em|figcaption|"
    r"figure|font|h[1-6]|hr|i|iframe|img|kbd|li|mark|ol|p|path|pre|section|small|span|strong|sub|summary|sup|"
    r"svg|table|tbody|td|tfoot|th|thead|tr|u|ul)(?:\s[^<>]*)?/?>",
    re.IGNORECASE,
)


@dataclass
class Block:
    """A heading (level 1 to 6), or a paragraph, list item or table row (level 0)."""

    text: str
    level: int = 0
    links: list[tuple[str, str]] = field(default_factory=list)
    table_header: str = ""
    """For a table row: what must stand above it in any passage."""
    listed: bool = False


def read_markdown(source: str) -> tuple[str | None, list[Block]]:
    """The title that the front matter gives, if any, and the blocks."""
    source = source.replace("\r\n", "\n").replace("\r", "\n")
    title = None
    if (front := _FRONT_MATTER.match(source)) and (fields := _fields(front[1])) is not None:
        source = source[front.end() :]
        title = str(fields.get("title") or "").strip() or None
    source = _TEMPLATE_TAG.sub(_template_text, _HIDDEN.sub("", source))
    blocks = _blocks(SyntaxTreeNode(_PARSER.parse(source)))
    return title, [block for block in blocks if block.text.strip()]


def _fields(front_matter: str) -> dict[str, object] | None:
    """None when the text between two rules turns out to be ordinary content."""
    try:
        fields = yaml.load(front_matter, yaml.BaseLoader)  # noqa: S506 (this loader builds only strings)
    except yaml.YAMLError:
        fields = dict(re.findall(r"^(\w+): *(.*)$", front_matter, re.MULTILINE)) or None
    return fields if isinstance(fields, dict) else None


def _template_text(tag: re.Match[str]) -> str:
    """A tag whose only argument is a quoted name stands for that name; others show nothing."""
    named = re.fullmatch(r"-?\s*(\w+)\s+[\"']#?([\w-]+)[\"']\s*-?", tag[1] or "")
    if not named:
        return ""
    return f"#{named[2]}" if "channel" in named[1] else named[2]


def _blocks(parent: SyntaxTreeNode) -> Iterator[Block]:
    for node in parent.children:
        match node.type:
            case "heading":
                yield Block(_inline(node, []), level=int(node.tag[1]))
            case "paragraph":
                links: list[tuple[str, str]] = []
                yield Block(_inline(node, links), links=links)
            case "bullet_list" | "ordered_list":
                yield from _list(node)
            case "table":
                yield from _table(node)
            case "fence" | "code_block":
                yield Block(node.content.strip("\n"))
            case "html_block":
                lines = html.unescape(_HTML_TAG.sub(_tag_text, " ".join(node.content.split()))).splitlines()
                yield Block("\n".join(" ".join(line.split()) for line in lines if line.strip()))
            case _:
                yield from _blocks(node)


def _list(node: SyntaxTreeNode) -> Iterator[Block]:
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        marker = f"{number}. " if node.type == "ordered_list" else "- "
        for position, block in enumerate(_blocks(item)):
            if not block.table_header and block.text.strip():
                block.text = (" " * len(marker) if position else marker) + block.text
                block.listed, block.level = True, 0
            yield block


def _table(node: SyntaxTreeNode) -> Iterator[Block]:
    def row(cells: SyntaxTreeNode, links: list[tuple[str, str]]) -> str:
        return "| " + " | ".join(_inline(cell, links).replace("|", "\\|") for cell in cells.children) + " |"

    head, *rows = [line for part in node.children for line in part.children]
    header = f"{row(head, [])}\n|{'---|' * len(head.children)}"
    if not rows:
        yield Block(row(head, []))
    for cells in rows:
        links: list[tuple[str, str]] = []
        yield Block(row(cells, links), links=links, table_header=header)


def _inline(parent: SyntaxTreeNode, links: list[tuple[str, str]]) -> str:
    def text(node: SyntaxTreeNode) -> str:
        if node.type in ("softbreak", "hardbreak"):
            return " "
        if node.type in ("image", "s"):  # Struck-out text is no longer policy.
            return ""
        if node.type == "html_inline":
            return _HTML_TAG.sub(_tag_text, node.content)
        inner = "".join(map(text, node.children)) if node.children or node.is_nested else node.content
        if node.type == "link" and str(node.attrs["href"]).startswith(("https://", "http://")):
            links.append((inner, str(node.attrs["href"])))
        return inner

    return " ".join(text(parent).split())


def _tag_text(tag: re.Match[str]) -> str:
    if re.fullmatch(r"br|div|h\d|li|p|summary|tr", tag[1].lower()):
        return "\n"
    return " | " if tag[0].lower() in ("</td>", "</th>") else ""
