"""Works out, for every type of file, what the labels that have no marked end apply to."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import groupby, pairwise

from deskmate_tools.handbook.readers.content import BOLD_LINE, Block

_NUMBERED_CAPTION = re.compile(r"[^\W\d]{3,}\.? \d+(?:[.-]\d+)?(?:[.:]| ?[–—-]) .{1,150}$")


def with_labels_placed(blocks: list[Block]) -> list[Block]:
    blocks = _captions_first([replace(block) for block in blocks])
    _keep_lead_ins_to_their_lists(blocks)
    _spread_run_in_labels(blocks)
    _nest_repeated_headings(blocks)
    return blocks


def _captions_first(blocks: list[Block]) -> list[Block]:
    """A caption such as "Table 2: Interns" that stands under its table would be taken for the next one's."""

    def kind(block: Block) -> str:
        is_caption = (not block.level or block.level >= BOLD_LINE) and _NUMBERED_CAPTION.match(block.text)
        return "t" if block.is_row else "c" if is_caption else "-"

    runs = [(name, list(run)) for name, run in groupby(blocks, kind)]
    for chain in re.finditer(r"(?<![ct])(?:tc)+(?![ct])", "".join(name for name, _ in runs)):
        for n in range(chain.start(), chain.end(), 2):
            runs[n], runs[n + 1] = ("c", [replace(block, level=0) for block in runs[n + 1][1]]), runs[n]
    return [block for _, run in runs for block in run]


def _keep_lead_ins_to_their_lists(blocks: list[Block]) -> None:
    """A bold "We never pay for:" that has no peers introduces its list, and not the paragraphs after it."""
    headings = [n for n, block in enumerate(blocks) if block.level]
    for _, run in groupby(headings, lambda n: blocks[n].level >= BOLD_LINE):
        first, *peers = run
        line, below = blocks[first], blocks[first + 1 : first + 2]
        if not peers and line.level >= BOLD_LINE and line.text.endswith(":") and below and below[0].listed:
            line.level = 0


def _spread_run_in_labels(blocks: list[Block]) -> None:
    """Bold opening words apply up to the next ones. The last reach no further than the others did."""
    for _, run in groupby(blocks, lambda block: (block.level, block.depth)):
        section = list(run)
        starts = [n for n, one in enumerate(section) if one.label and not one.listed and one.text.startswith(one.label)]
        reach = max((sum(map(_is_paragraph, section[a + 1 : b])) for a, b in pairwise(starts)), default=0)
        for start, end in pairwise([*starts, len(section)]):
            left = reach
            for block in section[start + 1 : end]:
                if (left := left - _is_paragraph(block)) < 0:
                    break
                block.label = block.label or section[start].label


def _is_paragraph(block: Block) -> bool:
    return not block.listed and not block.is_row


def _nest_repeated_headings(blocks: list[Block]) -> None:
    """A "How to apply" that follows several headings of its own rank belongs to each of them."""
    siblings: defaultdict[tuple[int, int, int], list[Block]] = defaultdict(list)
    trail: list[Block] = []
    headings = [block for block in blocks if block.level]
    for block in headings:
        trail = [heading for heading in trail if heading.rank < block.rank]
        if block.level > 0:
            siblings[(id(trail[-1]) if trail else 0, *block.rank)].append(block)
        trail.append(block)
    nested: set[int] = set()
    for peers in siblings.values():
        counts = Counter(text for text, _ in groupby(peer.text for peer in peers))
        if counts[peers[0].text] == 1:
            nested.update(id(peer) for peer in peers if counts[peer.text] > 1)
    for block in headings if nested else []:
        if block.level > 0:
            block.level = 2 * block.level + (id(block) in nested)
