"""The English words and signs that make up figures."""

from deskmate_tools import dates
from deskmate_tools.travel import money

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
CURRENCY_CODES = sorted(money.CURRENCIES)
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
