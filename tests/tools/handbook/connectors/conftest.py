"""Each service with a small handbook in it, and the commands that read them."""

from contextlib import nullcontext
from functools import cache
from types import SimpleNamespace

import pytest
from sqlmodel import Session, select

from deskmate.registry import load_domains
from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate_tools.handbook import StoredHandbook
from deskmate_tools.handbook.tables import SourceRow
from tests.standins import confluence as atlassian
from tests.standins import notion as workspace
from tests.standins.confluence import ConfluenceServer, Content
from tests.standins.document_service import FileStore
from tests.standins.drive import COMPANY, FOLDER, DriveServer, File
from tests.standins.notion import NotionServer
from tests.standins.website import WebsiteServer

_domains = cache(load_domains)
TEXTS = {"Leave": "Leave is 25 days.", "Lunch": "Lunch is free.", "Pay": "Pay is monthly."}


@pytest.fixture(autouse=True)
def waits(monkeypatch, configure, travel):
    """The seconds that the client waited, which pass at once."""
    configure(embedding_model="none", notion_url=travel.url, drive_url=travel.url)
    waited = []

    async def sleep(seconds):
        waited.append(seconds)

    monkeypatch.setattr("deskmate_tools.web.asyncio", SimpleNamespace(sleep=sleep))
    return waited


@pytest.fixture
def store():
    with FileStore() as server:
        yield server


@pytest.fixture
def web(stored):
    with WebsiteServer() as server:
        server.page("/hr/", "Welcome", "Welcome aboard.", *TEXTS)
        for title, text in TEXTS.items():
            server.page(f"/hr/{title}", title, text)
        server.connect = ["handbook", "connect", "web", f"{server.url}/hr/"]
        yield server


@pytest.fixture
def confluence(store, stored, configure):
    with ConfluenceServer(store) as server:
        configure(confluence_email=atlassian.EMAIL, confluence_token=atlassian.TOKEN)
        server.contents = {"Welcome": Content("Welcome", "<p>Welcome aboard.</p>")}
        server.contents |= {title: Content(title, f"<p>{text}</p>", "Welcome") for title, text in TEXTS.items()}
        server.connect = ["handbook", "connect", "confluence", f"{server.url}/wiki/spaces/HR/overview"]
        yield server


@pytest.fixture
def notion(stored, configure):
    with NotionServer() as server:
        configure(notion_token=workspace.TOKEN, notion_url=f"{server.url}/v1")
        server.root = server.add(None, "Welcome", "Welcome aboard.")
        server.ids = {title: server.add(server.root, title, text) for title, text in TEXTS.items()}
        server.connect = ["handbook", "connect", "notion", f"{server.link(server.root)}?source=copy_link"]
        yield server


@pytest.fixture
def drive(stored, configure, tmp_path):
    with DriveServer() as server:
        (tmp_path / "key.json").write_text(server.key)
        configure(drive_key=tmp_path / "key.json", drive_url=f"{server.url}/v3")
        server.files = {"top": File("Handbook", kind=FOLDER, grants=[COMPANY])}
        pages = {"Welcome": "Welcome aboard."} | TEXTS
        server.files |= {title: File(title, "top", text.encode()) for title, text in pages.items()}
        server.connect = ["handbook", "connect", "drive", "https://drive.google.com/drive/u/0/folders/top?usp=sharing"]
        yield server


class Stored:
    def __init__(self, engine):
        self.engine = engine

    @property
    def passages(self):
        return StoredHandbook(self.engine, None).index().passages

    @property
    def titles(self):
        return {passage.title for passage in self.passages}

    @property
    def text(self):
        return "\n".join(passage.full_text for passage in self.passages)

    @property
    def source(self):
        with Session(self.engine) as session:
            return session.exec(select(SourceRow)).one()

    def passage(self, words):
        [found] = [passage for passage in self.passages if words in passage.text]
        return found


@pytest.fixture
def stored(environment, monkeypatch):
    """The test's commands share one open database and one look for domains, which are most of their time."""
    with open_database(load_settings()) as engine:
        monkeypatch.setattr("deskmate.store.database.open_database", lambda _: nullcontext(engine))
        monkeypatch.setattr("deskmate.registry.load_domains", _domains)
        yield Stored(engine)
