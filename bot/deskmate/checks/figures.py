"""Finds the prices, amounts, dates, times, durations and form codes in a text, as its language writes them."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, lru_cache
from typing import Literal

from babel import Locale
from babel.numbers import NumberFormatError, parse_decimal

from deskmate_tools import countries, dates
from deskmate_tools import text as texts

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = (
    {word: value for value, word in enumerate(_SMALL.split())}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
    | {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 10**6}
)

ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()
PARTS = {"half": 2, "quarter": 4} | {word: parts for parts, word in enumerate(ORDINALS[2:], 3)}

_MONTH_NAMES = [name.capitalize() for name in dates.MONTHS]
MONTH_WORDS = frozenset(dates.MONTHS) - {"may"}
MONTHS = [name[:3].lower() for name in _MONTH_NAMES]
# In lower case "may" and "march" are verbs more often than months.
MONTH_PATTERNS = [
    *(name if name in ("May", "March") else f"(?i:{name})" for name in _MONTH_NAMES),
    "Sept",
    *(name[:3] for name in _MONTH_NAMES),
]

DOLLARS = frozenset(("USD CAD AUD NZD SGD HKD MXN").split())
CURRENCY_CODES = sorted(countries.CURRENCIES)
SYMBOLS = {
    "$": "$",
    "£": "GBP",
    "€": "EUR",
    "¥": "JPY",
    "₹": "INR",
    "US$": "USD",
    "C$": "CAD",
    "CA$": "CAD",
    "A$": "AUD",
    "S$": "SGD",
}
CURRENCIES = frozenset({"$", *CURRENCY_CODES})
DURATIONS = frozenset(("minute hour day night week month year").split())
TEMPERATURES = frozenset({"°C", "°F", "°"})

_SPELLINGS = {
    "minute": "minute minutes min mins",
    "hour": "hour hours hr hrs h",
    "day": "day days workday workdays weekday weekdays",
    "night": "night nights",
    "week": "week weeks workweek workweeks",
    "month": "month months",
    "year": "year years",
    "%": "% percent",
    "°C": "°c celsius",
    "°F": "°f fahrenheit",
    "°": "° degree degrees",
    "mm": "mm",
    "inch": "inch inches",
    "km": "km kilometre kilometres kilometer kilometers",
    "mile": "mile miles",
    "$": "dollar dollars",
    "cent": "cent cents ¢ pence p",
    "GBP": "pound pounds £",
    "EUR": "euro euros €",
}
UNITS = (
    {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}
    | {code.lower(): code for code in CURRENCY_CODES if code not in ("TRY", "COP", "RON", "PHP", "MAD", "PEN")}
    | {"per cent": "%", "degrees celsius": "°C", "degrees fahrenheit": "°F", "° c": "°C", "° f": "°F"}
    | {"us dollars": "USD", "canadian dollars": "CAD", "australian dollars": "AUD"}
)
BEFORE_A_UNIT = (
    "working work business calendar paid unpaid full whole consecutive continuous straight more extra "
    "additional further total unused remaining accrued annual leave vacation holiday sick personal "
    "childcare pto"
).split()
PERIODS = {"hourly": "hour", "daily": "day", "nightly": "night", "weekly": "week", "monthly": "month"} | dict.fromkeys(
    ("yearly", "annual", "annually", "annum"), "year"
)
IMPLIED = {
    "fortnight|bi-?weekly|every other week": "2 weeks",
    "quarter": "3 months",
    "half|semi": "0.5 days; 6 months",
    "full": "100%",
    "twice|double": "2; 200%",
    "noon|midday": "12:00",
    "midnight": "0:00",
    "decade": "10 years",
}
"""Words that a faithful reply may turn into figures."""

Language = Literal["english", "other", "unknown"]
"""A table or a very short reply is "unknown"."""

_LONGEST_NUMBER = 24
_MONTH_LOCALES = ("de", "es", "fr", "it", "nl", "pt")
_NUMBER_LOCALES = ("en", "en_IN", "de")

Kind = Literal["code", "date", "time", "amount"]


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


@dataclass(frozen=True)
class Figure:
    kind: Kind
    readings: tuple[Decimal | str, ...]
    """What it may mean, the likeliest first: numbers for an amount, and otherwise a spelling such as 3-31 or 16:30."""
    text: str
    unit: str | None = None
    """For a date, the year. None also for a unit in another language."""
    counting: str | None = None
    """For a duration: "working" or "calendar", where the text says."""
    period: str | None = None
    """The "year" of "£300 a year"."""
    spelled: bool = False
    shares_unit: bool = False
    """Whether its unit is a neighbour's, which is right in "2 or 3 days" and wrong in "grade 2 or 3 days"."""
    next_word: str = ""

    @property
    def value(self) -> Decimal | str:
        return self.readings[0]

    @property
    def numbers(self) -> list[Decimal]:
        return [reading for reading in self.readings if isinstance(reading, Decimal)]


