"""The figures that a reply may use: those of its sources, of the asker, and of calculations from both."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from deskmate.checks.evidence import Evidence
from deskmate.checks.figures import (
    CURRENCIES,
    DOLLARS,
    DURATIONS,
    IMPLIED,
    MONTHS,
    NUMBERS,
    ORDINALS,
    PARTS,
    PERIODS,
    SYMBOLS,
    TEMPERATURES,
    UNITS,
    Figure,
    Language,
    find_figures,
    language_of,
)
from deskmate.checks.reply import split_sentences
from deskmate_domains.contract import Computed

_NTH = re.compile(rf"\b({'|'.join(ORDINALS)}) (day|week|month|year)\b", re.IGNORECASE)
_SPAN = re.compile(rf"\b(?:work)?({'|'.join(PERIODS)}|hour|day|night|week|month|year)s?\b", re.IGNORECASE)
_ONE = re.compile(r"\ban?[ -](?:\w+[ -])?(hour|day|night|week|month|year)\b", re.IGNORECASE)
_FRACTION = re.compile(
    rf"\b(?:(?P<many>\w+)[ -])?(?P<part>{'|'.join(PARTS)})s?\b"
    r"|(?<![\d/])(?P<above>\d)[/\u2044](?P<below>[1-9]\d?)(?![\d/])",
    re.IGNORECASE,
)
_BOUND = re.compile(r"\b(?:than|over|under|above|below|after|before|beyond|exceed\w*)\b((?: \S+){1,3})", re.IGNORECASE)

PLAIN_CONSTANTS = frozenset(map(Decimal, ("0 0.5 1 2 4 5 7 8 12 24 52 60 100 365").split()))
"""Numbers that a calculation may use without a source: halves, and the calendar's and the clock's own."""


@dataclass(frozen=True)
class Source:
    """One passage, tool result or message."""

    text: str

    @cached_property
    def language(self) -> Language:
        return language_of(self.text)

    @cached_property
    def figures(self) -> list[Figure]:
        return [figure for figure, _ in self._placed]

    def backs(self, figure: Figure) -> bool:
        """Whether it states the figure, with its unit and its period."""
        if figure.kind == "code":
            letters, digits = re.split(r"(?=\d)", str(figure.value), maxsplit=1)
            return bool(re.search(rf"\b{letters}[ -]?{digits}\b", self.text, re.IGNORECASE))
        if figure.kind == "amount" and figure.unit is None:
            return not self.numbers.isdisjoint(figure.numbers)
        return any(self._agrees(figure, own, sentence) for own, sentence in self._placed)

    def may_back(self, figure: Figure) -> bool:
        """Whether it holds the figure's value in a form that code cannot match for certain, nor rule out."""
        if figure.kind == "time":  # "From 9 to 5" and "16 Uhr" hold times as plain numbers.
            clocks = [own for own in self.figures if own.unit in (None, "hour") or own.shares_unit]
            if any(not _parts(figure).isdisjoint(own.numbers) for own in clocks):
                return True
        if figure.kind == "date":  # So do "9/16", and "the 16th" under a heading that names the month.
            loose = {number for own in self.figures if not own.unit or own.shares_unit for number in own.numbers}
            for month, day in (map(int, str(reading).split("-")) for reading in figure.readings):
                named = month in loose or any(name in self.text.lower() for name in MONTHS[month - 1 : month])
                if (day in loose and named) or loose & {Decimal(f"{day}.{month}"), Decimal(f"{day}.{month:02}")}:
                    return True
        pieces = re.findall(r"\d+", figure.text) if figure.kind == "amount" else []
        if len(pieces) > 1 and not figure.unit and self.numbers.issuperset(map(Decimal, pieces)):
            return True  # "20 100" may be two numbers.
        if figure.shares_unit and not self.numbers.isdisjoint(figure.numbers):
            return True
        return any(
            set(figure.readings) & set(own.readings) and not _conflicts(figure, own, sentence)
            for own, sentence in (*self._placed, *((own, "") for own in (*self.worded, *self._implied)))
        )

    def contradicts(self, figure: Figure) -> Figure | None:
        """Its own figure with the same value, and another unit, period or way of counting days."""
        same = (one for one in self._placed if one[0].kind == "amount" and set(figure.readings) & set(one[0].readings))
        return next((own for own, sentence in same if _conflicts(figure, own, sentence)), None)

    @cached_property
    def worded(self) -> list[Figure]:
        """The amounts that it gives with no number: "a week", "a fortnight", "a quarter of an hour"."""
        said = [figures for word, figures in IMPLIED.items() if re.search(rf"(?i)\b(?:{word})", self.text)]
        found = find_figures("; ".join(said), "english")
        amounts: dict[str, dict[Figure, None]] = {sentence: {} for sentence in split_sentences(self.text)}
        for own, sentence in self._placed:
            if sentence and own.kind == "amount" and (own.unit or own.period):
                amounts[sentence][own] = None
        return found + [one for sentence, own in amounts.items() for one in _worded(sentence, list(own))]

    @cached_property
    def numbers(self) -> set[Decimal]:
        """Of its amounts, and those that its dates, times and codes are made of."""
        return {number for own in self.figures for number in own.numbers or _parts(own)}

    @cached_property
    def table_units(self) -> set[str]:
        """A table's cells are often bare numbers, with the unit in the header or the row's label."""
        cells = " ".join(line for line in self.text.lower().splitlines() if "|" in line)
        signs = {unit for sign, unit in SYMBOLS.items() if sign in cells}
        return signs | {UNITS[word] for word in re.findall(r"[a-z]+|%", cells) if word in UNITS}

    @cached_property
    def _placed(self) -> list[tuple[Figure, str]]:
        """Each figure with its sentence. "The fourth day" counts as "4 days"."""
        placed = [(own, part) for part in split_sentences(self.text) for own in find_figures(part, self.language)]
        counted = (f"{ORDINALS.index(nth.lower()) + 1} {unit}" for nth, unit in _NTH.findall(self.text))
        # A line break can part a number from its unit.
        wrapped = find_figures(self.text.replace("\n", " "), self.language) if "\n" in self.text else []
        known = {own for own, _ in placed}
        # English with many names in it, or beside its translation, can be taken for another language.
        english = find_figures(self.text, "english") if self.language == "other" else []
        others = [*find_figures("; ".join(counted), "english"), *(own for own in (*wrapped, *english) if own.unit)]
        return placed + [(own, "") for own in others if own not in known]

    @cached_property
    def _implied(self) -> list[Figure]:
        """What a reply may say, but not count with: "annually" is 1 year, and "over 3 days" starts at 4."""
        said = [f"1 {span}" for span in _spans(self.text)]
        bounds = [own for text in _BOUND.findall(self.text) for own in find_figures(text, "english")]
        beside = [
            replace(own, readings=(number - 1, number + 1))
            for own in bounds
            for number in own.numbers
            if own.unit not in CURRENCIES
        ]
        return find_figures("; ".join(said), "english") + beside

    def _agrees(self, figure: Figure, own: Figure, sentence: str) -> bool:
        if figure.kind != own.kind or not set(figure.readings) & set(own.readings):
            return False
        if figure.kind != "amount":
            return figure.unit is None or figure.unit == own.unit or (own.unit is None and figure.unit in self.text)
        if figure.period and not own.period:
            periods = _spans(sentence) - {own.unit} or _spans(self.text)
            if not any(_alike(figure.period, period) for period in periods):
                return False
        units = [own.unit] if own.unit else self.table_units
        return not _conflicts(figure, own, sentence) and any(same_unit(figure.unit, unit) for unit in units)


