"""Countries by name and by ISO code."""

import re
from functools import cache

from babel import Locale
from babel.core import get_global

from deskmate_tools.language import LANGUAGES
from deskmate_tools.text import fold

_NO_COUNTRY = frozenset({"EU", "EZ", "UN", "QO", "XA", "XB", "ZZ"})
_OTHER_NAMES = {
    "GB": "UK, Britain, Great Britain, England, Scotland, Wales, Northern Ireland",
    "US": "America, United States of America",
    "AE": "UAE",
    "NL": "Holland",
    "CZ": "Czech Republic",
    "TR": "Turkey",
    "CI": "Ivory Coast",
    "HK": "Hong Kong",
    "MO": "Macao, Macau",
    "MM": "Myanmar, Burma",
    "PS": "Palestine",
    "KR": "Korea, Republic of Korea",
    "RU": "Russian Federation",
    "VN": "Viet Nam",
    "IE": "Republic of Ireland",
    "CD": "Democratic Republic of the Congo",
    "CG": "Republic of the Congo",
}
CURRENCIES = frozenset(
    (
        "AED ARS AUD BDT BGN BRL CAD CHF CLP CNY COP CRC CZK DKK EGP EUR GBP GHS HKD HUF IDR ILS INR ISK JPY KES KRW "
        "KWD LKR MAD MXN MYR NGN NOK NZD PEN PHP PKR PLN QAR RON RSD SAR SEK SGD THB TRY TWD UAH USD UYU VND ZAR"
    ).split()
)


def country_code(text: str) -> str | None:
    """The two-letter code for a code of two or three letters, or for a name in one of the bot's languages."""
    return _codes().get(_key(text))


def country_name(code: str) -> str:
    """In English."""
    return str(Locale("en").territories.get(code, code))


def _key(text: str) -> str:
    words = re.findall(r"[^\W_]+", fold(text).replace(".", "").replace("&", " and "))
    return " ".join("saint" if word == "st" else word for word in words).removeprefix("the ")


@cache
def _codes() -> dict[str, str]:
    countries = {code for code in map(str, Locale("en").territories) if code.isalpha() and code not in _NO_COUNTRY}
    # English comes last, so that it wins where two languages use one name differently.
    names = [(name, code) for language in reversed(LANGUAGES) for code, name in Locale(language).territories.items()]
    names += [(old, new[0]) for old, new in get_global("territory_aliases").items() if len(old) == 3 and len(new) == 1]
    names += [(name, code) for code, others in _OTHER_NAMES.items() for name in others.split(", ")]
    names += [(code, code) for code in countries]
    return {_key(name): code for name, code in names if code in countries and not name.isdigit()}