def _any_of(choices: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(choices, key=len, reverse=True)))})"


_MONTH = rf"(?:{'|'.join(MONTH_PATTERNS)})\b\.?"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th|er|º)?"
_DAYS = rf"(?P<day>{_DAY})(?:\s*(?:[-–—]|to|and|until|through)\s*(?P<last>{_DAY}))?"
_YEAR = r"(?:,?\s+(?:de\s+)?(?P<year>(?:19|20)\d\d))?"
_DATES = [
    re.compile(r"\b(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)(?!\d)"),
    re.compile(rf"(?<![\d.,$£€:]){_DAYS}[ \t]+(?:of\s+)?(?P<month>{_MONTH}){_YEAR}(?!\w)"),
    re.compile(rf"\b(?P<month>{_MONTH})[ \t]+(?:the\s+)?{_DAYS}{_YEAR}(?![\w:°%]|[.,]\d)"),
]
_NUMERIC_DATE = re.compile(r"\b(?P<first>\d{1,2})([/.])(?P<second>\d{1,2})\2(?P<year>\d{4}|\d\d)\b")
_CODE = re.compile(r"\b(?:[A-Z]{1,5}-?\d{1,6}[A-Z]?|(?<=[Ff]orm )[a-z]{1,5}-?\d{1,6}[a-z]?)\b(?![.,]\d)")
_TIME = re.compile(
    r"(?<![\d.,$£€])(?P<hour>[012]?\d)"
    r"(?:(?:[:.](?P<minute>[0-5]\d))?\s?(?P<half>[ap])\.?m\b\.?|:(?P<exact>[0-5]\d)(?!\d))",
    re.IGNORECASE,
)
_FOREIGN_TIME = re.compile(r"(?<![\d.,])(?P<hour>[012]?\d)(?::| ?h ?)(?P<exact>[0-5]\d)(?!\d)")

_WORD = _any_of(NUMBERS)
_SPELLED = rf"\b{_WORD}(?:(?:[ -]|(?<=hundred) and |(?<=thousand) and ){_WORD})*\b"
_SIGN = rf"(?:{_any_of(SYMBOLS)}|(?-i:\b{_any_of(CURRENCY_CODES)}))"
_PERIOD = (
    r"(?:(?: (?!(?:and|or|but|if)\b)[a-z]+){0,3}? (?:a|an|per|each|every) (?:(?:calendar|working|leave) )?| ?/ ?)"
    r"(?P<period>hour|day|night|week|month|year|annum)\b"
    rf"(?! (?:before|after|ahead|in advance|later|earlier|prior))| (?P<adverb>{_any_of(PERIODS)})\b(?! \w)"
)
_NOT_FIGURES = re.compile(r"https?://\S+|\S+@\S+|^[ \t>#*]*\d{1,3}[.)](?=\s)|\[\d+(?:\s*[,–-]\s*\d+)*\]", re.MULTILINE)


@cache
def _amount_pattern(foreign: bool) -> re.Pattern[str]:
    """In another language only signs are units, since its "h" may be a time of day and its "ten" no number."""
    digits = rf"\d{{1,3}}(?:[{' ' * foreign}'’]\d{{3}})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+"
    number = (
        rf"(?:{digits}{'' if foreign else f'|{_SPELLED}'})(?:\s?½| and a half)?(?:[km]\b|\s(?:thousand|million)\b)?"
    )
    units = [name for name, unit in UNITS.items() if not foreign or not name.isalpha() or name == unit.lower()]
    units = [name for name in units if not foreign or name not in DURATIONS]
    return re.compile(
        rf"(?P<sign>{_SIGN})?[ \t]?(?P<minus>(?<![\w°%)])[-−](?=\d))?(?P<first>{number})(?:\s?\(\d+\))?"
        rf"(?:(?:[ \t]?[-–—][ \t]?|\s(?:to|or|and|through)\s)(?P<second>(?:(?<=\s)[-−])?{number}))?\)?\+?"
        rf"(?:[ \t-]?(?P<between>(?:(?:{'|'.join(BEFORE_A_UNIT)}),?[ -]){{0,3}})"
        rf"(?P<unit>{_any_of(units)})(?![^\W\d]))?(?=(?:{_PERIOD})?)(?=(?: ?(?P<next>[^\W\d]+))?)",
        re.IGNORECASE,
    )


@cache
def _foreign_date_pattern() -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![\d.,:])(?P<day>{_DAY})\.? (?:de )?(?P<month>{_any_of(foreign_months())})\b{_YEAR}")


