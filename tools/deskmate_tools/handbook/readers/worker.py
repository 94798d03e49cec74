"""The process that reads files. Each reader's libraries load only when its type turns up."""

import math
import re
import resource
import signal
import sys
import time
from contextlib import suppress
from datetime import date
from multiprocessing.connection import Connection

from deskmate_tools.dates import find_date
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.readers.content import Content
from deskmate_tools.handbook.readers.notes import place_notes
from deskmate_tools.handbook.readers.process import Reply
from deskmate_tools.handbook.readers.symbols import plain

MAX_TEXT = 30_000_000
"""Characters in one file's blocks. They go back to the bot, whose memory has no cap."""
_HEAVY_SECONDS = 2
_DATED = re.compile(r"(?:last (?:modified|reviewed)|updated|revised|effective)([^.\n]{0,30}.{0,20})", re.IGNORECASE)


def serve(memory: int) -> None:
    """Answers requests on standard input, which is a socket, until the bot closes it."""
    with suppress(ValueError):  # macOS refuses this limit, and so does a host whose own is lower.
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.setrecursionlimit(60_000)  # Each tag that a page leaves open is one level more.
    pipe = Connection(0)
    with suppress(EOFError):
        while True:
            suffix, data, seconds = pipe.recv()
            signal.alarm(math.ceil(seconds) + 5)  # In case the bot is no longer there to stop us.
            started = time.process_time()
            result = _result(suffix, data, seconds)
            heavy = time.process_time() - started > _HEAVY_SECONDS or isinstance(result, MemoryError)
            pipe.send(Reply(result, heavy))
            signal.alarm(0)


def _result(suffix: str, data: bytes | str, seconds: float) -> Content | ToolError | MemoryError:
    try:
        return _finish(_read_text(suffix, data) if isinstance(data, str) else _read_bytes(suffix, data, seconds))
    except ToolError as error:
        return ToolError(str(error))
    except MemoryError:
        return MemoryError()
    except RecursionError:
        return ToolError("its parts are nested thousands deep")
    except Exception as error:  # A parser raises whatever it met.
        return ToolError(f"it is corrupt ({type(error).__name__})")


def _finish(content: Content) -> Content:
    if sum(len(block.text) + len(block.table_header) for block in content.blocks) > MAX_TEXT:
        raise ToolError(f"it has more than {MAX_TEXT:,} characters of text; split it into smaller files")
    for block in content.blocks:
        block.text, block.table_header = plain(block.text), plain(block.table_header)
        block.label = block.label and plain(block.label)
    content.blocks = place_notes([block for block in content.blocks if block.text.strip()])
    content.title = content.title and plain(content.title)
    content.dated = content.dated or _stated_date([block.text for block in content.blocks])
    content.warnings = list(dict.fromkeys(content.warnings))
    return content


def _stated_date(lines: list[str]) -> date | None:
    """From a short line such as "Last updated: 3 May 2030", at a document's start or end."""
    matches = (_DATED.search(line) for line in [*lines[:5], *lines[-2:]] if len(line) < 100)
    return next(filter(None, (find_date(match[1]) for match in matches if match)), None)


def _read_text(suffix: str, text: str) -> Content:
    if suffix in (".html", ".htm"):
        from deskmate_tools.handbook.readers.html import read_html

        return read_html(text)
    from deskmate_tools.handbook.readers.markdown import read_markdown, read_mdx

    if suffix == ".txt":  # Indentation in plain text is layout, not code.
        text = re.sub(r"(?m)^[ \t]+", "", text)
    return read_mdx(text) if suffix == ".mdx" else read_markdown(text)


def _read_bytes(suffix: str, data: bytes, seconds: float) -> Content:
    match suffix:
        case ".pdf":
            from deskmate_tools.handbook.readers.pdf import read_pdf

            return read_pdf(data, ocr_seconds=seconds * 0.8)
        case ".doc" | ".mhtml" | ".mht" if not data.startswith((b"PK", b"\xd0\xcf", b"{\\rtf")):
            from deskmate_tools.handbook.readers.html import read_web_archive

            return read_web_archive(data)
        case ".docx" | ".doc" | ".mhtml" | ".mht":
            from deskmate_tools.handbook.readers.word import read_word

            return read_word(data)
        case ".pptx":
            from deskmate_tools.handbook.readers.slides import read_slides

            return read_slides(data)
    from deskmate_tools.handbook.readers.spreadsheets import read_spreadsheet

    return read_spreadsheet(suffix, data)
