"""Every test gets its own data folder and its own stand-ins, and can reach nothing else."""

import asyncio
import gc
import json
import logging
import os
import shutil
import ssl
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings as hypothesis_settings

from deskmate.app import open_app
from deskmate.cli import main
from deskmate.ids import new_id
from deskmate.runs.request import Request
from deskmate.runs.turn import take_turn
from deskmate.runtime.inbox import Inbox
from deskmate.runtime.jobs import Jobs
from deskmate.server import serving
from deskmate.settings import Settings, load_settings
from deskmate.slack.connection import verify_slack
from deskmate.store import database
from deskmate_domains.contract import Asker
from deskmate_tools.embedding import Embedder, load_embedder
from tests.offline import sitecustomize as network
from tests.standins.model import KEY, ModelServer
from tests.standins.people import People, until
from tests.standins.postgres import Postgres
from tests.standins.slack import APP_TOKEN, BOT_TOKEN, SlackServer
from tests.standins.travel import TravelServer

pytest.register_assert_rewrite("tests.release.helpers")

ROOT = Path(__file__).parents[1]
EMBEDDING_MODEL = Settings.model_fields["embedding_model"].default

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--postgres", metavar="BIN", help="Use a PostgreSQL server, started from the programs in BIN.")
    parser.addoption("--strict-skips", action="store_true", help="Fail a test that is skipped unexpectedly.")


def pytest_collection_finish():
    """The libraries are loaded by now, and looking for garbage among them would take a tenth of the time."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


EXPECTED_SKIPS = ("needs PostgreSQL", "it edits SQLite's file", "needs the real handbooks and recordings")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """With --strict-skips, a test that is skipped for want of a program fails."""
    report = yield
    if report.skipped and item.config.getoption("--strict-skips"):
        reason = report.longrepr[-1]
        if not any(expected in reason for expected in EXPECTED_SKIPS):
            report.outcome, report.longrepr = "failed", f"Not an expected skip. {reason}"
    return report


class RememberingEmbedder(Embedder):
    """The real model, but each text is embedded only once in the whole test run, and never in a batch."""

    def __init__(self, real):
        self.name, self.dimensions, self.real, self._known = real.name, real.dimensions, real, {}

    def embed(self, texts):
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        self._known.update((text, self.real.embed([text])[0]) for text in new)
        return np.array([self._known[text] for text in texts], dtype=np.float32)

    def embed_for_index(self, texts):
        return self.embed(texts)


@pytest.fixture(scope="session")
def embedder():
    network.blocking = False  # For the one download that tests may make.
    try:
        real = load_embedder(EMBEDDING_MODEL)
    finally:
        network.blocking = True
    assert real, "The tests need the embedding model, and it could not be downloaded."
    return RememberingEmbedder(real)


@pytest.fixture(scope="session")
def postgres(request):
    if not (programs := request.config.getoption("--postgres")):
        pytest.skip("needs PostgreSQL: give its programs' folder with --postgres=BIN")
    with Postgres(programs) as server:
        yield server


@pytest.fixture(scope="session", autouse=True)
def quick_start(tmp_path_factory):
    """Two things are done once, not for every test: migrating an empty SQLite file, and loading the certificates."""
    template, prepare = tmp_path_factory.mktemp("empty"), database.bring_up_to_date
    with database.open_database(Settings(home=template, database_url=None)):
        pass

    def from_the_template(engine, domains):
        file = Path(engine.url.database)
        if engine.dialect.name == "sqlite" and from_the_template.wanted and not file.exists():
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            shutil.copy(template / "deskmate.db", file)
        prepare(engine, domains)

    from_the_template.wanted = True
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "bring_up_to_date", from_the_template)
        patch.setattr(ssl, "create_default_context", cache(ssl.create_default_context))
        yield from_the_template


@pytest.fixture
def shared():
    """Real handbooks and recordings, which are not part of this repository."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the real handbooks and recordings in a folder named shared, beside the checkout")
    return folder


@pytest.fixture
def travel():
    with TravelServer() as server:
        yield server


