"""Traces each figure in a reply to a source, to the asker, or to a calculation from those."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal

from deskmate.checks.evidence import Evidence
from deskmate.checks.exact import vocabulary as words
from deskmate.checks.exact.arithmetic import Amount, Derivation, Operands, derive, exchange_rates
from deskmate.checks.exact.calendar import trip_lengths
from deskmate.checks.exact.doubts import may_be_spelled_out, may_follow
from deskmate.checks.exact.figures import Figure, find_figures
from deskmate.checks.exact.known import Known
from deskmate.checks.exact.sources import Source
from deskmate.checks.language import language_of
from deskmate.checks.reply import read_sentences

_MOST_DERIVED = 30
"""Figures in one reply that arithmetic is tried on. Any more are left undecided."""
_COST_OF_A_FAULT = 5
"""A reply with a wrong figure has failed, and a few more are enough for its retry."""
_MOST_RATES = 12

Origin = Literal["source", "derived", "asker", "undecided", "none"]
"""Only "none" is certainly wrong."""


@dataclass(frozen=True)
class Trace:
    figure: Figure
    sentence: int
    origin: Origin
    derivation: Derivation | None = None
    why: str = "is in no cited passage or tool result, with that unit"
    """For the retry, should the figure be rejected."""


def trace_figures(reply: str, evidence: Evidence) -> list[Trace]:
    """Of the figures in digits, and those in English words that have a unit."""
    return list(_Tracer(reply, evidence).traces())


class _Tracer:
    def __init__(self, reply: str, evidence: Evidence) -> None:
        self._known, self._language = Known(reply, evidence), language_of(reply)
        self._sentences = [find_figures(sentence.text, self._language) for sentence in read_sentences(reply)]
        self._worked_out: list[Amount] = []
        """The reply's own results so far, on which a later one may build."""
        self._attempts = 0

    def traces(self) -> Iterator[Trace]:
        for position, figures in enumerate(self._sentences):
            for figure in (figure for figure in figures if figure.unit or not figure.spelled):
                yield (trace := self._trace(figure, position))
                self._attempts += _COST_OF_A_FAULT if trace.origin == "none" else 0

    def _trace(self, figure: Figure, position: int) -> Trace:
        known = self._known
        if known.states(figure) or known.fed_calculate(figure):
            return Trace(figure, position, "source")
        if self._attempts >= _MOST_DERIVED:
            return Trace(figure, position, "undecided")
        rival = next(filter(None, (source.contradicts(figure) for source in known.sources)), None)
        found = self._derive(figure, position)
        if known.asker_gave(figure):
            # Only a source's own figure in another unit makes it more than the asker's. A sum may be chance.
            converted = found and found.step == "conversion" and not found.error and known.has_all(found.operands)
            why = "comes only from the asker, so it cannot be stated as a fact"
            return Trace(figure, position, "derived" if converted else "asker", found, why)
        if (stray := known.strays.get(figure.value)) is not None:
            why = f"was calculated from {stray}, which is in no cited passage"
            return Trace(figure, position, "undecided" if may_be_spelled_out(stray, known) else "none", why=why)
        if found:
            self._worked_out.append(Amount(figure.numbers[0], figure.unit, figure.period))
        if found and found.step != "guess" and (not rival or found.step == "conversion"):
            return Trace(figure, position, "derived", found)
        doubt = figure.spelled or any(s.may_back(figure) for s in known.sources)
        doubt = doubt or (not rival and (found is not None or may_follow(figure, known, self._language)))
        origin: Origin = "undecided" if doubt else "none"
        if rival and rival.period and figure.period not in (None, rival.period):
            return Trace(figure, position, origin, why=f"is per {rival.period} in its source, not per {figure.period}")
        if holder := known.uncited_holder(figure):
            why = f"is in passage [{holder}], which you did not cite. Cite it if it applies"
            return Trace(figure, position, origin, why=why)
        return Trace(figure, position, origin)

    def _derive(self, figure: Figure, position: int) -> Derivation | None:
        known = self._known
        self._attempts += 1
        if figure.kind != "amount":
            return None
        lengths = sorted(trip_lengths([*known.results, *known.asker], known.today))
        if any(number in figure.numbers and figure.unit in (unit, None) for number, unit in lengths):
            return Derivation(figure.numbers[0], "conversion", ())
        amounts = [
            *self._worked_out,
            *(amount for source in (*known.sources, *known.asker) for amount in self._amounts(source)),
            *(Amount(result.value, unit) for result in known.calculated for unit in sorted(result.units)),
        ]
        counters = [*self._sentences[position], *(own for message in known.asker for own in message.figures)]
        counts = [number for own in counters if own.unit not in words.CURRENCIES for number in own.numbers]
        prices = (own for figures in self._sentences for own in figures if own.unit in words.CURRENCIES)
        shown = [Amount(own.numbers[0], own.unit, own.period) for own in prices if known.states(own)]
        by_result = [list(self._amounts(result)) for result in known.results]
        nights = [number for number, _ in lengths]
        return derive(figure, Operands(amounts, counts, nights, self._rates, shown, by_result))

    @cached_property
    def _rates(self) -> list[tuple[str, str, Decimal]]:
        return list(dict.fromkeys(exchange_rates(self._known.results, self._known.passages)))[:_MOST_RATES]

    def _amounts(self, source: Source) -> Iterator[Amount]:
        counts_unread = "other" in (self._language, *(message.language for message in self._known.asker))
        for own in source.figures:
            is_price = source in self._known.results or own.period in ("hour", "day", "night")
            countable = is_price or (counts_unread and not own.period)
            for unit in [own.unit] if own.unit else [*sorted(source.table_units), None]:
                yield from (Amount(n, unit, own.period, countable and unit in words.CURRENCIES) for n in own.numbers)
