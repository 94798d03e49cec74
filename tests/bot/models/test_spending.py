"""Prices, reservations and the ledger."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from pydantic_ai import RequestUsage

from deskmate.app import open_app
from deskmate.errors import SetupError
from deskmate.limits import LimitReachedError
from deskmate.models.metering import ReservedMoney
from deskmate.models.provider import load_provider
from deskmate.runs.request import Request
from deskmate.runs.turn import take_turn
from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate.store.ledger import Budget, Ledger, Reservation
from deskmate_domains.contract import Asker
from tests.scripts import LEAVE, LEAVE_ANSWER, LISBON, LISBON_SCRIPT
from tests.standins.model import Reply
from tests.standins.people import until


@pytest.mark.parametrize("budget", ["thread_cost", "user_cost", "workspace_cost"])
async def test_with_ten_cents_left_two_of_eight_four_cent_calls_start(model, configure, budget):
    configure(price__input=0, price__output=20, limits__max_tokens=2000, **{f"limits__{budget}": 0.1})
    gate = threading.Event()
    model.script(then=Reply("NOT_FOUND", output_tokens=2000, wait_for=gate))
    asker = Asker(id="UANN", name="Ann")
    async with open_app(load_settings(), sample=True) as app:
        requests = [Request(text=LEAVE, thread="t", channel="C", asker=asker, private=True) for _ in range(8)]
        turns = [asyncio.create_task(take_turn(app, request)) for request in requests]
        await until(lambda: len(model.requests) == 2)
        gate.set()
        records = await asyncio.gather(*turns)
        assert app.ledger.used("thread:t") == 80_000
    assert len(model.requests) == 2
    assert [record.stop_reason for record in records].count(budget) == 6


def test_a_reservation_is_taken_from_every_budget_or_from_none():
    budgets = [Budget("workspace_cost", "wide", 1000), Budget("cost", "narrow", 100)]
    with open_database(load_settings()) as first, open_database(load_settings()) as second:

        def reserve(number):
            with suppress(LimitReachedError):
                Ledger((first, second)[number % 2]).reserve(budgets, 7)

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(reserve, range(40)))
        ledger = Ledger(first)
        assert (ledger.used("wide"), ledger.used("narrow")) == (98, 98)


def test_reserving_and_settling_are_safe_to_do_twice():
    budgets, reservation = [Budget("workspace_cost", "wide", 1000), Budget("cost", "narrow", 10)], Reservation()
    with open_database(load_settings()) as engine:
        ledger = Ledger(engine)
        for _ in range(2):
            ledger.reserve(budgets, 7, reservation)
        assert ledger.used("wide") == 7
        assert [ledger.settle(reservation, 2) for _ in range(2)] == [{"wide": 2, "narrow": 2}, {}]
        assert (ledger.used("wide"), ledger.used("narrow")) == (2, 2)


async def test_each_reservation_covers_what_is_then_billed(ask, model, monkeypatch):
    settled, settle = [], ReservedMoney.settle
    monkeypatch.setattr(
        ReservedMoney, "settle", lambda money, cost: settled.append((money.amount, cost)) or settle(money, cost)
    )
    model.script(*(Reply(calls=reply.calls, output_tokens=2048) for reply in LISBON_SCRIPT[:3]), LISBON_SCRIPT[3])
    await ask(f"{LISBON} {'好' * 3000}", domain="travel")
    assert len(settled) == 4 + 2 + 1  # The agent, the exam and the judge.
    assert all(reserved >= charged > 0 for reserved, charged in settled)


async def test_a_reply_without_usage_costs_its_whole_reservation(ask, model, configure):
    configure(price__input=0)
    model.script(lambda request: Reply(LEAVE_ANSWER(request), usage=False))
    record = await ask(LEAVE)
    _, judged = model.billed
    assert round(record.cost_usd * 1e6) == 5 * (8192 + judged["completion_tokens"])


@pytest.fixture
def provider(model, monkeypatch, configure):
    def load(name):
        for variable in ("DESKMATE_PRICE__INPUT", "DESKMATE_PRICE__OUTPUT"):
            monkeypatch.delenv(variable)
        monkeypatch.setenv("OLLAMA_BASE_URL", f"{model.url}/v1")
        configure(model=name)
        return load_provider(load_settings())

    return load


def test_a_listed_model_is_priced_with_its_discount_for_cached_tokens(provider):
    pricing = provider("openai-chat:gpt-4o-mini").pricing
    assert pricing.cost(RequestUsage(input_tokens=1000, output_tokens=1000)) == 750
    assert pricing.cost(RequestUsage(input_tokens=1000, cache_read_tokens=1000)) == 75


def test_a_local_model_is_free(provider):
    assert provider("ollama:any").pricing.ceiling(10_000, 2048) == 0


@pytest.mark.parametrize("name", ["openai-chat:unheard-of", "ollama:big-cloud"])
def test_a_model_with_no_known_price_is_refused(provider, name):
    with pytest.raises(SetupError, match="DESKMATE_PRICE__INPUT"):
        provider(name)
