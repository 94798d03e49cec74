"""Reads a Word file. anydoc works out its numbering, lists and tables, and they are read as HTML."""

import io
import posixpath
import re
import zipfile
from html import escape
from typing import Any

import anydoc
from lxml import etree
from selectolax.lexbor import LexborHTMLParser

from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.readers.content import Content
from deskmate_tools.handbook.readers.elements import read_elements
from deskmate_tools.handbook.readers.notes import raised
from deskmate_tools.handbook.readers.symbols import EMPTY_BOX, TICKED_BOX, in_font
from deskmate_tools.office import require_office_file

Element = Any
_PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True)
_OFF = ("0", "false", "off", "none", "baseline")
_LOOK = re.compile("\ue9f2(\\d+),(\\d+)\ue9f3")
"""A paragraph's indent and font size. anydoc keeps neither, so they pass through it as text."""
_PAGE_NUMBER = re.compile(r"(?i)(?:page\s*)?\0+(?:\s*(?:of|/)\s*\0+)?")


def as_printed(data: bytes) -> tuple[bytes, list[str]]:
    """The rewritten file, and warnings about what it leaves out."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    [main] = [path for kind, path in _related(archive, "").values() if kind == "officeDocument"] or [""]
    related = _related(archive, main)
    wanted = ("styles", "numbering", "settings", "footnotes", "endnotes", "header", "footer")
    paths = [main, *(path for kind, path in related.values() if kind in wanted)]
    parts = {path: etree.fromstring(archive.read(path), _PARSER) for path in paths}
    by_kind = {kind: parts.get(path) for kind, path in related.values()}
    printer = _Printer(by_kind.get("styles"), by_kind.get("numbering"))
    for part in parts.values():
        printer.rewrite(part)
    margins = {name: parts[path] for name, (kind, path) in related.items() if kind in ("header", "footer")}
    _add_margins(parts[main], margins, _is_on(_find(by_kind.get("settings"), "evenAndOddHeaders")))
    printer.mark_looks(parts[main])
    rewritten = io.BytesIO()
    with zipfile.ZipFile(rewritten, "w") as packed:
        for name in dict.fromkeys(archive.namelist()):
            # Pictures are not read, and can be most of a file.
            content = etree.tostring(parts[name]) if name in parts else b"" if "/media/" in name else archive.read(name)
            packed.writestr(name, content)
    return rewritten.getvalue(), ["its hidden text was left out"] if printer.hid_text else []


class _Printer:
    def __init__(self, styles: Element, numbering: Element) -> None:
        self._styles = {} if styles is None else {_value(one, "styleId"): one for one in styles.iter("{*}style")}
        self._levels = _list_levels(numbering)
        self._usual_size = _value(_find(styles, "docDefaults/rPrDefault/rPr/sz"))
        self.hid_text = False

    def mark_looks(self, document: Element) -> None:
        for paragraph in document.iter("{*}p"):
            text = next((one for one in paragraph.iterfind("{*}r/{*}t") if (one.text or "").strip()), None)
            if text is not None and next(paragraph.iterancestors("{*}tc"), None) is None:
                style = _value(_find(paragraph, "pPr/pStyle"))
                size = _value(self._property(text.getparent(), style, "sz")) or self._usual_size
                text.text += f"\ue9f2{self._indent(paragraph, style)},{size if size.isdecimal() else 0}\ue9f3"

    def _indent(self, paragraph: Element, style: str) -> int:
        """In twentieths of a point: the paragraph's own, or else its list's, or else its style's."""
        holders = [paragraph, *self._lineage(style)]
        for holder in holders:
            number, level = (_value(_find(holder, f"pPr/numPr/{name}")) for name in ("numId", "ilvl"))
            for setting in (_find(one, "pPr/ind") for one in (holder, self._levels.get((number, level or "0")))):
                if (left := _value(setting, "left") or _value(setting, "start")).isdecimal():
                    return int(left)
        return 0

    def _lineage(self, style: str) -> list[Element]:
        found: dict[str, Element] = {}
        while style in self._styles and style not in found:
            found[style] = self._styles[style]
            style = _value(_find(found[style], "basedOn"))
        return list(found.values())

    def rewrite(self, part: Element) -> None:
        for deleted in [*part.iter("{*}moveFrom"), *(row for row in part.iter("{*}tr") if _has(row, "trPr/del"))]:
            deleted.getparent().remove(deleted)
        for paragraph in list(part.iter("{*}p")):
            style = _value(_find(paragraph, "pPr/pStyle"))
            is_contents = _value(_find(self._styles.get(style), "name")).lower().startswith("toc")
            for run in [run for run in paragraph.iter("{*}r") if next(run.iterancestors("{*}p"), None) is paragraph]:
                if is_contents:
                    run[:] = run.findall("{*}fldChar")
                else:
                    self._rewrite_run(run, style)
            # A hidden clause takes no number.
            is_hidden = _is_on(self._property(_find(paragraph, "pPr"), style, "vanish"))
            if is_hidden and not _has(paragraph, "pPr/sectPr") and not _text(paragraph):
                paragraph.clear()

    def _rewrite_run(self, run: Element, style: str) -> None:
        hidden, *struck = (_is_on(self._property(run, style, name)) for name in ("vanish", "strike", "dstrike"))
        if hidden or any(struck):
            self.hid_text |= hidden and bool(_text(run).strip())
            run[:] = run.findall("{*}fldChar")
            return
        font = _value(self._property(run, style, "rFonts"), "ascii")
        is_raised = _value(self._property(run, style, "vertAlign")) == "superscript"
        if (box := _find(run, "fldChar/ffData/checkBox")) is not None:
            is_ticked = _is_on(_find(box, "checked" if _has(box, "checked") else "default"))
            run.addprevious(_new_run(run, TICKED_BOX if is_ticked else EMPTY_BOX))
        for child in run:
            name = etree.QName(child).localname
            if name == "sym":
                _set_text(child, in_font(chr(int(_value(child, "char") or "20", 16)), _value(child, "font")))
            elif name in ("noBreakHyphen", "ptab"):
                _set_text(child, "-" if name == "noBreakHyphen" else " ")
            elif name == "t" and (child.text or "").strip():
                text = "".join(in_font(one, font) for one in child.text) if "dings" in font else child.text
                child.text = raised(text) if is_raised else text

    def _property(self, holder: Element, paragraph_style: str, name: str) -> Element:
        """A run's own setting, or else its character style's, or else its paragraph style's."""
        if (own := _find(holder, f"rPr/{name}")) is not None:
            return own
        for style in (_value(_find(holder, "rPr/rStyle")), paragraph_style):
            for one in self._lineage(style):
                if (inherited := _find(one, f"rPr/{name}")) is not None:
                    return inherited
        return None


