"""Keeps the handbook in step with its folders."""

import asyncio
import logging
from datetime import timedelta

from deskmate_domains.contract import Job, Resources
from deskmate_tools.handbook import Sources

log = logging.getLogger(__name__)


async def _sync(resources: Resources) -> None:
    for result in await asyncio.to_thread(Sources(resources.database, resources.embedder).sync):
        if isinstance(result, str):
            log.warning("Handbook sync: %s", result)
        elif result.added or result.changed or result.removed:
            log.info("Handbook sync: %s", result.summary())
    await asyncio.to_thread(resources.handbook.index)  # So that the next asker does not wait for it.


SYNC = Job("sync", every=lambda options: timedelta(minutes=options.sync_minutes), run=_sync)
