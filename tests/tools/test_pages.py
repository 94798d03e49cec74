"""The guard, with loopback servers and a resolver of the test's own."""

import pytest

from deskmate_tools.errors import ToolError
from deskmate_tools.pages import allowed_place, fetch
from tests.standins.pages import PageServer

NAMES = {"wiki.test": ["127.0.0.1"], "a.wiki.test": ["127.0.0.1"], "other.test": ["127.0.0.1"]}
NAMES |= {"split.test": ["127.0.0.1", "127.0.0.2"], "mapped.test": ["::ffff:127.0.0.1"]}


@pytest.fixture
def site():
    with PageServer() as server:
        yield server


@pytest.fixture
def get(site):
    async def resolve(host):
        return NAMES.get(host, [host])

    def run(url, allowed, **options):
        port = site.url.rpartition(":")[2]
        return fetch(
            url.replace("PORT", port), [allowed_place(a.replace("PORT", port)) for a in allowed], resolve, **options
        )

    return run


@pytest.mark.parametrize("allowed", [["*.wiki.test", "127.0.0.0/8"], ["HTTP://A.wiki.test:PORT/", "127.0.0.1:PORT"]])
async def test_it_connects_to_the_checked_address_under_the_hosts_name(get, site, allowed):
    page = await get("http://a.wiki.test:PORT/redirect?to=/news", allowed)
    assert b"canteen" in page.data
    assert [host.partition(":")[0] for host in site.hosts] == ["a.wiki.test"] * 2


@pytest.mark.parametrize(
    ("url", "allowed", "why", "requests"),
    [
        ("http://other.test:PORT/", ["wiki.test", "127.0.0.1"], "not on the list", 0),
        ("http://evilwiki.test:PORT/", ["*.wiki.test", "127.0.0.1"], "not on the list", 0),
        ("http://wiki.test:PORT/", ["wiki.test:1", "127.0.0.1"], "not on the list", 0),
        ("http://127.0.0.1:PORT/", ["wiki.test"], "not on the list", 0),
        ("http://wiki.test:PORT/", ["wiki.test"], "private address", 0),
        ("http://split.test:PORT/", ["split.test", "127.0.0.1"], "private address", 0),
        ("http://mapped.test:PORT/", ["mapped.test"], "private address", 0),
        ("http://wiki.test@other.test:PORT/", ["wiki.test", "127.0.0.1"], "without a password", 0),
        ("ftp://wiki.test:PORT/", ["wiki.test", "127.0.0.1"], "Only http", 0),
        ("http://wiki.test:PORT/redirect?to=http://other.test:PORT/", ["wiki.test", "127.0.0.1"], "not on the list", 1),
        ("http://wiki.test:PORT/redirect?to=http://split.test:PORT/", ["*.test", "127.0.0.1"], "private address", 1),
        ("http://127.0.0.1:PORT/redirect", ["127.0.0.1"], "redirects more than", 6),
        ("http://127.0.0.1:PORT/huge", ["127.0.0.1"], "larger than 2 MB", 1),
        ("http://127.0.0.1:PORT/program", ["127.0.0.1"], "not HTML", 1),
    ],
)
async def test_refusals(get, site, url, allowed, why, requests):
    with pytest.raises(ToolError, match=why):
        await get(url, allowed)
    assert len(site.hosts) == requests


async def test_a_slow_page_is_given_up(get):
    with pytest.raises(ToolError, match="did not load"):
        await get("http://127.0.0.1:PORT/slow", ["127.0.0.1"], seconds=0.3)
