"""The runs, their threads and exports, the unanswered questions and the audit trail.

A plain function runs in a thread.
"""

import asyncio
import csv
import io
import json
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import cast
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import ValidationError

from deskmate.review.actions import NoSuchRunError, RefusedError, require_country
from deskmate.review.annotations import Annotations, NoteKind, note_line
from deskmate.review.cases import Cases
from deskmate.review.listing import Filters, Listed
from deskmate.review.unanswered import MOST_SHOWN, NewAnswer, unanswered
from deskmate.review.web.session import Fields, Posted, ReviewSession, SignedIn
from deskmate.store.saved_answers import WouldReplaceError
from deskmate.tuning import tuning
from deskmate_tools.errors import ToolError
from deskmate_tools.text import spreadsheet_cell

router = APIRouter()
_PAGE = 50
_COLUMNS = (
    "run_id started_at domain status stop_reason person question answer steps wasted_steps cost_usd seconds model "
    "prompt_version thumbs_up thumbs_down comments notes handled answered"
).split()
_PIECE = 100


@router.get("/")
def runs(request: Request, session: SignedIn) -> Response:
    filters = _filters(request)
    found, following = session.review.listing.page(filters, _PAGE)
    return session.page(
        "runs.html",
        runs=found,
        filters=filters,
        query=_query(from_the_start := filters.model_copy(update={"before": None, "before_id": ""})),
        # One run's row for each thread would hide most of the cost.
        export=_query(from_the_start.model_copy(update={"show": "runs"} if filters.show == "threads" else {})),
        following=_query(following) if following else None,
        totals=session.review.listing.thread_totals([one.record.run_id for one in found])
        if filters.show == "threads"
        else {},
        domains=sorted(session.review.reviewer.domains),
    )


@router.get("/runs/{run_id}")
def thread(run_id: str, session: SignedIn) -> Response:
    return thread_page(session, run_id)


@router.get("/runs/{run_id}/delivery")
def delivery(run_id: str, session: SignedIn, note: str = "") -> Response:
    """What the page's script shows beside a correction, until it has been posted."""
    session.review.run_to_remark_on(run_id)
    notes = [one for one in Annotations(session.app.engine).notes([run_id]) if one.id == note]
    return session.page("delivery.html", notes=notes, notice="")


def thread_page(
    session: ReviewSession, run_id: str, refusal: RefusedError | None = None, typed: dict[str, Fields] | None = None
) -> Response:
    """After a refusal, the form that was sent is shown again with what was typed."""
    found = session.review.open_thread(session.review.thread_of(run_id))
    first = found[0].record
    link = first.slack_thread and f"https://slack.com/archives/{first.channel}/p{first.slack_thread.replace('.', '')}"
    cases = Cases(session.review).all([one.record.run_id for one in found])
    return session.page(
        "thread.html",
        refusal.status if refusal else 200,
        runs=found,
        chosen=run_id,
        link=link,
        cases={case.run_id: case for case in cases},
        error=refusal and str(refusal),
        typed=typed or {},
    )


@router.post("/runs/{run_id}/{action}")
async def act_on_run(run_id: str, action: str, session: SignedIn, form: Posted) -> Response:
    review, text = session.review, form["text"]
    try:
        match action:
            case "note":
                kind = cast(NoteKind, form["kind"] if form["kind"] in ("good", "wasted") else "note")
                step = int(form["step"][:6]) if form["step"].isdecimal() else None
                await asyncio.to_thread(review.note, run_id, text, kind, step, form["once"])
            case "handled":
                await asyncio.to_thread(review.set_handled, run_id, form["handled"] == "yes", form["seen"])
            case "correction":
                await session.gateway.correct(review, run_id, text, form["once"])
                await _until_posted(session, run_id)
            case "dismiss":
                await asyncio.to_thread(review.dismiss_refusals, run_id)
            case "test":
                await asyncio.to_thread(Cases(review).add_run, run_id, text, form.get("version"))
            case _:
                raise HTTPException(404, "There is no such action.")
    except RefusedError as refusal:
        return await asyncio.to_thread(thread_page, session, run_id, refusal, {action: form})
    return session.go_to(f"runs/{run_id}#review-{run_id}")


async def _until_posted(session: ReviewSession, run_id: str) -> None:
    """For a moment, so that the next page can usually say how it went."""
    notes, latest = Annotations(session.app.engine).notes, time.monotonic() + tuning.console_post_patience
    while time.monotonic() < latest:
        if all(note.delivery != "queued" for note in await asyncio.to_thread(notes, [run_id])):
            return
        await asyncio.sleep(0.1)


@router.get("/unanswered")
def questions(session: SignedIn) -> Response:
    return _questions_page(session)


