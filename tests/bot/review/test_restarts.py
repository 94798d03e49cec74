"""Test runs and syncs, in real processes that are killed or stopped."""

import asyncio
import re
import signal
import threading
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from deskmate.evaluation.evaluations import Evaluations
from deskmate.runtime.history import unfinished
from deskmate.settings import load_settings
from deskmate.store.database import open_database
from tests.bot.review.conftest import Browser
from tests.history import words_of
from tests.processes import address, kill, run, start
from tests.scripts import LEAVE, LEAVE_ANSWER
from tests.standins.model import hung
from tests.standins.people import AT_BOT, until
from tests.standins.website import WebsiteServer

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("slack_tokens")]
QUESTIONS = [f"Is there a shed at site {name}?" for name in "ABC"]


@pytest.fixture
def engine():
    with open_database(load_settings()) as opened:
        yield opened


@pytest.fixture
def console(engine):
    """`async with console("serve") as browser:` signs in to a new process, and kills it on the way out."""

    @asynccontextmanager
    async def running(command, sample=True):
        process = start(sample=sample) if command == "serve" else run("review", "--serve")
        try:
            listening = address(process) if command == "serve" else process.stdout.readline().partition("/review")[0]
            async with Browser(listening) as browser:
                browser.engine, browser.process = engine, process
                await browser.sign_in(browser)
                yield browser
        finally:
            kill(process)

    return running


async def add_cases(browser):
    for question in QUESTIONS:
        await browser.send_form("/test-set", question=question, expected="NOT_FOUND", domain="hr")


async def ended(engine):
    await until(lambda: not unfinished(engine))
    return Evaluations(engine).latest(1)[0]


def times_asked(model):
    return [sum(question in request.text for request in model.requests) for question in QUESTIONS]


@pytest.mark.parametrize(("first", "second"), [("serve", "serve"), ("review", "serve"), ("serve", "review")])
async def test_a_killed_test_run_goes_on_with_the_cases_that_are_left(console, engine, model, first, second):
    model.script("NOT_FOUND", hung(), then="NOT_FOUND")
    async with console(first) as browser:
        await add_cases(browser)
        await browser.send_form("/test-runs", cap="1")
        await until(lambda: len(model.requests) == 2)
    async with console(second):
        evaluation = await ended(engine)

    assert evaluation.state == "finished"
    assert times_asked(model) == [1, 2, 1]
    assert len(Evaluations(engine).results([evaluation.id])) == 3


async def test_stopping_does_not_wait_for_a_test_run_or_end_it(console, engine, model):
    model.script("NOT_FOUND", hung(), then="NOT_FOUND")
    async with console("review") as browser:
        await add_cases(browser)
        await browser.send_form("/test-runs", cap="1")
        await until(lambda: len(model.requests) == 2)
        browser.process.send_signal(signal.SIGTERM)
        assert browser.process.wait(15) == 0
    async with console("review"):
        assert (await ended(engine)).state == "finished"
    assert times_asked(model) == [1, 2, 1]


async def test_what_was_spent_before_a_kill_counts_against_the_cap(console, engine, model, configure):
    configure(price__input=0, price__output=100, limits__max_tokens=1000)  # Each call reserves $0.10.
    configure(limits__model_timeout=5)  # For so long, the next call waits for the money that the killed one holds.
    model.script(hung(), then="NOT_FOUND")
    async with console("review") as browser:
        await add_cases(browser)
        await browser.send_form("/test-runs", cap="0.15")
        await until(lambda: model.requests)
    async with console("review"):
        assert (await ended(engine)).state == "out_of_money"
    assert times_asked(model) == [1, 0, 0]


async def test_a_test_run_does_not_go_on_under_another_model(console, engine, model, configure):
    model.script("NOT_FOUND", hung(), then="NOT_FOUND")
    async with console("review") as browser:
        await add_cases(browser)
        await browser.send_form("/test-runs", cap="1")
        await until(lambda: len(model.requests) == 2)
    configure(model="openai-chat:another")
    async with console("review"):
        assert (await ended(engine)).state == "interrupted"
    assert times_asked(model) == [1, 1, 0]


async def test_a_killed_eval_in_the_terminal_does_not_lock_the_tests(console, engine, model):
    model.script(hung(), then="NOT_FOUND")
    async with console("review") as browser:
        await add_cases(browser)
        terminal = run("eval")
        try:
            await until(lambda: model.requests)
        finally:
            kill(terminal)
        assert (await browser.send_form("/test-runs", cap="1")).status_code == 200
        assert (await ended(engine)).state == "finished"
        await until(lambda: Evaluations(engine).latest(2)[1].state == "interrupted")


async def test_the_pages_alone_leave_slack_work_for_the_bot(console, engine, model, slack, people):
    model.script(hung(), hung(), *["NOT_FOUND"] * 3, then=LEAVE_ANSWER)
    async with console("serve") as browser:
        await until(lambda: slack.connected)
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        await until(lambda: model.requests)
        await add_cases(browser)
        await browser.send_form("/test-runs", cap="1")
        await until(lambda: len(model.requests) == 2)
    left = [work for work in unfinished(engine) if work.queue != "tasks"]

    async with console("review") as beside:
        await until(lambda: all(work.queue != "tasks" for work in unfinished(engine)))
        assert unfinished(engine) == left
        async with console("serve"):
            [answer] = await people.answered(thread)
            model.script(then="NOT_FOUND")
            await beside.send_form("/test-runs", cap="1")
            assert (await ended(engine)).state == "finished"
    assert "14" in answer
    assert times_asked(model) == [3, 2, 2]


async def test_a_killed_sync_is_done_once(console, engine, deskmate):
    site, asked, go = WebsiteServer(), threading.Event(), threading.Event()

    @web.middleware
    async def held(request, handler):
        asked.set()
        await until(go.is_set)
        return await handler(request)

    site.app.middlewares.append(held)
    site.page("/", "Pets", "Dogs are welcome.")
    with site:
        go.set()
        assert (await asyncio.to_thread(deskmate, "handbook", "connect", "web", site.url, "--everyone")).code == 0
        site.page("/", "Pets", "Cats are welcome.")
        go.clear()
        asked.clear()
        async with console("review") as browser:
            path = re.findall(r'/review(/handbook/source\?name=[^"]+)', (await browser.get("/handbook")).text)[0]
            name = (await browser.get(path)).url.params["name"]
            clicking = asyncio.create_task(browser.send_twice("/handbook/sync", name=name, once="x"))
            await until(asked.is_set)
            clicking.cancel()
        async with console("review") as browser:
            assert "Sync now" not in words_of(await browser.get(path))
            go.set()
            await until(lambda: not unfinished(engine))
            page = await browser.get(path)
            document = re.findall(r'/review(/handbook/document\?[^"]+)', page.text)[0].replace("&amp;", "&")
            assert "Cats are welcome" in await browser.words(document)
    assert "Sync now" in words_of(page)
