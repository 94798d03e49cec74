"""Try it, the test set, and its runs."""

import asyncio
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from deskmate.evaluation.trial import Circumstances
from deskmate.ids import derived_id, new_id
from deskmate.record import RunRecord
from deskmate.review.actions import NotFoundError, RefusedError, StaleFormError
from deskmate.review.cases import CaseForm, Cases
from deskmate.review.evaluations import Proving
from deskmate.review.trials import TrialForm, Trials, may_route, trial_thread
from deskmate.review.web.session import Fields, Posted, ReviewSession, SignedIn

router = APIRouter()


@router.get("/try")
def trial(request: Request, session: SignedIn) -> Response:
    return _trial_page(session, Fields(request.query_params.multi_items()))


@router.post("/try")
async def ask(request: Request, session: SignedIn, form: Posted) -> Response:
    trials: Trials = request.app.state.trials
    review, once = session.review, form["once"] or new_id()
    typed = TrialForm(form["question"], form["country"], form.all("groups"), form["domain"], form["after"])
    try:
        record = await trials.ask(review, typed, once)
    except RefusedError as refusal:
        return await asyncio.to_thread(_trial_page, session, form, refusal)
    if record.is_report or record.domain not in review.reviewer.domains:  # No page could open it.
        seen = record if record.is_report else (await asyncio.to_thread(review.views.one, record)).record
        return await asyncio.to_thread(_trial_page, session, form, None, seen)
    asker = {"country": typed.country, "groups": typed.groups, "domain": typed.domain}
    return session.go_to(f"try?{urlencode(asker | {'after': record.run_id}, doseq=True)}")


@router.get("/test-set")
def test_set(session: SignedIn) -> Response:
    return _tests_page(session, Fields())


@router.post("/test-set")
def add_case(session: SignedIn, form: Posted) -> Response:
    typed = _case_form(form)
    try:
        Cases(session.review).add(derived_id(form["once"] or new_id(), repr(typed)), typed)
    except RefusedError as refusal:
        return _tests_page(session, form, refusal)
    return session.go_to("test-set", "The test is added.")


@router.get("/test-set/{run_id}")
def case(run_id: str, session: SignedIn) -> Response:
    return _case_page(session, run_id)


@router.post("/test-set/{run_id}/edit")
def edit_case(run_id: str, session: SignedIn, form: Posted) -> Response:
    try:
        Cases(session.review).edit(run_id, _case_form(form), form.get("version"))
    except NotFoundError:
        return _tests_page(session, form, NotFoundError("That test has been deleted. You can add yours as a new one."))
    except RefusedError as refusal:
        return _case_page(session, run_id, form, refusal)
    return session.go_to("test-set", "The test is saved.")


@router.post("/test-set/{run_id}")
def delete_case(run_id: str, session: SignedIn, form: Posted) -> Response:
    try:
        Cases(session.review).delete(run_id, form.get("version"))
    except StaleFormError as refusal:
        return _case_page(session, run_id, None, refusal)
    return session.go_to("test-set", "The test is deleted.")


@router.post("/test-runs")
async def start_tests(session: SignedIn, form: Posted) -> Response:
    proving = Proving(session.review)
    try:
        name, case_ids = await asyncio.to_thread(proving.start, form["label"], form["cap"], form["once"] or new_id())
    except RefusedError as refusal:
        return await asyncio.to_thread(_tests_page, session, form, refusal)
    await session.tasks.run_tests(name, case_ids)
    return session.go_to(f"test-runs?after={name}")


@router.get("/test-runs")
def compare(session: SignedIn, before: str = "", after: str = "") -> Response:
    proving = Proving(session.review)
    if not (shown := [proving.get(one) for one in dict.fromkeys([before, after]) if one]):
        raise NotFoundError("Choose a test run.")
    shown.sort(key=lambda one: one.row.started_at)
    lines = proving.lines(shown[-1], shown[0] if shown[1:] else None)
    changed = list(dict.fromkeys(part for line in lines for part in line.changed_in_between))
    return session.page("test_runs.html", shown=shown, lines=lines, changed=changed)


@router.post("/test-runs/{evaluation_id}/stop")
def stop_tests(evaluation_id: str, session: SignedIn, _form: Posted) -> Response:
    Proving(session.review).stop(evaluation_id)
    return session.go_to(f"test-runs?after={evaluation_id}")


def _trial_page(
    session: ReviewSession, typed: Fields, refusal: RefusedError | None = None, unlisted: RunRecord | None = None
) -> Response:
    review = session.review
    return session.page(
        "try.html",
        refusal.status if refusal else 200,
        error=refusal and str(refusal),
        runs=review.listing.thread(trial_thread(review, typed["after"])) if typed["after"] else [],
        unlisted=unlisted,
        was_refused=bool(refusal),
        typed=typed,
        domains=_own_domains(session),
        may_route=may_route(review),
        sample=session.app.sample,
    )


def _tests_page(session: ReviewSession, typed: Fields, refusal: RefusedError | None = None) -> Response:
    return session.page(
        "test_set.html",
        refusal.status if refusal else 200,
        error=refusal and str(refusal),
        cases=Cases(session.review).all(),
        evaluations=Proving(session.review).evaluations(),
        typed=typed,
        domains=_own_domains(session),
        default_cap=min(2, session.app.settings.limits.workspace_cost),
    )


def _case_page(
    session: ReviewSession, case_id: str, typed: Fields | None = None, refusal: RefusedError | None = None
) -> Response:
    row = Cases(session.review).get(case_id)
    context = Circumstances.model_validate(row.context)
    stored = {"question": row.question, "expected": row.expected, "country": context.country or ""}
    return session.page(
        "case.html",
        refusal.status if refusal else 200,
        error=refusal and str(refusal),
        case=row,
        version=typed["version"] if typed and not isinstance(refusal, StaleFormError) else row.version,
        history=context.history,
        typed=typed or Fields([*stored.items(), *(("groups", group) for group in context.groups)]),
    )


def _case_form(form: Fields) -> CaseForm:
    return CaseForm(form["question"], form["expected"], form["domain"], form["country"], form.all("groups"))


def _own_domains(session: ReviewSession) -> list[str]:
    return [name for name in session.app.domains if name in session.review.reviewer.domains]
