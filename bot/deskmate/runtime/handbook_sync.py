"""Keeps the handbook in step with its folders and connected sources, and says when it cannot."""

import asyncio
import hashlib
import logging
from datetime import UTC, datetime, timedelta

from deskmate.app import App
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook import Changes, Sources, sync_sources
from deskmate_tools.handbook.sources import last_good_sync
from deskmate_tools.handbook.tables import SourceRow
from deskmate_tools.text import literal

log = logging.getLogger(__name__)

_CONNECTED_SYNC_MINUTES = 30


async def sync_handbook(app: App) -> None:
    sources, settings = Sources(app.engine), app.settings
    # Never none: the periods that pile up behind a long sync must find nothing to do.
    default = settings.sync_minutes / 2 if "sync_minutes" in settings.model_fields_set else _CONNECTED_SYNC_MINUTES
    pause = timedelta(minutes=default if settings.connected_sync_minutes is None else settings.connected_sync_minutes)

    def is_due(source: SourceRow) -> bool:
        return not (source.kind and source.tried_at) or datetime.now(UTC) - source.tried_at >= pause

    for changes in await sync_sources(sources, settings.for_connectors(), is_due):
        if changes.failure:
            log.warning("Handbook sync: %s", changes.failure)
        elif changes.added or changes.changed or changes.removed:
            log.info("Handbook sync: %s", changes.summary())
        if changes.unconfirmed:
            await _tell_of_unconfirmed(app, changes)
    for one in await asyncio.to_thread(sources.listing):
        if since := one.source.failing_since:
            await app.messenger.tell_admins(
                f"sync:{one.source.name}:{since.timestamp()}", literal(_failure(one.source))
            )
    await asyncio.to_thread(app.handbook.index)  # So that the next asker does not wait for it.


async def _tell_of_unconfirmed(app: App, changes: Changes) -> None:
    pages = hashlib.sha256("\n".join(sorted(changes.unconfirmed)).encode()).hexdigest()[:16]
    await app.messenger.tell_admins(f"readers:{changes.source.name}:{pages}", literal(changes.readers_question()))


def _failure(source: SourceRow) -> str:
    return f"{source.failure} Answers still use what was read before. Last good sync: {last_good_sync(source)}."


async def check_sources(app: App) -> str:
    """For `doctor`: how each source's latest sync went."""
    listing = await asyncio.to_thread(Sources(app.engine).listing)
    synced = [one.source for one in listing if one.source.location]
    if failures := [_failure(source) for source in synced if source.failure]:
        raise ToolError(" ".join(failures))
    states = [f"{source.name}, last good sync {last_good_sync(source)}" for source in synced]
    return "; ".join(states) or "none is synced from a path or a service"
