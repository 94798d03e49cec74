"""Finds the panels of a page's tabs and accordions, unfolds them, and gives each the label that opens it."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from deskmate_tools.handbook.readers.markup import is_left_out

LABEL_ATTRIBUTE = "data-panel-label"
_TARGETS = ("aria-controls", "data-bs-target", "data-target", "data-tab", "data-tab-target", "href")
_TABS = re.compile(r"(?<![a-z])tab(?!le|ular)")
_TAB_PANEL = re.compile(r"(?<![a-z])tab(?:s|bed)?[-_]*(?:pane|content|block|body)")
_FOLDS = re.compile(r"accordion|collaps|toggle|expand(?![-_](?:sm|md|lg|xl))|faq|spoiler|disclosure")
_OPENER = re.compile(r"head|title|question|trigger|toggle|control|label|button|btn|summary")
_BODY = re.compile(r"content|body|panel|answer|collapse")
_HOLDERS = ("div", "section", "article", "p", "dd", "ul", "ol", "li", "table")
_LONGEST_LABEL = 300

Pair = tuple[LexborNode, LexborNode]


def label_panels(root: LexborNode) -> None:
    """What a click would show is part of the page. Other hidden text stays hidden."""
    used: set[int] = set()
    for find in (_linked, _tabs_in_order, _accordions):
        for control, panel in list(find(root)):
            if panel.mem_id in used or control.mem_id in used or panel.css_first("main, [role=main]"):
                continue
            _unfold(panel)
            label = " ".join(_shown(control).split())
            outer = list(_ancestors(control))
            is_inside = panel.mem_id in {node.mem_id for node in outer}
            if panel.tag in _HOLDERS and re.search(r"\w", label) and len(label) <= _LONGEST_LABEL and not is_inside:
                used |= {control.mem_id, panel.mem_id}
                panel.attrs[LABEL_ATTRIBUTE] = label
                if not _is_in_sentence(control):
                    control.attrs["hidden"] = ""
    for panel in root.css("[role=tabpanel]"):
        _unfold(panel)


def _linked(root: LexborNode) -> Iterator[Pair]:
    by_id = {node.id: node for node in root.css("[id]")}
    controls = root.css("[role=tab], [aria-controls], [data-bs-target], [data-target], [data-tab], a[href^='#']")
    for control in sorted(controls, key=lambda node: node.attributes.get("role") != "tab"):
        given = control.attributes
        names = ((given.get(name) or "").removeprefix("#") for name in _TARGETS)
        panel = next((by_id[name] for name in names if name and name in by_id), None)
        if panel and panel.mem_id != control.mem_id:
            kind = " ".join(map(_kind, [control, panel, *list(_ancestors(control))[:3]]))
            is_fold = panel.tag in _HOLDERS and (_TABS.search(kind) or _FOLDS.search(_kind(control)))
            if "aria-controls" in given or is_fold:
                yield control, panel
    for panel in root.css("[role=tabpanel][aria-labelledby]"):
        if named := by_id.get(panel.attributes["aria-labelledby"]):
            yield named, panel


def _tabs_in_order(root: LexborNode) -> Iterator[Pair]:
    """Tabs that only a script ties to their panels: the first label belongs to the first panel."""
    sets: dict[int, list[LexborNode]] = {}
    for panel in root.css("[role=tabpanel], [class*=tab], [class*=Tab]"):
        if panel.parent and _TAB_PANEL.search(_kind(panel)):
            sets.setdefault(panel.parent.mem_id, []).append(panel)
    for panels in (panels for panels in sets.values() if len(panels) > 1):
        before = [_before(panel) for panel in panels]
        if all(node and node.tag in ("label", "button") for node in before):
            yield from zip(filter(None, before), panels, strict=True)
        elif bar := before[0] or (panels[0].parent and _before(panels[0].parent)):
            for selector in ("[role=tab]", "button", "label", "li", "a", "div, span"):
                tabs = [tab for tab in bar.css(selector) if tab.mem_id != bar.mem_id]
                if len(tabs) == len(panels):
                    yield from zip(tabs, panels, strict=True)
                    break


def _accordions(root: LexborNode) -> Iterator[Pair]:
    """A control, or the heading that wraps one, with the panel that directly follows it."""
    for control in root.css("button, dt, [class], [aria-expanded], [onclick], [role=button]"):
        outer = control
        while not _after(outer) and outer.parent and not _before(outer) and outer.parent.tag != "body":
            outer = outer.parent
        panel = _after(outer)
        if not panel or not control.parent or panel.tag not in _HOLDERS or _is_in_sentence(control):
            continue
        own, held, given = _kind(control), _kind(panel), control.attributes
        if own and own == held:
            continue
        around = " ".join(map(_kind, list(_ancestors(control))[:3]))
        is_named = _FOLDS.search(f"{own} {held} {around}")
        is_button = control.tag == "button" or bool({"aria-expanded", "onclick"} & given.keys())
        is_question = control.text().strip().endswith("?")
        if is_button or control.tag == "dt":
            opens = is_named or is_question or "aria-expanded" in given or (is_button and _BODY.search(held))
        else:
            opens = (is_named or is_question) and (_OPENER.search(own) or _FOLDS.search(own)) and _BODY.search(held)
        is_wrapper = outer.mem_id == control.mem_id or _shown(outer).strip() == _shown(control).strip()
        # A second answer or paragraph after the panel would lose the label, which a plain heading keeps.
        rest = _after(panel)
        is_whole = is_left_out(panel) or not rest or rest.tag != panel.tag or panel.tag not in ("p", "dd")
        if opens and is_wrapper and is_whole and not is_left_out(control) and "dialog" not in held:
            yield control, panel


def _kind(node: LexborNode) -> str:
    given = node.attributes
    return " ".join(filter(None, map(given.get, ("class", "role", "data-toggle", "data-bs-toggle")))).lower()


def _ancestors(node: LexborNode) -> Iterator[LexborNode]:
    while (parent := node.parent) and parent.tag not in ("body", "html") and parent.is_element_node:
        yield (node := parent)


def _before(node: LexborNode) -> LexborNode | None:
    other = node.prev
    while other and (not other.is_element_node or other.tag == "input"):
        other = other.prev
    return other


def _after(node: LexborNode) -> LexborNode | None:
    other = node.next
    while other and not other.is_element_node:
        other = other.next
    return other


def _is_in_sentence(node: LexborNode) -> bool:
    return any(one and one.is_text_node and re.search(r"\w", one.text_content or "") for one in (node.prev, node.next))


def _shown(node: LexborNode) -> str:
    parts = []
    for child in node.iter(include_text=True):
        if child.is_text_node:
            parts.append(child.text_content or "")
        elif child.is_element_node and not is_left_out(child) and child.attributes.get("aria-hidden") != "true":
            parts.append(f" {_shown(child)} " if child.tag in ("div", "p", "br") else _shown(child))
    return "".join(parts) or node.attributes.get("alt") or node.attributes.get("aria-label") or ""


def _unfold(panel: LexborNode) -> None:
    for name in {"hidden", "aria-hidden", "style"} & panel.attributes.keys():
        del panel.attrs[name]
