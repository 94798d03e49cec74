"""The long work that the pages start: reading a source and running the tests. It is queued, so it survives a crash."""

import asyncio
from collections.abc import Sequence

from pydantic import BaseModel

from deskmate.app import App
from deskmate.evaluation.evaluations import LANE, UNDER_WAY, Evaluations, run_evaluation
from deskmate.ids import derived_id
from deskmate.review.annotations import Annotations
from deskmate.runtime.history import queued_in
from deskmate.runtime.journal import Journal
from deskmate.runtime.queue import WorkQueue
from deskmate.store.transactions import retry_in_thread
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook import Sources, Tags, preview_connection, sync_sources


class SyncSource(BaseModel):
    name: str


class ConnectSource(BaseModel):
    kind: str
    address: str
    group: str | None
    country: str | None
    editor: str


class Connected(BaseModel):
    name: str = ""
    """Of the new source. Empty if there is none."""
    said: str


class RunTests(BaseModel):
    evaluation_id: str
    case_ids: list[str]
    """Those that the reviewer could read when they started it."""


class _Progress(BaseModel):
    """Journalled, so that a crash is not held against a task that has got further since the last."""

    summary: str = ""


class Tasks:
    def __init__(self, app: App, queue: WorkQueue) -> None:
        self._app, self._queue, self._evaluations = app, queue, Evaluations(app.engine)
        queue.handle(SyncSource, self._sync)
        queue.handle(ConnectSource, self._connect)
        queue.handle(RunTests, self._run_tests, self._give_up_tests)

    async def sync(self, name: str, once: str, patience: float) -> str:
        """Starts the source's sync, or joins the one under way. Says what changed, if it ends within `patience`."""
        under_way = await retry_in_thread(queued_in, self._app.engine, _lane(name))
        work_id = under_way[0] if under_way else f"sync:{derived_id(name, once)}"
        await self._queue.put_task(work_id, _lane(name), SyncSource(name=name))
        return await self._queue.result(work_id, patience) or ""

    async def connect(self, task: ConnectSource, once: str) -> None:
        await self._queue.put_task(_connecting(task.editor, once), _lane(task.address), task)

    async def connected(self, editor: str, once: str, patience: float) -> Connected | None:
        """What came of the form with this `once`, if it ends within `patience`."""
        ended = await self._queue.result(_connecting(editor, once), patience)
        return Connected.model_validate_json(ended) if ended else None

    def is_connecting(self, address: str) -> bool:
        """It blocks."""
        return self.is_syncing(address)

    def is_syncing(self, name: str) -> bool:
        """It blocks."""
        return bool(queued_in(self._app.engine, _lane(name)))

    async def run_tests(self, evaluation_id: str, case_ids: Sequence[str]) -> None:
        await self._queue.put_task(evaluation_id, LANE, RunTests(evaluation_id=evaluation_id, case_ids=list(case_ids)))

    async def _sync(self, task: SyncSource, journal: Journal) -> str:
        async def sync() -> _Progress:
            sources, settings = Sources(self._app.engine), self._app.settings.for_connectors()
            results = await sync_sources(sources, settings, lambda row: row.name == task.name)
            return _Progress(summary=" ".join(one.summary() for one in results if not one.failure))

        return (await journal.once("sync", _Progress, sync)).summary

    async def _connect(self, task: ConnectSource, journal: Journal) -> str:
        async def connect() -> Connected:
            sources, settings = Sources(self._app.engine), self._app.settings.for_connectors()
            try:
                tags = Tags(task.group or "", task.country)
                changes = await preview_connection(sources, task.kind, task.address, settings, tags)
                if any(
                    row.name == changes.source.name and not row.removed for row in await retry_in_thread(sources.rows)
                ):
                    raise ToolError("That is connected already.")
                if not (changes.documents or changes.left_out):
                    raise ToolError(" ".join(changes.problems()) or "It has no page with text.")
                await retry_in_thread(sources.apply, changes)
            except ToolError as error:
                return Connected(said=f"Nothing was connected. {error}")
            did = f"connected {changes.source.name}: {changes.counts()}, for all staff"
            audit = Annotations(self._app.engine).audit
            await retry_in_thread(audit, task.editor, "connected a restricted source" if task.group else did)
            return Connected(name=changes.source.name, said=changes.summary())

        return (await journal.once("connect", Connected, connect)).model_dump_json()

    async def _run_tests(self, task: RunTests, journal: Journal) -> None:
        async for result in run_evaluation(self._app, task.evaluation_id, task.case_ids):
            await journal.once(f"result:{result.run_id}", _Progress, lambda: asyncio.sleep(0, _Progress()))

    async def _give_up_tests(self, task: RunTests) -> None:
        await retry_in_thread(self._evaluations.move, task.evaluation_id, UNDER_WAY, "interrupted")


def _lane(source: str) -> str:
    return f"sync:{source}"


def _connecting(editor: str, once: str) -> str:
    return f"connect:{derived_id(editor, once)}"