def same_unit(claimed: str | None, known: str | None) -> bool:
    """A claim may be vaguer than its source: "$" for CAD, "degrees" for °C. A bare "$" is read as USD."""
    return (
        claimed == known
        or (claimed == "$" and known in DOLLARS)
        or (claimed == "USD" and known == "$")
        or (claimed == "°" and known in TEMPERATURES)
    )


def _alike(first: str, second: str) -> bool:
    return same_unit(first, second) or same_unit(second, first) or {first, second} == {"day", "night"}


def _worded(sentence: str, amounts: list[Figure]) -> list[Figure]:
    """`amounts` are the sentence's own. Which period or fraction goes with which is not read, so each goes with all."""
    rates = {own.period for own in amounts}
    ones = [Figure("amount", (Decimal(1),), "", unit) for unit in _ONE.findall(sentence.lower()) if unit not in rates]
    # In "1.25 of a day per month", what was read as the period is the unit.
    shifted = [replace(own, unit=own.period, period=None) for own in amounts if not own.unit]
    found = list(ones)
    for own in (*ones, *amounts, *shifted):
        found += [replace(own, period=span) for span in sorted(_spans(sentence) - {own.unit}) if not own.period]
    wholes = [*amounts, *(Figure("amount", (Decimal(1),), "", span) for span in sorted(_spans(sentence)))]
    for share in _fractions(sentence):
        for whole in (*wholes, Figure("amount", (Decimal(100),), "", "%")):
            values = (whole.numbers[0] * share, whole.numbers[0] * (1 + share), whole.numbers[0] + share)
            found += [replace(whole, readings=(value,)) for value in values]
    return found


