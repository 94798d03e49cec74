"""Reads the date that a document gives itself."""

import re
from datetime import date

from dateutil import parser

_DATE = r"\d{4}-\d\d-\d\d|\d{1,2}(?:st|nd|rd|th)? [A-Z][a-z]+,? \d{4}|[A-Z][a-z]+\.? \d{1,2}(?:st|nd|rd|th)?,? \d{4}"
_STATED = re.compile(
    rf"(?i:last (?:updated|modified|reviewed|revised)|updated|revised|effective)[^.\n]{{0,30}}?({_DATE})"
)


def written_date(text: object) -> date | None:
    """01/02/2030 is left alone: it means different days to different people."""
    found = re.search(_DATE, str(text))
    try:
        return parser.parse(found[0]).date() if found else None
    except ValueError:
        return None


def stated_date(lines: list[str]) -> date | None:
    """From a short line such as "Last updated: 3 May 2030", at a document's start or end."""
    matches = (_STATED.search(line) for line in [*lines[:5], *lines[-2:]] if len(line) < 100)
    return next((written_date(match[1]) for match in matches if match), None)
