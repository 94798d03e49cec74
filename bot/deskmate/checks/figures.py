"""Finds the prices, amounts, dates, times, durations and form codes in a text."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from deskmate.checks import vocabulary as words

Kind = Literal["code", "date", "time", "amount"]


@dataclass(frozen=True)
class Figure:
    kind: Kind
    value: Decimal | str
    """A number for an amount, and otherwise one spelling for all the ways to write the same thing."""
    text: str
    start: int
    unit: str | None = None
    """For a date, the year."""
    counting: str | None = None
    """For a duration: "working" or "calendar", where the text says."""
    spelled: bool = False


def _any_of(choices: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(choices, key=len, reverse=True)))})"


_MONTH = rf"(?:{'|'.join(words.MONTH_PATTERNS)})\b\.?"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?"
_DAYS = rf"(?P<day>{_DAY})(?:\s*(?:[-–—]|to|and|until|through)\s*(?P<last>{_DAY}))?"
_YEAR = r"(?:,?\s+(?P<year>(?:19|20)\d\d))?"
_DATES = [
    re.compile(r"\b(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)(?!\d)"),
    re.compile(rf"(?<![\d.,$£€:]){_DAYS}[ \t]+(?:of\s+)?(?P<month>{_MONTH}){_YEAR}(?!\w)"),
    re.compile(rf"\b(?P<month>{_MONTH})[ \t]+(?:the\s+)?{_DAYS}{_YEAR}(?![\w:°%]|[.,]\d)"),
]
_NUMERIC_DATE = re.compile(r"\b\d{1,2}([/.])\d{1,2}\1\d{2,4}\b")
_CODE = re.compile(r"\b(?:[A-Z]{1,5}-?\d{1,6}[A-Z]?|(?<=[Ff]orm )[a-z]{1,5}-?\d{1,6}[a-z]?)\b(?![.,]\d)")
_TIME = re.compile(
    r"(?<![\d.,$£€])(?P<hour>[012]?\d)(?:(?:[:.](?P<minute>[0-5]\d))?\s?(?P<half>[ap])\.?m\b\.?|:(?P<exact>[0-5]\d)\b)",
    re.IGNORECASE,
)

_DIGITS = r"(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|(?<![\w.])\.\d+"
_WORD = _any_of(words.NUMBERS)
_SPELLED = rf"\b{_WORD}(?:(?:[ -]|(?<=hundred) and |(?<=thousand) and ){_WORD})*\b"
_NUMBER = rf"(?:{_DIGITS}|{_SPELLED})(?:\s?½| and a half)?(?:k\b|\s(?:thousand|million)\b)?"
_SIGN = rf"(?:{_any_of(words.SYMBOLS)}|(?-i:\b{_any_of(words.CURRENCY_CODES)}))"
_UNIT = rf"{_any_of(words.UNITS)}(?![a-z])"
_AMOUNT = re.compile(
    rf"(?P<sign>{_SIGN})?[ \t]?(?P<minus>(?<![\w°%)])[-−](?=\d))?(?P<first>{_NUMBER})(?:\s?\(\d+\))?"
    rf"(?:(?:[ \t]?[-–—][ \t]?|\s(?:to|or|and|through)\s)(?P<second>(?:(?<=\s)[-−])?{_NUMBER}))?\)?\+?"
    rf"(?:[ \t-]?(?P<between>(?:(?:{'|'.join(words.BEFORE_A_UNIT)}),?[ -]){{0,3}})(?P<unit>{_UNIT}))?",
    re.IGNORECASE,
)
_ONE = re.compile(
    r"\b(?P<lead>\w+)\s+(?P<figure>(?P<half>half )?an?[ -](?P<other_half>half[ -])?(?:full |whole )?"
    r"(?P<unit>hour|day|week|month|year))\b",
    re.IGNORECASE,
)
_NOT_FIGURES = re.compile(r"https?://\S+|\S+@\S+|^[ \t>#*]*\d{1,3}[.)](?=\s)|\[\d+(?:\s*[,–-]\s*\d+)*\]", re.MULTILINE)


def find_figures(text: str) -> list[Figure]:
    rest = _NOT_FIGURES.sub("¤", re.sub(r"[*_`\u00a0\u202f]", " ", text).replace("\u2011", "-"))
    rest = re.sub(r"(?<=\S) {2,}(?=\S)", " ", rest)
    figures: list[Figure] = []
    readers: list[tuple[re.Pattern[str], Callable[[re.Match[str]], Iterator[Figure]]]] = [
        *((pattern, _dates) for pattern in _DATES),
        (_NUMERIC_DATE, _numeric_date),
        (_TIME, _time),
        (_CODE, _code),
        (_AMOUNT, _amounts),
        (_ONE, _one),
    ]
    for pattern, read in readers:
        for match in pattern.finditer(rest):
            if found := list(read(match)):
                figures += found
                if pattern is not _AMOUNT:  # "10 days a year" must still show what comes before "a year".
                    rest = rest[: match.start()] + "¤" * len(match[0]) + rest[match.end() :]
    return figures


def _dates(match: re.Match[str]) -> Iterator[Figure]:
    name = match["month"]
    month = int(name) if name.isdigit() else words.MONTHS.index(name[:3].lower()) + 1
    for day in filter(None, (match["day"], match.groupdict().get("last"))):
        yield Figure("date", f"{month}-{int(day.rstrip('stndrh'))}", match[0], match.start(), unit=match["year"])


def _numeric_date(match: re.Match[str]) -> Iterator[Figure]:
    # Which part is the month depends on the writer, so it must be repeated as it was written.
    yield Figure("date", match[0], match[0], match.start())


def _time(match: re.Match[str]) -> Iterator[Figure]:
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)
    yield Figure("time", f"{hour}:{match['minute'] or match['exact'] or '00'}", match[0], match.start())


def _code(match: re.Match[str]) -> Iterator[Figure]:
    if match[0][:3] not in words.CURRENCY_CODES:
        yield Figure("code", match[0].upper().replace("-", ""), match[0], match.start())


def _amounts(match: re.Match[str]) -> Iterator[Figure]:
    sign, named = (match["sign"] or "").upper(), words.UNITS.get((match["unit"] or "").lower())
    unit = words.SYMBOLS.get(sign, sign) or named
    if unit == "$" and named in words.DOLLARS:
        unit = named
    between = (match["between"] or "").lower() + (match["unit"] or "").lower()
    counting = (
        "calendar" if "calendar" in between else "working" if re.search("work|business|weekday", between) else None
    )
    for number in filter(None, ((match["minus"] or "") + match["first"], match["second"])):
        spelled = number[0].isalpha()
        yield Figure("amount", _value(number), match[0].strip(" )"), match.start(), unit, counting, spelled)


def _one(match: re.Match[str]) -> Iterator[Figure]:
    """The duration in "you get a month off", but not the rate in "10 days a year"."""
    if match["lead"].lower() in words.BEFORE_A_DURATION:
        value = Decimal("0.5") if match["half"] or match["other_half"] else Decimal(1)
        yield Figure("amount", value, match["figure"], match.start("figure"), match["unit"].lower(), spelled=True)


def _value(number: str) -> Decimal:
    total = group = Decimal(0)
    for token in re.findall(r"[\d.]+|[a-z]+|½", number.lower().replace(",", "")):
        if token in ("half", "½"):
            group += Decimal("0.5")
        elif token in ("hundred", "dozen"):
            group = (group or Decimal(1)) * words.NUMBERS[token]
        elif token in ("k", "thousand", "million"):
            total, group = total + (group or 1) * words.NUMBERS.get(token, 1000), Decimal(0)
        elif token not in ("and", "a"):
            group += words.NUMBERS[token] if token in words.NUMBERS else Decimal(token)
    return -(total + group) if number[0] in "-−" else total + group
