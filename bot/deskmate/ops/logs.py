"""The log's format. Neither form holds a secret or a message's text."""

import json
import logging
import os
import re
import traceback
from datetime import UTC, datetime
from types import TracebackType

ExceptionInfo = tuple[type[BaseException], BaseException, TracebackType | None] | tuple[None, None, None]

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)(_ID|_BEDROCK)?$", re.IGNORECASE)
_SECRET_SHAPE = re.compile(r"\b(xox[a-z]|xapp|sk)-[\w*-]{4,}|(?<=key=)[^&\s'\"]+|(?<=ticket=)[^&\s'\"]+")
_URL_PASSWORD = re.compile(r"(://[^:/\s]*:)[^@\s]+@")
_SHORTEST_SECRET = 8


def redact(text: str) -> str:
    """The text without keys, tokens and passwords."""
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET:
            text = text.replace(value, "[hidden]")
    return _URL_PASSWORD.sub(r"\1[hidden]@", _SECRET_SHAPE.sub("[hidden]", text))


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None  # Another handler may have left its own here.
        return redact(super().format(record))

    def formatException(self, ei: ExceptionInfo) -> str:  # noqa: N802
        """Without the exception's own message, which can quote whatever was being handled."""
        kind, _, frames = ei
        return "".join([*traceback.format_tb(frames), kind.__name__ if kind else ""])


class JsonFormatter(TextFormatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": redact(record.getMessage()),
        }
        line |= {"error": redact(self.formatException(record.exc_info))} if record.exc_info else {}
        return json.dumps(line | getattr(record, "fields", {}))


def without_payloads(record: logging.LogRecord) -> bool:
    """Slack's libraries put whole requests into their warnings, so only the words before one are kept."""
    if record.name.startswith("slack"):
        record.msg, record.args = record.getMessage().partition("{")[0].partition("\n")[0], ()
        if "`token` will be unused" in record.msg:  # Bolt's remark on finding SLACK_BOT_TOKEN, which its client has.
            return False
    # Below warnings, libraries log addresses and message bodies, and some set their own level.
    return record.levelno >= logging.WARNING or record.name.startswith("deskmate")
