"""An admin's pages: the settings, the imports, and the check of the set-up."""

import asyncio

from fastapi import APIRouter, Request, Response

from deskmate.review.actions import NotFoundError, RefusedError
from deskmate.review.checklist import Checklist, Doctor
from deskmate.review.imports import ImportForm, Importing, imports_of
from deskmate.review.names import channel_roster, people_roster
from deskmate.review.sections import Section, sections
from deskmate.review.setting_fields import Rows, Spelling, columns_of, has_many
from deskmate.review.settings import NotSavedError, SettingsReview
from deskmate.review.web.session import Fields, Posted, ReviewSession, SignedIn, read_upload
from deskmate_domains.contract import Setting
from deskmate_tools.records import MAX_BYTES
from deskmate_tools.text import count

router = APIRouter()


@router.get("/settings/{section}")
async def settings(section: str, session: SignedIn) -> Response:
    return await _settings_page(session, section, None)


@router.post("/settings/{section}")
async def save_settings(section: str, session: SignedIn, form: Posted) -> Response:
    return await _settings_page(session, section, form)


@router.get("/colleagues")
async def suggest_colleagues(session: SignedIn, name: str = "") -> list[str]:
    """A company's whole directory would make the pages of settings heavy."""
    session.review.require_admin()
    return people_roster(await session.names.people()).suggest(name)


async def _settings_page(session: ReviewSession, name: str, form: Fields | None) -> Response:
    session.review.require_admin()
    if not (section := next((one for one in sections(session.app) if one.name == name), None)):
        raise NotFoundError("There are no such settings.")
    spelling = await _spelling(session, section)
    page, refusal = SettingsReview(session.review, section, spelling), None
    try:
        if form is not None:
            typed = {
                one.key: (_rows(one, form), form[f"{one.key}:was"])
                for one in section.settings
                if form[f"{one.key}:was"]
            }
            saved = await asyncio.to_thread(page.save, typed)
            notice = f"Saved {count(saved, 'change')}, with effect from now on." if saved else "Nothing was changed."
            return session.go_to(f"settings/{name}", notice)
    except NotSavedError as error:
        refusal = error
    return session.page(
        "settings.html",
        refusal.status if refusal else 200,
        error=refusal and str(refusal),
        sections=sections(session.app),
        section=section,
        fields=refusal.fields if refusal else page.fields(),
        in_words=page.in_words,
        rosters=spelling.rosters,
    )


async def _spelling(session: ReviewSession, section: Section) -> Spelling:
    """Slack is asked only for the names that this page shows."""
    entries = {column.entry for one in section.settings for column in columns_of(one)}
    rosters = {"people": people_roster(await session.names.people())} if "people" in entries else {}
    return Spelling(
        rosters | ({"channel": channel_roster(await session.names.channels())} if "channel" in entries else {})
    )


def _rows(setting: Setting, form: Fields) -> Rows:
    """Without those that are empty, or ticked for removal."""
    if not has_many(setting):
        return [[form[setting.key]]]
    if not setting.columns:
        return [[cell] for cell in form.all(setting.key) if cell.strip()]
    rows = zip(*(form.cells(f"{setting.key}:{at}") for at in range(len(setting.columns))), strict=False)
    kept = (list(row) for at, row in enumerate(rows) if str(at) not in form.all(f"{setting.key}:remove"))
    typed = [at for at, column in enumerate(setting.columns) if column.entry != "yes_no"]
    return [row for row in kept if any(row[at].strip() for at in typed)]


@router.get("/imports")
def tables(session: SignedIn) -> Response:
    return _tables_page(session)


@router.post("/imports/{table}")
async def upload_table(table: str, request: Request, session: SignedIn) -> Response:
    importing = Importing(session.review, table)
    _form, name, data = await read_upload(request, MAX_BYTES)
    try:
        file_id = await asyncio.to_thread(importing.keep, name, data)
    except RefusedError as refusal:
        return await asyncio.to_thread(_tables_page, session, refusal)
    return await asyncio.to_thread(_preview_page, session, importing, Fields([("file", file_id)]))


@router.post("/imports/{table}/preview")
def import_table(table: str, session: SignedIn, form: Posted) -> Response:
    importing = Importing(session.review, table)
    if form["do"] == "cancel":
        importing.forget(form["file"])
        return session.go_to("imports", "Nothing was imported.")
    if form["do"] != "import":
        return _preview_page(session, importing, form)
    try:
        done = importing.commit(form["file"], _import_form(form), form["seen"], removal_confirmed=bool(form["removal"]))
    except RefusedError as refusal:
        return _preview_page(session, importing, form, refusal)
    return session.go_to("imports", done)


def _import_form(form: Fields) -> ImportForm:
    statuses = {status: said for said, _, status in (one.partition("=") for one in form.all("status"))}
    return ImportForm(form.all("column"), statuses, form)


def _preview_page(
    session: ReviewSession, importing: Importing, form: Fields, refusal: RefusedError | None = None
) -> Response:
    try:
        look = importing.look(form["file"], typed := _import_form(form))
    except RefusedError as gone:
        return _tables_page(session, gone)
    return session.page(
        "import.html",
        refusal.status if refusal else 200,
        error=refusal and str(refusal),
        table=importing.table,
        look=look,
        typed=form,
        chosen=dict(zip(form.cells("heading"), form.cells("column"), strict=False)),
        statuses=dict.fromkeys(look.unknown_statuses, "") | dict(typed.statuses),
    )


def _tables_page(session: ReviewSession, refusal: RefusedError | None = None) -> Response:
    session.review.require_admin()
    found = [(one, one.has_rows(session.app.engine)) for one in imports_of(session.app).values()]
    status, error = (refusal.status, str(refusal)) if refusal else (200, "")
    return session.page("imports.html", status, error=error, sections=sections(session.app), tables=found)


@router.get("/check")
def findings(session: SignedIn) -> Response:
    return session.page("check.html", sections=sections(session.app), check=checklist_of(session).latest_check())


@router.post("/check")
async def check(request: Request, session: SignedIn, _form: Posted) -> Response:
    checklist = checklist_of(session)
    doctor: Doctor = request.app.state.doctor
    await asyncio.to_thread(checklist.keep_check, await doctor())
    return session.go_to("check")


@router.post("/checklist")
def skip(session: SignedIn, form: Posted) -> Response:
    checklist_of(session).skip(form["skip"] or form["need"], wanted=bool(form["skip"]))
    return session.go_to("overview")


def checklist_of(session: ReviewSession) -> Checklist:
    return Checklist(session.review, in_slack=session.gateway.connected)
