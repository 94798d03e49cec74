"""Joins letters into spans of words, in the order that they are read, with raised marks kept apart."""

import re
import unicodedata
from collections import Counter
from itertools import groupby, pairwise, takewhile

from deskmate_tools.handbook.readers.notes import raised
from deskmate_tools.handbook.readers.pdf.letters import STRUCK, UNKNOWN
from deskmate_tools.handbook.readers.pdf.page import (
    RIGHT_TO_LEFT,
    Span,
    around,
    at_same_height,
    is_right_to_left,
    joined,
)

WIDE_GAP = 0.85
"""In font sizes, as the other gaps are. A gap this wide may part columns or cells."""
_WORD_GAP = 0.1
BULLET = rf"[•◦▪▫●○■‣–*·➢►{UNKNOWN}-]"
NUMBER = r"\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})[.)]|\d{1,2}(?:\.\d{1,2}){1,3}\.?"
_MARKER = re.compile(rf"{BULLET}|{NUMBER}|o|[☐☑☒]")
_MIRRORED = str.maketrans("()[]", ")(][")
# Over each letter's class: R right to left, L left to right, D digit, T such as %, S such as a comma, N the rest.
_NUMERAL = r"T*D+(?:SD+)*T*"
_LEFT_TO_RIGHT_RUN = re.compile(rf"(?:{_NUMERAL})?L(?:[^R]*[LD])?|{_NUMERAL}")


def spans_of(letters: list[Span]) -> list[Span]:
    lines = _by_baseline([letter for letter in letters if not letter.sideways])
    lifted = _move_marks(lines)
    pieces = (_span(piece, lifted) for line in lines for piece in _pieces(line))
    spans = [span for line in at_same_height(pieces) for span in with_markers(line)]
    return spans + _sideways([letter for letter in letters if letter.sideways])


def with_markers(line: list[Span]) -> list[Span]:
    """Joins each bullet or clause number to its item, or lists would look like tables."""
    backwards = is_right_to_left("".join(span.text for span in line))
    spans: list[Span] = []
    for span in line[::-1] if backwards else line:
        last = spans[-1] if spans else None
        gap = last and max(span.left - last.right, last.left - span.right)
        is_item = sum(map(str.isalpha, span.text)) > len(span.text) / 2 and (len(spans) == 1 or len(span.text) > 15)
        if last and gap and gap < 3.5 * span.size and is_item and _MARKER.fullmatch(last.text):
            last.text = "◦" if last.text == "o" else last.text
            spans[-1] = joined([last, span])
        else:
            spans.append(span)
    return spans


def _by_baseline(letters: list[Span]) -> list[list[Span]]:
    lines: list[list[Span]] = []
    for letter in sorted(letters, key=lambda letter: letter.bottom):
        if not lines or letter.bottom - lines[-1][0].bottom > 0.2 * max(letter.size, lines[-1][0].size):
            lines.append([])
        lines[-1].append(letter)
    return lines


def _pieces(line: list[Span]) -> list[list[Span]]:
    """Cut at wide gaps, even where spaces fill them."""
    words: list[list[Span]] = []
    gaps: list[float] = []
    right = float("-inf")
    for letter in sorted(line, key=lambda letter: letter.left):
        if letter.text.strip():
            if letter.left - right > 0.5 * WIDE_GAP * letter.size:
                words.append([])
                gaps.append((letter.left - right) / (letter.size or 1))
            right = max(right, letter.right)
        if words:
            words[-1].append(letter)
    pieces: list[list[Span]] = []
    for number, word in enumerate(words):
        if gaps[number] > WIDE_GAP and not _is_justified(words, gaps, number):
            pieces.append([])
        pieces[-1] += word
    return pieces


def _is_justified(words: list[list[Span]], gaps: list[float], number: int) -> bool:
    """Whether the gap before a word equals the next or last one, although the words differ in length."""
    return gaps[number] < 4 and any(
        abs(gaps[n] - gaps[n + 1]) < 0.02
        and len({round(word[-1].right - word[0].left) for word in words[n - 1 : n + 2]}) == 3
        and any(word[0].text.islower() for word in words[n : n + 2])
        for n in (number - 1, number)
        if 0 < n < len(words) - 1
    )


