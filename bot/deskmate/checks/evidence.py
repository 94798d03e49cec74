"""Says whether a figure is backed by what the tools returned."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from deskmate.checks import vocabulary as words
from deskmate.checks.figures import Figure, find_figures

NTH = re.compile(rf"\b({'|'.join(words.ORDINALS)}) (day|week|month|year)\b", re.IGNORECASE)
_SPAN = re.compile(r"\b(hour|day|week|month|year)(?:ly|s)?\b|\b(annual|daily)", re.IGNORECASE)


@dataclass(frozen=True)
class Evidence:
    """One passage, tool result or message."""

    text: str

    @cached_property
    def figures(self) -> list[Figure]:
        # "The fourth day" backs "4 days".
        counted = (f"{words.ORDINALS.index(nth.lower()) + 1} {unit}" for nth, unit in NTH.findall(self.text))
        return find_figures(self.text) + find_figures("; ".join(counted))

    def backs(self, figure: Figure) -> bool:
        if figure.kind == "code":
            letters, digits = re.split(r"(?=\d)", str(figure.value), maxsplit=1)
            return bool(re.search(rf"\b{letters}[ -]?{digits}\b", self.text, re.IGNORECASE))
        if figure.kind == "amount" and figure.unit is None:
            return figure.value in self.numbers
        if figure.value == 1 and figure.spelled and figure.unit in self._spans:
            return True  # "For a year" may reword "annually".
        return any(self._agrees(figure, own) for own in self.figures)

    @cached_property
    def numbers(self) -> set[Decimal]:
        digits = {
            Decimal(part) for own in self.figures if own.kind != "amount" for part in re.findall(r"\d+", own.text)
        }
        return digits | {own.value for own in self.figures if isinstance(own.value, Decimal)}

    @cached_property
    def units(self) -> set[str]:
        return {own.unit for own in self.figures if own.kind == "amount" and own.unit}

    @cached_property
    def _spans(self) -> set[str]:
        return {
            span.lower() or ("day" if other.lower() == "daily" else "year") for span, other in _SPAN.findall(self.text)
        }

    @cached_property
    def _table_units(self) -> set[str]:
        """A table's cells are often bare numbers, with the unit in the header or the row's label."""
        cells = " ".join(line for line in self.text.lower().splitlines() if "|" in line)
        signs = {unit for sign, unit in words.SYMBOLS.items() if sign in cells}
        return signs | {words.UNITS[word] for word in re.findall(r"[a-z]+|%", cells) if word in words.UNITS}

    def _agrees(self, figure: Figure, own: Figure) -> bool:
        if (figure.kind, figure.value) != (own.kind, own.value):
            return False
        if figure.kind != "amount":
            return figure.unit is None or figure.unit == own.unit or (own.unit is None and figure.unit in self.text)
        if figure.counting and own.counting and figure.counting != own.counting:
            return False
        return any(same_unit(figure.unit, unit) for unit in ([own.unit] if own.unit else self._table_units))


def same_unit(claimed: str | None, known: str) -> bool:
    """A claim may be vaguer than its source: "$" for CAD, "degrees" for °C. A bare "$" is read as USD."""
    return (
        claimed == known
        or (claimed == "$" and known in words.DOLLARS)
        or (claimed == "USD" and known == "$")
        or (claimed == "°" and known in words.TEMPERATURES)
    )


@dataclass(frozen=True)
class Calculated:
    """A calculator's result. It has no unit of its own, so it may take those of its inputs."""

    value: Decimal
    units: frozenset[str]
    calendar_text: str = ""
    """For a count of working days: its whole result, which names dates and holidays."""

    def backs(self, figure: Figure) -> bool:
        if not isinstance(figure.value, Decimal):
            return False
        places = -int(figure.value.as_tuple().exponent)
        if abs(figure.value - self.value) * 2 > Decimal(10) ** -places:
            return False
        # A sum in weeks may be turned into days, and any ratio is a percentage.
        converts = figure.unit in words.DURATIONS and bool(self.units & words.DURATIONS)
        return figure.unit in (None, "%") or converts or any(same_unit(figure.unit, unit) for unit in self.units)


def units_of(number: Decimal, sources: Iterable[Evidence]) -> set[str]:
    units: set[str] = set()
    for source in sources:
        for own in source.figures:
            if own.value == number:
                units |= {own.unit} if own.unit else source._table_units
    return units
