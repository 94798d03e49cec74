"""Reads Markdown and MDX, without a site generator's markup."""

import html
import re

import yaml
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from deskmate_tools.dates import find_date
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.readers.containers import ATTRIBUTES, CODE, title_in, with_details
from deskmate_tools.handbook.readers.content import Content
from deskmate_tools.handbook.readers.elements import read_elements
from deskmate_tools.handbook.readers.notes import raised
from deskmate_tools.handbook.readers.panels import label_panels

_MAX_NESTING = 200
_PARSER = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING}).enable(["table", "strikethrough"])
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_HIDDEN = re.compile(
    r"\{%-?\s*comment\s*-?%\}.*?\{%-?\s*endcomment\s*-?%\}|<!--.*?-->|<(script|style|nav)\b.*?</\1>",
    re.DOTALL,
)
_TEMPLATE_TAG = re.compile(r"\{%(.{0,500}?)%\}|\{\{.{0,500}?\}\}|\{:[^}\n]*\}|\{#[\w-]+\}", re.DOTALL)
_NOT_A_TAG = re.compile(
    r"<(?!/?(?:a|abbr|article|aside|b|blockquote|br|button|caption|center|code|col|colgroup|dd|del|details|div|dl|dt|"
    r"em|fieldset|figcaption|figure|font|legend|"
    r"h[1-6]|hr|i|img|input|ins|kbd|label|li|mark|ol|p|path|pre|s|section|small|span|strike|"
    r"strong|sub|summary|sup|svg|table|tbody|td|tfoot|th|thead|tr|u|ul)(?:\s[^<>]*)?/?>)",
    re.IGNORECASE,
)
"""Anything else in angle brackets, such as <your name>, is text."""
_FRAME = re.compile(r"</?iframe\b[^<>]*>", re.IGNORECASE)
_NOTE = re.compile(r"(?m)^ {0,3}\[\^([^\]\s]+)\]:[ \t]*")

_MDX = re.compile(
    rf"{CODE}|^(?:import\s+(?:[\w*, ]*(?:\{{[^}}]*\}})?\s*from\s+)?['\"][^\n]*"
    r"|export\s+(?:const|default|function|let|\{).*?(?=\n\n|\Z))|\{/\*.*?\*/\}"
    rf"|^:::+(?:\w+[ \[]?(?P<heading>[^\n\]]*)\]?)?$|</?[A-Z][\w.]*(?P<attributes>{ATTRIBUTES})>",
    re.DOTALL | re.MULTILINE,
)


def read_markdown(source: str) -> Content:
    source = source.replace("\r\n", "\n").replace("\r", "\n")
    fields: dict[str, object] = {}
    if (front := _FRONT_MATTER.match(source)) and (found := _fields(front[1])) is not None:
        source, fields = source[front.end() :], {str(name).lower(): value for name, value in found.items()}

    def first(*names: str) -> str | None:
        return next((value.strip() for name in names if isinstance(value := fields.get(name), str) and value), None)

    source = _TEMPLATE_TAG.sub(_template_text, with_details(_HIDDEN.sub("", source)))
    content = _read_page(_as_html(_with_notes(source)))
    content.title = " ".join(block.text for block in _read_page(_known_tags(first("title") or "")).blocks) or None
    content.dated = find_date(str(first("last_updated", "last_modified_at", "lastmod", "updated", "date")))
    content.url = first("url", "canonical_url", "permalink")
    return content


def read_mdx(source: str) -> Content:
    """Imports, exports and components' tags go. What components hold stays, as do their titles and labels."""

    def shown(found: re.Match[str]) -> str:
        title = found["heading"] or title_in(found["attributes"] or "")
        return found["code"] or (f"\n\n{title.rstrip(':')}{'' if title.endswith('?') else ':'}\n\n" if title else "")

    with _PARSER.reset_rules():
        _PARSER.disable("code")  # MDX has no indented code, and what a component holds is usually indented.
        return read_markdown(_MDX.sub(shown, with_details(source.replace("\r\n", "\n"))))


def _read_page(page: str) -> Content:
    body = LexborHTMLParser(page).body
    if not body:
        return Content([])
    label_panels(body)
    blocks, warnings = read_elements(body)
    return Content([block for block in blocks if block.text.strip()], warnings=warnings)


def _as_html(source: str) -> str:
    tokens = _PARSER.parse(source)
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):  # The parser would drop the rest of the file.
        raise ToolError(f"it has lists or quotations nested about {_MAX_NESTING // 2} deep, or more")
    for token in (one for outer in tokens for one in [outer, *(outer.children or [])]):
        if token.type in ("html_block", "html_inline"):
            token.content = _known_tags(token.content)
    for line in (token.children for token in tokens if token.children):
        shown = [token for token in line if token.content or token.type != "text"]
        for before, token, after in zip(shown, shown[1:], shown[2:], strict=False):
            # A bold line above a paragraph is its label, unless the sentence runs on.
            if (before.type, token.type) == ("strong_close", "softbreak") and not after.content[:1].islower():
                token.type = "hardbreak"
    return str(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def _known_tags(markup: str) -> str:
    return _NOT_A_TAG.sub(html.escape("<"), _FRAME.sub("", markup))


def _with_notes(source: str) -> str:
    """Footnotes, which are written [^name], are numbered in the order of their definitions."""
    marks = {name: raised(f"[{number}]") for number, name in enumerate(_NOTE.findall(source), 1)}
    source = _NOTE.sub(lambda note: f"\n{marks[note[1]]} ", source)
    return re.sub(r"\[\^([^\]\s]+)\]", lambda mark: marks.get(mark[1], mark[0]), source)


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
