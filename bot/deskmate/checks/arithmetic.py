"""Says whether a figure follows from known ones: by rounding, converting, adding, multiplying or the calendar."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from itertools import chain, combinations, pairwise, permutations, product

from deskmate.checks.figures import CURRENCIES, DURATIONS, MONTH_WORDS, MONTHS, TEMPERATURES, Figure, find_figures
from deskmate.checks.sources import Source, rounds_to, same_unit
from deskmate_tools.text import content_words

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
} | {(currency, "cent"): "100" for currency in CURRENCIES}
_LONGER = {("minute", "hour"): 60, ("day", "week"): 7, ("day", "month"): 30}
_ROUND_STEPS = tuple(map(Decimal, (1, 5, 10, 50, 100, 500, 1000)))
_MOST_ROUNDING = Decimal("0.1")
_SMALL_COUNTS = tuple(map(Decimal, range(2, 13)))
_PERIODS_IN_A_YEAR = (12, 26, 52)
_LARGEST = 10**12
_MOST_TERMS = 40
"""Of one unit. Sums of more would give any number by chance."""
_MOST_SHOWN, _MOST_RESULTS = 6, 4

_NEAR = timedelta(14)
"""As far as "next Friday" reaches."""
_DAYS_IN = {"day": 1, "night": 1, "week": 7, "month": 30, "year": 365}
_DAY = 24 * 60
_MOST_MOMENTS = 30
_FIRST_YEAR, _LAST_YEAR = 1900, 2100
_MINUTES_IN = {"minute": 1, "hour": 60}


@dataclass(frozen=True)
class Amount:
    value: Decimal
    unit: str | None
    period: str | None = None
    countable: bool = False
    """Whether it may be multiplied by a count that code cannot read, as in a fare for "me and my wife"."""


@dataclass(frozen=True)
class Operands:
    """What a figure may be worked out from."""

    amounts: Sequence[Amount]
    counts: Sequence[Decimal]
    """What an amount may be multiplied or divided by: the asker's numbers, and the sentence's own."""
    durations: Sequence[Amount]
    """What a rate may be multiplied by: those that are stated, and the distances between dates and times."""
    rates: Sequence[tuple[str, str, Decimal]]
    """From one currency to another, where a source gives an amount in both."""
    shown: Sequence[Amount]
    """The sourced prices that the reply itself gives, each as often as it gives it."""
    by_result: Sequence[Sequence[Amount]]
    """The amounts of each tool result. A total may take one from each."""


def may_derive(figure: Figure, known: Operands) -> bool:
    """A figure whose unit was not read may have any known one."""
    units = [figure.unit] if figure.unit else list(dict.fromkeys(amount.unit for amount in known.amounts))
    for number, unit in product((n for n in figure.numbers if 0 < abs(n) < _LARGEST), units):
        for value, may_be_rough in _candidates(replace(figure, readings=(number,), unit=unit), known):
            close = abs(value - number) <= _MOST_ROUNDING * (abs(value) or 1)
            if rounds_to(value, number) and (close or unit in TEMPERATURES):
                return True
            if close and may_be_rough and _is_round_for(number, value, unit):
                return True
    return False


def measures(figure: Figure, distance: Amount) -> bool:
    """Whether it is that distance between two dates or times, as it is or rounded to a longer unit."""
    if figure.unit in (None, distance.unit):
        return distance.value in figure.numbers
    size = _LONGER.get((distance.unit or "", figure.unit or ""))
    return any(size and number and rounds_to(distance.value / size, number) for number in figure.numbers)


def exchange_rates(results: Sequence[Source], passages: Sequence[Source]) -> Iterator[tuple[str, str, Decimal]]:
    """From one line of a tool result, such as "CAD 640 (about £320)", or from a passage's "1 GBP = 1.17 EUR"."""
    for source in (*results, *passages):
        for line in source.text.splitlines():
            money = [own for own in find_figures(line, source.language) if own.unit in CURRENCIES]
            for old, new in pairwise((own.unit or "", own.numbers[0]) for own in money):
                if old[0] != new[0] and old[1] and new[1] and (source in results or 1 in (old[1], new[1])):
                    yield from ((old[0], new[0], new[1] / old[1]), (new[0], old[0], old[1] / new[1]))


def _is_round_for(number: Decimal, value: Decimal, unit: str | None) -> bool:
    """Prices and measures are rounded to tens and hundreds. An allowance of 28 days is not."""
    if unit in (*DURATIONS, "%", None) and value < 100:
        return False
    return any(number % step == 0 and abs(number - value) < step for step in _ROUND_STEPS)


