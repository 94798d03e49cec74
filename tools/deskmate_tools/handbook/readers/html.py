"""Reads a web page without its navigation, and the single-file archive that Confluence exports as `.doc`."""

import email
import email.policy
import re
from typing import cast

from selectolax.lexbor import LexborHTMLParser, LexborNode

from deskmate_tools.dates import find_date
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.readers.content import Content
from deskmate_tools.handbook.readers.elements import read_elements
from deskmate_tools.handbook.readers.panels import label_panels

_NOT_CONTENT = (
    "noscript, nav, button:not([aria-expanded]), select, [aria-hidden=true]:not(i, img, svg), [role=navigation], "
    "[role=banner], [role=contentinfo], [role=search], body > footer, body > header:not(:has(h1)), #footer, #sidebar, "
    ".sidebar, [id*=breadcrumb], [class*=breadcrumb], [class*=cookie-], .toc, .toc-macro, .table_of_contents, .navbar"
)
_MAIN = "main, [role=main]"
_CLASS_RULE = re.compile(r"\s*\w*\.[\w-]+\s*")
_MEANINGFUL_STYLE = re.compile(
    r"line-through|vertical-align:\s*super|font-weight:\s*(?:bold|[6-9]00)|font-style:\s*italic"
    r"|(?:margin-left|font-size):\s*[\d.]+pt"
)


def read_html(source: str) -> Content:
    page = LexborHTMLParser(source)
    title = page.css_first("head > title")
    canonical = page.css_first("link[rel=canonical][href]")
    modified = page.css_first("meta[property='article:modified_time'], meta[name=last-modified], meta[name=date]")
    content = Content([])
    content.url = canonical.attributes["href"] if canonical else None
    content.dated = find_date(modified.attributes.get("content") or "") if modified else None
    _apply_class_styles(page)
    if page.body:
        label_panels(page.body)
    for clutter in reversed(page.css(_NOT_CONTENT)):
        # A class such as "has-breadcrumbs" can be on what holds the whole page.
        if clutter.tag not in ("html", "body") and not clutter.css_first(_MAIN):
            clutter.attrs["hidden"] = ""
    body: LexborNode | None = page.css_first(_MAIN) or page.body
    if body:
        content.blocks, content.warnings = read_elements(body)
    if title and not (content.blocks and content.blocks[0].level == 1):
        content.title = " ".join(title.text().split()) or None
    return content


def read_web_archive(data: bytes) -> Content:
    """MHTML, or plain HTML that was named `.doc` so that Word opens it."""
    from deskmate_tools.text import decode

    part = email.message_from_bytes(data.lstrip(b"\xef\xbb\xbf\r\n "), policy=email.policy.default).get_body(("html",))
    if part:
        page = cast(bytes, part.get_payload(decode=True))
        return read_html(part.get_content() if part.get_content_charset() else decode(page))
    if not re.search(rb"(?i)<(html|body)\b", data[:4000].replace(b"\0", b"")):
        raise ToolError("it is corrupt")
    return read_html(decode(data))


def _apply_class_styles(page: LexborHTMLParser) -> None:
    """Google Docs strikes out, raises, indents and emboldens text through classes in a style sheet."""
    for sheet in page.css("style"):
        for rule in sheet.text().split("}"):
            selectors, _, declarations = rule.partition("{")
            if styles := _MEANINGFUL_STYLE.findall(declarations):
                for selector in filter(_CLASS_RULE.fullmatch, selectors.split(",")):
                    if "checked" in selector:  # Notion strikes out ticked items, which still stand.
                        continue
                    for node in page.css(f"[class~='{selector.strip().partition('.')[2]}']"):
                        node.attrs["style"] = ";".join([*styles, node.attributes.get("style") or ""])
