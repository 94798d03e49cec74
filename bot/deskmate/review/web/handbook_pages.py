"""The handbook's pages: sources, documents and saved answers. Names travel in the query, as they can hold slashes."""

import asyncio
from datetime import datetime
from typing import get_args
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from deskmate.ids import new_id
from deskmate.review.access import SignIn
from deskmate.review.actions import NotAllowedError, NotFoundError, RefusedError
from deskmate.review.citations import cited_documents
from deskmate.review.handbook import SAMPLE, AnswerForm, HandbookReview, ReadersForm, Upload, version_of
from deskmate.review.overview import start_of
from deskmate.review.web.session import COOKIE, Fields, Posted, ReviewSession, SignedIn, read_upload
from deskmate.store.review_tables import SavedAnswerRow
from deskmate.store.saved_answers import WouldReplaceError
from deskmate.tuning import tuning
from deskmate_domains.contract import TERMINAL
from deskmate_tools.handbook.connectors import connector_kinds
from deskmate_tools.handbook.files import MAX_ZIP_BYTES
from deskmate_tools.handbook.listing import describe
from deskmate_tools.handbook.settling import Keep
from deskmate_tools.text import count

router = APIRouter(prefix="/handbook")

_DAYS = 30
_TOP = 8
_PAGE = 200
_KINDS = {
    "web": "A website",
    "confluence": "A Confluence Cloud space",
    "notion": "A Notion page",
    "drive": "A Drive folder",
}


@router.get("")
def handbook(session: SignedIn) -> Response:
    return handbook_page(session, Fields())


@router.get("/source")
def source(session: SignedIn, name: str = SAMPLE, page: str = "1") -> Response:
    return _source_page(session, name, page)


def _source_page(
    session: ReviewSession, name: str, page: str = "1", typed: Fields | None = None, refusal: RefusedError | None = None
) -> Response:
    book = HandbookReview(session.review)
    state, documents = book.state_of(name) if name else None, book.documents(name)
    cited = cited_documents(session.review, documents, start_of(_DAYS))
    number = max(1, int(page[:6])) if page.isdecimal() else 1
    return session.page(
        "source.html",
        refusal.status if refusal else 200,
        error=refusal and str(refusal),
        typed=typed,
        version=version_of(state.source) if state else "",
        is_an_answer=book.holds_an_answer(name),
        name=name,
        state=state,
        source=state and state.source,
        describe=describe,
        total=len(documents),
        documents=documents[(number - 1) * _PAGE : number * _PAGE],
        following=number + 1 if documents[number * _PAGE :] else None,
        cited={one.document: one for one in cited},
        syncing=session.tasks.is_syncing(name),
        days=_DAYS,
    )


@router.get("/document")
def document(session: SignedIn, source: str = SAMPLE, path: str = "") -> Response:
    book = HandbookReview(session.review)
    passages = book.passages(source, path)
    cited = cited_documents(
        session.review, [one for one in book.documents(source) if one.path == path], start_of(_DAYS)
    )
    bad = session.review.listing.by_id(cited[0].bad_runs[:20]) if cited else {}
    version = version_of(book.source(source)) if source else ""
    return session.page(
        "document.html",
        version=version,
        source=source,
        passages=passages,
        cited=cited and cited[0],
        bad=bad.values(),
        days=_DAYS,
    )


@router.post("/upload")
async def upload(request: Request, session: SignedIn) -> Response:
    session.review.require_editor()
    form, name, data = await read_upload(request, MAX_ZIP_BYTES)
    try:
        if not name:
            raise RefusedError("Choose a file.")
        add = HandbookReview(session.review).upload
        uploaded = await asyncio.to_thread(add, name, data, form["group"], form["country"])
    except RefusedError as refusal:
        return await asyncio.to_thread(handbook_page, session, form, refusal)
    return _after_upload(session, uploaded)


