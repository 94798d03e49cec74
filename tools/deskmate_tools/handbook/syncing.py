"""Connects live sources, and syncs sources of every kind."""

import asyncio
from collections.abc import Callable, Collection
from datetime import timedelta
from functools import cache
from importlib.metadata import version
from itertools import count

import httpx
from sqlmodel import Session, select

from deskmate_tools.embedding import Progress
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.changes import UNCONFIRMED, Changes
from deskmate_tools.handbook.comparing import list_lookalikes, point_out_lookalikes, stored_decisions, stored_documents
from deskmate_tools.handbook.connectors import load_connector
from deskmate_tools.handbook.connectors.settings import ConnectorSettings
from deskmate_tools.handbook.fetching import Fetch, Stored, grace_after, open_root
from deskmate_tools.handbook.holding import hold_back
from deskmate_tools.handbook.sources import MOST_TRIES, OvertakenError, Sources, Tags, existing_source
from deskmate_tools.handbook.tables import ItemRow, SourceRow
from deskmate_tools.handbook.uploads import forget_old_previews, uploads_to_read_again
from deskmate_tools.text import shorten

_certificates = cache(httpx.create_ssl_context)


async def preview_connection(
    sources: Sources,
    kind: str,
    address: str,
    settings: ConnectorSettings,
    tags: Tags,
    name: str | None = None,
    progress: Progress | None = None,
    shown: Collection[str] = (),
    admits_new_pages: bool | None = None,
) -> Changes:
    """What `Sources.apply` would store.

    A user group in `tags`, or "" for everyone, says who may read the source. Where only some pages' permissions
    cannot be read, it covers those that the admin has seen: `shown`, and any that the source lists as left out.
    """
    async with await _client() as http:
        connector = load_connector(kind)(address, http, settings)
        root, others = await open_root(connector), await asyncio.to_thread(sources.rows)
        source = existing_source(others, connector.address, name) or SourceRow(name=name or _free(root.name, others))
        stored = await asyncio.to_thread(_stored, sources, source, kind)
        if source.location != connector.address or source.removed:
            source.confirmed_whole = source.admits_new_pages = False
            stored.decisions.clear()
        source.kind, source.location = kind, connector.address
        tags.put_on(source)
        source.admits_new_pages = source.admits_new_pages if admits_new_pages is None else admits_new_pages
        covered: Collection[str] | None = ()
        if confirming := tags.user_group is not None:
            source.confirmed_whole, source.confirmed_grants = True, None
            covered = [*shown, *(path for path, why in source.left_out.items() if why == UNCONFIRMED)]
            covered = covered if shown or root.shows_permissions else None
        changes = await Fetch(source, connector, root, stored, covered).run(_grace(settings), progress)
        if confirming and changes.unconfirmed and not (changes.documents or changes.unchanged):
            # No page shows its permissions, so the admin can have meant only these.
            changes = await Fetch(source, connector, root, stored, changes.unconfirmed).run(_grace(settings), progress)
    return await asyncio.to_thread(point_out_lookalikes, sources.engine, changes)


async def sync_sources(
    sources: Sources,
    settings: ConnectorSettings,
    wanted: Callable[[SourceRow], bool] = lambda _: True,
    progress: Progress | None = None,
) -> list[Changes]:
    """Syncs each path and connected source, and each upload that other readers read. No failure stops the others."""
    uploads = await asyncio.to_thread(uploads_to_read_again, sources.engine)
    rows = [row for row in await asyncio.to_thread(sources.rows) if not row.removed and wanted(row)]
    # The restricted first, so that a file which was moved into one is known to be there.
    files = sorted((row for row in rows if row.path or row.name in uploads), key=lambda row: not row.user_group)
    results = [await asyncio.to_thread(sources.sync_files, row, progress) for row in files]
    results += [await _sync_connected(sources, row, settings, progress) for row in rows if row.kind]
    await asyncio.to_thread(list_lookalikes, sources.engine)
    await asyncio.to_thread(forget_old_previews, sources.engine)
    return results


async def _sync_connected(
    sources: Sources, source: SourceRow, settings: ConnectorSettings, progress: Progress | None
) -> Changes:
    for _ in range(MOST_TRIES):
        source = await asyncio.to_thread(sources.current, source)
        changes = await _read_connected(sources, source, settings, progress)
        try:
            await asyncio.to_thread(sources.apply, changes, must_exist=True)
        except OvertakenError as error:
            changes = Changes(source, [], {}, [], failure=str(error))
        else:
            break
    return changes


async def _read_connected(
    sources: Sources, source: SourceRow, settings: ConnectorSettings, progress: Progress | None
) -> Changes:
    try:
        async with await _client() as http:
            connector = load_connector(source.kind or "")(source.location or "", http, settings)
            root, stored = await open_root(connector), await asyncio.to_thread(_stored, sources, source, source.kind)
            changes = await Fetch(source, connector, root, stored).run(_grace(settings), progress)
    except ToolError as error:
        changes = await asyncio.to_thread(sources.failed, source, f"{source.name} could not be synced. {error}")
        changes.grace = grace_after(error, _grace(settings))
    else:
        await asyncio.to_thread(hold_back, sources.engine, changes)
    return changes


def _grace(settings: ConnectorSettings) -> timedelta:
    return timedelta(hours=settings.refused_source_hours)


async def _client() -> httpx.AsyncClient:
    """Not a domain's own client: sources are connected while the bot runs, and downloads move to other hosts."""
    headers = {"User-Agent": f"Deskmate/{version('deskmate')}"}
    certificates = await asyncio.to_thread(_certificates)  # Reading them takes long enough to hold up other work.
    return httpx.AsyncClient(headers=headers, timeout=httpx.Timeout(60, connect=10), verify=certificates)


def _stored(sources: Sources, source: SourceRow, kind: str | None) -> Stored:
    others = [other for other in sources.rows() if other.kind == kind and other.name != source.name]
    with Session(sources.engine) as session:
        return Stored(
            stored_documents(session, source.name),
            {row.id: row for row in session.exec(select(ItemRow).where(ItemRow.source == source.name))},
            stored_decisions(session, source.name),
            {other.location: other.name for other in others if other.location},
        )


def _free(name: str, others: list[SourceRow]) -> str:
    taken, name = {other.name.casefold() for other in others}, shorten(name, 100) or "Untitled"
    return next(one for n in count(1) if (one := name if n == 1 else f"{name} {n}").casefold() not in taken)
