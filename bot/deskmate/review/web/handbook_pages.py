"""The handbook's pages: sources, documents and saved answers. Names travel in the query, as they can hold slashes."""

import asyncio
from datetime import datetime
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Request, Response
from starlette.datastructures import UploadFile

from deskmate.ids import new_id
from deskmate.review.actions import NotFoundError, RefusedError
from deskmate.review.citations import cited_documents
from deskmate.review.handbook import SAMPLE, AnswerForm, HandbookReview
from deskmate.review.overview import start_of
from deskmate.review.web.session import Fields, Posted, ReviewSession, SignedIn, require_token
from deskmate.store.saved_answers import WouldReplaceError
from deskmate.tuning import tuning
from deskmate_tools.handbook.files import MAX_ZIP_BYTES

router = APIRouter(prefix="/handbook")

_DAYS = 30
_TOP = 8
_PAGE = 200


@router.get("")
def handbook(session: SignedIn) -> Response:
    return _handbook_page(session)


@router.get("/source")
def source(session: SignedIn, name: str = SAMPLE, page: str = "1") -> Response:
    book = HandbookReview(session.review)
    row, documents = book.source(name) if name else None, book.documents(name)
    cited = cited_documents(session.review, documents, start_of(_DAYS))
    number = max(1, int(page[:6])) if page.isdecimal() else 1
    return session.page(
        "source.html",
        name=name,
        source=row,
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
    return session.page(
        "document.html", source=source, passages=passages, cited=cited and cited[0], bad=bad.values(), days=_DAYS
    )


@router.post("/upload")
async def upload(request: Request, session: SignedIn) -> Response:
    session.review.require_editor()
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > MAX_ZIP_BYTES + 10_000:
        raise HTTPException(413, f"An upload can be at most {MAX_ZIP_BYTES // 10**6} MB.")
    async with request.form(max_files=1, max_fields=10) as parts:
        form = Fields((name, value) for name, value in parts.multi_items() if isinstance(value, str))
        require_token(request, form["token"])
        file = parts.get("file")
        name, data = (file.filename, await file.read()) if isinstance(file, UploadFile) else ("", b"")
    try:
        if not name:
            raise RefusedError("Choose a file.")
        add = HandbookReview(session.review).upload
        changes = await asyncio.to_thread(
            add, name, data, form["group"], form["country"], replace=bool(form["replace"])
        )
    except RefusedError as refusal:
        return await asyncio.to_thread(_handbook_page, session, refusal)
    return session.go_to(_source_path(changes.source.name), " ".join([changes.summary(), *changes.details()]))


@router.post("/sync")
async def sync(session: SignedIn, form: Posted) -> Response:
    session.review.require_editor()
    book = HandbookReview(session.review)
    row = await asyncio.to_thread(book.source, form["name"])
    if not row.location:
        raise RefusedError("An upload has nowhere to be synced from. Upload its new version.")
    await asyncio.to_thread(book.audit, "synced", row.name, row.user_group)
    summary = await session.tasks.sync(row.name, form["once"] or new_id(), tuning.console_sync_patience)
    return session.go_to(_source_path(row.name), summary)


@router.post("/remove")
def remove(session: SignedIn, form: Posted) -> Response:
    HandbookReview(session.review).remove(form["name"])
    return session.go_to("handbook", f"Removed {form['name']}.")


@router.get("/answer")
def answer(session: SignedIn, saved: str = "") -> Response:
    row = HandbookReview(session.review).answer(saved) if saved else None
    values = row.model_dump(mode="json") | {"group": row.user_group, "version": row.version} if row else {}
    return session.page(
        "answer.html", row=row, rival=None, typed=Fields((name, value or "") for name, value in values.items())
    )


@router.post("/answer")
def save_answer(session: SignedIn, form: Posted, saved: str = "") -> Response:
    book = HandbookReview(session.review)
    typed = AnswerForm(form["question"], form["answer"], form["group"], form["country"], form["review_on"])
    try:
        if form["delete"]:
            book.delete_answer(saved)
        else:
            book.save_answer(saved or None, typed, form["replacing"] or form["version"])
    except NotFoundError:
        raise
    except RefusedError as refusal:
        row = book.answer(saved) if saved else None
        rival = refusal.__cause__.other if isinstance(refusal.__cause__, WouldReplaceError) else None
        return session.page("answer.html", refusal.status, row=row, rival=rival, typed=form, error=str(refusal))
    return session.go_to("handbook", "The answer is deleted." if form["delete"] else "The answer is saved.")


def _handbook_page(session: ReviewSession, refusal: RefusedError | None = None) -> Response:
    book = HandbookReview(session.review)
    cited = cited_documents(session.review, book.documents(), start_of(_DAYS))
    return session.page(
        "handbook.html",
        refusal.status if refusal else 200,
        error=refusal and str(refusal),
        sample=session.app.sample,
        sources=book.sources(),
        answers=book.answers(),
        today=datetime.now(session.app.settings.timezone).date(),
        most_cited=cited[:_TOP],
        in_bad_answers=sorted((one for one in cited if one.bad_runs), key=lambda one: -len(one.bad_runs))[:_TOP],
        days=_DAYS,
    )


def _source_path(name: str) -> str:
    return f"handbook/source?{urlencode({'name': name})}"
