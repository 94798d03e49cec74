"""Says when a figure with no source could still be right, by words or reasoning that code cannot follow."""

import re
from decimal import Decimal

from deskmate.checks.exact import vocabulary as words
from deskmate.checks.exact.calendar import date_may_follow, time_may_follow, years_in
from deskmate.checks.exact.figures import Figure
from deskmate.checks.exact.known import PLAIN_CONSTANTS, Known
from deskmate.checks.language import Language

_USUALLY_SPELLED = 12
_SOMETIMES_SPELLED = 100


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
    number, is_money = figure.numbers[0], figure.unit in words.CURRENCIES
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
        and figure.unit in words.DURATIONS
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