def _list_levels(numbering: Element) -> dict[tuple[str, str], Element]:
    """By the list's number and the level's."""
    if numbering is None:
        return {}
    kinds = {_value(kind, "abstractNumId"): kind for kind in numbering.iter("{*}abstractNum")}
    return {
        (_value(listed, "numId"), _value(level, "ilvl")): level
        for listed in numbering.iter("{*}num")
        for holder in (kinds.get(_value(_find(listed, "abstractNumId")), listed), listed)
        for level in holder.iter("{*}lvl")
    }


def _add_margins(document: Element, margins: dict[str, Element], has_even_pages: bool) -> None:
    """Puts the text of page headers and footers, once, at the start of the section that first shows it."""
    body = document.find("{*}body")
    start: Element = None
    seen: set[str] = set()
    for child in list(body):
        if start is None and (_text(child).strip() or _has(child, "pPr/sectPr")):
            start = child
        for section in list(child.iter("{*}sectPr"))[:1] if start is not None else []:
            shown = {"default": True, "first": _is_on(_find(section, "titlePg")), "even": has_even_pages}
            references = section.iter("{*}headerReference", "{*}footerReference")
            parts = [margins.get(_value(one, "id")) for one in references if shown.get(_value(one, "type"))]
            lines = [_margin_text(line) for part in parts if part is not None for line in part.iter("{*}p")]
            new = [line for line in dict.fromkeys(lines) if line and line not in seen | {_text(start)}]
            seen.update(new)
            if new:
                paragraph = etree.Element(etree.QName(etree.QName(body).namespace, "p"))
                paragraph.append(_new_run(body, " · ".join(new)))
                is_heading = _has(start, "pPr/pStyle") and len(_text(start)) < 100
                (start.addnext if is_heading else start.addprevious)(paragraph)
            start = None


def _margin_text(paragraph: Element) -> str:
    """Without the page number."""
    text, in_number = "", False
    for part in list(paragraph.iter("{*}t", "{*}tab", "{*}instrText", "{*}fldChar", "{*}fldSimple")):
        name = etree.QName(part).localname
        if next(part.iterancestors("{*}p"), None) is not paragraph:
            continue
        if name in ("instrText", "fldSimple") and re.search(r"PAGES?\b", _value(part, "instr") or part.text or ""):
            text, in_number = f"{text}\0", name == "instrText"
            part[:] = []
        elif name == "fldChar":
            in_number &= _value(part, "fldCharType") != "end"
        elif name in ("t", "tab") and not in_number:
            text += part.text or " "
    return " ".join(_PAGE_NUMBER.sub(" ", text).split()).strip(" |,–-·")


