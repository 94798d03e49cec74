"""The example domain, built and installed as a package of its own."""

import io
import json
import sys
import zipfile

import pytest
from aiohttp import web
from hatchling.builders.wheel import WheelBuilder

from tests.conftest import ROOT
from tests.standins.model import call
from tests.standins.server import StandIn

EXAMPLE = ROOT / "examples/desks"


class Desks(StandIn):
    def __init__(self):
        super().__init__()
        self.bookings = []
        self.app.router.add_get("/floors/{floor}", self._free)
        self.app.router.add_post("/bookings", self._book)

    async def _free(self, _):
        return web.json_response(["B7", "B9"])

    async def _book(self, request):
        self.bookings.append(await request.json())
        return web.Response()


@pytest.fixture
def desks(tmp_path, monkeypatch, configure):
    [wheel] = WheelBuilder(str(EXAMPLE)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site-packages")
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    with Desks() as server:
        configure(desks_url=server.url)
        yield server
    sys.modules.pop("deskmate_desks", None)


def test_it_gets_routing_limits_a_log_and_approval(desks, deskmate, model, monkeypatch):
    model.script(call("free_desks", floor=2), call("book_desk", desk="B7"), "Enjoy desk B7.")
    paused = deskmate("ask", "Could you book a desk for me on floor 2?", "--thread", "t", "--json").json
    assert (paused["domain"], paused["status"], paused["limits"]["steps"]) == ("desks", "awaiting_approval", 4)
    assert 'desk: "B7"' in paused["answer"]
    assert desks.bookings == []

    monkeypatch.setattr("sys.stdin", io.StringIO("yes\nyes\n"))
    done, again = map(json.loads, deskmate("chat", "--thread", "t", "--json").out.splitlines())
    assert desks.bookings == [{"desk": "B7", "person": "terminal"}]
    assert (done["run_id"], done["status"], done["model_calls"]) == (paused["run_id"], "answered", 3)
    assert again["run_id"] != paused["run_id"]
    assert "Desk B7 is yours for today." in deskmate("runs", "show", done["run_id"]).out

    model.script(*(call("free_desks", floor=floor) for floor in range(9)))
    assert deskmate("ask", "Is any desk free today?", "--json").json["stop_reason"] == "steps"


@pytest.mark.parametrize(("typed", "bookings"), [("y\n", 1), ("\n", 0), ("", 0)])
def test_ask_prompts_for_approval(desks, deskmate, model, monkeypatch, typed, bookings):
    model.script(call("book_desk", desk="B7"), "Done.")
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    result = deskmate("ask", "Book desk B7", "--domain", "desks")
    assert (result.code, len(desks.bookings)) == (0, bookings)
    assert "Approve?" in result.err


def test_the_docs_show_the_example_as_it_is():
    assert (EXAMPLE / "deskmate_desks.py").read_text() in (ROOT / "docs/extending.md").read_text()
