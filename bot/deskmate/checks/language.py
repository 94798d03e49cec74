"""Tells English text from other text, and reads numbers and month names as other locales write them."""

import re
from contextlib import suppress
from decimal import Decimal
from functools import cache, lru_cache
from typing import Literal

from babel import Locale
from babel.numbers import NumberFormatError, parse_decimal

from deskmate_tools import text as texts

Language = Literal["english", "other", "unknown"]
"""A table or a very short reply is "unknown"."""

_LONGEST_NUMBER = 24
_MONTH_LOCALES = ("de", "es", "fr", "it", "nl", "pt")
_NUMBER_LOCALES = ("en", "en_IN", "de")


@lru_cache(maxsize=256)
def language_of(text: str) -> Language:
    code = texts.language_of(text)
    return "unknown" if not code else "english" if code == "en" else "other"


def read_number(digits: str, language: Language) -> tuple[Decimal, ...]:
    """Each value that the digits may stand for, the likeliest first. Outside English, 1.200 has two."""
    plain = re.sub(r"[ '’]", "", digits)
    if plain.isdecimal():
        return (Decimal(plain),)
    if len(plain) > _LONGEST_NUMBER:
        return ()
    readings = []
    for locale in reversed(_NUMBER_LOCALES) if language == "other" else _NUMBER_LOCALES:
        # Strict parsing checks the groups of three, but would also refuse the last zero of 4.50.
        whole, point, fraction = plain.partition(Locale.parse(locale).number_symbols["latn"]["decimal"])
        if not point or fraction.isdecimal():
            with suppress(NumberFormatError):
                readings.append(parse_decimal(whole.lstrip("0") or whole[:1] or "0", locale, strict=True))
                readings[-1] += Decimal(f"0.{fraction}") if point else 0
    return tuple(dict.fromkeys(readings[:1] if language == "english" else readings))


@cache
def foreign_months() -> dict[str, int]:
    """Each month's number, by its whole name in lower case."""
    names = (Locale.parse(locale).months["format"]["wide"] for locale in _MONTH_LOCALES)
    return {name.lower(): number for months in names for number, name in months.items()}