def _move_marks(lines: list[list[Span]]) -> set[Span]:
    """Moves superscripts and subscripts to the line that they touch, and returns the superscripts."""
    lifted: set[Span] = set()
    for number, line in enumerate(lines):
        for piece in _pieces(line):
            ink = [letter for letter in piece if letter.text.strip()]
            left, right, top, bottom = around(ink)
            for other in lines[number + 1 : number + 4] + lines[max(number - 2, 0) : number] if len(ink) < 9 else []:
                hosts = (
                    host
                    for host in other
                    if min(host.bottom, bottom) - max(host.top, top) > 0.3 * (bottom - top)
                    and (
                        host.size > ink[0].size or (host.size == ink[0].size and host.bottom > bottom and len(ink) < 3)
                    )
                    and host.size < 2.5 * ink[0].size
                    and -0.3 * host.size < max(left - host.right, host.left - right) < 0.6 * host.size
                )
                if host := next(hosts, None):
                    line[:] = [letter for letter in line if letter not in piece]
                    other += piece
                    if host.bottom - bottom > 0.18 * host.size and not _MARKER.fullmatch(ink[0].text):
                        lifted.update(ink)
                    break
    return lifted


def _span(piece: list[Span], lifted: set[Span]) -> Span:
    ink = [letter for letter in piece if letter.text.strip()]
    main = [letter for letter in ink if letter not in lifted] or ink
    words = [letter for letter in main if letter.text.isalnum()] or main
    parts: list[tuple[str, bool]] = []
    right = piece[0].left
    for letter in piece:
        if letter.left - right > _WORD_GAP * letter.size * (2 if letter.text in ",." else 1):
            parts.append((" ", False))
        parts.append((letter.text, letter in lifted))
        right = max(right, letter.right)
    if RIGHT_TO_LEFT.search("".join(text for text, _ in parts)):
        parts = _logical(parts)
    runs = [("".join(text for text, _ in run), up) for up, run in groupby(parts, key=lambda part: part[1])]
    text = " ".join("".join(raised(text) if up else text for text, up in runs).replace(STRUCK, "").split()) or STRUCK
    size = Counter(letter.size for letter in words).most_common(1)[0][0]
    box = *around(ink)[:2], *around(words)[2:]
    if text.startswith("o ") and ink[0].font != ink[1].font:  # Word's bullet for a second level.
        text = f"◦{text[1:]}"
    opening = len(list(takewhile(lambda letter: letter.bold, ink)))
    start = re.match(rf"(?:\s*\S){{{opening}}}", text) if 0 < opening < len(ink) else None
    font = Counter(letter.font for letter in words).most_common(1)[0][0]
    bold, order = all(letter.bold for letter in words), min(letter.order for letter in ink)
    return Span(*box, text, size, bold, order, font=font, bold_start=start[0] if start else "")


def _logical(parts: list[tuple[str, bool]]) -> list[tuple[str, bool]]:
    """Hebrew and Arabic are drawn from left to right like the rest. Numbers and Latin words in them read that way."""
    classes = "".join(_direction(text[0]) for text, _ in parts)
    backwards = is_right_to_left("".join(text for text, _ in parts))
    start, end = (0, len(parts)) if backwards else (classes.index("R"), classes.rindex("R") + 1)
    inner = parts[start:end]
    for run in _LEFT_TO_RIGHT_RUN.finditer(classes[start:end]):
        inner[run.start() : run.end()] = inner[run.start() : run.end()][::-1]
    inner.reverse()
    # Some programs name a bracket by its shape and others by its meaning.
    if re.match(r"[^(\[]*[)\]].*[(\[][^)\]]*$", "".join(text for text, _ in inner)):
        inner = [(text.translate(_MIRRORED), up) for text, up in inner]
    return parts[:start] + inner + parts[end:]


def _direction(character: str) -> str:
    kind = unicodedata.bidirectional(character)
    classes = {"L": "L", "EN": "D", "AN": "D", "ET": "T", "CS": "S", "ES": "S"}
    return "R" if RIGHT_TO_LEFT.match(character) and kind != "CS" else classes.get(kind, "N")


def _sideways(letters: list[Span]) -> list[Span]:
    """Text that runs up or down, such as a narrow column's name, in the order that it was drawn."""
    lines = [letters[:1]] if letters else []
    for before, letter in pairwise(letters):
        if abs(letter.left - before.left) > 1 or abs(letter.top - before.top) > 2 * letter.size:
            lines.append([])
        lines[-1].append(letter)
    texts = ((line, "".join(letter.text for letter in line).strip()) for line in lines)
    return [
        Span(*around(line), text, line[0].size, line[0].bold, line[0].order, sideways=True, alone=True)
        for line, text in texts
        if text
    ]
