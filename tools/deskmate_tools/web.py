"""Calls to outside services: how any is tried again, and cached GETs of JSON whose errors hold no address or key."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, Protocol, TypeVar

import httpx

from deskmate_tools.errors import ToolError
from deskmate_tools.language import N_, _

_PAUSES = (0.3, 1.0)
_CACHE_ENTRIES = 200


class ServiceError(ToolError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class _Response(Protocol):
    @property
    def status_code(self) -> int: ...

    @property
    def headers(self) -> httpx.Headers: ...


R = TypeVar("R", bound=_Response)


@dataclass(frozen=True)
class Patience:
    """The seconds before each new try."""

    after_a_fault: Sequence[float]
    when_throttled: Sequence[float] = ()
    """`Retry-After` takes their place."""
    longest_wait: float = 0
    """A service that asks for more is not tried again."""
    retries_timeouts: bool = False


async def with_retries(
    send: Callable[[], Awaitable[R]],
    patience: Patience,
    is_throttled: Callable[[R], bool] = lambda response: response.status_code == httpx.codes.TOO_MANY_REQUESTS,
) -> R:
    """The last try's response, whatever its status, or its error. Only for a request that is safe to repeat."""
    faults, throttles = iter(patience.after_a_fault), iter(patience.when_throttled)
    while True:
        try:
            response = await send()
        except (httpx.HTTPError, TimeoutError) as error:
            timed_out = isinstance(error, httpx.TimeoutException | TimeoutError)
            if (timed_out and not patience.retries_timeouts) or (pause := next(faults, None)) is None:
                raise
        else:
            if is_throttled(response):
                pause, asked = next(throttles, None), _retry_after(response.headers.get("Retry-After", ""))
                if pause is not None and asked is not None:
                    pause = asked if asked <= patience.longest_wait else None
            else:
                pause = next(faults, None) if httpx.codes.is_server_error(response.status_code) else None
            if pause is None:
                return response
        await asyncio.sleep(pause)


def _retry_after(header: str) -> float | None:
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
    return None


@dataclass
class Fetched:
    body: Any
    at: datetime
    expires: datetime
    last_modified: str | None


class JsonService:
    def __init__(self, name: str, http: httpx.AsyncClient, keep: timedelta) -> None:
        """`keep` is how long a reply stays fresh when it names no time itself."""
        self.name = name
        self._http = http
        self._keep = keep
        self._cache: OrderedDict[str, Fetched] = OrderedDict()

    def cached(self, url: str, params: Mapping[str, str]) -> Fetched | None:
        known = self._cache.get(str(httpx.URL(url, params=params)))
        return known if known and known.expires > datetime.now(UTC) else None

    async def get(self, url: str, params: Mapping[str, str], headers: Mapping[str, str] | None = None) -> Fetched:
        if fresh := self.cached(url, params):
            return fresh
        key = str(httpx.URL(url, params=params))
        stale = self._cache.get(key)
        condition = {"If-Modified-Since": stale.last_modified} if stale and stale.last_modified else {}
        response = await self._send(key, {**(headers or {}), **condition})
        try:
            body = stale.body if stale and response.status_code == httpx.codes.NOT_MODIFIED else response.json()
        except ValueError:
            raise self.unreadable() from None
        modified = response.headers.get("Last-Modified", condition.get("If-Modified-Since"))
        fetched = self._cache[key] = Fetched(body, datetime.now(UTC), self._expiry(response), modified)
        self._cache.move_to_end(key)
        if len(self._cache) > _CACHE_ENTRIES:
            self._cache.popitem(last=False)
        return fetched

    def unreadable(self) -> ServiceError:
        return self._error(N_("{service} sent a reply that I cannot read."))

    def _error(self, template: str, status: int | None = None) -> ServiceError:
        return ServiceError(_(template).format(service=_(self.name), status=status), status)

    async def _send(self, url: str, headers: Mapping[str, str]) -> httpx.Response:
        try:
            response = await with_retries(lambda: self._http.get(url, headers=headers), Patience(_PAUSES))
        except httpx.TimeoutException:
            raise self._error(N_("{service} did not answer in time.")) from None
        except httpx.HTTPError:
            raise self._error(N_("{service} could not be reached.")) from None
        status = response.status_code
        if status == httpx.codes.TOO_MANY_REQUESTS:
            raise self._error(N_("{service} is limiting our requests (HTTP 429)."), status)
        if response.is_server_error:
            raise self._error(N_("{service} is having trouble (HTTP {status})."), status)
        if status >= httpx.codes.BAD_REQUEST:
            raise self._error(N_("{service} refused the request (HTTP {status})."), status)
        return response

    def _expiry(self, response: httpx.Response) -> datetime:
        try:
            return parsedate_to_datetime(response.headers["Expires"]).astimezone(UTC)
        except (KeyError, ValueError):
            return datetime.now(UTC) + self._keep
