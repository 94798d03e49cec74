"""Reads HTML, and Word files by way of it."""

import copy
import io
import re
import zipfile

import mammoth
from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.readers.content import Content
from deskmate_tools.handbook.readers.dates import written_date
from deskmate_tools.handbook.readers.markdown import read_markdown
from deskmate_tools.sheets import require_office_file

_NOT_CONTENT = (
    "head, script, style, noscript, template, nav, img, svg, button, select, [hidden], [aria-hidden=true], "
    "[role=navigation], [role=banner], [role=contentinfo], [role=search], body > footer, #footer, #sidebar, .sidebar, "
    "[id*=breadcrumb], [class*=breadcrumb], [class*=cookie-], .toc, .toc-macro, .table_of_contents, .navbar, "
    "[style*='display:none'], [style*='display: none']"
)
_MAIN = "main, [role=main]"
_WORD_STYLES = "\n".join(
    ["p[style-name='Title'] => h1:fresh", "p[style-name^='toc'] => !", "p[style-name^='TOC'] => !"]
)
_LONGEST_BOLD_HEADING = 70


def read_html(source: str) -> Content:
    page = BeautifulSoup(source, "html.parser")
    title = page.title.get_text(" ", strip=True) if page.title else None
    canonical = page.select_one("link[rel=canonical][href]")
    modified = page.select_one("meta[property='article:modified_time'], meta[name=last-modified], meta[name=date]")
    for clutter in page.select(_NOT_CONTENT) + [h for h in page.select("body > header") if not h.find("h1")]:
        # A class such as "has-breadcrumbs" can be on what holds the whole page.
        if clutter.name not in ("html", "body") and not clutter.select_one(_MAIN):
            clutter.extract()
    body = page.select_one(_MAIN) or page
    for table in body.find_all("table"):
        _straighten(table)
    for paragraph in body.find_all("p"):
        if _is_bold_heading(paragraph):
            paragraph.name = "h6"
    converter = MarkdownConverter(heading_style="ATX", table_infer_header=True, escape_misc=True, bullets="-")
    content = read_markdown(converter.convert_soup(body))
    starts_with_title = content.blocks and content.blocks[0].level == 1
    content.title = None if starts_with_title else title
    content.url = str(canonical["href"]) if canonical else None
    content.dated = written_date(modified.get("content")) if modified else None
    return content


def read_word(data: bytes) -> Content:
    require_office_file(data)
    try:
        no_images = mammoth.images.img_element(lambda _: {})
        html = mammoth.convert_to_html(io.BytesIO(data), style_map=_WORD_STYLES, convert_image=no_images).value
    except (OSError, KeyError, ValueError, zipfile.BadZipFile):
        raise ToolError("it is corrupt, or not a Word file") from None
    return read_html(html)


def _is_bold_heading(paragraph: Tag) -> bool:
    """People often make a heading by setting a short line in bold."""
    text = paragraph.get_text(" ", strip=True)
    bold = " ".join(part.get_text(" ", strip=True) for part in paragraph.find_all(["b", "strong"]))
    is_short_label = 0 < len(text) <= _LONGEST_BOLD_HEADING and not re.search(r"[.!]$", text)
    return text == bold and is_short_label and not paragraph.find_parent(["td", "th", "li"])


def _straighten(table: Tag) -> None:
    """Markdown has no merged cells, so one that spans rows or columns is repeated in each."""
    rows = [row for row in table.find_all("tr") if row.find_parent("table") is table]
    grid: list[dict[int, Tag]] = [{} for _ in rows]
    for top, row in enumerate(rows):
        for cell in row.find_all(["td", "th"], recursive=False):
            left = next(column for column in range(len(grid[top]) + 1) if column not in grid[top])
            high, wide = (_span(cell, name) for name in ("rowspan", "colspan"))
            for below in grid[top : top + high]:
                below.update(dict.fromkeys(range(left, left + wide), cell))
    is_layout = all(len(cells) <= 1 for cells in grid)
    in_header = True
    for row, cells in zip(rows, grid, strict=True):
        distinct = {id(cell) for cell in cells.values()}
        if is_layout or (in_header and len(distinct) == 1):  # A box around text, or a title above the header.
            for cell in list(cells.values())[:1]:
                cell.name = "div"
                table.insert_before(cell)
            row.extract()
            continue
        in_header = False
        copies = [copy.copy(cells[column]) for column in sorted(cells)]
        row.clear()
        row.extend(copies)


def _span(cell: Tag, name: str) -> int:
    written = str(cell.attrs.pop(name, ""))
    return min(max(int(written), 1), 100) if written.isdigit() else 1
