"""Reads a PDF: letters into spans and tables, those into reading order, and lines into paragraphs."""

import io
import time
from typing import Any

import pdfplumber
from pdfminer.pdfdocument import PDFEncryptionError

from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.readers.content import Content, pages_named
from deskmate_tools.handbook.readers.pdf import ocr
from deskmate_tools.handbook.readers.pdf.letters import UNKNOWN, letters_of, upright
from deskmate_tools.handbook.readers.pdf.order import in_reading_order
from deskmate_tools.handbook.readers.pdf.page import Item, Page, Table
from deskmate_tools.handbook.readers.pdf.paragraphs import blocks_of
from deskmate_tools.handbook.readers.pdf.ruled import take_ruled_tables
from deskmate_tools.handbook.readers.pdf.running import take_running_text
from deskmate_tools.handbook.readers.pdf.spans import spans_of
from deskmate_tools.handbook.readers.pdf.wide import join_wide_tables

MAX_PAGES = 2000
_SCAN_TEXT = 80
"""A page that is mostly a picture and has less text than this, such as a scanner's stamp, is a scan."""


def read_pdf(data: bytes, ocr_seconds: float) -> Content:
    """Scans that there is no time for are reported, so that the rest of the file is still read."""
    deadline = time.monotonic() + ocr_seconds
    pages = _pages(data)
    for page in pages:
        spans = ocr.recognise(data, page.number, deadline - time.monotonic()) if page.is_scan else []
        if sum(len(span.text) for span in spans) > 1.2 * sum(len(item.text) for item in page.items):
            page.items, page.is_scan, page.ocr = list(spans), False, True
    running = take_running_text(pages)
    last: list[Item] = []
    for page in pages:
        page.columns_above = last[0].columns if last and isinstance(last[0], Table) else []
        page.items = in_reading_order(page.items, page)
        last = page.items[-1:]
    join_wide_tables(pages)
    content = Content(blocks_of(pages, running), scanned_pages=[page.number for page in pages if page.is_scan])
    doubts: dict[str, list[int]] = {}
    for page in pages:
        for doubt in page.doubts | ({"the text was read by OCR, so check its figures"} if page.ocr else set()):
            doubts.setdefault(doubt, []).append(page.number)
    content.warnings = [f"on {pages_named(numbers)}, {doubt}" for doubt, numbers in sorted(doubts.items())]
    return content


def _pages(data: bytes) -> list[Page]:
    try:
        with pdfplumber.open(io.BytesIO(data)) as pdf:
            if len(pdf.pages) > MAX_PAGES:
                raise ToolError(f"it has more than {MAX_PAGES:,} pages")
            return [_page(upright(source)) for source in pdf.pages]
    except ToolError:
        raise
    except Exception as error:  # The parser raises whatever it met, wrapped or not.
        causes = (error, *error.args)
        if any(isinstance(cause, MemoryError) for cause in causes):
            raise MemoryError from None
        if any(isinstance(cause, PDFEncryptionError) for cause in causes):
            raise ToolError("it is encrypted; save it without a password") from None
        raise ToolError("it is corrupt") from None


def _page(source: Any) -> Page:
    page = Page(source.page_number, source.height)
    letters = letters_of(source)
    unknown = sum(letter.text == UNKNOWN for letter in letters)
    if unknown > len(letters) / 4:  # Its fonts do not say which letters they draw, so it is no better than a picture.
        page.is_scan = True
    else:
        pictured = sum(image["width"] * image["height"] for image in source.images) / (source.width * source.height)
        page.is_scan = pictured > 0.5 and len(letters) < _SCAN_TEXT if letters else bool(source.images or source.curves)
        tables, rest = take_ruled_tables(source, letters, page)
        page.items = [*tables, *spans_of(rest)]
    source.close()
    return page
