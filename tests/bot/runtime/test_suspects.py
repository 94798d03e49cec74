import asyncio

import pytest
from pydantic import BaseModel

from deskmate.runtime.journal import StoredJournal
from deskmate.runtime.recovery import Suspects
from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate.tuning import tuning

NAMES = [f"{number:02}" for number in range(12)]


class Result(BaseModel):
    value: int = 1


async def result():
    return Result()


@pytest.fixture
async def engine(monkeypatch):
    """All the work has stored one result, in the order of its names, and has been cut off twice since."""
    monkeypatch.setattr(tuning, "recovery_gathering", 0.3)
    with open_database(load_settings()) as engine:
        for name in NAMES:
            await StoredJournal(engine, name).once("first", Result, result)
            await StoredJournal(engine, name).resume(2)
        yield engine


async def lifetime(engine, names, attempt, poison):
    """Resumes the work until the poison is reached. Returns what finished, what was given up, and what ran at once."""
    suspects, crashed = Suspects(engine), asyncio.Event()
    finished, given_up, running, most = [], [], set(), set()

    async def resume(name):
        async def work():
            running.add(name)
            most.update(running if len(running) > 1 else ())
            if name == poison:
                crashed.set()
                await asyncio.Event().wait()
            await asyncio.sleep(0.05)
            running.remove(name)
            await journal.once("second", Result, result)
            finished.append(name)

        journal = StoredJournal(engine, name)
        if not await suspects.resume(journal, attempt, work):
            given_up.append(name)

    everything, crash = asyncio.gather(*map(resume, names)), asyncio.create_task(crashed.wait())
    await asyncio.wait([everything, crash], return_when=asyncio.FIRST_COMPLETED)
    everything.cancel()
    crash.cancel()
    await asyncio.gather(everything, crash, return_exceptions=True)
    return finished, given_up, most


async def test_only_what_was_active_last_is_set_apart(engine):
    finished, _, together = await lifetime(engine, NAMES, 3, poison=NAMES[-1])
    assert together == set(NAMES[:-3]) <= set(finished)
    left = sorted(set(NAMES) - set(finished))
    assert (await lifetime(engine, left, 4, poison=NAMES[-1]))[1] == NAMES[-1:]


async def cut_off_while_running(engine, name):
    await StoredJournal(engine, name).once("first", Result, result)
    return name


async def test_a_crash_that_also_cut_off_running_work_condemns_nothing(engine):
    suspect = NAMES[-1]
    await lifetime(engine, [suspect], 3, poison=suspect)
    other = await cut_off_while_running(engine, "other")
    finished, given_up, together = await lifetime(engine, [suspect, other], 4, poison=None)
    assert (finished, given_up, together) == ([other, suspect], [], set())


async def test_a_suspect_that_comes_back_long_after_the_others_is_excused_too(engine):
    suspect, suspects = NAMES[-1], Suspects(engine)
    await lifetime(engine, [suspect], 3, poison=suspect)
    assert await suspects.resume(StoredJournal(engine, await cut_off_while_running(engine, "other")), 2, result)
    await asyncio.sleep(1.5)
    assert await suspects.resume(StoredJournal(engine, suspect), 4, result)


async def test_a_culprit_that_always_has_company_fails_after_three_tries_alone(engine):
    suspect = NAMES[-1]
    await lifetime(engine, [suspect], 3, poison=suspect)
    outcomes = []
    for attempt in (4, 5, 6):
        other = await cut_off_while_running(engine, f"other{attempt}")
        outcomes.append((await lifetime(engine, [suspect, other], attempt, poison=suspect))[1])
    assert outcomes == [[], [], [suspect]]


async def test_after_a_wrong_guess_the_culprit_is_still_the_only_one_to_fail(engine):
    left, failed = set(NAMES), []
    for attempt in (3, 4, 5):
        finished, given_up, _ = await lifetime(engine, sorted(left), attempt, poison=NAMES[0])
        left, failed = left - {*finished, *given_up}, failed + given_up
    assert (left, failed) == (set(), NAMES[:1])
