"""Reads the cells of an imported table as systems write them and people type them. An empty cell gives None."""

import re
from decimal import Decimal

from deskmate_tools.countries import country_code
from deskmate_tools.errors import ToolError
from deskmate_tools.regions import parts_of, region_in
from deskmate_tools.text import fold

_LONGEST_TEXT = 120
_EMAIL = re.compile(r"[^\s@<>,;:\"()]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
DAYS, HOURS = "days?|tage?n?|dias?|jours?", "hours?|hrs?|std|stunden?|horas?|heures?"
_AMOUNT = re.compile(rf"([+-]?)\s*(\d{{0,4}}(?:[.,]\d+(?:e[+-]0[0-3])?)?)(-?)\s*(?:(?:{DAYS}|{HOURS}|d|h)\.?)?")
_TIME = re.compile(r"(\d{1,2})(?:[:.h]?(\d\d))?(?::00)?\s*(?:([ap])\.?m\.?)?\s*(?:\(?\+(\d)\)?)?", re.IGNORECASE)


def read_text(text: str) -> str | None:
    if len(text) > _LONGEST_TEXT:
        raise ToolError(f"it is longer than {_LONGEST_TEXT} characters")
    return text or None


def email_in(text: str) -> str | None:
    found = _EMAIL.findall(text.lower().lstrip("'")[:400])
    return found[0] if len(found) == 1 else None


def read_email(text: str) -> str:
    """Alone, or as in "Ann Archer <ann@example.com>". Part of a mistyped address could be someone else's."""
    bare = re.sub(r"^.*<|>$|^'|^mailto:", "", text.lower()[:400])
    if not _EMAIL.fullmatch(bare):
        raise ToolError("write one work address, such as ann@example.com")
    return bare


def read_country(text: str) -> tuple[str | None, str | None]:
    """The country's code, and the region of a code such as US-CA or of a nation such as "Scotland"."""
    if not text:
        return None, None
    if code := country_code(text):
        is_nation = code == "GB" and (region := region_in(code, text))
        return code, parts_of(code)[region] if is_nation and region else None
    if (match := re.fullmatch(r"([A-Za-z]{2})-(\w{1,3})", text)) and (code := country_code(match[1].upper())):
        return code, match[2].upper()
    raise ToolError("use the country's English name or its code")


def read_amount(text: str) -> Decimal | None:
    """None for leave without a limit. No balance runs to thousands, so a comma is a decimal point."""
    if text.lower() in ("unlimited", "discretionary"):
        return None
    match = _AMOUNT.fullmatch(re.sub(r"^\((.*)\)$", r"-\1", fold(text.replace("−", "-").replace("½", ".5"))))
    if not match or not match[2]:
        raise ToolError("write a number of days or hours, such as 12.5")
    amount = Decimal(match[2].replace(",", "."))
    return -amount if "-" in (match[1], match[3]) else amount


def read_time(text: str) -> tuple[str | None, int | None]:
    """The time, and the days added by a "+1" after it."""
    if not text:
        return None, None
    match = _TIME.fullmatch(text)
    if not match or not (match[2] or match[3]) or int(match[1]) > (12 if match[3] else 23) or int(match[2] or 0) > 59:
        raise ToolError("write a time, such as 07:20")
    hour = int(match[1]) % 12 + 12 * (match[3].lower() == "p") if match[3] else int(match[1])
    return f"{hour:02}:{match[2] or '00'}", int(match[4]) if match[4] else None


def read_minutes(text: str) -> int | None:
    if not text:
        return None
    if match := re.fullmatch(r"(?i)(\d{1,2})\s*(?::|h[a-z]*)\s*(?:(\d{1,2})(?::00)?\s*(?:m[a-z]*)?)?", text):
        return 60 * int(match[1]) + int(match[2] or 0)
    if (match := re.fullmatch(r"(?i)(\d{2,4})(?:[.,]0+)?\s*(m[a-z]*)?", text)) and (match[2] or int(match[1]) >= 30):
        return int(match[1])
    raise ToolError("write a duration, such as 2h 45m")


def read_link(text: str) -> str | None:
    if not text:
        return None
    if not re.fullmatch(r"https?://[^\s<>]{1,1000}", text):
        raise ToolError("a link must start with https://")
    return text
