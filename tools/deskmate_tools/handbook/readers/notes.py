"""Keeps footnote marks apart from figures, and moves each note to the text that refers to it."""

import re
from collections import defaultdict
from dataclasses import replace

from deskmate_tools.handbook.readers.content import Block

_START, _END = "\ue9f0", "\ue9f1"  # From the private use area.
_RAISED = re.compile(f"{_START}([^{_START}{_END}]*){_END}")
_LEADING = re.compile(rf"\s*(?:- )?{_RAISED.pattern}[.):]?\s*(?=\S)")
_LABEL = r"\d{1,3}|[a-z]|[ivx]{1,4}|[*†‡§]{1,3}"
_LABELS = re.compile(rf"[\[(]?((?:{_LABEL})(?:\s*,\s*(?:{_LABEL}))*)[\])]?")
_UNIT = re.compile(r"(?:\b|\d)(?:[ckm]?m|ft|yd)$")
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_TYPED = re.compile(f"[{_SUPERSCRIPTS}]+")
_TO_DIGITS = str.maketrans(_SUPERSCRIPTS, "0123456789")


def raised(text: str) -> str:
    """Wraps text that is set above the line, for `place_notes` to interpret."""
    return f"{_START}{text}{_END}"


def is_note(text: str) -> bool:
    """Whether the text starts with a raised mark, as a footnote does."""
    return bool(_LEADING.match(text))


def marks(text: str) -> list[str]:
    return [label for found in _RAISED.finditer(text) for label in _labels(found)]


def place_notes(blocks: list[Block]) -> list[Block]:
    """A mark becomes "(note 1)". Its note follows in the same block, so that no passage has one without the other."""
    for block in blocks:
        block.text, block.table_header = _with_typed_marks(block.text), _with_typed_marks(block.table_header)
    referring: defaultdict[str, list[Block]] = defaultdict(list)
    answered: set[str] = set()
    notes: defaultdict[int, list[Block]] = defaultdict(list)
    kept = []
    for block in blocks:
        leading = None if block.level else _LEADING.match(block.text)
        if leading and (labels := _labels(_RAISED.search(block.text))):
            block.text = f"Note {labels[0]}: {block.text[leading.end() :]}"
            if referring[labels[0]]:
                for other in referring[labels[0]]:
                    notes[id(other)].append(block)
                answered.add(labels[0])
                continue
        for label in dict.fromkeys(marks(block.table_header + block.text)):
            if label in answered:  # Numbering has started again.
                answered.remove(label)
                referring[label].clear()
            referring[label].append(block)
        kept.append(block)
    return [placed for block in kept for placed in _with_notes(block, notes[id(block)])]


def _with_notes(block: Block, notes: list[Block]) -> list[Block]:
    in_header = marks(block.table_header)
    block.text, block.table_header = _shown(block.text), _shown(block.table_header)
    block.label = _shown(block.label)
    if block.level:
        return [block, *(replace(note, text=_shown(note.text), listed=False, depth=block.depth) for note in notes)]
    above = ""
    for note in notes:
        text = " ".join(_shown(note.text).split())
        block.links = [*block.links, *note.links]
        if any(text.startswith(f"Note {label}:") for label in in_header):
            above += f"{text}\n\n"
        elif block.table_header:
            block.text = f"{block.text.removesuffix(' |')} {text.replace('|', '/')} |"
        else:
            block.text += f"\n{text}"
    block.table_header = above + block.table_header
    return [block]


def _with_typed_marks(text: str) -> str:
    if text.isascii():
        return text
    text = text.replace(f"]{_END}{_START}[", ",").replace(_END + _START, "")  # One mark can come in several runs.
    return _TYPED.sub(lambda typed: raised(typed[0].translate(_TO_DIGITS)), text)


def _labels(found: re.Match[str] | None) -> list[str]:
    """The notes that raised text refers to. The endings of "1st" and "2e", "m²" and a fraction's top refer to none."""
    if not found or not (labels := _LABELS.fullmatch(found[1].strip())):
        return []
    before, after = found.string[max(found.start() - 4, 0) : found.start()], found.string[found.end() :][:2]
    is_ordinal = found[1] in ("e", "o") and before[-1:].isdigit()
    is_power = found[1] in ("2", "3") and _UNIT.search(before)
    return [] if is_ordinal or is_power or re.match(r"[/\u2044][\d₀-₉]", after) else re.split(r"\s*,\s*", labels[1])


def _shown(text: str) -> str:
    def one(found: re.Match[str]) -> str:
        before = found.string[max(found.start() - 4, 0) : found.start()]
        gap = " " if before[-1:].strip() else ""
        if labels := _labels(found):
            after = " " if found[1].endswith(" ") or found.string[found.end() :][:1].isalnum() else ""
            return f"{gap}(note {', '.join(labels)}){after}"
        if found[1] in ("2", "3") and _UNIT.search(before):
            return _SUPERSCRIPTS[int(found[1])]
        return gap + found[1] if found[1][:1].isdigit() else found[1]

    return _RAISED.sub(one, text).replace(_START, " ").replace(_END, "") if _START in text or _END in text else text
