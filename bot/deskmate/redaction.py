"""Keeps secrets out of whatever is printed or logged."""

import os
import re

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_SECRET_SHAPE = re.compile(r"\b(xox[a-z]|xapp|sk)-[\w*-]{4,}|(?<=key=)[^&\s'\"]+|(?<=ticket=)[^&\s'\"]+")
_URL_PASSWORD = re.compile(r"(://[^:/\s]*:)[^@\s]+@")
_SHORTEST_SECRET = 8


def redact(text: str) -> str:
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET:
            text = text.replace(value, "[hidden]")
    return _URL_PASSWORD.sub(r"\1[hidden]@", _SECRET_SHAPE.sub("[hidden]", text))
