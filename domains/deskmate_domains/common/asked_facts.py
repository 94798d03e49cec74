"""The facts about a person that a domain may ask for, and how their answer is read."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import combinations

from babel import Locale

from deskmate_tools.countries import country_code
from deskmate_tools.dates import WEEKDAYS
from deskmate_tools.language import N_
from deskmate_tools.regions import all_regions, read_region
from deskmate_tools.working_week import read_week

_LONGEST_ANSWER = 8
_LONGEST_NAME = 4
_LONGEST_WEEK = 120
_MOST_HOURS = 80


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


def _only_a_region(text: str) -> str | None:
    region = None if "?" in text or len(text.split()) > _LONGEST_NAME else read_region(text.strip(" .!"))
    return region if region and "-" in region else None


def _only_a_week(text: str) -> str | None:
    return text.strip() if "?" not in text and len(text) <= _LONGEST_WEEK and read_week(text).days else None


def _weeks() -> list[str]:
    return ["_".join(day[:3] for day in days) for number in range(1, 8) for days in combinations(WEEKDAYS, number)]


def _only_hours(text: str) -> str | None:
    week = read_week(f"{text.strip(' .')} hours a week" if re.fullmatch(r"[\d., ]+", text) else text)
    return str(week.weekly_hours) if "?" not in text and 0 < (week.weekly_hours or 0) <= _MOST_HOURS else None


ASKED_FACTS: Mapping[str, AskedFact] = {
    "country": AskedFact(
        question=N_("That depends on where you work. Which country are you in?"),
        instructions="An employee was asked which country they work in. If their reply says so, give that country's "
        "two-letter ISO code alone. If it asks about a country, or says anything else, reply NONE.",
        values=lambda: [code for code in map(str, Locale("en").territories) if country_code(code) == code],
        exact=_only_a_country,
        likely=_the_country_named,
    ),
    "region": AskedFact(
        question=N_("Your holidays depend on your nation, state or region, which is unknown to me. Where do you work?"),
        instructions="An employee was asked which part of their country they work in. If their reply says so, give "
        "that part's ISO 3166-2 code alone, such as GB-SCT or DE-BY. If it says anything else, reply NONE.",
        values=all_regions,
        exact=_only_a_region,
        likely=_only_a_region,
    ),
    "week": AskedFact(
        question=N_("That depends on your working week. Which days do you work?"),
        instructions="An employee was asked which days of the week they work. If their reply says so, give those days "
        "alone, from Monday on, in the form mon_tue_thu. If they vary, or it says anything else, reply NONE.",
        values=_weeks,
        exact=_only_a_week,
        likely=_only_a_week,
    ),
    "weekly_hours": AskedFact(
        question=N_("That depends on your hours. How many hours a week do you work?"),
        instructions="An employee was asked how many hours a week they work. If their reply gives a whole number of "
        "them, give that number alone. If it says anything else, reply NONE.",
        values=lambda: [str(hours) for hours in range(1, _MOST_HOURS + 1)],
        exact=_only_hours,
        likely=_only_hours,
    ),
}
