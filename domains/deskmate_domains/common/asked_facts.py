"""The facts about a person that a domain may ask for, and how their answer is read."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from babel import Locale

from deskmate_tools.countries import country_code
from deskmate_tools.language import N_

_LONGEST_ANSWER = 8


@dataclass(frozen=True)
class AskedFact:
    """Its name is a field of `Person`."""

    question: str
    """For the asker, untranslated. An agent has it put by replying with just ASK_ and the fact's name in capitals."""
    instructions: str
    """For the model that reads the answer. It picks one of the `values`, or NONE."""
    values: Callable[[], Collection[str]]
    exact: Callable[[str], str | None]
    """The value, when the answer is nothing else."""
    likely: Callable[[str], str | None]
    """For when no model reads the answer."""


def _only_a_country(text: str) -> str | None:
    return None if "?" in text else next(iter(_countries_in(text, whole=True)), None)


def _the_country_named(text: str) -> str | None:
    named = _countries_in(text) if "?" not in text and len(text.split()) <= _LONGEST_ANSWER else set()
    return named.pop() if len(named) == 1 else None


def _countries_in(text: str, *, whole: bool = False) -> set[str]:
    words = re.findall(r"[^\W\d_]+", text.replace(".", ""))
    lengths = [len(words)] if whole else [4, 3, 2, 1]
    phrases = [" ".join(words[start : start + n]) for n in lengths for start in range(len(words) - n + 1)]
    # As codes, "in", "am" and "and" are India, Armenia and Andorra.
    likely = (p for p in phrases if len(p) > 3 or p.isupper() or p.lower() in ("uk", "usa", "us", "uae"))
    return {code for phrase in likely if (code := country_code(phrase))}


ASKED_FACTS: Mapping[str, AskedFact] = {
    "country": AskedFact(
        question=N_("That depends on where you work. Which country are you in?"),
        instructions="An employee was asked which country they work in. If their reply says so, give that country's "
        "two-letter ISO code alone. If it asks about a country, or says anything else, reply NONE.",
        values=lambda: [code for code in map(str, Locale("en").territories) if country_code(code) == code],
        exact=_only_a_country,
        likely=_the_country_named,
    )
}
