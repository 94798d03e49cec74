"""The tools of a real MCP server, before any domain is given them."""

import sys
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from deskmate.errors import SetupError
from deskmate.mcp.client import mcp_tools
from deskmate.mcp.settings import McpServerSettings
from deskmate_domains.contract import Asker, ToolError
from tests.standins import mcp_server
from tests.standins.mcp_server import TOKEN, DeskServer
from tests.standins.people import until

RUN = SimpleNamespace(asker=Asker(id="UANN", name="Ann", email="ann@example.com"))
TOOLS = {"free_desks": {"reads": True, "channels": True}, "book_desk": {"asker_email": "email"}}


@pytest.fixture
def desks(monkeypatch):
    monkeypatch.setenv("DESK_SIGN_IN", TOKEN)
    with DeskServer() as server:
        yield server


def servers(desks, tools=TOOLS):
    return {"desks": McpServerSettings(url=desks.url, headers={"Authorization": "Bearer ${DESK_SIGN_IN}"}, tools=tools)}


async def test_only_listed_tools_are_offered_and_as_the_operator_marks_them(desks, caplog):
    async with mcp_tools(servers(desks, TOOLS | {"gone": {}, "my_locker": {"asker_email": "user"}})) as (free, book):
        assert [(one.name, one.effect, one.personal) for one in (free, book)] == [
            ("free_desks", "read", False),
            ("book_desk", "act", True),
        ]
        assert ("has no tool gone" in caplog.text, "no argument user" in caplog.text) == (True, True)
        assert (list(book.schema["properties"]), book.schema["required"]) == (["floor"], ["floor"])
        for wrong, field in (({"floor": "top"}, "floor"), ({"floor": 1, "email": "bob@example.com"}, "email")):
            with pytest.raises(ValidationError) as failure:
                book.arguments.model_validate(wrong)
            assert failure.value.errors()[0]["loc"] == (field,)
        assert (await book.propose(RUN, floor=2)).text == 'floor: 2\nemail: "ann@example.com"'
        assert desks.calls == []
        assert (await book.function(RUN, floor=2)).text == "Booked a desk on floor 2."
        assert desks.calls == [("book_desk", "ann@example.com", 2)]
        with pytest.raises(ToolError, match=r"no floor 11, says the holder of \[hidden\]"):
            await free.function(RUN, floor=11)


async def test_a_server_that_is_down_stops_nothing_and_its_tools_join_when_it_is_back(desks, monkeypatch):
    monkeypatch.setattr("deskmate.mcp.client.RETRY_SECONDS", 0.05)
    desks.up = False
    async with mcp_tools(servers(desks)) as tools:
        assert tools == []
        desks.up = True
        free, _ = await until(lambda: tools)
        desks.up = False
        with pytest.raises(ToolError, match="desks could not be reached"):
            await free.function(RUN, floor=1)
        desks.up = True
        assert (await free.function(RUN, floor=1)).text == "Floor 1 has 12 free desks."


async def test_a_server_can_be_a_program(monkeypatch):
    monkeypatch.setattr("deskmate.mcp.client.CONNECT_SECONDS", 120)  # Starting Python is slow on a busy machine.
    settings = McpServerSettings(command=[sys.executable, mcp_server.__file__], env={"FREE_DESKS": "3"}, tools=TOOLS)
    async with mcp_tools({"desks": settings}) as (free, _):
        assert (await free.function(RUN, floor=1)).text == "Floor 1 has 3 free desks."


async def test_a_taken_name_or_a_missing_variable_is_a_mistake_in_the_settings(desks, monkeypatch):
    with pytest.raises(SetupError, match="called free_desks"):
        await mcp_tools(servers(desks), taken=["free_desks"]).__aenter__()
    monkeypatch.delenv("DESK_SIGN_IN")
    with pytest.raises(SetupError, match="DESK_SIGN_IN"):
        await mcp_tools(servers(desks)).__aenter__()
