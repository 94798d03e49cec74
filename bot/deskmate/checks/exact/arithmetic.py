"""Finds the rounding, conversion, sum or product by which a figure follows from known ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import chain, combinations, pairwise, product
from typing import Literal

from deskmate.checks.exact import vocabulary as words
from deskmate.checks.exact.figures import Figure, find_figures
from deskmate.checks.exact.sources import Source, rounds_to, same_unit

Step = Literal["rounding", "conversion", "sum", "product", "guess"]
"""A guess is arithmetic that gives the figure, though nothing shows that it was meant."""

_FACTORS = {
    ("hour", "minute"): "60",
    ("day", "hour"): "8 24",
    ("week", "hour"): "40",
    ("week", "day"): "5 7",
    ("month", "day"): "30",
    ("month", "week"): "4 4.345",
    ("year", "day"): "365",
    ("year", "week"): "52",
    ("year", "month"): "12",
    ("mile", "km"): "1.609344",
    ("inch", "mm"): "25.4",
} | {(currency, "cent"): "100" for currency in words.CURRENCIES}
_ROUND_STEPS = tuple(map(Decimal, (1, 5, 10, 50, 100, 500, 1000)))
_MOST_ROUNDING = Decimal("0.1")
_SMALL_COUNTS = tuple(map(Decimal, range(2, 13)))
_PERIODS_IN_A_YEAR = (12, 26, 52)
_LARGEST = 10**12
_MOST_TERMS = 40
"""Of one unit. Sums of more would give any number by chance."""
_MOST_SHOWN, _MOST_LEGS = 6, 4


@dataclass(frozen=True)
class Amount:
    value: Decimal
    unit: str | None
    period: str | None = None
    countable: bool = False
    """Whether it may be multiplied by a count that code cannot read, as in a fare for "me and my wife"."""


@dataclass(frozen=True)
class Derivation:
    value: Decimal
    step: Step
    operands: tuple[Decimal, ...]
    error: Decimal = Decimal(0)
    """The share by which the figure is off, where that is more than its last digit explains."""


@dataclass(frozen=True)
class Operands:
    """What a figure may be worked out from."""

    amounts: Sequence[Amount]
    counts: Sequence[Decimal]
    """What an amount may be multiplied or divided by: the asker's numbers, and the sentence's own."""
    nights: Sequence[Decimal]
    """The lengths of a trip, which multiply only a price for one day or night."""
    rates: Sequence[tuple[str, str, Decimal]]
    """From one currency to another, where a source gives an amount in both."""
    shown: Sequence[Amount]
    """The sourced prices that the reply itself gives, each as often as it gives it."""
    by_result: Sequence[Sequence[Amount]]
    """The amounts of each tool result, such as the fares of each leg of a trip."""


def derive(figure: Figure, known: Operands) -> Derivation | None:
    """The simplest derivation. A figure whose unit was not read may have any known one."""
    units = [figure.unit] if figure.unit else list(dict.fromkeys(amount.unit for amount in known.amounts))
    rough: Derivation | None = None
    for number in (number for number in figure.numbers if 0 < abs(number) < _LARGEST):
        for unit in units:
            for found in _candidates(replace(figure, readings=(number,), unit=unit), known):
                error = abs(found.value - number) / (abs(found.value) or 1)
                if rounds_to(found.value, number) and (error <= _MOST_ROUNDING or unit in words.TEMPERATURES):
                    return rough if rough and found.step == "guess" else found
                if not rough and error <= _MOST_ROUNDING and _is_round_for(number, found, unit):
                    rough = replace(found, error=error)
    return rough


def exchange_rates(results: Sequence[Source], passages: Sequence[Source]) -> Iterator[tuple[str, str, Decimal]]:
    """From one line of a tool result, such as "CAD 640 (about £320)", or from a passage's "1 GBP = 1.17 EUR"."""
    for source in (*results, *passages):
        for line in source.text.splitlines():
            money = [own for own in find_figures(line, source.language) if own.unit in words.CURRENCIES]
            for old, new in pairwise((own.unit or "", own.numbers[0]) for own in money):
                if old[0] != new[0] and old[1] and new[1] and (source in results or 1 in (old[1], new[1])):
                    yield from ((old[0], new[0], new[1] / old[1]), (new[0], old[0], old[1] / new[1]))


def _is_round_for(number: Decimal, found: Derivation, unit: str | None) -> bool:
    """Prices and measures are rounded to tens and hundreds. An allowance of 28 days is not."""
    if found.step == "guess" or (unit in (*words.DURATIONS, "%", None) and found.value < 100):
        return False
    return any(number % step == 0 and abs(number - found.value) < step for step in _ROUND_STEPS)


