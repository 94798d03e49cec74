"""A package of domains that was written against a released contract."""

import sys
import zipfile

import pytest
from aiohttp import web
from hatchling.builders.wheel import WheelBuilder

from tests.standins.model import call
from tests.standins.server import StandIn


class Cupboard(StandIn):
    def __init__(self):
        super().__init__()
        self.loans = []
        self.app.router.add_get("/stock", self._stock)
        self.app.router.add_post("/loans", self._lend)

    async def _stock(self, request):
        return web.json_response({"items": [f"{request.query['kind']} one"]})

    async def _lend(self, request):
        self.loans.append(await request.json())
        return web.Response()


@pytest.fixture
def cupboard(release, tmp_path, monkeypatch, configure):
    [wheel] = WheelBuilder(str(release / "extension")).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site-packages")
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    with Cupboard() as server:
        configure(loans_url=server.url, judge_model="off")  # As the release's README asks.
        yield server
    sys.modules.pop("deskmate_loans", None)


def test_its_plan_runs_with_no_model(cupboard, deskmate):
    run = deskmate("ask", "Is a tripod on the shelf?", "--json").json
    assert (run["domain"], run["status"], "tripod one" in run["answer"]) == ("loans", "quoted", True)


def test_its_agent_card_act_and_pipeline_work(cupboard, deskmate, model):
    model.script("On the shelf: camera one.", call("lend", item="camera one"), "DONE")
    asked = ("Can I borrow a camera?", "Lend it to me", "yes")
    answered, paused, done = [
        deskmate("ask", text, "--domain", "loans", "--thread", "t", "--json").json for text in asked
    ]
    assert "Shelf card: camera one" in answered["answer"]
    assert (paused["status"], done["status"]) == ("awaiting_approval", "answered")
    assert cupboard.loans == [{"item": "camera one", "person": "terminal"}]

    model.script("- The label is for the camera shelf", "Label: Camera shelf")
    label = deskmate("ask", "Letter a label for the camera shelf", "--domain", "labels", "--json").json
    assert label["written"]["text"] == "Camera shelf"