@router.post("/unanswered/{run_id}")
def answer(run_id: str, session: SignedIn, form: Posted) -> Response:
    """The form names the gaps that it showed, and that were left ticked."""
    shown = " ".join(form.all("runs")).split()[:MOST_SHOWN] if form["once"] else [run_id]
    try:
        whom = {"group": form["group"] or None, "country": require_country(form["country"])}
        typed = NewAnswer(question=form["question"], answer=form["answer"], replacing=form["replacing"], **whom)
        session.review.answer_gaps(shown, typed)
    except NoSuchRunError:
        raise
    except (RefusedError, ToolError) as error:
        session.review.require_editor()
        return _questions_page(session, run_id, form, error)
    return session.go_to("unanswered", "Saved to the handbook. Staff are answered from it from now on.")


@router.get("/audit")
async def audit(session: SignedIn, before: str = "") -> Response:
    store, start = Annotations(session.app.engine), int(before) if before.isdecimal() and len(before) < 10 else None
    lines = await asyncio.to_thread(session.review.audit_trail, _PAGE + 1, start)
    names = await asyncio.to_thread(store.names, people := {line.user_id for line in lines})
    names |= {user_id: await session.gateway.name_of(user_id) or user_id for user_id in people - names.keys()}
    following = lines[_PAGE - 1].id if lines[_PAGE:] else None
    return session.page("audit.html", lines=lines[:_PAGE], names=names, following=following)


@router.get("/export.{kind}")
def export(kind: str, request: Request, session: SignedIn) -> Response:
    if kind not in ("csv", "json"):
        raise HTTPException(404, "Exports are CSV or JSON.")
    found = session.review.listing.every(_filters(request))
    session.review.audit(f"exported runs as {kind.upper()}")
    content, media_type = (as_csv(found), "text/csv") if kind == "csv" else (as_json(found), "application/json")
    headers = {"Content-Disposition": f'attachment; filename="deskmate-runs.{kind}"'}
    return StreamingResponse(content, media_type=media_type, headers=headers)


def _questions_page(
    session: ReviewSession, chosen: str = "", typed: Fields | None = None, refusal: Exception | None = None
) -> Response:
    groups = unanswered(session.app, session.review.views)
    if typed and not any(gap.id == chosen for group in groups for gap in group.gaps):  # It was closed meanwhile.
        values = {"row": None, "typed": typed, "sample": session.app.sample, "error": f"Nothing was saved. {refusal}"}
        return session.page("answer.html", 400, rival=getattr(refusal, "other", None), **values)
    return session.page(
        "unanswered.html",
        400 if refusal else 200,
        groups=groups,
        countries=[group.country(session.app) for group in groups],
        chosen=chosen,
        typed=typed,
        error=refusal and f"Nothing was saved. {refusal}",
        rival=refusal.other if isinstance(refusal, WouldReplaceError) else None,
    )


def _filters(request: Request) -> Filters:
    try:
        return Filters.model_validate({name: value for name, value in request.query_params.items() if value})
    except ValidationError as error:
        problem = error.errors()[0]
        raise HTTPException(400, f"The filter {problem['loc'][0]} cannot be used: {problem['msg']}.") from None


def _query(filters: Filters) -> str:
    return urlencode(filters.model_dump(mode="json", exclude_defaults=True))


def as_csv(runs: Iterable[Listed]) -> Iterator[str]:
    yield "\ufeff" + ",".join(_COLUMNS) + "\r\n"  # Without the mark, Excel does not read it as UTF-8.
    for piece in _pieces(runs):
        csv.writer(text := io.StringIO()).writerows([spreadsheet_cell(cell) for cell in _cells(one)] for one in piece)
        yield text.getvalue()


def as_json(runs: Iterable[Listed]) -> Iterator[str]:
    yield "["
    for number, piece in enumerate(_pieces(runs)):
        yield ("," if number else "") + ",".join(f"\n{json.dumps(_whole(one))}" for one in piece)
    yield "\n]\n"


def _pieces(runs: Iterable[Listed]) -> Iterator[list[Listed]]:
    rest = iter(runs)
    return iter(lambda: list(islice(rest, _PIECE)), [])


def _whole(run: Listed) -> dict[str, object]:
    return run.record.as_json() | {
        "handled": run.handled,
        "answered": run.answered,
        "feedback": [{"good": one.good, "comment": one.comment} for one in run.feedback],
        "review_notes": [note_line(note) for note in run.notes],
    }


def _cells(run: Listed) -> list[object]:
    record = run.record
    return [
        record.run_id,
        record.started_at.isoformat(timespec="seconds"),
        record.domain,
        record.status,
        record.stop_reason,
        record.user_name or record.user,
        record.goal,
        record.answer,
        len(record.steps),
        sum(step.waste is not None for step in record.steps),
        f"{record.cost_usd:.6f}",
        record.seconds,
        record.model,
        record.prompt_version,
        sum(one.good for one in run.feedback),
        sum(not one.good for one in run.feedback),
        "\n".join(one.comment for one in run.feedback if one.comment),
        "\n".join(map(note_line, run.notes)),
        "yes" if run.handled else "no",
        run.answered,
    ]