@router.post("/replace")
def replace(session: SignedIn, form: Posted) -> Response:
    uploaded = HandbookReview(session.review).confirm_upload(form["preview"], form["outline"])
    return _after_upload(session, uploaded) if uploaded else session.go_to("handbook", "Nothing was changed.")


def _after_upload(session: ReviewSession, uploaded: Upload) -> Response:
    changes = uploaded.changes
    if uploaded.preview_id:
        return session.page("replace.html", changes=changes, preview=uploaded.preview_id, replaces=uploaded.replaces)
    return session.go_to(source_path(changes.source.name), changes.summary())


@router.post("/connect")
async def connect(session: SignedIn, form: Posted) -> Response:
    session.review.require_editor()
    book, typed = (
        HandbookReview(session.review),
        {name: form[name] for name in ("kind", "address", "readers", "country")},
    )
    try:
        task = await asyncio.to_thread(book.connection, **typed)
    except RefusedError as refusal:
        return await asyncio.to_thread(handbook_page, session, form, refusal)
    await session.tasks.connect(task, once := new_id())
    return session.go_to(f"handbook/connecting?{urlencode(typed | {'address': task.address, 'task': once})}")


@router.get("/connecting")
async def connecting(request: Request, session: SignedIn) -> Response:
    """Its address holds what was typed, so that a failure which comes late still keeps the form."""
    typed = Fields(request.query_params.multi_items())
    under_way = await asyncio.to_thread(session.tasks.is_connecting, typed["address"])
    ended = await session.tasks.connected(session.review.reviewer.id, typed["task"], tuning.console_post_patience)
    if ended and ended.name:
        return session.go_to(source_path(ended.name), ended.said)
    if not ended and under_way:
        return session.page("connecting.html", address=typed["address"])
    refusal = RefusedError(
        ended.said if ended else "It was interrupted. If the source is not listed, connect it again."
    )
    return await asyncio.to_thread(handbook_page, session, typed, refusal)


@router.post("/sync")
async def sync(session: SignedIn, form: Posted) -> Response:
    session.review.require_editor()
    book = HandbookReview(session.review)
    row = await asyncio.to_thread(book.source, form["name"])
    if not row.location:
        raise RefusedError("An upload has nowhere to be synced from. Upload its new version.")
    await asyncio.to_thread(book.audit, "synced", row.name, row.user_group)
    return await _sync(session, form)


async def _sync(session: ReviewSession, form: Fields) -> Response:
    summary = await session.tasks.sync(form["name"], form["once"] or new_id(), tuning.console_sync_patience)
    return session.go_to(source_path(form["name"]), summary)


@router.post("/readers")
async def readers(session: SignedIn, form: Posted) -> Response:
    book, name = HandbookReview(session.review), form["name"]
    session.review.require_editor()
    typed = ReadersForm(form["readers"], form["country"], bool(form["new_pages"]), form["seen"], form["version"])
    is_connected = (await asyncio.to_thread(book.source, name)).kind
    try:
        await asyncio.to_thread(book.say_who_may_read, name, typed)
    except RefusedError as refusal:
        return await asyncio.to_thread(_source_page, session, name, "1", form, refusal)
    return await _sync(session, form) if is_connected else session.go_to(source_path(name), "Its readers are changed.")


@router.post("/groups")
def join_group(request: Request, session: SignedIn, form: Posted) -> Response:
    """As `deskmate review --group` does."""
    if (reviewer := session.review.reviewer).id != TERMINAL:
        raise NotAllowedError("Your user groups are those that you are in in Slack.")
    try:
        group = session.groups.find(form["join"].strip())
    except RefusedError as refusal:
        return handbook_page(session, form, refusal)
    SignIn(session.app.engine).set_groups(request.cookies[COOKIE], reviewer.groups | {group})
    session.review.audit(f"acted as a member of the group {session.groups.label(group)}")
    return session.go_to("handbook", f"You now act as a member of {session.groups.label(group)}.")


