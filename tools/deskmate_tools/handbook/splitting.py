"""Cuts a document into passages along its headings."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import PurePosixPath

from deskmate_tools.handbook.passage import TRAIL, Passage
from deskmate_tools.handbook.readers.content import LABEL, Block, Content
from deskmate_tools.handbook.readers.labels import with_labels_placed
from deskmate_tools.text import is_unspaced, sentences, shorten

PASSAGE_LENGTH = 400
_HEADING_LENGTH = 200
_LEAD_IN_LENGTH = 200
_CAPTION_LENGTH = 120
_CAPTION_LINES = 3
_PARENTS = 4
_COLONS = (":", "\uff1a")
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
            ocr=any(block.ocr for block in group),
            links=tuple(dict.fromkeys(link for block in group for link in block.links)),
        )
        for headings, intro, body in _sections(with_labels_placed(blocks))
        for group in _groups(intro, body)
    ]


def _sections(blocks: list[Block]) -> Iterator[tuple[list[str], list[Block], list[Block]]]:
    """Each section's headings, the line that introduces the folds that it is among, and its blocks."""
    trail: list[Block] = []
    body: list[Block] = []
    intro: list[Block] = []
    for before, block in pairwise([Block(""), *blocks, Block("", level=1)]):
        kept = [one for one in trail if (one.rank < block.rank if block.level else one.depth <= block.depth)]
        if block.level or len(kept) < len(trail):
            if not body and len(kept) < len(trail):
                body = [replace(trail[-1], level=0)]  # A heading with nothing under it may be the whole rule.
            if body:
                yield [shorten(heading.text, _HEADING_LENGTH) for heading in trail], intro, body
            trail, body = kept, []
            intro = [line for line in intro if line.depth < block.depth or block.listed]
        if block.level == LABEL and not before.level and before.depth < block.depth and before.text.endswith(_COLONS):
            intro = [replace(before, text=text, links=[], pages=()) for text in [_lead_in(before)] if text]
        if block.level:
            trail.append(block)
        if not block.level or (block.level == LABEL and len(block.text) > _HEADING_LENGTH):
            body.append(replace(block, level=0) if block.level else block)


def _groups(intro: list[Block], body: list[Block]) -> Iterator[list[Block]]:
    pieces = [piece for whole in body for piece in _pieces(whole)]
    captions = _captions(pieces)
    group: list[Block] = []
    length = 0
    for number, (block, lead_ins) in enumerate(_with_lead_ins(pieces, captions)):
        # A line that ends in a colon stays with what it introduces, as a caption does.
        is_caption = number - 1 in captions and (number in captions or block.is_row)
        introduces = bool(group) and (is_caption or group[-1].text.endswith(_COLONS)) and length < 2 * PASSAGE_LENGTH
        new_page = bool(group) and block.pages[:1] != next((one.pages[:1] for one in group if one.pages), ())
        new_table = number in captions and bool(group) and group[-1].is_row
        if group and (new_page or new_table or length + len(block.text) > PASSAGE_LENGTH) and not introduces:
            yield intro + group
            group, length = list(lead_ins), 0
        if not length and block.label and not any(block.label in one.text for one in [*intro, *group, block]):
            group.insert(0, Block(block.label))
        group.append(block)
        length += len(block.text)
    if group:
        yield intro + group


def _captions(blocks: list[Block]) -> set[int]:
    """The positions of the short lines directly above a table. Of whole sentences, only the nearest counts."""
    found = set()
    for start in (n for n, block in enumerate(blocks) if block.is_row):
        for number in range(start - 1, max(start - 1 - _CAPTION_LINES, -1), -1):
            line = blocks[number]
            is_item = line.listed and re.match(r"\s|- |\w+[.)] ", line.text)
            is_sentence = line.text.endswith(".") and number < start - 1
            if line.is_row or is_item or is_sentence or len(line.text) > _CAPTION_LENGTH:
                break
            found.add(number)
    return found


def _with_lead_ins(blocks: list[Block], captions: set[int]) -> Iterator[tuple[Block, list[Block]]]:
    """Each block, with what must stand above it if it starts a passage.

    Without "We do not pay for:", a list says the opposite of what it means. So an item needs the sentence before its
    list, and the items that it is nested in. A table's row needs its caption, or a sentence that ends in a colon.
    """
    above: list[tuple[int, Block]] = []
    caption: list[Block] = []
    columns = ""
    for number, block in enumerate(blocks):
        if block.is_row:
            own = block.table_header.rpartition("\n\n")[2]
            if number and blocks[number - 1].is_row and own != columns:
                caption = []
            columns = own
            yield block, caption or [lead_in for _, lead_in in above[-1:] if lead_in.text.endswith(_COLONS)]
            continue
        earlier = caption if number - 1 in captions else []
        caption = [*earlier, replace(block, pages=())] if number in captions else []
        depth = _indent(block.text) + 1 if block.listed else 0
        above = [(outer, lead_in) for outer, lead_in in above if outer < depth]
        yield block, [lead_in for _, lead_in in above[:1] + above[1:][-_PARENTS:]]
        if text := _lead_in(block):
            links = [link for link in block.links if link[0] in text]
            above.append((depth, replace(block, text=text, links=links, pages=())))


def _lead_in(block: Block) -> str | None:
    """A short item whole, or else the block's last sentence. One that is too long is never cut, but left out."""
    if block.listed and len(block.text) <= _LEAD_IN_LENGTH:
        return block.text
    return next((last for last in sentences(block.text)[-1:] if len(last) <= PASSAGE_LENGTH), None)


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip(" "))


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
            space = "" if is_unspaced(line) and runs[-1] + line in block.text else " "
            runs[-1] = f"{runs[-1]}{space}{line}".lstrip()
    for run in runs:
        text = " " * _indent(block.text) + run if block.listed else run
        yield replace(block, text=text, links=[link for link in block.links if link[0] in run])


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
