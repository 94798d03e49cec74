"""Fetches a web page that a model chose, so every step of the way is checked against the operator's list."""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from deskmate_tools.errors import ToolError

MAX_BYTES = 2_000_000
MAX_SECONDS = 15
_MOST_REDIRECTS = 5
_SUFFIXES = {"text/html": ".html", "text/plain": ".txt", "text/markdown": ".md", "application/pdf": ".pdf"}
_HOST = re.compile(r"(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:\d+)?")

Resolver = Callable[[str], Awaitable[list[str]]]


@dataclass(frozen=True)
class Page:
    url: str
    host: str
    suffix: str
    data: bytes


def allowed_place(entry: str) -> str:
    """An entry of the list: a host, `*.host`, an address or a network. A host or an address may name a port."""
    entry = entry.strip().lower().removeprefix("https://").removeprefix("http://").rstrip("/")
    with suppress(ValueError):
        return str(ip_network(entry))
    if not _HOST.fullmatch(entry):
        raise ValueError("write a host such as wiki.example.com or *.example.com, an address, or a network")
    return entry


async def system_resolver(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(entry[4][0]) for entry in found]


async def fetch(
    url: str, allowed: Sequence[str], resolve: Resolver = system_resolver, seconds: float = MAX_SECONDS
) -> Page:
    try:
        async with asyncio.timeout(seconds):
            target = httpx.URL(url)
            for _ in range(_MOST_REDIRECTS + 1):
                result = await _get(target, await _checked_address(target, allowed, resolve))
                if isinstance(result, Page):
                    return result
                target = target.join(result)
    except TimeoutError:
        raise ToolError(f"The page did not load within {seconds:g} s.") from None
    except (httpx.InvalidURL, UnicodeError):
        raise ToolError("That is not a web address.") from None
    except (httpx.HTTPError, OSError):
        raise ToolError("The page could not be reached.") from None
    raise ToolError(f"The page redirects more than {_MOST_REDIRECTS} times.")


async def _checked_address(url: httpx.URL, allowed: Sequence[str], resolve: Resolver) -> str:
    if url.scheme not in ("http", "https") or url.userinfo:
        raise ToolError("Only http and https addresses without a password can be fetched.")
    port = url.port or (443 if url.scheme == "https" else 80)
    if not _is_listed(url.host, port, allowed):
        raise ToolError("That host is not on the list of those that I may fetch from.")
    addresses = await resolve(url.host)
    if not all(_is_public(ip_address(one)) or _is_listed(one, port, allowed) for one in addresses):
        raise ToolError("That host leads to a private address, which is not on the list.")
    return addresses[0]


def _is_listed(host: str, port: int, allowed: Sequence[str]) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return any(fnmatchcase(name, entry) for entry in allowed for name in (host, f"{host}:{port}"))
    return f"{host}:{port}" in allowed or any(address in ip_network(entry) for entry in allowed if "/" in entry)


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address) and (inner := address.ipv4_mapped or address.sixtofour):
        address = inner
    return address.is_global and not (address.is_multicast or address.is_reserved)


async def _get(url: httpx.URL, address: str) -> Page | str:
    """The page, or where it redirects to. It connects to the checked address: a second look-up could differ."""
    headers = {"Host": url.netloc.decode(), "Accept-Encoding": "identity", "User-Agent": "Deskmate"}
    # Reading the certificates takes long enough to hold up other runs.
    async with (
        await asyncio.to_thread(httpx.AsyncClient, trust_env=False, timeout=MAX_SECONDS) as http,
        http.stream(
            "GET", url.copy_with(host=address), headers=headers, extensions={"sni_hostname": url.host}
        ) as reply,
    ):
        if reply.has_redirect_location:
            return reply.headers["Location"]
        if not reply.is_success:
            raise ToolError(f"The page answered HTTP {reply.status_code}.")
        suffix = _SUFFIXES.get(reply.headers.get("Content-Type", "").partition(";")[0].strip().lower())
        if not suffix:
            raise ToolError("The page is not HTML, text or PDF.")
        data = bytearray()
        async for chunk in reply.aiter_raw():  # Raw, so that a compressed reply cannot unpack past the limit.
            data += chunk
            if len(data) > MAX_BYTES:
                raise ToolError(f"The page is larger than {MAX_BYTES // 10**6} MB.")
        return Page(str(url), url.host, suffix, bytes(data))
