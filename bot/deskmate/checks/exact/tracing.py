"""Finds the figures in a reply that come from no source, not from the asker, and from no calculation with those."""

from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property

from deskmate.checks.evidence import Evidence
from deskmate.checks.exact import vocabulary as words
from deskmate.checks.exact.arithmetic import Amount, Operands, exchange_rates, may_derive, measures
from deskmate.checks.exact.calendar import distances
from deskmate.checks.exact.doubts import may_be_spelled_out, may_follow
from deskmate.checks.exact.figures import Figure, find_figures, stated_figures
from deskmate.checks.exact.known import Known
from deskmate.checks.exact.sources import Source
from deskmate.checks.language import language_of
from deskmate.checks.reply import read_sentences
from deskmate.checks.verdict import NO_SOURCE, Problem

_MOST_DERIVED = 30
"""Figures in one reply that arithmetic is tried on. Any more are left to the judge."""
_COST_OF_A_FAULT = 5
"""A reply with a wrong figure has failed, and a few more are enough for its retry."""
_MOST_RATES = 12


def figure_problems(reply: str, evidence: Evidence) -> Iterator[Problem]:
    return _Tracer(reply, evidence).problems() if stated_figures(reply) else iter(())


class _Tracer:
    def __init__(self, reply: str, evidence: Evidence) -> None:
        self._known, self._language = Known(reply, evidence), language_of(reply)
        self._sentences = [sentence.text for sentence in read_sentences(reply)]
        self._figures = [find_figures(sentence, self._language) for sentence in self._sentences]
        self._worked_out: list[Amount] = []
        """The reply's own results so far, on which a later one may build."""
        self._attempts = 0

    def problems(self) -> Iterator[Problem]:
        for position, sentence in enumerate(self._sentences):
            for figure in stated_figures(sentence, self._language):
                if fault := self._fault(figure, position):
                    self._attempts += _COST_OF_A_FAULT
                    yield Problem(kind=NO_SOURCE, detail=f'"{figure.text}" {fault}.', sentence=position)

    def _fault(self, figure: Figure, position: int) -> str | None:
        """Why it is certainly wrong, for the retry."""
        known = self._known
        if known.states(figure) or known.fed_calculate(figure) or known.asker_gave(figure):
            return None
        if self._attempts >= _MOST_DERIVED:
            return None
        if (stray := known.strays.get(figure.value)) is not None and not may_be_spelled_out(stray, known):
            return f"was calculated from {stray}, which is in no cited passage"
        if stray is not None or any(source.may_back(figure) for source in known.sources):
            return None
        if figure.kind == "amount" and self._may_derive(figure, position):
            self._worked_out.append(Amount(figure.numbers[0], figure.unit, figure.period))
            return None
        rival = next(filter(None, (source.contradicts(figure) for source in known.sources)), None)
        if not rival and may_follow(figure, known, self._language):
            return None
        if rival and rival.period and figure.period not in (None, rival.period):
            return f"is per {rival.period} in its source, not per {figure.period}"
        if holder := known.uncited_holder(figure):
            return f"is in passage [{holder}], which you did not cite. Cite it if it applies"
        return "is in no cited passage or tool result, with that unit"

    def _may_derive(self, figure: Figure, position: int) -> bool:
        known = self._known
        self._attempts += 1
        if any(measures(figure, distance) for distance in self._distances):
            return True
        amounts = [
            *self._worked_out,
            *(amount for source in (*known.sources, *known.asker) for amount in self._amounts(source)),
            *(Amount(result.value, unit) for result in known.calculated for unit in sorted(result.units)),
        ]
        counters = [*self._figures[position], *(own for message in known.asker for own in message.figures)]
        counts = [number for own in counters if own.unit not in words.CURRENCIES for number in own.numbers]
        durations = [*(one for one in amounts if one.unit in words.DURATIONS and not one.period), *self._distances]
        prices = (own for figures in self._figures for own in figures if own.unit in words.CURRENCIES)
        shown = [Amount(own.numbers[0], own.unit, own.period) for own in prices if known.states(own)]
        by_result = [list(self._amounts(result)) for result in known.results]
        return may_derive(figure, Operands(amounts, counts, durations, self._rates, shown, by_result))

    @cached_property
    def _distances(self) -> list[Amount]:
        known = self._known
        spoken = [own for figures in (*self._figures, *(one.figures for one in known.asker)) for own in figures]
        return [Amount(*one) for one in sorted(distances([*known.sources, *known.asker], spoken, known.today))]

    @cached_property
    def _rates(self) -> list[tuple[str, str, Decimal]]:
        return list(dict.fromkeys(exchange_rates(self._known.results, self._known.passages)))[:_MOST_RATES]

    def _amounts(self, source: Source) -> Iterator[Amount]:
        counts_unread = "other" in (self._language, *(message.language for message in self._known.asker))
        for own in (*source.figures, *source.worded):
            is_price = source in self._known.results or own.period in ("hour", "day", "night")
            countable = is_price or (counts_unread and not own.period)
            for unit in [own.unit] if own.unit else [*sorted(source.table_units), None]:
                yield from (Amount(n, unit, own.period, countable and unit in words.CURRENCIES) for n in own.numbers)
