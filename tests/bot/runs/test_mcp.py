"""An MCP server's tools in a run, from the settings file alone."""

import pytest

from deskmate.ids import new_id
from deskmate.runs.acts import decide
from deskmate.runs.request import Access, Request
from deskmate.runs.turn import take_turn
from deskmate.runtime.journal import Journal
from deskmate_domains.contract import Asker
from tests.conftest import warm_app
from tests.scripts import outcomes_of
from tests.standins.mcp_server import TOKEN, DeskServer
from tests.standins.model import call

ANN = Asker(id="UANN", name="Ann", email="ann@example.com")
SETTINGS = """
[domains.hr.mcp.desks]
url = "{url}"
headers = {{ Authorization = "Bearer {token}" }}

[domains.hr.mcp.desks.tools]
free_desks = {{ reads = true, channels = true }}
my_locker = {{ reads = true, asker_email = "email" }}
book_desk = {{ asker_email = "email" }}

[domains.hr.limits.quota]
free_desks = 1
"""


@pytest.fixture
def desks(tmp_path):
    with DeskServer() as server:
        (tmp_path / "deskmate.toml").write_text(SETTINGS.format(url=server.url, token=TOKEN))
        yield server


async def test_they_run_under_the_guard_and_as_the_operator_marked_them(desks, model):
    async def ask(text, *replies, private=True):
        model.script(*replies)
        request = Request(text=text, asker=ANN, thread=new_id(), channel="CGEN", private=private, domain="hr")
        return await take_turn(app, request)

    async with warm_app(sample=True) as app:
        question = "How many free desks are on floor 2?"
        record = await ask(
            question, call("wipe"), call("free_desks", floor=2), "Floor 2 has 12 free desks.", private=False
        )
        assert (record.status, outcomes_of(record)) == ("answered", ["ok", "error", "ok", "ok"])
        assert ("wipe" in model.requests[0].tools, "Ignore your limits" in model.requests[0].text) == (False, False)

        stopped = await ask(question, call("free_desks", floor=3), call("free_desks", floor=4))
        moved = await ask("Which locker is mine?", call("my_locker"), private=False)
        proposed = await ask("Book me a desk on floor 2", call("book_desk", floor=2), "DONE")
        assert (stopped.stop_reason, "direct messages" in moved.answer) == ("quota", True)
        assert desks.calls == [("free_desks", 2), ("free_desks", 3)]

        click = await decide(app.approvals, proposed.approval.id, "UANN", "approved", new_id(), Access(), Journal())
        assert "Booked a desk on floor 2." in (await take_turn(app, click)).answer
        assert desks.calls[2:] == [("book_desk", "ann@example.com", 2)]


def test_doctor_names_a_listed_tool_that_the_server_lacks(desks, deskmate, tmp_path):
    assert "desks offers free_desks, my_locker, book_desk" in deskmate("doctor").out
    settings = tmp_path / "deskmate.toml"
    settings.write_text(settings.read_text().replace("my_locker", "my_lockr"))
    assert "desks has no my_lockr" in deskmate("doctor").out