def find_figures(text: str, language: Language | None = None) -> list[Figure]:
    """`language` is that of the whole, when the text is one sentence of it."""
    language = language or language_of(text)
    foreign = language == "other"
    rest = _NOT_FIGURES.sub("¤", re.sub(r"[*_`\u00a0\u202f\u2009]", " ", text).replace("\u2011", "-"))
    rest = re.sub(r"(?<=\S) {2,}(?=\S)", " ", rest)
    dates = _DATES if language == "english" else [_foreign_date_pattern(), *_DATES]
    readers: list[tuple[re.Pattern[str], Callable[[re.Match[str]], Iterator[Figure]]]] = [
        *((pattern, _dates) for pattern in dates),
        (_NUMERIC_DATE, _numeric_date),
        *([(_FOREIGN_TIME, _time)] if foreign and not re.search(r"(?i)\d ?[ap]\.?m\b\.?(?! \w)", rest) else []),
        (_TIME, _time),
        (_CODE, _code),
    ]
    figures: list[Figure] = []
    for pattern, read in readers:
        for match in pattern.finditer(rest):
            if found := list(read(match)):
                figures += found
                rest = rest[: match.start()] + "¤" * len(match[0]) + rest[match.end() :]
    return figures + [one for match in _amount_pattern(foreign).finditer(rest) for one in _amounts(match, language)]


def stated_figures(text: str, language: Language | None = None) -> list[Figure]:
    """Those that need a source. A number in words may be a turn of phrase, as in "one day" or "the two of you"."""
    return [one for one in find_figures(text, language) if not one.spelled or (one.unit and one.value != 1)]


def _dates(match: re.Match[str]) -> Iterator[Figure]:
    name = match["month"].lower()
    english = MONTHS.index(name[:3]) + 1 if name[:3] in MONTHS else None
    month = int(name) if name.isdigit() else english or foreign_months()[name]
    for day in filter(None, (match["day"], match.groupdict().get("last"))):
        yield Figure("date", (f"{month}-{int(re.sub('[^0-9]', '', day))}",), match[0], unit=match["year"])


def _numeric_date(match: re.Match[str]) -> Iterator[Figure]:
    """Which part is the month depends on the writer."""
    first, second, year = int(match["first"]), int(match["second"]), match["year"]
    yield Figure("date", (f"{second}-{first}", f"{first}-{second}"), match[0], unit=year if len(year) == 4 else None)


def _time(match: re.Match[str]) -> Iterator[Figure]:
    parts = match.groupdict()
    hours = [int(parts["hour"])]
    if half := parts.get("half"):
        hours = [hours[0] % 12 + (12 if half.lower() == "p" else 0)]
    elif hours[0] < 12 and not parts["hour"].startswith("0"):
        hours.append(hours[0] + 12)
    yield Figure("time", tuple(f"{hour}:{parts.get('minute') or parts['exact'] or '00'}" for hour in hours), match[0])


def _code(match: re.Match[str]) -> Iterator[Figure]:
    if match[0][:3] not in CURRENCY_CODES:
        yield Figure("code", (match[0].upper().replace("-", ""),), match[0])


def _amounts(match: re.Match[str], language: Language) -> Iterator[Figure]:
    sign, named = (match["sign"] or "").upper(), UNITS.get((match["unit"] or "").lower())
    signed = named if sign == "$" and named in DOLLARS else SYMBOLS.get(sign, sign) or None
    between = (match["between"] or "").lower() + (match["unit"] or "").lower()
    counting = (
        "calendar" if "calendar" in between else "working" if re.search("work|business|weekday", between) else None
    )
    period = (match["period"] or match["adverb"] or "").lower()
    common = Figure("amount", (), match[0].strip(" )"), counting=counting, next_word=(match["next"] or "").lower())
    common = replace(common, period=PERIODS.get(period, period) or None)
    numbers = [((match["minus"] or "") + match["first"], signed or named, bool(match["second"]) and not signed)]
    numbers += [(match["second"], named or signed, not named)] if match["second"] else []
    for number, unit, shares_unit in numbers:
        if readings := _values(number, language):
            if number.lower().endswith(("k", "m")) and not unit:  # A 401k is a name, and 45m may be minutes.
                readings += _values(number[:-1], language)
            yield replace(common, readings=readings, unit=unit, spelled=number[0].isalpha(), shares_unit=shares_unit)
        else:  # No locale writes a number so. It is a list, or a section such as 4.2.1.
            yield from (Figure("amount", (Decimal(part),), number) for part in re.findall(r"\d+", number))


def _values(number: str, language: Language) -> tuple[Decimal, ...]:
    digits = re.search(r"\.?\d(?:[\d.,'’ ]*\d)?", number)
    values = []
    for start in read_number(digits[0], language) if digits else [Decimal(0)]:
        total, group = Decimal(0), start
        for token in re.findall(r"[a-z]+|½", number.lower()):
            if token in ("half", "½"):
                group += Decimal("0.5")
            elif token in ("hundred", "dozen"):
                group = (group or Decimal(1)) * NUMBERS[token]
            elif token in ("k", "thousand", "m", "million"):
                total, group = total + (group or 1) * (10**6 if token[0] == "m" else 1000), Decimal(0)
            else:
                group += NUMBERS.get(token, 0)
        values.append(-(total + group) if number[0] in "-−" else total + group)
    return tuple(values)
