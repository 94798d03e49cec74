"""Rewrites the tabs, folds and titled boxes of site generators as `<details>`, which says where each one ends."""

import html
import re
import textwrap

CODE = r"(?P<code>^```.*?^```|`[^`\n]+`)"
ATTRIBUTES = r"""(?:"[^"]*"|'[^']*'|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}|[^<>"'{])*+"""
_TAG = re.compile(
    rf"{CODE}|<(?P<component>/?[A-Z][\w.]*)(?P<attributes>{ATTRIBUTES})>"
    r"|(?:\{\{[<%]|\{%-?)\s*(?P<shortcode>/?[\w-]+)(?P<arguments>[^\n]{0,300}?)(?:[>%]\}\}|%\})"
    r"|^[ \t]*(?P<fence>:::+) ?(?P<kind>\{?[\w-]+\}?)?[ \[]?(?P<heading>[^\n\]]*)\]?$",
    re.DOTALL | re.MULTILINE,
)
_TITLE = re.compile(r"""\b(?:title|label|summary|header|heading|name|tabName)=(?:"([^"]*)"|'([^']*)')""")
_INDENTED = re.compile(
    rf'{CODE}|^(?P<indent> *)(?:===[+!]?|\?\?\?\+?|!!!) [\w -]*"(?P<title>[^\n]*)" *\n'
    r"(?P<body>(?:[ \t]*\n|(?P=indent)(?:    |\t)[^\n]*(?:\n|\Z))+)",
    re.DOTALL | re.MULTILINE,
)
_END = "\n\n</details>\n\n"


def with_details(source: str) -> str:
    tags = [tag for tag in _TAG.finditer(source) if not tag["code"]]
    opened: list[tuple[str, re.Match[str]]] = []
    written: dict[int, str] = {}
    for tag in tags:
        name = tag["component"] or tag["shortcode"] or (":" if tag["kind"] else "/:")
        closed = re.sub(r"^/|^end", "", name)
        if closed == name and not tag[0].endswith("/>"):
            opened.append((name, tag))
        elif closed != name and any(closed == other for other, _ in opened):
            while (last := opened.pop())[0] != closed:
                pass
            if title := _title(last[1]):
                written[last[1].start()], written[tag.start()] = _start(title), _END
            elif tag["fence"] or closed == "Tabs":
                written[last[1].start()] = written[tag.start()] = ""
    return _INDENTED.sub(_unindented, _TAG.sub(lambda tag: written.get(tag.start(), tag[0]), source))


def title_in(attributes: str) -> str:
    return " ".join(map("".join, _TITLE.findall(attributes)))


def _title(tag: re.Match[str]) -> str:
    given = tag["attributes"] or tag["arguments"] or ""
    is_fold = re.match(r"(?i)tab(?!s|le)|details|expand|accordion|collaps", tag["component"] or tag["shortcode"] or "")
    unnamed = re.match(r"""\s*(?:value=)?["']([^"']+)["']""", given) if is_fold else None
    return (tag["heading"] or "").strip() or title_in(given) or (unnamed[1] if unnamed else "")


def _start(title: str) -> str:
    return f"\n\n<details><summary>{html.escape(html.unescape(title))}</summary>\n\n"


def _unindented(found: re.Match[str]) -> str:
    """MkDocs indents what a tab or a box holds."""
    if found["code"]:
        return found[0]
    body = _INDENTED.sub(_unindented, textwrap.dedent(found["body"]))
    return textwrap.indent(_start(found["title"]) + body + _END, found["indent"])
