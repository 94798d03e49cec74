"""A provider that keeps failing is left alone, by every replica."""

import asyncio
import threading
import time
from types import SimpleNamespace

import pytest

from deskmate.tuning import tuning
from tests.scripts import LEAVE, LEAVE_ANSWER
from tests.standins.model import Reply
from tests.standins.people import until


@pytest.fixture
def clock(monkeypatch):
    """`clock.ahead` moves the breaker's time on."""
    clock = SimpleNamespace(ahead=0, time=lambda: time.time() + clock.ahead, monotonic=time.monotonic)
    monkeypatch.setattr("deskmate.models.breaker.time", clock)
    monkeypatch.setattr(tuning, "breaker_fresh", 0)
    return clock


async def test_five_failures_pause_every_replica_until_one_trial_succeeds(caller, model, clock):
    model.script(then=Reply(status=504))
    first, second = caller(), caller()
    results = [await call() for call in (first, second, first, caller())]
    assert [result.requests for result in results] == [3, 2, 0, 0]
    assert "keeps failing" in results[-1].failure.text
    assert (len(model.requests), first.spend.used) == (5, 50_000)

    clock.ahead = 31
    await asyncio.gather(first(), second(), first(), second())
    assert len(model.requests) == 6
    model.script(then="Hi")
    clock.ahead += 31
    assert not (await first()).response, "the second pause is twice as long"
    clock.ahead += 31
    assert [bool((await call()).response) for call in (first, second, first)] == [True] * 3


async def test_a_day_of_gateway_errors_leaves_most_of_a_small_budget(caller, model, clock, configure):
    configure(limits__workspace_cost=0.5)
    model.script(then=Reply(status=504))
    call = caller()
    for clock.ahead in range(0, 86_400, 600):
        await call()
    assert call.spend.used == call.spend.unconfirmed <= 170_000


async def test_failures_that_cost_nothing_are_tried_again_within_five_minutes(caller, model, clock):
    model.script(then=Reply(status=500))
    call = caller()
    for clock.ahead in range(0, 301 * 12, 301):
        assert (await call()).requests


@pytest.mark.parametrize("status", [400, 401, 429])
async def test_a_provider_that_answers_is_not_paused(caller, model, status):
    model.script(then=Reply(status=status))
    call = caller()
    assert all([(await call()).requests for _ in range(6)])


async def test_slow_failures_among_later_replies_are_no_outage(caller, model):
    gate, call = threading.Event(), caller()
    model.script(*[Reply(raw="{", wait_for=gate)] * 6, then="Hi")
    slow = asyncio.gather(*(call() for _ in range(6)))
    await until(lambda: len(model.requests) == 6)
    await call()
    gate.set()
    assert all(result.response for result in await slow)


async def test_a_call_despite_the_outage_ends_it(caller, model):
    model.script(*[Reply(status=500)] * 5, then="Hi")
    call = caller()
    assert [(await call()).requests for _ in range(3)] == [3, 2, 0]
    assert (await caller()(despite_outage=True)).response
    assert (await caller()()).response


async def test_during_the_pause_runs_go_straight_to_the_fallback_or_to_direct_mode(caller, ask, model, configure):
    model.script(then=lambda request: LEAVE_ANSWER(request) if request["model"] == "spare" else Reply(status=500))
    call = caller()
    await call()
    await call()
    record = await ask(LEAVE)
    assert (record.mode, "14 working days" in record.answer, len(model.requests)) == ("direct", True, 5)
    configure(fallback_model="openai-chat:spare", fallback_price__input=1, fallback_price__output=5)
    assert (await ask(LEAVE)).status == "answered"
    assert {request["model"] for request in model.requests[5:]} == {"spare"}
