from dataclasses import replace
from datetime import UTC, datetime

import pytest
from pydantic_ai import ModelRequest, ToolDefinition, UserPromptPart
from pydantic_ai.models import ModelRequestParameters

from deskmate.ids import new_id
from deskmate.limits import micros
from deskmate.models.metering import ModelCall, call_model
from deskmate.models.provider import load_provider
from deskmate.models.spend import Spend
from deskmate.settings import load_settings
from deskmate.store.charges import unconfirmed_charges
from deskmate.store.database import open_database
from deskmate.store.ledger import Account, Ledger, month_scope
from deskmate.tuning import tuning

CALL = ModelCall(
    [ModelRequest([UserPromptPart("Hello")])],
    ModelRequestParameters(function_tools=[ToolDefinition(name="calculate")]),
    {},
    max_tokens=2000,
    timeout=30,
)


class Caller:
    """What one process has of the model and the ledger."""

    def __init__(self, engine):
        self.engine, self.settings, self.today = engine, load_settings(), datetime.now(UTC).date()
        self.provider, self.ledger = load_provider(self.settings), Ledger(engine)

    def budgets(self, run=None):
        return Account(run := run or new_id(), run, "UANN", self.today).budgets(self.settings.limits)

    async def __call__(self, run=None, **changes):
        return await call_model(self.provider, self.ledger, self.budgets(run), replace(CALL, **changes))

    @property
    def spend(self):
        return Spend.read(self.ledger, self.today, micros(self.settings.limits.workspace_cost))

    @property
    def unconfirmed(self):
        return unconfirmed_charges(self.engine, month_scope(self.today))


@pytest.fixture
def caller(model, configure, monkeypatch):
    """Makes a Caller with the settings as they are then. Each request reserves one cent."""
    configure(price__input=0)
    monkeypatch.setattr(tuning, "model_retry_pauses", (0, 0))
    with open_database(load_settings()) as engine:
        yield lambda: Caller(engine)
