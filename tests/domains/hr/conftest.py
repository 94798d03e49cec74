from contextlib import AsyncExitStack

import pytest

from deskmate.ids import new_id
from deskmate.runs.acts import decide
from deskmate.runs.request import Access, Button, PlannedCall, Request
from deskmate.runs.turn import take_turn
from deskmate.runtime.journal import Journal
from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate_domains.contract import Asker
from deskmate_tools.handbook import Sources
from tests.conftest import warm_app
from tests.domains.hr.leave import day
from tests.standins.bamboohr import KEY, BambooServer


@pytest.fixture
def bamboo(configure, monkeypatch, slack):
    for name in ("ann", "bob"):
        slack.users[f"U{name.upper()}"]["profile"] = {"email": f"{name}@example.com"}
    monkeypatch.setattr("deskmate_tools.people.bamboohr.PAUSES", (0.001, 0.001))
    monkeypatch.setattr("deskmate_domains.hr.sending.PAUSE_SECONDS", 0.01)
    with BambooServer() as server:
        configure(hr_system="bamboohr", hr_system_url=server.url, hr_system_key=KEY)
        yield server


@pytest.fixture
def import_people(deskmate, tmp_path):
    def run(text, *flags):
        (tmp_path / "people.csv").write_text(text)
        return deskmate("people", "import", "people.csv", *flags)

    return run


@pytest.fixture
def handbook(tmp_path):
    (tmp_path / "leave.md").write_text(
        "# Leave\n\n## Annual leave\n\nYou get 20 days of annual leave, or 24 days after 3 years of service. "
        "Please request it at least 3 weeks in advance.\n\n## Parental leave\n\nGive 10 weeks of notice."
    )
    with open_database(load_settings()) as engine:
        sources = Sources(engine)
        sources.apply(sources.preview(tmp_path / "leave.md"))


@pytest.fixture
async def app():
    """Opened at first use, after the test has made its settings."""
    async with AsyncExitStack() as stack:
        opened = []

        async def get():
            opened.append(opened[0] if opened else await stack.enter_async_context(warm_app(sample=None)))
            return opened[0]

        yield get


@pytest.fixture
def ask_as(app):
    """Asks as someone whose address Slack has given."""

    async def take(name, text, private=True, **details):
        asker = Asker(id=f"U{name.upper()}", name=name.title(), email=f"{name}@example.com")
        request = Request(text=text, asker=asker, thread=new_id(), channel="CGEN", private=private, **details)
        return await take_turn(await app(), request)

    return take


@pytest.fixture
def book(ask_as):
    """Ann's leave request, as the form sends it."""

    def submit(kind="annual leave", first=0, last=1):
        arguments = {"type": kind, "start_date": str(day(first)), "end_date": str(day(last))}
        return ask_as(
            "ann",
            "Request leave",
            domain="hr",
            trigger=Button(call=PlannedCall(tool="request_leave", arguments=arguments)),
        )

    return submit


@pytest.fixture
def press(ask_as):
    def click(choice):
        return ask_as(
            "ann",
            choice.message,
            domain="hr",
            trigger=Button(call=PlannedCall(tool=choice.tool, arguments=choice.arguments)),
        )

    return click


@pytest.fixture
def confirm(app):
    async def click(record):
        assert record.approval, record.answer
        opened = await app()
        approval = opened.approvals, record.approval.id, record.user
        return await take_turn(opened, await decide(*approval, "approved", new_id(), Access(), Journal()))

    return click