def _related(archive: zipfile.ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The kind and path of each part that this one refers to."""
    folder, name = posixpath.split(part)
    listing = posixpath.join(folder, "_rels", f"{name}.rels")
    names = set(archive.namelist())
    links = etree.fromstring(archive.read(listing), _PARSER) if listing in names else []
    paths = {one: posixpath.normpath(posixpath.join(folder, one.get("Target", ""))).lstrip("/") for one in links}
    return {one.get("Id"): (one.get("Type").rpartition("/")[2], path) for one, path in paths.items() if path in names}


def _find(element: Element, path: str) -> Element:
    return None if element is None else element.find("{*}" + path.replace("/", "/{*}"))


def _has(element: Element, path: str) -> bool:
    return _find(element, path) is not None


def _value(element: Element, name: str = "val") -> str:
    attributes = [] if element is None else element.items()
    return next((str(value) for key, value in attributes if key.endswith("}" + name)), "")


def _is_on(setting: Element) -> bool:
    return setting is not None and _value(setting) not in _OFF


def _text(element: Element) -> str:
    return "".join(part.text or "" for part in element.iter("{*}t"))


def _new_run(neighbour: Element, text: str) -> Element:
    run = etree.Element(etree.QName(etree.QName(neighbour).namespace, "r"))
    _set_text(etree.SubElement(run, run.tag), text)
    return run


def _set_text(element: Element, text: str) -> None:
    element.clear()
    element.tag, element.text = f"{{{etree.QName(element).namespace}}}t", text
    element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")


_LIST_TYPES = {"decimal": "1", "lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}


def read_word(data: bytes) -> Content:
    require_office_file(data)
    try:
        data, warnings = as_printed(data)
        document = anydoc.to_document(data, "docx")
    except anydoc.ResourceLimitError:
        raise ToolError("it is too large or too deeply nested to read; split it into smaller files") from None
    except (anydoc.ConvertError, KeyError, SyntaxError):
        raise ToolError("it is corrupt, or not a Word file") from None
    body = LexborHTMLParser(_Page(document).html()).body
    blocks, more = read_elements(body) if body else ([], [])
    return Content(blocks, warnings=warnings + more)


class _Page:
    def __init__(self, document: anydoc.Document) -> None:
        self._document = document
        self._notes = {note.id: note for note in document.notes}
        self._numbers: dict[str, int] = {}
        self._pending: list[str] = []

    def html(self) -> str:
        parts = []
        for block in self._document.blocks:
            parts.append(self._block(block))
            while self._pending:
                name = self._pending.pop(0)
                parts.append(f"<p>{raised(str(self._numbers[name]))} {self._note(name)}</p>")
        return "".join(parts)

    def _note(self, name: str) -> str:
        """On one line, whatever it holds."""
        page = LexborHTMLParser(self._blocks(self._notes[name].blocks).replace("</", " </"))
        page.unwrap_tags(["p", "ul", "ol", "li", "table", "tbody", "tr", "td", "th"])
        return (page.body and page.body.inner_html) or ""

    def _blocks(self, blocks: list[anydoc.Block] | None) -> str:
        return "".join(map(self._block, blocks or []))

    def _block(self, block: anydoc.Block) -> str:
        if block.list:
            return self._list(block.list)
        if block.table:
            return self._table(block.table)
        tag = f"h{min(block.level, 6)}" if block.level else "p"
        if inner := self._blocks(block.blocks):
            return inner
        text = self._inlines(block.content) or escape(block.text or "")
        look = _LOOK.search(text)
        style = f"margin-left:{int(look[1]) / 20}pt;font-size:{int(look[2]) / 2}pt" if look else ""
        return f'<{tag} style="{style}">{_LOOK.sub("", text)}</{tag}>'

    def _list(self, listed: anydoc.List) -> str:
        items = "".join(
            f'<li data-marker="{escape(item.marker_label or "")}">{self._blocks(item.blocks)}</li>'
            if listed.marker != "bullet" or item.marker_label or not all(block.list for block in item.blocks)
            else self._blocks(item.blocks)  # It only holds a deeper level.
            for item in listed.items
        )
        if listed.marker == "bullet":
            return f"<ul>{items}</ul>"
        return f'<ol type="{_LIST_TYPES[listed.marker]}" start="{listed.start}">{items}</ol>'

    def _table(self, table: anydoc.Table) -> str:
        rows = []
        for number, row in enumerate(table.grid):
            # anydoc takes any first row for a header, so only more than one tells something.
            tag = "th" if number < table.header_rows > 1 else "td"
            cells = "".join(
                f'<{tag} colspan="{cell.col_span}" rowspan="{cell.row_span}">{self._blocks(cell.blocks)}</{tag}>'
                for slot in row
                if (cell := slot.cell)
            )
            rows.append(f"<tr>{cells}</tr>")
        return f"<table>{''.join(rows)}</table>"

    def _inlines(self, inlines: list[anydoc.Inline] | None) -> str:
        return "".join(map(self._inline, inlines or []))

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "link" if inline.target and inline.target.kind == "external":
                return f'<a href="{escape(inline.target.value)}">{self._inlines(inline.content)}</a>'
            case "link":
                return self._inlines(inline.content)
            case "image":
                return f'<img alt="{escape(inline.alt or "")}">'
            case "checkbox":
                return f'<input type="checkbox" {"checked" if inline.checked else ""}>'
            case "line_break":
                return "<br>"
            case "note_ref" if inline.note_id and inline.note_id in self._notes:
                if inline.note_id not in self._numbers:
                    self._numbers[inline.note_id] = len(self._numbers) + 1
                    self._pending.append(inline.note_id)
                return raised(f"[{self._numbers[inline.note_id]}]")
        text = escape(inline.text or "")
        text = f"<i>{text}</i>" if inline.style and inline.style.italic else text
        return f"<b>{text}</b>" if inline.style and inline.style.bold else text
