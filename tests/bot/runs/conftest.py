import pytest
from pydantic_ai import Agent

from deskmate.ids import new_id
from deskmate.registry import load_domains
from deskmate.runs.acts import decide
from deskmate.runs.request import Access
from deskmate.runs.turn import take_turn
from deskmate.runtime.journal import Journal
from deskmate_domains.contract import Domain
from tests.conftest import warm_app


@pytest.fixture
def install(monkeypatch):
    """Installs a domain named extra, in place of any earlier one."""

    def add(*tools, **fields):
        fields = {"name": "extra", "description": "Extra", "examples": ["x"], "agent": Agent(name="extra")} | fields
        domains = load_domains() | {"extra": Domain(tools=tools, **fields)}
        for module in ("app", "registry", "store.database"):
            monkeypatch.setattr(f"deskmate.{module}.load_domains", lambda: domains)

    return add


@pytest.fixture
def click():
    """Approves a run's proposal in a newly opened app. None if the click decides nothing."""

    async def approve(paused, user="UANN"):
        async with warm_app(sample=None) as app:
            request = await decide(app.approvals, paused.approval.id, user, "approved", new_id(), Access(), Journal())
            return request and await take_turn(app, request)

    return approve
