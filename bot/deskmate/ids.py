"""Ids of runs, forms and queued work."""

import hashlib
import secrets


def new_id() -> str:
    return secrets.token_hex(8)


def derived_id(*parts: str) -> str:
    """An id that is the same on every replay."""
    return hashlib.sha256(":".join(parts).encode()).hexdigest()[:16]
