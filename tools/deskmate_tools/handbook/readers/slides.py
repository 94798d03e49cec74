"""Reads a PowerPoint deck: each slide is a section under its title, cited by its number."""

import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any

from lxml import etree
from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape

from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.readers.content import (
    BOLD_LINE,
    LABEL,
    LONGEST_LABEL,
    Block,
    Content,
    pages_named,
    run_in_label,
)
from deskmate_tools.handbook.readers.notes import raised
from deskmate_tools.handbook.readers.tables import Cell, Row, grid_blocks
from deskmate_tools.office import require_office_file

_MARGINS = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.DATE, PP_PLACEHOLDER.FOOTER)


def read_slides(data: bytes) -> Content:
    require_office_file(data)
    try:
        slides: list[Any] = list(Presentation(io.BytesIO(data)).slides)
    except (KeyError, ValueError, SyntaxError):
        raise ToolError("it is corrupt, or not a PowerPoint file") from None
    blocks = []
    left_out: dict[str, list[int]] = {"the hidden": [], "the speaker notes of": [], "the charts of": []}
    for number, slide in enumerate(slides, 1):
        if slide.element.get("show") in ("0", "false"):
            left_out["the hidden"].append(number)
            continue
        title = slide.shapes.title
        name = " ".join(block.text for block in _paragraphs(title)) if title is not None else ""
        is_cover = number == 1 and name and title.placeholder_format.type == PP_PLACEHOLDER.CENTER_TITLE
        own = [Block(name, level=1 if is_cover else 2)]
        shapes = [shape for shape in _shapes(slide.shapes) if shape != title]
        own += _in_columns(shapes)
        own += _diagrams(slide)
        own[0].text = name or (f"Slide {number}" if own[1:] else "")
        for block in own:
            block.pages = (number,)
        blocks += own
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None and notes.text.strip():
            left_out["the speaker notes of"].append(number)
        if any(getattr(shape, "has_chart", False) for shape in shapes):
            left_out["the charts of"].append(number)
    warnings = [f"I left out {what} {pages_named(numbers, 'slide')}" for what, numbers in left_out.items() if numbers]
    return Content(blocks, warnings=warnings)


def _shapes(shapes: Any) -> Iterator[Any]:
    """From top to bottom, without those that are hidden or only number the slide."""
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if shape.element.find("*/{*}cNvPr[@hidden='1']") is not None:
            continue
        if isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes)
        elif not (shape.is_placeholder and shape.placeholder_format.type in _MARGINS):
            yield shape


def _in_columns(shapes: list[Any]) -> Iterator[Block]:
    """Where short labels stand side by side, as on a comparison slide, each is followed by what lies under it."""
    read = [list(_shape_blocks(shape)) for shape in shapes]
    placed = [n for n, shape in enumerate(shapes) if read[n] and shape.width and shape.top is not None]
    short = [n for n in placed if len(read[n]) == 1 and len(read[n][0].text) <= LONGEST_LABEL]
    columns: dict[int, list[int]] = {}
    taken: set[int] = set()
    for n in placed:
        above = [k for k in short if k not in taken and _lies_under(shapes[n], shapes[k])]
        labels = [k for k in above if any(_lies_beside(shapes[k], shapes[other]) for other in short)]
        nearest = [k for k in labels if not _lies_under(shapes[labels[-1]], shapes[k])]
        starts_row = (
            n in short
            and any(columns.get(k) for k in nearest)
            and n != placed[-1]
            and any(k not in short and _lies_under(shapes[k], shapes[n]) for k in placed)
        )
        if len(nearest) == 1 and not starts_row:
            columns.setdefault(nearest[0], []).append(n)
            taken.add(n)
    for n in (n for n in range(len(shapes)) if n not in taken):
        if n in columns:
            label = replace(read[n][0], level=LABEL, listed=False)
            yield from (replace(b, depth=b.depth + 1) for b in [label, *(b for k in columns[n] for b in read[k])])
        else:
            yield from read[n]


def _lies_under(shape: Any, label: Any) -> bool:
    shared = min(shape.left + shape.width, label.left + label.width) - max(shape.left, label.left)
    return bool(shape.top > label.top + label.height / 2 and shared > min(shape.width, label.width) / 2)


def _lies_beside(shape: Any, other: Any) -> bool:
    return bool(abs(shape.top - other.top) < shape.height / 2 and abs(shape.left - other.left) > shape.width / 2)


def _shape_blocks(shape: Any) -> Iterator[Block]:
    if shape.has_text_frame:
        lines = list(_paragraphs(shape))
        depth = 0
        for line in lines:  # A bold line heads the rest of its own box.
            if line.label == line.text and line is not lines[-1]:
                line.level, line.listed, depth = BOLD_LINE, False, 1
            yield replace(line, depth=depth)
    elif getattr(shape, "has_table", False):
        yield from grid_blocks(_grid(shape.table))


def _paragraphs(holder: Any) -> Iterator[Block]:
    for paragraph in holder.text_frame.paragraphs:
        if text := " ".join("".join(map(_run_text, paragraph._p)).split()):
            addresses = [(run.text, run.hyperlink.address or "") for run in paragraph.runs]
            links = [link for link in addresses if link[1].startswith(("https://", "http://"))]
            indent = "  " * (paragraph.level - 1) + "- " if paragraph.level else ""
            bold = "".join(run.text for run in takewhile(lambda run: run.font.bold, paragraph.runs)).strip()
            is_heading = bold == text and len(text) <= LONGEST_LABEL and not text.endswith((".", "!"))
            yield Block(indent + text, links=links, listed=True, label=text if is_heading else run_in_label(bold, text))


def _run_text(run: Any) -> str:
    style = run.find("{*}rPr")
    given = {} if style is None else style.attrib
    text = " " if etree.QName(run).localname == "br" else run.findtext("{*}t") or ""
    if given.get("strike", "noStrike") != "noStrike":
        return ""
    return raised(text) if float(given.get("baseline", "0").rstrip("%")) > 0 else text


def _grid(table: Any) -> list[Row]:
    grid = [[Cell() for _ in row.cells] for row in table.rows]
    for top, row in enumerate(table.rows):
        for left, cell in enumerate(row.cells):
            if not cell.is_spanned:
                lines = list(_paragraphs(cell))
                links = [link for line in lines for link in line.links]
                read = Cell(" ".join(line.text for line in lines), top == 0 and table.first_row, links)
                for covered in grid[top : top + cell.span_height]:
                    covered[left : left + cell.span_width] = [read] * cell.span_width
    return grid


def _diagrams(slide: Any) -> Iterator[Block]:
    """The text of SmartArt, which is kept apart from its slide."""
    for link in slide.part.rels.values():
        if link.reltype.endswith("/diagramData"):
            diagram = etree.fromstring(link.target_part.blob, etree.XMLParser(resolve_entities=False))
            yield from (Block("".join(map(_run_text, line)), listed=True) for line in diagram.iter("{*}p"))
