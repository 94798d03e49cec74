"""Reads Markdown into headings and blocks of plain text, without a site generator's markup."""

import html
import re
from collections.abc import Iterator

import yaml
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from deskmate_tools.handbook.readers.content import Block, Content, Links, table_blocks
from deskmate_tools.handbook.readers.dates import written_date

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


def read_markdown(source: str) -> Content:
    source = source.replace("\r\n", "\n").replace("\r", "\n")
    fields: dict[str, object] = {}
    if (front := _FRONT_MATTER.match(source)) and (found := _fields(front[1])) is not None:
        source, fields = source[front.end() :], {str(name).lower(): value for name, value in found.items()}

    def first(*names: str) -> str | None:
        return next((str(fields[name]).strip() for name in names if fields.get(name)), None)

    source = _TEMPLATE_TAG.sub(_template_text, _HIDDEN.sub("", source))
    return Content(
        [block for block in _blocks(SyntaxTreeNode(_PARSER.parse(source))) if block.text.strip()],
        title=" ".join(_without_html(first("title") or "").split()) or None,
        dated=written_date(first("last_updated", "last_modified_at", "lastmod", "updated", "date")),
        url=first("url", "canonical_url", "permalink"),
    )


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
                links: Links = []
                text = _inline(node, links)
                # A line of nothing but links inside the document or its site is a menu or a contents list.
                if links or not _is_only_links(node):
                    yield Block(text, links=links)
            case "bullet_list" | "ordered_list":
                yield from _list(node)
            case "table":
                yield from _table(node)
            case "fence" | "code_block":
                yield Block(node.content.strip("\n"))
            case "html_block":
                lines = _without_html(" ".join(node.content.split())).splitlines()
                yield Block("\n".join(" ".join(line.split()) for line in lines if line.strip()))
            case _:
                yield from _blocks(node)


def _is_only_links(paragraph: SyntaxTreeNode) -> bool:
    parts = [part for part in paragraph.children[0].children if part.type != "text" or re.search(r"\w", part.content)]
    inside = [part.type == "link" and not str(part.attrs["href"]).startswith("mailto:") for part in parts]
    return bool(parts) and all(inside) and (len(parts) > 1 or str(parts[0].attrs["href"]).startswith("#"))


def _list(node: SyntaxTreeNode) -> Iterator[Block]:
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        marker = f"{number}. " if node.type == "ordered_list" else "- "
        for position, block in enumerate(_blocks(item)):
            if not block.table_header and block.text.strip():
                block.text = (" " * len(marker) if position else marker) + block.text
                block.listed, block.level = True, 0
            yield block


def _table(node: SyntaxTreeNode) -> Iterator[Block]:
    lines = [line for part in node.children for line in part.children]
    links: list[Links] = [[] for _ in lines]
    header, *rows = [[_inline(cell, own) for cell in line.children] for line, own in zip(lines, links, strict=True)]
    for block, own in zip(table_blocks(header, rows), links[1:] or links, strict=True):
        block.links = own
        yield block


def _inline(parent: SyntaxTreeNode, links: Links) -> str:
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


def _without_html(text: str) -> str:
    return html.unescape(_HTML_TAG.sub(_tag_text, text))


def _tag_text(tag: re.Match[str]) -> str:
    if re.fullmatch(r"br|div|h\d|li|p|summary|tr", tag[1].lower()):
        return "\n"
    return " | " if tag[0].lower() in ("</td>", "</th>") else ""