def _candidates(figure: Figure, known: Operands) -> Iterator[Derivation]:
    # The figure's own value is no operand: had it fitted, it would have been traced already.
    usable = [a for a in dict.fromkeys(known.amounts) if a.value != figure.value and abs(a.value) < _LARGEST]
    own = [a for a in usable if same_unit(figure.unit, a.unit)][:_MOST_TERMS]
    terms = [a for a in own if not figure.period or a.period in (None, figure.period)]
    converted = [found for a in usable for found in _conversions(a, figure, known)][:_MOST_TERMS]
    yield from (Derivation(a.value, "rounding", (a.value,)) for a in terms)
    yield from converted
    for a, b in combinations(terms, 2):
        yield from (Derivation(v, "sum", (a.value, b.value)) for v in (a.value + b.value, abs(a.value - b.value)))
    counts = [n for n in dict.fromkeys(known.counts) if n not in (0, 1, figure.value) and n < _LARGEST][:_MOST_TERMS]
    shares = [a.value / 100 for a in usable if a.unit == "%"]
    products = [Derivation(a.value * n, "product", (a.value, n)) for a in own for n in (*counts, *shares)]
    daily = [a for a in own if a.period in ("day", "night")]
    products += [Derivation(a.value * n, "product", (a.value, n)) for a in daily for n in known.nights]
    yield from products
    if figure.unit in words.CURRENCIES:  # A trip's total: fares for some people, and a room for some nights.
        parts = [*(Derivation(a.value, "sum", (a.value,)) for a in terms), *products][: 2 * _MOST_TERMS]
        for first, second in combinations(parts, 2):
            for value in (first.value + second.value, abs(first.value - second.value)):
                if first.operands[0] != second.operands[0]:
                    yield Derivation(value, "sum", first.operands + second.operands)
        yield from _longer_sums(figure, terms, known)
    for a in own:
        yield from (Derivation(a.value / n, "product", (a.value, n)) for n in counts)
    yield from (Derivation(value, "guess", ()) for value in _guesses(figure, own, usable, converted, counts))


def _longer_sums(figure: Figure, terms: list[Amount], known: Operands) -> Iterator[Derivation]:
    """Of three or more prices. Two legs of a trip may well cost the same."""
    values = {a.value for a in terms}

    def prices(amounts: Sequence[Amount]) -> list[Decimal]:
        return [a.value for a in amounts if same_unit(figure.unit, a.unit) and a.value in values]

    shown = prices(known.shown)[:_MOST_SHOWN]
    groups = [combinations(prices(terms)[:12], 3), *(combinations(shown, n) for n in range(3, len(shown) + 1))]
    yield from (Derivation(sum(parts, Decimal(0)), "sum", parts) for parts in chain(*groups))
    lists = [list(dict.fromkeys(prices(own)))[:_MOST_SHOWN] for own in known.by_result if prices(own)]
    if 3 <= len(lists) <= _MOST_LEGS:
        yield from (Derivation(sum(parts, Decimal(0)), "guess", ()) for parts in product(*lists))


def _conversions(amount: Amount, figure: Figure, known: Operands) -> Iterator[Derivation]:
    values = [amount.value * factor for factor in _factors(amount.unit, figure.unit)]
    values += [
        amount.value * rate for old, new, rate in known.rates if old == amount.unit and same_unit(figure.unit, new)
    ]
    values += [amount.value * 9 / 5 + 32] if (amount.unit, figure.unit) == ("°C", "°F") else []
    values += [(amount.value - 32) * 5 / 9] if (amount.unit, figure.unit) == ("°F", "°C") else []
    if figure.period and amount.period not in (None, figure.period):  # £1,200 a year is £100 a month.
        values += [amount.value] if same_unit(figure.unit, amount.unit) else []
        values = [value * factor for value in values for factor in _factors(figure.period, amount.period)]
    yield from (Derivation(value, "conversion", (amount.value,)) for value in values)


def _factors(old: str | None, new: str | None) -> list[Decimal]:
    """How many of the new unit make one of the old."""
    up, down = (_FACTORS.get((a or "", b or ""), "").split() for a, b in ((old, new), (new, old)))
    return [*map(Decimal, up), *(1 / Decimal(factor) for factor in down)]


def _guesses(
    figure: Figure, own: list[Amount], known: list[Amount], converted: list[Derivation], counts: list[Decimal]
) -> Iterator[Decimal]:
    others = [a.value for a in known if a.value and not same_unit(figure.unit, a.unit)][:_MOST_TERMS]
    for amount in own:
        yield from (amount.value * n for n in (*others, *(_SMALL_COUNTS if amount.countable else ())))
        yield from (amount.value + found.value for found in converted)  # 2 h 45 min
        yield from (amount.value * n / 5 for n in counts if n < 5)  # Pro rata, for so many days a week.
        yield from (amount.value * n / whole for n in counts for whole in (12, 40) if n < whole and amount.period)
        if bool(amount.period) != bool(figure.period):  # One of the two periods was not read.
            yield from (value for n in _PERIODS_IN_A_YEAR for value in (amount.value * n, amount.value / n))
        yield from [100 - amount.value] if figure.unit == "%" else []
    for found in converted:
        yield from (found.value * n for n in counts)
    if figure.unit == "%":
        yield from (100 * part / whole for part in counts for whole in others if part < whole)
    elif not own or figure.unit in words.CURRENCIES:  # A table's bare cells, or a rate in another currency.
        plain = [a.value for a in known if a.unit is None and a.value][:_MOST_TERMS]
        yield from (a * n for a in plain for n in counts)
        money = [a.value for a in known if a.unit in words.CURRENCIES and a not in own][:_MOST_TERMS]
        yield from (value for a in money for n in plain if n % 1 for value in (a * n, a / n))
