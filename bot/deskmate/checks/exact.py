"""The exact layer. It rejects an empty reply, and a citation, link or figure that certainly has no source.

A figure is read as its locale writes it. Arithmetic on sourced figures is no invention: a total, a difference, the time
between two dates, another unit, another currency at a rate that a tool showed, or a price rounded by up to a tenth. A
small number with no unit, and a wrong unit in another language, are left to the judge.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property

from deskmate.checks.arithmetic import (
    Amount,
    Operands,
    date_may_follow,
    distances,
    exchange_rates,
    may_derive,
    measures,
    time_may_follow,
    years_in,
)
from deskmate.checks.evidence import Evidence
from deskmate.checks.figures import CURRENCIES, DURATIONS, Figure, Language, find_figures, language_of, stated_figures
from deskmate.checks.reply import links, links_in_source, read_sentences, spelling
from deskmate.checks.sources import PLAIN_CONSTANTS, Known, Source
from deskmate.checks.verdict import NO_SOURCE, Problem

_SITE = re.compile(r"(?<![\w@./-])(?:[a-z0-9-]+\.)+(?:com|org|net|gov|edu|io|co|app)\b")

_MOST_DERIVED = 30
"""Figures in one reply that arithmetic is tried on. Any more are left to the judge."""
_COST_OF_A_FAULT = 5
"""A reply with a wrong figure has failed, and a few more are enough for its retry."""
_MOST_RATES = 12

_USUALLY_SPELLED = 12
_SOMETIMES_SPELLED = 100


def exact_problems(reply: str, evidence: Evidence) -> Iterator[Problem]:
    if not re.search(r"\w", reply):
        yield Problem(kind="an empty reply", detail="The reply is empty.")
        return
    sentences = read_sentences(reply)
    for position, sentence in enumerate(sentences):
        for number in sorted(sentence.cites - evidence.passages.keys())[:3]:
            yield Problem(kind="a wrong citation", detail=f"There is no passage [{number}].", sentence=position)
    for link in sorted(_unknown_addresses(reply, evidence)):
        holder = next((n for n, sentence in enumerate(sentences) if link in sentence.text), None)
        yield Problem(kind="a link with no source", detail=f"The link {link} is in no tool result.", sentence=holder)
    yield from figure_problems(reply, evidence)


def _unknown_addresses(reply: str, evidence: Evidence) -> set[str]:
    # A site's bare name is no link, but people will type it. The asker's own may be repeated.
    used, sites = links(reply), {site for site in _SITE.findall(reply) if not site.startswith("www.")}
    if not (used or sites):
        return set()
    passages = evidence.passages.values()
    results = (call.result.text for call in evidence.calls if not call.result.computed)
    texts = [*(passage.text for passage in passages), *results, *evidence.given]
    listed = {url for passage in passages for _, url in passage.links} | {p.url for p in passages if p.url}
    known = set(map(spelling, listed)).union(*map(links_in_source, texts))
    known |= {url.partition("://")[2] for url in known}
    named = "\n".join([*texts, *known, *evidence.asked]).lower()
    return (used - known) | {site for site in sites if not re.search(rf"(?<![\w-]){re.escape(site)}\b", named)}


def figure_problems(reply: str, evidence: Evidence) -> Iterator[Problem]:
    return _Tracer(reply, evidence).problems() if stated_figures(reply) else iter(())


def worked_out(reply: str, evidence: Evidence) -> dict[int | None, str]:
    """By sentence, a figure that no source states, and that the model seems to have worked out in its head."""
    tracer = _Tracer(reply, evidence)
    list(tracer.problems())
    return tracer.derived


class _Tracer:
    def __init__(self, reply: str, evidence: Evidence) -> None:
        self._known, self._language = Known(reply, evidence), language_of(reply)
        self._sentences = [sentence.text for sentence in read_sentences(reply)]
        self._figures = [find_figures(sentence, self._language) for sentence in self._sentences]
        self._worked_out: list[Amount] = []
        """The reply's own results so far, on which a later one may build."""
        self.derived: dict[int | None, str] = {}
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
            self.derived[position] = figure.text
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
        counts = [number for own in counters if own.unit not in CURRENCIES for number in own.numbers]
        durations = [*(one for one in amounts if one.unit in DURATIONS and not one.period), *self._distances]
        prices = (own for figures in self._figures for own in figures if own.unit in CURRENCIES)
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
                yield from (Amount(n, unit, own.period, countable and unit in CURRENCIES) for n in own.numbers)


def may_follow(figure: Figure, known: Known, language: Language) -> bool:
    everything = [*known.sources, *known.asker]
    if figure.kind == "date":
        return date_may_follow(figure, known.sources, known.asker, known.today)
    if figure.kind == "time":
        return time_may_follow(figure, everything)
    numbers = {number for source in everything for number in source.numbers}
    if figure.kind == "code":  # Q1 is a quarter, and B-7 may join a source's "band B" to the asker's "7".
        letters, digits = re.findall(r"[A-Z]+|\d+", str(figure.value))[:2]
        named = any(re.search(rf"\b{letters}\b", source.text, re.IGNORECASE) for source in everything)
        return len(figure.text) == 2 or (named and Decimal(digits) in numbers)
    number, is_money = figure.numbers[0], figure.unit in CURRENCIES
    rates = (own for source in known.sources for own in source.figures if own.unit == figure.unit and own.period)
    years = {known.today.year, *years_in([own for source in everything for own in source.figures])}
    span = re.fullmatch(r"(\d\d)\d\d[-–]\d\d", figure.text)  # The second year of 2030-31.
    year = number + 100 * int(span[1]) if span and number < 100 else number
    doubts = {
        "a count of the reply's own points": not figure.unit and number <= _USUALLY_SPELLED,
        "a day of the month, or an idiom such as 24/7": not figure.unit
        and (figure.next_word in ("st", "nd", "rd", "th") or (language == "english" and number in PLAIN_CONSTANTS)),
        "a year beside a known one": not figure.unit and any(abs(year - other) <= 1 for other in years),
        "what a tool said went wrong": any(error.backs(figure) for error in known.errors),
        "thousands or millions in words": language == "other" and any(number * 10**n in numbers for n in (3, 4, 6)),
        "the working of a conversion, as in 8 hours a day": number in PLAIN_CONSTANTS
        and figure.unit in DURATIONS
        and figure.period is not None
        and not any(rates),
        "a small number in foreign words": not is_money and may_be_spelled_out(number, known),
        "a larger one, unless the passage counts the same thing in digits": number <= _SOMETIMES_SPELLED
        and any(
            source.language == "other" and all(own.next_word != figure.next_word for own in source.figures)
            for source in known.passages
        ),
    }
    return any(doubts.values())


def may_be_spelled_out(number: Decimal, known: Known) -> bool:
    """Whether a passage or the asker may have given it in words, in a language that code does not read."""
    return number <= _USUALLY_SPELLED and any(one.language == "other" for one in (*known.passages, *known.asker))
