"""A page's letters, without its watermark and without the second copy of those drawn twice to look bold."""

import math
import re
from bisect import bisect_left
from collections import Counter
from dataclasses import replace
from statistics import median
from typing import Any

from pdfplumber.page import Page as PlumberPage

from deskmate_tools.handbook.readers.pdf.page import Box, Span
from deskmate_tools.handbook.readers.symbols import in_font

UNKNOWN = "\ufffd"
STRUCK = "\u200b"
"""It holds a struck-out letter's place, so that the line shows no gap."""
_BOLD = re.compile(r"(?i)bold|black|heavy|demi|BX\d")
_DINGBATS = {"3": "✓", "4": "✔", "5": "✕", "6": "✖", "7": "✗", "8": "✘", "l": "•", "n": "•", "o": "☐", "q": "☐"}
_DEPTH = 0.21
_SKEW = 4
"""Degrees that a line may slope, as in the text under a crooked scan, before it counts as a stamp."""


def upright(page: Any) -> Any:
    """The page, turned if most of its text runs up, down or backwards."""
    turns = Counter(round(_angle(char) / 90) % 4 for char in page.chars if not _is_diagonal(char))
    if not (turn := max(turns, key=turns.__getitem__, default=0)):
        return page
    page.close()
    page.page_obj.rotate = page.page_obj.attrs["Rotate"] = (page.rotation + 90 * turn) % 360
    return PlumberPage(page.pdf, page.page_obj, page.page_number)


def letters_of(page: Any) -> list[Span]:
    left, top, right, bottom = page.bbox
    chars = [
        char
        for char in page.chars
        if not _is_diagonal(char)
        and left <= char["x1"]
        and char["x0"] <= right
        and top <= char["bottom"] <= bottom + 20
    ]
    letters = [_letter(char, order) for order, char in enumerate(chars)]
    marked = _watermark(letters, chars)
    kept = _once([letter for letter in letters if letter not in marked and letter.text])
    return kept + _drawn_bullets(page, kept)


def _drawn_bullets(page: Any, letters: list[Span]) -> list[Span]:
    """Browsers draw a list's bullets as small shapes, just before the first letter of each item."""
    shapes = [one for one in page.curves + page.rects if 2 < one["width"] < 8 and abs(one["width"] - one["height"]) < 1]
    by_height = sorted((one for one in letters if one.text.strip()), key=lambda one: one.bottom) if shapes else []
    heights = [letter.bottom for letter in by_height]
    bullets: dict[Span, Span] = {}
    for shape in shapes:
        left, right, middle = shape["x0"], shape["x1"], (shape["top"] + shape["bottom"]) / 2
        near = [
            letter
            for letter in by_height[bisect_left(heights, middle + 2) : bisect_left(heights, middle + 12)]
            if letter.top < middle and left - letter.size < letter.right and letter.left < right + 1.5 * letter.size
        ]
        first = min(near, key=lambda letter: letter.left, default=None)
        if first and first.left > right + 1 and right - left < 0.5 * first.size:
            bullets[first] = replace(first, left=left, right=right, text="•")
    return list(bullets.values())


def strike_out(letters: list[Span], rules: list[Box]) -> None:
    """A line strikes text out if it runs through the letters and ends with them."""
    by_height = sorted(letters, key=lambda letter: letter.bottom)
    heights = [letter.bottom for letter in by_height]
    struck: set[Span] = set()
    for rule in rules:
        crossed = [
            letter
            for letter in by_height[bisect_left(heights, rule.top + 2) : bisect_left(heights, rule.top + 15)]
            if 0.38 < (letter.bottom - rule.top) / (letter.size or 1) < 0.7
            and rule.left < (letter.left + letter.right) / 2 < rule.right
        ]
        if sum(letter.right - letter.left for letter in crossed) > 0.7 * (rule.right - rule.left):
            struck.update(crossed)
    for letter in struck:
        letter.text = STRUCK


def _angle(char: dict[str, Any]) -> float:
    return math.degrees(math.atan2(char["matrix"][1], char["matrix"][0]))


def _is_diagonal(char: dict[str, Any]) -> bool:
    return _SKEW < _angle(char) % 90 < 90 - _SKEW


def _letter(char: dict[str, Any], order: int) -> Span:
    text, font = char["text"], str(char["fontname"])
    if text.startswith("(cid:") or text == "\0":
        text = UNKNOWN
    elif len(text) == 1:
        text = _DINGBATS.get(text, text) if "ZapfDingbats" in font else in_font(text, font)
    turn = round(_angle(char) / 90) % 4
    size = char["width"] if turn % 2 else char["height"]
    # Each font puts its boxes at its own depth below the baseline. One depth for all keeps a line together.
    depth = char["matrix"][5] - char["y0"]
    shift = _DEPTH * size - depth if not turn and -0.01 <= depth < 0.6 * size else 0
    box = char["x0"], char["x1"], char["top"] + shift, char["bottom"] + shift
    return Span(*box, text, round(size, 1), bool(_BOLD.search(font)), order, sideways=bool(turn % 2), font=font)


def _watermark(letters: list[Span], chars: list[dict[str, Any]]) -> set[Span]:
    """Large letters that are pale, that lie across ordinary text, or that are huge and come after it."""
    if not letters:
        return set()
    usual = min(median(letter.size for letter in letters), 14)
    small = [letter for letter in letters if letter.size < 1.5 * usual and letter.text.strip()]
    large: dict[tuple[float, int], list[Span]] = {}
    for letter in letters:
        if letter.size >= 2 * usual:
            large.setdefault((letter.size, round(letter.bottom)), []).append(letter)
    marked: set[Span] = set()
    for line in large.values():
        is_pale = line[0].size >= 3 * usual and _is_pale(chars[line[0].order]["non_stroking_color"])
        level = [one for one in small if line[0].top < one.top < line[0].bottom - 0.35 * line[0].size]
        is_stamp = line[0].size >= 5 * usual and len(line) > 3 and sum(one.top < line[0].top for one in small) > 80
        if is_pale or is_stamp or sum(any(map(letter.holds, level)) for letter in line) >= min(3, max(2, len(line))):
            marked.update(line)
    return marked


def _is_pale(colour: object) -> bool:
    """White is not: it is a title on a coloured ground."""
    parts = [part for part in colour if isinstance(part, int | float)] if isinstance(colour, tuple | list) else []
    if not parts:
        return False
    lightness = 1 - max(parts) if len(parts) == 4 else min(parts)
    return 0.6 <= lightness < 0.98


def _once(letters: list[Span]) -> list[Span]:
    seen: dict[tuple[str, int, int], list[Span]] = {}
    kept = []
    for letter in letters:
        x, y = int(letter.left // 4), int(letter.top // 4)
        along = min(0.6 * (letter.right - letter.left), 0.15 * letter.size) + 0.01
        down = min(0.6 * (letter.bottom - letter.top), 0.15 * letter.size)
        near = (one for a in (x - 1, x, x + 1) for b in (y - 1, y, y + 1) for one in seen.get((letter.text, a, b), ()))
        if twin := next(
            (o for o in near if abs(o.left - letter.left) < along and abs(o.top - letter.top) < down), None
        ):
            twin.bold = True
        else:
            seen.setdefault((letter.text, x, y), []).append(letter)
            kept.append(letter)
    return kept
