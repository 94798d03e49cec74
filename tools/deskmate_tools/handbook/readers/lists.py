"""Nests list items that a file only indents."""

import re

_NEAR = 7
"""In points. Numbers that are aligned on their right start this far apart."""
_CLAUSE = re.compile(r"\d+(?:\.\d+)+|\d+(?=[.)] )")


def clause_depth(text: str) -> int:
    """1 for "4. Pay", 2 for "4.1 Overtime", and 0 without a number."""
    return found[0].count(".") + 1 if (found := _CLAUSE.match(text)) else 0


def _marker(text: str) -> str:
    """The same for every item of one list."""
    return re.sub(r"\d+", "1", re.sub(r"[a-z]+(?=[.)])", "a", text.split()[0] if text[0].isalnum() else text[0]))


class Outline:
    """The items that the next one may lie in, each with where it starts."""

    def __init__(self) -> None:
        self._open: list[tuple[float, str]] = []

    def add(self, left: float, text: str) -> int:
        """How many items this one lies in. The text starts with its bullet or number."""
        while self._open and self._open[-1][0] > left + _NEAR:
            self._open.pop()
        level = [n for n, (start, _) in enumerate(self._open) if start >= left - _NEAR]
        peer = next((n for n in level if _marker(self._open[n][1]) == _marker(text)), None)
        if peer is not None:
            del self._open[peer:]
        elif level:  # With no indent, only a colon or a longer clause number shows a list inside a list.
            above = self._open[-1][1]
            if not above.endswith(":") and not 0 < clause_depth(above) < clause_depth(text):
                del self._open[level[0] :]
        self._open.append((left, text))
        return len(self._open) - 1

    def extend(self, text: str) -> None:
        """The last item runs on."""
        if self._open:
            self._open[-1] = self._open[-1][0], f"{self._open[-1][1]} {text}"

    def holding(self, left: float) -> int:
        """How many items a paragraph is indented under. The others end."""
        self._open = [item for item in self._open if item[0] < left - _NEAR]
        return len(self._open)

    def has(self, left: float, text: str) -> bool:
        return any(abs(start - left) < _NEAR and _marker(other) == _marker(text) for start, other in self._open)

    def move(self, left: float, text: str) -> None:
        """The list goes on in another column, where this item is level with the last one that is marked like it."""
        peers = [start for start, other in self._open if _marker(other) == _marker(text)]
        self._open = [(start + left - peers[-1], other) for start, other in self._open] if peers else []