def _candidates(figure: Figure, known: Operands) -> Iterator[tuple[Decimal, bool]]:
    """Each value, and whether it may be given roughly. Far-fetched ones may not, or any number would be near one."""
    # The figure's own value is no operand: had it fitted, it would have been traced already.
    usable = [a for a in dict.fromkeys(known.amounts) if a.value != figure.value and abs(a.value) < _LARGEST]
    own = [a for a in usable if same_unit(figure.unit, a.unit)][:_MOST_TERMS]
    terms = list(dict.fromkeys(a.value for a in own if not figure.period or a.period in (None, figure.period)))
    converted = list(dict.fromkeys(value for a in usable for value in _conversions(a, figure, known)))
    counts = [n for n in dict.fromkeys(known.counts) if n not in (0, 1, figure.value) and n < _LARGEST][:_MOST_TERMS]
    shares = [a.value / 100 for a in usable if a.unit == "%"]
    products = [(a.value, n) for a in own for n in (*counts, *shares)]
    products += [(a.value, n) for a in own if a.period for n in _counted_in(a.period, known.durations)]
    plain = chain(
        terms,
        converted,
        (value for a, b in combinations(terms, 2) for value in (a + b, abs(a - b))),
        (value * n for value, n in products),
        _totals(figure, terms, products, known) if figure.unit in CURRENCIES else (),
        (a.value / n for a in own for n in counts),
    )
    yield from ((value, True) for value in plain)
    yield from ((value, False) for value in _guesses(figure, own, usable, converted[:_MOST_TERMS], counts))
    if figure.unit in CURRENCIES:
        priced = filter(None, (_prices(figure, amounts) for amounts in known.by_result))
        lists = [list(dict.fromkeys(prices))[:_MOST_SHOWN] for prices in priced]
        if 3 <= len(lists) <= _MOST_RESULTS:
            yield from ((sum(parts, Decimal(0)), False) for parts in product(*lists))


def _counted_in(period: str, durations: Sequence[Amount]) -> list[Decimal]:
    """How many of a rate's periods each duration has. Months and years are counted in each other."""
    same = [one.value for one in durations if one.unit == period or {one.unit, period} == {"day", "night"}]
    near = (one for one in durations if {one.unit, period} in ({"month", "year"}, {"minute", "hour"}))
    others = [one.value * factor for one in near for factor in _factors(one.unit, period)]
    return list(dict.fromkeys([*same, *others]))[:_MOST_TERMS]


def _totals(
    figure: Figure, terms: list[Decimal], products: list[tuple[Decimal, Decimal]], known: Operands
) -> Iterator[Decimal]:
    """Of two prices that are each taken some times, or of three and more. The reply may list one price twice."""
    parts = [*((term, Decimal(1)) for term in terms), *products][: 2 * _MOST_TERMS]
    for (first, times), (second, other_times) in combinations(parts, 2):
        if first != second:
            yield from (first * times + second * other_times, abs(first * times - second * other_times))
    shown = [price for price in _prices(figure, known.shown) if price in terms][:_MOST_SHOWN]
    groups = [combinations(terms[:12], 3), *(combinations(shown, n) for n in range(2, len(shown) + 1))]
    yield from (sum(group, Decimal(0)) for group in chain(*groups))


def _prices(figure: Figure, amounts: Sequence[Amount]) -> list[Decimal]:
    return [a.value for a in amounts if same_unit(figure.unit, a.unit) and a.value != figure.value]


def _conversions(amount: Amount, figure: Figure, known: Operands) -> list[Decimal]:
    values = [amount.value * factor for factor in _factors(amount.unit, figure.unit)]
    values += [
        amount.value * rate for old, new, rate in known.rates if old == amount.unit and same_unit(figure.unit, new)
    ]
    values += [amount.value * 9 / 5 + 32] if (amount.unit, figure.unit) == ("°C", "°F") else []
    values += [(amount.value - 32) * 5 / 9] if (amount.unit, figure.unit) == ("°F", "°C") else []
    if figure.period and amount.period not in (None, figure.period):  # £1,200 a year is £100 a month.
        values += [amount.value] if same_unit(figure.unit, amount.unit) else []
        values = [value * factor for value in values for factor in _factors(figure.period, amount.period)]
    return values


def _factors(old: str | None, new: str | None) -> list[Decimal]:
    """How many of the new unit make one of the old."""
    up, down = (_FACTORS.get((a or "", b or ""), "").split() for a, b in ((old, new), (new, old)))
    return [*map(Decimal, up), *(1 / Decimal(factor) for factor in down)]


def _guesses(
    figure: Figure, own: list[Amount], known: list[Amount], converted: list[Decimal], counts: list[Decimal]
) -> Iterator[Decimal]:
    others = [a.value for a in known if a.value and not same_unit(figure.unit, a.unit)][:_MOST_TERMS]
    for amount in own:
        yield from (amount.value * n for n in (*others, *(_SMALL_COUNTS if amount.countable else ())))
        yield from (amount.value + found for found in converted)  # 2 h 45 min
        yield from (amount.value * n / 5 for n in counts if n < 5)  # Pro rata, for so many days a week.
        yield from (amount.value * n / whole for n in counts for whole in (12, 40) if n < whole and amount.period)
        if bool(amount.period) != bool(figure.period):  # One of the two periods was not read.
            yield from (value for n in _PERIODS_IN_A_YEAR for value in (amount.value * n, amount.value / n))
        yield from [100 - amount.value] if figure.unit == "%" else []
    for found in converted:
        yield from (found * n for n in counts)
    if figure.unit == "%":
        yield from (100 * part / whole for part in counts for whole in others if part < whole)
    elif not own or figure.unit in CURRENCIES:  # A table's bare cells, or a rate in another currency.
        plain = [a.value for a in known if a.unit is None and a.value][:_MOST_TERMS]
        yield from (a * n for a in plain for n in counts)
        money = [a.value for a in known if a.unit in CURRENCIES and a not in own][:_MOST_TERMS]
        yield from (value for a in money for n in plain if n % 1 for value in (a * n, a / n))


