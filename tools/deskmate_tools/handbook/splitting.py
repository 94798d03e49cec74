"""Cuts a document into passages along its headings."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from deskmate_tools.handbook.passage import TRAIL, Passage
from deskmate_tools.handbook.readers.content import Block, Content
from deskmate_tools.text import sentences, shorten

PASSAGE_LENGTH = 400
_HEADING_LENGTH = 200
_EXPORT_ID = re.compile(r" [0-9a-f]{32}(_all)?$|_\d{6,}$")
"""What Notion and Confluence add to a page's file name."""


def split(document: str, content: Content) -> list[Passage]:
    title, blocks = content.title, list(content.blocks)
    # The first heading is the title only if no other is its equal.
    if blocks and blocks[0].level == 1:
        is_alone = all(block.level != 1 for block in blocks[1:])
        if title == blocks[0].text or (not title and (is_alone or not blocks[1:] or blocks[1].level == 1)):
            title = blocks.pop(0).text
    title = shorten(title or _EXPORT_ID.sub("", PurePosixPath(document).stem), _HEADING_LENGTH)
    return [
        Passage(
            document=document,
            title=title,
            section=TRAIL.join(headings) or title,
            text=_join(group),
            page=_pages(group),
            links=tuple(dict.fromkeys(link for block in group for link in block.links)),
        )
        for headings, body in _sections(blocks)
        for group in _groups(body)
    ]


def _sections(blocks: list[Block]) -> Iterator[tuple[list[str], list[Block]]]:
    trail: list[Block] = []
    body: list[Block] = []
    for block in [*blocks, Block("", level=1)]:
        if not block.level:
            body.append(block)
            continue
        if not body and trail and block.level <= trail[-1].level:
            body = [replace(trail[-1], level=0)]  # A heading with nothing under it may be the whole rule.
        if body:
            yield [shorten(heading.text, _HEADING_LENGTH) for heading in trail], body
        trail, body = [*(heading for heading in trail if heading.level < block.level), block], []


def _groups(body: list[Block]) -> Iterator[list[Block]]:
    group: list[Block] = []
    length = 0
    for block in (piece for whole in body for piece in _pieces(whole)):
        # A line that ends in a colon stays with what it introduces.
        introduces = bool(group) and group[-1].text.endswith(":") and length < 2 * PASSAGE_LENGTH
        new_page = bool(group) and block.pages[:1] != group[0].pages[:1]
        if group and (new_page or length + len(block.text) > PASSAGE_LENGTH) and not introduces:
            yield group
            group, length = [], 0
        group.append(block)
        length += len(block.text)
    if group:
        yield group


def _pieces(block: Block) -> Iterator[Block]:
    """The block, or runs of its sentences when it is too long to embed whole."""
    if len(block.text) <= PASSAGE_LENGTH * (7 if block.table_header else 1.5):
        yield block
        return
    runs = [""]
    for sentence in sentences(block.text):
        for line in textwrap.wrap(sentence, PASSAGE_LENGTH, break_on_hyphens=False):
            if runs[-1] and len(runs[-1]) + len(line) > PASSAGE_LENGTH:
                runs.append("")
            runs[-1] = f"{runs[-1]} {line}".lstrip()
    for run in runs:
        yield replace(block, text=run, links=[link for link in block.links if link[0] in run])


def _pages(group: list[Block]) -> str | None:
    pages = sorted({page for block in group for page in block.pages})
    return "–".join(map(str, dict.fromkeys([pages[0], pages[-1]]))) if pages else None


def _join(group: list[Block]) -> str:
    text = ""
    previous = Block("")
    for block in group:
        if block.table_header and block.table_header != previous.table_header:
            text += f"\n\n{block.table_header}"
        text += "\n" if block.table_header or (block.listed and previous.listed) else "\n\n"
        text += block.text
        previous = block
    return text.strip()