def _fractions(sentence: str) -> set[Decimal]:
    found = set()
    for match in _FRACTION.finditer(unicodedata.normalize("NFKC", re.sub("(?=[¼-¾⅐-⅞])", " ", sentence))):
        many = match["above"] or NUMBERS.get((match["many"] or "").lower(), 1)
        found.add(Decimal(many) / Decimal(match["below"] or PARTS[match["part"].lower()]))
    return {share for share in found if 0 < share < 1}


def _conflicts(figure: Figure, own: Figure, sentence: str) -> bool:
    """A period is read from loose words, as "of a day" is, so any other that the sentence names may be the real one."""
    pairs = [(figure.counting, own.counting)]
    pairs += [] if figure.period in _spans(sentence) - {own.unit} else [(figure.period, own.period)]
    pairs += [] if own.shares_unit else [(figure.unit, own.unit)]
    return any(said and known and not _alike(said, known) for said, known in pairs)


def _spans(text: str) -> set[str]:
    return {PERIODS.get(word.lower(), word.lower()) for word in _SPAN.findall(text)}


def _parts(figure: Figure) -> set[Decimal]:
    """The plain numbers that another locale may write a date, time or code with: 16:30 is 4, 16, 30 and 16.30."""
    parts = re.findall(r"\d+", figure.text) if figure.kind != "time" else []
    for reading in map(str, figure.readings):
        if figure.kind == "time":
            hour, minute = reading.split(":")
            hours = [int(hour), int(hour) % 12 or 12]
            parts += [f"{one}{end}" for one in hours for end in ("", minute, f".{minute}")] + [minute] * bool(
                int(minute)
            )
        elif figure.kind == "date":
            month, day = reading.split("-")
            parts += [month, day, f"{day}.{month}", f"{day}.{month:0>2}"]
    return set(map(Decimal, parts))


@dataclass(frozen=True)
class Calculated:
    """A calculator's result. It has no unit of its own, so it may take those of its inputs."""

    value: Decimal
    units: frozenset[str]

    def backs(self, figure: Figure) -> bool:
        if not any(rounds_to(self.value, number) for number in figure.numbers):
            return False
        # A sum in weeks may be turned into days, one in pence into pounds, and any ratio is a percentage.
        converts = figure.unit in DURATIONS and bool(self.units & DURATIONS)
        converts = converts or (figure.unit in CURRENCIES and "cent" in self.units)
        return figure.unit in (None, "%") or converts or any(same_unit(figure.unit, unit) for unit in self.units)


def rounds_to(value: Decimal, written: Decimal) -> bool:
    """Whether the value gives the written number, at that number's own decimal places."""
    return abs(written - value) * 2 <= Decimal(10) ** min(0, int(written.as_tuple().exponent))


def units_of(number: Decimal, sources: Iterable[Source]) -> set[str]:
    holders = ((own, source) for source in sources for own in source.figures if number in own.readings)
    return {unit for own, source in holders for unit in ([own.unit] if own.unit else source.table_units)}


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
        is_working = figure.value in PLAIN_CONSTANTS and figure.unit not in CURRENCIES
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
