"""What HTML elements mean to a person who sees them: hidden, struck out, ticked, numbered or merged."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from deskmate_tools.handbook.readers.notes import raised
from deskmate_tools.handbook.readers.symbols import EMPTY_BOX, TICKED_BOX, picture_sign

_LEFT_OUT = frozenset("script style template title iframe del s strike".split())
_HIDING_STYLE = re.compile(r"display:\s*none|visibility:\s*hidden|mso-hide:\s*all|line-through", re.IGNORECASE)
_ROMAN = list(zip((100, 90, 50, 40, 10, 9, 5, 4, 1), "c xc l xl x ix v iv i".split(), strict=True))
_WIDEST_CELL = 100
_BOX = re.compile(r"(?:^|\s)(?:admonition|alert|callout|card|panel|note|notice|confluence-information-macro)(?:\s|$)")
_POINTS = {"pt": 1, "px": 0.75, "in": 72, "cm": 28.35, "em": 12}


def is_left_out(node: LexborNode) -> bool:
    """Struck-out text is no longer policy."""
    attributes = node.attributes
    is_hidden = "hidden" in attributes and attributes["hidden"] != "until-found"
    return node.tag in _LEFT_OUT or is_hidden or bool(_HIDING_STYLE.search(attributes.get("style") or ""))


def is_bold(node: LexborNode) -> bool:
    weight = re.search(r"font-weight:\s*(\w+)", node.attributes.get("style") or "")
    return weight[1] in ("bold", "600", "700", "800", "900") if weight else node.tag in ("b", "strong")


def is_italic(node: LexborNode) -> bool:
    return node.tag in ("i", "em") or bool(re.search(r"font-style:\s*italic", node.attributes.get("style") or ""))


def is_box(node: LexborNode) -> bool:
    """Whether it is set apart from the text around it, so that a heading inside it ends with it."""
    return node.tag in ("aside", "blockquote") or bool(_BOX.search(node.attributes.get("class") or ""))


def points(node: LexborNode, name: str) -> float | None:
    """A length in the element's style."""
    found = re.findall(rf"{name}:\s*(\d+(?:\.\d+)?)(pt|px|in|cm|em)", node.attributes.get("style") or "")
    return float(found[-1][0]) * _POINTS[found[-1][1]] if found else None


def indent(node: LexborNode) -> float | None:
    """In points. Some editors write every level of a list as a list of its own, or as one flat list."""
    if level := re.search(r"\bindent-(\d)", node.attributes.get("class") or ""):
        return 36.0 * int(level[1])
    return points(node, "margin-left")


def is_raised(node: LexborNode) -> bool:
    return node.tag == "sup" or bool(re.search(r"vertical-align:\s*super", node.attributes.get("style") or ""))


def sign(node: LexborNode) -> str:
    """The tick, cross or checkbox that an element shows in place of text, if any."""
    if not node.is_element_node:
        return ""
    given = node.attributes
    classes = (given.get("class") or "").split()
    if node.tag == "input":
        is_box = given.get("type") in ("checkbox", "radio")
        return (TICKED_BOX if "checked" in given else EMPTY_BOX) if is_box else ""
    if "checkbox-on" in classes or "checkbox-off" in classes:  # Notion
        return TICKED_BOX if "checkbox-on" in classes else EMPTY_BOX
    if node.tag == "li" and "data-inline-task-id" in given:  # Confluence
        return TICKED_BOX if "checked" in classes else EMPTY_BOX
    if node.tag in ("img", "svg") or (node.tag in ("i", "span") and not node.first_child):
        names = [given.get(name) for name in ("data-emoticon-name", "alt", "aria-label", "title")]
        file = (given.get("src") or "").partition("?")[0].rpartition("/")[2][:80]
        return picture_sign(*names, given.get("data-emoji-fallback"), *classes, file)
    return ""


def label_linked_notes(root: LexborNode) -> None:
    """Starts each note that a raised link points to with that link's mark, which is how notes are known."""
    links = root.css("sup a[href^='#'], a[href^='#']:has(sup), a[href^='#_ftn'], a[href^='#_edn']")
    targets = {node.attributes.get("id") or node.attributes.get("name"): node for node in root.css("[id], a[name]")}
    labelled = set()
    for link in links:
        name, label = (link.attributes["href"] or "")[1:], link.text().strip("[]() \n")
        if link.mem_id in labelled or name not in targets or not re.fullmatch(r"\d{1,3}|[a-z]", label):
            continue
        link.attrs["style"] = "vertical-align: super"
        note = targets[name]
        note = note.parent if note.tag in ("a", "sup", "span") and note.parent and len(note.text()) < 8 else note
        if note.mem_id in labelled or note.tag not in ("li", "p", "div", "aside", "span", "small"):
            continue
        labelled.add(note.mem_id)
        for back in note.css("a[href^='#'], a[name], a[id], sup:first-child"):
            if back.text().strip("[]()^↑↩\ufe0e \n") in ("", label):
                labelled.add(back.mem_id)
                back.attrs["hidden"] = ""
        if first := (note.css_first("p") or note).first_child:
            first.insert_before(raised(label))


def list_items(node: LexborNode) -> Iterator[tuple[LexborNode, str]]:
    """Each child with the bullet or number that stands before it."""
    number = _whole(node, "start", 1)
    for item in node.iter(include_text=True):
        if item.is_comment_node or (item.is_element_node and is_left_out(item)):
            continue
        if item.tag != "li":
            yield item, "  "
            continue
        number = _whole(item, "value", number)
        counted = f"{_numeral(number, node.attributes.get('type') or '1')}." if node.tag == "ol" else "-"
        yield item, f"{item.attributes.get('data-marker') or counted} "
        number += 1


def table_places(table: LexborNode) -> list[list[LexborNode | None]]:
    """The cell that covers each place in the table."""
    rows = [row for part in table.iter() for row in part.iter() if row.tag == "tr" and not is_left_out(row)]
    grid: list[dict[int, LexborNode]] = [{} for _ in rows]
    for top, row in enumerate(rows):
        left = 0
        for cell in (cell for cell in row.iter() if cell.tag in ("td", "th")):
            while left in grid[top]:
                left += 1
            wide = min(_whole(cell, "colspan", 1) or 1, _WIDEST_CELL)
            for below in grid[top : top + (_whole(cell, "rowspan", 1) or len(rows))]:
                below.update(dict.fromkeys(range(left, left + wide), cell))
    return [[row.get(column) for column in range(max(row, default=-1) + 1)] for row in grid]


def is_layout(table: LexborNode, places: list[list[LexborNode | None]]) -> bool:
    """Whether a table only places or frames text, and relates no cell to another."""
    if table.attributes.get("role") == "presentation" or all(len(row) <= 1 for row in places):
        return True
    if len(places) == 1:
        return bool(table.css_first("td table, h1, h2, h3, h4, ul, ol, p + p"))
    return bool(table.css_first("td h1 ~ p, td h2 ~ p, td h1 ~ table, td h2 ~ table")) and len(places) <= 3


def _whole(node: LexborNode, name: str, default: int) -> int:
    written = (node.attributes.get(name) or "").strip()
    return int(written) if written.isdecimal() and len(written) < 7 else default


def _numeral(number: int, kind: str) -> str:
    if kind not in ("a", "A", "i", "I") or not 0 < number < 400:
        return str(number)
    text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26) if kind in "aA" else ""
    for value, letters in _ROMAN if kind in "iI" else []:
        times, number = divmod(number, value)
        text += letters * times
    return text.upper() if kind.isupper() else text
