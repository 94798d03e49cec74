from pydantic import RootModel

from deskmate.runtime.journal import StoredJournal
from deskmate.settings import load_settings
from deskmate.store.database import open_database

Word, Number = RootModel[str], RootModel[int]


def giving(value):
    async def work():
        return (Word if isinstance(value, str) else Number)(value)

    return work


async def test_a_replay_finds_results_by_key_in_any_order_and_the_first_result_stands():
    with open_database(load_settings()) as engine:
        first, rival, replay = (StoredJournal(engine, "work") for _ in range(3))
        for key in ("a", "b"):
            await first.once(key, Word, giving(f"first {key}"))
        assert (await rival.once("a", Word, giving("rival"))).root == "first a"

        await replay.load()
        assert [(await replay.once(key, Word, giving("again"))).root for key in "cba"] == [
            "again",
            "first b",
            "first a",
        ]
        assert (await replay.once("a", Number, giving(7))).root == 7, "a result of another shape is worked out again"

        await replay.discard()
        await first.load()
        assert (await first.once("a", Word, giving("anew"))).root == "anew"