@pytest.fixture
def slack():
    with SlackServer() as server:
        yield server


@pytest.fixture
def configure(monkeypatch):
    """Sets DESKMATE_ variables: configure(limits__steps=2)."""

    def set_variables(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"DESKMATE_{name.upper()}", str(value))

    return set_variables


@pytest.fixture(autouse=True)
def environment(request, monkeypatch, tmp_path, configure, embedder, travel, slack):
    before = dict(os.environ)
    for name in before:
        if name.upper().startswith(("DESKMATE_", "SLACK_")) or name.upper().endswith(("_API_KEY", "_PROXY")):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests/offline"))
    monkeypatch.setattr("deskmate.app.load_embedder", lambda n: embedder if n == embedder.name else load_embedder(n))
    configure(
        home=tmp_path / "home",
        port=0,
        join_seconds=0,  # Tests send messages far quicker than people do.
        slack_api_url=f"{slack.url}/api/",
        **dict.fromkeys(("weather_url", "flights_url", "rates_url", "notion_url", "drive_url"), travel.url),
    )
    if request.config.getoption("--postgres"):
        configure(database_url=request.getfixturevalue("postgres").new_database())
    handlers = logging.root.handlers[:]
    yield
    logging.root.handlers[:] = handlers
    for name in os.environ.keys() - before.keys():  # Those that a test's .env file set.
        del os.environ[name]


@pytest.fixture
def model(monkeypatch, configure):
    """Costs $1 for a million tokens in and $5 for a million out. It is its own judge: see `standins/judge.py`."""
    with ModelServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        configure(model="openai-chat:scripted", price__input=1, price__output=5)
        yield server


@asynccontextmanager
async def warm_app(sample):
    """As the commands leave it, so that loading uses none of a run's time on a slow machine."""
    async with open_app(load_settings(), sample=sample) as app:
        for load in (app.handbook.index, *(domain.warm_up for domain in app.domains.values())):
            await asyncio.to_thread(load)
        yield app


@pytest.fixture
def ask():
    """Takes one turn in a newly opened app, as a new process would."""

    async def take(text, *, user="UANN", timezone="UTC", email=None, **details):
        details = {"thread": new_id(), "channel": "CGEN", "private": True} | details
        asker = Asker(id=user, name="Ann Archer", timezone=timezone, email=email)
        async with warm_app(sample=None) as app:
            return await take_turn(app, Request(text=text, asker=asker, **details))

    return take


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def deskmate(capsys):
    """Runs a command."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Finished(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def slack_tokens(monkeypatch):
    monkeypatch.setenv("SLACK_BOT_TOKEN", BOT_TOKEN)
    monkeypatch.setenv("SLACK_APP_TOKEN", APP_TOKEN)


@pytest.fixture
def people(slack):
    return People(slack)


@pytest.fixture
def run_job(monkeypatch):
    """Queues one of the running bot's own jobs, as its scheduler would, and returns its schedule."""
    started = []
    monkeypatch.setattr(Jobs, "scheduled", lambda self, real=Jobs.scheduled: started.append(self) or real(self))

    async def run(name):
        job = started[-1].scheduler.get_job(f":{name}")
        await job.func(job.args[0], new_id)  # In a period of its own.
        return job

    return run


@pytest.fixture
def bot(slack, slack_tokens):
    """`async with bot():` serves the sample company, and on the way out waits for all queued work."""
    from dbos import DBOS

    async def idle():
        while Inbox(running.app.engine).size() or await DBOS.list_workflows_async(status=["PENDING", "ENQUEUED"]):
            await asyncio.sleep(0.05)
        assert not [work.error for work in await DBOS.list_workflows_async(status=["ERROR"])]

    @asynccontextmanager
    async def running(sample=True):
        async with warm_app(sample) as app, serving(app, await verify_slack(app.settings)) as address:
            if app.settings.slack_app_token:
                await until(lambda: slack.connected)
            else:
                slack.events_url = f"{address}/slack/events"
            running.address, running.app = address, app
            yield app
            await idle()

    running.idle = idle
    return running