@router.post("/decide")
async def decide(session: SignedIn, form: Posted) -> Response:
    if form["answer"] not in ("accept", "refuse"):
        raise RefusedError("Choose whether to accept or refuse it.")
    book, accept = HandbookReview(session.review), form["answer"] == "accept"
    await asyncio.to_thread(book.decide, form["name"], form["about"], form["key"], form["seen"], accept=accept)
    return await _sync(session, form) if accept else session.go_to(source_path(form["name"]), "It stays out.")


@router.post("/remove-document")
def remove_document(session: SignedIn, form: Posted, source: str = "") -> Response:
    HandbookReview(session.review).remove_document(source, form["path"], form["version"])
    return session.go_to(source_path(source), f"Removed {form['path']}.")


@router.post("/lookalikes")
def choose(session: SignedIn, form: Posted) -> Response:
    keep: Keep | None = next((one for one in get_args(Keep) if one == form["keep"]), None)
    if not keep:
        raise RefusedError("Choose which to keep.")
    settled = HandbookReview(session.review).choose(form.all("pair"), keep)
    return session.go_to("handbook", f"Settled {count(settled, 'pair')}.")


@router.post("/remove")
def remove(session: SignedIn, form: Posted) -> Response:
    HandbookReview(session.review).remove(form["name"], form["version"])
    return session.go_to("handbook", f"Removed {form['name']}.")


@router.get("/answer")
def answer(session: SignedIn, saved: str = "") -> Response:
    return _answer_page(session, HandbookReview(session.review).answer(saved) if saved else None)


@router.post("/answer")
def save_answer(session: SignedIn, form: Posted, saved: str = "") -> Response:
    book = HandbookReview(session.review)
    typed = AnswerForm(form["question"], form["answer"], form["group"], form["country"], form["review_on"])
    try:
        if form["delete"]:
            book.delete_answer(saved, form["version"])
        else:
            book.save_answer(saved or None, typed, form["replacing"] or form["version"])
    except NotFoundError:
        if form["delete"]:
            raise
        return _answer_page(session, None, form, NotFoundError("That answer is gone. You can save yours as a new one."))
    except RefusedError as refusal:
        return _answer_page(session, book.answer(saved) if saved else None, None if form["delete"] else form, refusal)
    return session.go_to("handbook", "The answer is deleted." if form["delete"] else "The answer is saved.")


def _answer_page(
    session: ReviewSession, row: SavedAnswerRow | None, typed: Fields | None = None, refusal: RefusedError | None = None
) -> Response:
    stored = row.model_dump(mode="json") | {"group": row.user_group, "version": row.version} if row else {}
    cause = refusal and refusal.__cause__
    return session.page(
        "answer.html",
        refusal.status if refusal else 200,
        error=refusal and str(refusal),
        row=row,
        rival=cause.other if isinstance(cause, WouldReplaceError) else None,
        typed=typed or Fields((name, value or "") for name, value in stored.items()),
        sample=session.app.sample,
    )


def handbook_page(session: ReviewSession, typed: Fields, refusal: RefusedError | None = None) -> Response:
    book = HandbookReview(session.review)
    cited = cited_documents(session.review, book.documents(), start_of(_DAYS))
    return session.page(
        "handbook.html",
        refusal.status if refusal else 200,
        error=refusal and str(refusal),
        typed=typed,
        sample=session.app.sample,
        sample_can_end=session.app.sample_can_end,
        kinds={kind: _KINDS.get(kind, kind) for kind in connector_kinds()},
        all_groups=session.groups.labels,
        is_operator=session.review.reviewer.id == TERMINAL,
        lookalikes=book.lookalikes(),
        sources=book.sources(),
        answers=book.answers(),
        today=datetime.now(session.app.settings.timezone).date(),
        most_cited=cited[:_TOP],
        in_bad_answers=sorted((one for one in cited if one.bad_runs), key=lambda one: -len(one.bad_runs))[:_TOP],
        days=_DAYS,
    )


def source_path(name: str) -> str:
    return f"handbook/source?{urlencode({'name': name})}"
