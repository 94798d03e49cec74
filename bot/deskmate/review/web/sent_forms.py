"""A form that is sent twice, as by a double click, is acted on once. Both requests lead to the same page."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from hashlib import sha256

from fastapi import Request, Response
from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select, update

from deskmate.store.review_tables import SentFormRow
from deskmate.tuning import tuning
from deskmate_tools.sql import upsert

_REMEMBERED = timedelta(minutes=5)


class AlreadySentError(Exception):
    def __init__(self, led_to: str) -> None:
        super().__init__()
        self.response = Response(status_code=303, headers=json.loads(led_to))


async def claim(request: Request, *content: object) -> None:
    """`content` must hold the form's `once`. Raises `AlreadySentError` if its twin has been acted on."""
    engine, digest = request.app.state.app.engine, sha256(repr([str(request.url), *content]).encode()).hexdigest()
    latest = time.monotonic() + tuning.double_click_patience
    while not await asyncio.to_thread(_claim, engine, digest):
        if time.monotonic() > latest:  # Its twin's process may have died.
            return
        await asyncio.sleep(0.1)
    request.state.claimed.append(digest)


async def remember_where_it_led(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
    """Middleware. A form that ended on no other page changed nothing, so its twin is acted on too."""
    request.state.claimed, led_to = [], None
    try:
        response = await respond(request)
        if "location" in response.headers:
            led_to = json.dumps(
                {name: one for name, one in response.headers.items() if name in ("location", "set-cookie")}
            )
        return response
    finally:
        for digest in request.state.claimed:
            await asyncio.to_thread(_finish, request.app.state.app.engine, digest, led_to)


def _claim(engine: Engine, digest: str) -> bool:
    now = datetime.now(UTC)
    new = upsert(engine, SentFormRow).values(digest=digest, created_at=now).on_conflict_do_nothing()
    with Session(engine) as session, session.begin():
        session.exec(delete(SentFormRow).where(col(SentFormRow.created_at) < now - _REMEMBERED))
        if session.connection().execute(new.returning(col(SentFormRow.digest))).first():
            return True
        if led_to := session.exec(select(SentFormRow.led_to).where(col(SentFormRow.digest) == digest)).first():
            raise AlreadySentError(led_to)
    return False


def _finish(engine: Engine, digest: str, led_to: str | None) -> None:
    change = update(SentFormRow).values(led_to=led_to) if led_to else delete(SentFormRow)
    with engine.begin() as connection:
        connection.execute(change.where(col(SentFormRow.digest) == digest))