def date_may_follow(figure: Figure, sources: Sequence[Source], asker: Sequence[Source], today: date) -> bool:
    figures = [own for source in (*sources, *asker) for own in source.figures]
    text = "\n".join(source.text for source in (*sources, *asker)).lower()
    if figure.unit and abs(int(figure.unit) - today.year) > 1 and figure.unit not in text:
        return False
    spans = [int(own.numbers[0] * _DAYS_IN[own.unit]) for own in figures if own.numbers and own.unit in _DAYS_IN]
    dated = any(own.kind == "date" for message in asker for own in message.figures)
    if spans and (dated or any(MONTH_WORDS.intersection(content_words(message.text)) for message in asker)):
        return True  # Counting from the asker's date needs a calendar of working days.
    for day in _days(figure, today):
        month = MONTHS[day.month - 1]
        whole_month = re.search(rf"(?<!\d )\b{month}[a-z]*\b(?!\.? \d\d?\b)", text)
        whole_year = day.month in (1, 12) and "year" in text
        if 1 in (day.day, (day + timedelta(1)).day) and (whole_month or whole_year):
            return True
        gaps = [abs((day - start).days) for start in (today, *_dates(figures, today))]
        if gaps[0] <= _NEAR.days or any(abs(gap - span) <= 1 for gap in gaps for span in (0, *spans)):
            return True
        if any(first <= day <= last and last - first <= _NEAR for first, last in _ranges(sources, today)):
            return True
        # A month's name in a language that code does not read leaves the day as a plain number.
        if any(s.language == "other" and any(own.value == day.day for own in s.figures) for s in (*sources, *asker)):
            return True
    return False


def time_may_follow(figure: Figure, sources: Sequence[Source]) -> bool:
    """Whether it is a known time, moved by a known number of hours or minutes."""
    figures = [own for source in sources for own in source.figures]
    spans = {own.numbers[0] * _MINUTES_IN[own.unit] for own in figures if own.numbers and own.unit in _MINUTES_IN}
    known = [minutes for own in figures if own.kind == "time" for minutes in _minutes(own)]
    return any(way * (said - other) % _DAY in spans for said in _minutes(figure) for other in known for way in (1, -1))


def distances(sources: Sequence[Source], spoken: Sequence[Figure], today: date) -> set[tuple[Decimal, str]]:
    """Between any two times, and two dates or years that stand side by side or that the asker or the reply names."""
    figures = [*spoken, *(own for source in sources for own in source.figures)]
    clocks = list(dict.fromkeys(minutes for own in figures if own.kind == "time" for minutes in _minutes(own)))
    found: set[tuple[Decimal | int, str]] = set()
    for start, end in permutations(clocks[:_MOST_MOMENTS], 2):
        hours, minutes = divmod(apart := (end - start) % _DAY, 60)
        found |= {(apart, "minute"), (hours, "hour"), (minutes, "minute")}
    named = sorted({today, *_dates(spoken, today)[:_MOST_MOMENTS]})
    for first, last in {*combinations(named, 2), *_ranges(sources, today)}:
        if (days := (last - first).days) > 0:
            weekdays = days // 7 * 5 + sum((first.weekday() + day) % 7 < 5 for day in range(days % 7 + 1))
            found |= {(days, "night"), (days, "day"), (days + 1, "day"), (weekdays, "day")}
    years = sorted({today.year, *years_in(figures)})[-_MOST_MOMENTS:]
    found |= {(last - first - short, "year") for first, last in combinations(years, 2) for short in (0, 1)}
    return {(Decimal(number), unit) for number, unit in found if number}


def years_in(figures: Sequence[Figure]) -> set[int]:
    dated = (int(own.unit) for own in figures if own.kind == "date" and own.unit)
    return {*dated, *(int(n) for own in figures if not own.unit for n in own.numbers if _FIRST_YEAR <= n <= _LAST_YEAR)}


def _ranges(sources: Sequence[Source], today: date) -> Iterator[tuple[date, date]]:
    for source in sources:
        yield from pairwise(_dates(source.figures, today))


def _dates(figures: Sequence[Figure], today: date) -> list[date]:
    return [day for own in figures if own.kind == "date" for day in list(_days(own, today))[:1]]


def _days(figure: Figure, today: date) -> Iterator[date]:
    for reading in figure.readings:
        month, day = map(int, str(reading).split("-"))
        for year in [int(figure.unit)] if figure.unit else (today.year, today.year + 1):
            with suppress(ValueError):
                yield date(min(year, 9998), month, day)


def _minutes(figure: Figure) -> list[int]:
    return [60 * int(hour) + int(minute) for hour, minute in (str(one).split(":") for one in figure.readings)]
