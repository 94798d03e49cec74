"""The figures that one reply may use: those of its sources, of the asker, and of calculations from both."""

from decimal import Decimal

from deskmate.checks.evidence import Evidence
from deskmate.checks.exact import vocabulary as words
from deskmate.checks.exact.figures import Figure
from deskmate.checks.exact.sources import Calculated, Source, units_of
from deskmate_domains.contract import Computed

PLAIN_CONSTANTS = frozenset(map(Decimal, ("0 0.5 1 2 4 5 7 8 12 24 52 60 100 365").split()))
"""Numbers that a calculation may use without a source: halves, and the calendar's and the clock's own."""


class Known:
    def __init__(self, reply: str, evidence: Evidence) -> None:
        self._seen = {number: Source(passage.full_text) for number, passage in evidence.passages.items()}
        self.today = evidence.today
        self.passages = [Source(f"{p.full_text}\n{p.remarks}") for p in evidence.behind(reply).values()]
        self.results = list(map(Source, evidence.results))
        self.sources = [*self.passages, *self.results, *map(Source, evidence.given)]
        self.asker = list(map(Source, evidence.asked))
        self.errors = [Source(call.result.text) for call in evidence.calls if call.outcome == "error"]
        self.calculated: list[Calculated] = []
        """The results whose inputs all have a source."""
        self.strays: dict[Decimal | str, Decimal] = {}
        """For each other result, an input that has none."""
        self._inputs: set[Decimal] = set()
        self._today = Source(f"{evidence.today}")
        for call in evidence.calls:
            if call.result.computed:
                self._add_calculation(call.result.computed, call.result.text)

    def states(self, figure: Figure) -> bool:
        backers: list[Source | Calculated] = [*self.sources, *self.calculated]
        if figure.kind == "date":  # An error repeats the dates that it has no data for, and the reply may say so.
            backers += [self._today, *self.errors]
        is_this_year = figure.value == self.today.year and not figure.unit
        return is_this_year or any(backer.backs(figure) for backer in backers)

    def asker_gave(self, figure: Figure) -> bool:
        """With its unit, or as a bare number."""
        given = (own for message in self.asker for own in message.figures if own.unit in (None, figure.unit))
        return any(set(own.readings) & set(figure.readings) for own in given) or any(
            message.backs(figure) for message in self.asker
        )

    def fed_calculate(self, figure: Figure) -> bool:
        """Whether it is the asker's figure or a plain constant, and an input to a sound calculation."""
        if self._inputs.isdisjoint(figure.numbers):
            return False
        is_working = figure.value in PLAIN_CONSTANTS and figure.unit not in words.CURRENCIES
        return self.asker_gave(figure) or (is_working and not any(s.contradicts(figure) for s in self.sources))

    def uncited_holder(self, figure: Figure) -> int | None:
        """Told that a true figure has no source, a model gives up. A bare number is too common to point to."""
        if figure.kind == "amount" and not figure.unit:
            return None
        return next((number for number, passage in self._seen.items() if passage.backs(figure)), None)

    def _add_calculation(self, computed: Computed, text: str) -> None:
        sources = [*self.sources, *self.asker, self._today]
        known = {number for source in sources for number in source.numbers} | {one.value for one in self.calculated}
        hundredths = (own for source in sources for own in source.figures if own.unit in ("%", "cent"))
        fractions = {n / 100: own.unit or "" for own in hundredths for n in own.numbers}
        known |= fractions.keys()
        value, inputs = computed.value or Decimal(0), computed.inputs
        if stray := [n for n in inputs if n not in known and n not in PLAIN_CONSTANTS]:
            self.strays[value] = stray[0]
        elif computed.counts_days or not known.isdisjoint(inputs):
            units = {unit for n in inputs for unit in units_of(n, sources)} | {
                fractions[n] for n in inputs if n in fractions
            }
            units |= {unit for earlier in self.calculated if earlier.value in inputs for unit in earlier.units}
            self._inputs.update(inputs)
            if computed.counts_days:  # Its result also names dates and holidays.
                units.add("day")
                self.sources.append(Source(text))
            self.calculated.append(Calculated(value, frozenset(units)))
