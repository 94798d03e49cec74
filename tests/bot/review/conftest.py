import asyncio
import re
from contextlib import asynccontextmanager

import httpx
import pytest

from deskmate.app import open_app
from deskmate.review.access import SignIn
from deskmate.server import serving_review
from deskmate.settings import load_settings
from tests.history import words_of


class Browser(httpx.AsyncClient):
    def __init__(self, address):
        super().__init__(base_url=f"{address}/review", follow_redirects=True, timeout=120)
        self.address = address

    async def sign_in(self, app, user="terminal", groups=()):
        page = await self.get(SignIn(app.engine).link(self.address, user, groups))
        self.token = (re.findall(r'name="token" value="(\w+)"', page.text) or [None])[0]
        return page

    async def send_form(self, path, /, **fields):
        return await self.post(path, data={"token": self.token} | fields)

    async def send_twice(self, path, /, **fields):
        """A double click."""
        return await asyncio.gather(*(self.send_form(path, **fields) for _ in range(2)))

    async def upload(self, name, text, **fields):
        return await self.post("/handbook/upload", data={"token": self.token} | fields, files={"file": (name, text)})

    async def words(self, path, /, **query):
        return words_of(await self.get(path, params=query or None))

    async def ids(self, **filters):
        return [run["run_id"] for run in (await self.get("/export.json", params=filters)).json()]


@pytest.fixture
def browser():
    return Browser


@pytest.fixture
def pages():
    """`async with pages(*records) as (app, browser):` serves the review pages alone."""

    @asynccontextmanager
    async def running(*records, sample=False):
        async with open_app(load_settings(), sample=sample) as app, serving_review(app) as address:
            for record in records:
                app.runs.save(record)
            async with Browser(address) as client:
                yield app, client

    return running
