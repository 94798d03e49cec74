"""The overview, the charts and what is waiting."""

from datetime import UTC, datetime, timedelta

from fastapi import APIRouter, Response

from deskmate.errors import SetupError
from deskmate.limits import micros
from deskmate.review import overview
from deskmate.review.actions import RefusedError
from deskmate.review.citations import cited_sections
from deskmate.review.evaluations import read_dollars
from deskmate.review.figures import daily_totals, month_spend
from deskmate.review.handbook import HandbookReview
from deskmate.review.unanswered import unanswered
from deskmate.review.waiting import MOST_LISTED, waiting
from deskmate.review.web.charts import charts
from deskmate.review.web.session import Fields, Posted, ReviewSession, SignedIn
from deskmate.review.web.setup_pages import checklist_of
from deskmate.store.charges import correct_charges, months_with_charges, unconfirmed_charges
from deskmate.store.questions import daily_questions, tally

router = APIRouter()

_RANGES = ("7", "30", "90", "365")
_TOP = 6


@router.get("/overview")
def summary(session: SignedIn, days: str = "30") -> Response:
    app, review, days = session.app, session.review, days if days in _RANGES[:3] else "30"
    since = overview.start_of(int(days))
    topics = cited_sections(review, HandbookReview(review).documents(), since)
    checklist = checklist_of(session) if review.reviewer.is_admin else None
    return session.page(
        "overview.html",
        days=days,
        ranges=_RANGES[:3],
        since=since.date(),
        figures=overview.figures(review, since),
        spend=month_spend(app),
        attention=overview.attention(review, datetime.now(app.settings.timezone).date()),
        checklist=checklist.items() if checklist else [],
        skipped=checklist.skipped() if checklist else set(),
        check=checklist and checklist.latest_check(),
        topics=topics.most_common(_TOP),
        gaps=unanswered(app, review.views)[:_TOP],
    )


@router.get("/waiting")
def open_requests(session: SignedIn) -> Response:
    return session.page("waiting.html", waiting=waiting(session.review), most=MOST_LISTED)


@router.get("/charts")
def trends(session: SignedIn, days: str = "30", domain: str = "") -> Response:
    return _charts_page(session, days, domain)


@router.post("/charges")
def correct(session: SignedIn, form: Posted) -> Response:
    session.review.require_admin()
    try:
        billed = micros(read_dollars(form["billed"]))
        correct_charges(session.app.engine, form["month"], form.all("charge"), billed, session.review.reviewer.id)
    except (RefusedError, SetupError) as refusal:
        return _charts_page(session, typed=form, error=str(refusal))
    return session.go_to("charts", "The charges are corrected.")


def _charts_page(
    session: ReviewSession, days: str = "30", domain: str = "", typed: Fields | None = None, error: str = ""
) -> Response:
    app, reviewer = session.app, session.review.reviewer
    days, today = days if days in _RANGES else "30", datetime.now(UTC).date()
    period = [today - timedelta(back) for back in reversed(range(int(days)))]
    domains = reviewer.domains & {domain} if domain else reviewer.domains
    totals, questions = daily_totals(app, period[0], domains), daily_questions(app.engine, period[0], domains)
    months = months_with_charges(app.engine) if reviewer.is_admin else []
    return session.page(
        "charts.html",
        400 if error else 200,
        error=error,
        charts=charts(totals, questions, period, [*app.domains]),
        cost=sum(row.cost_micros for row in totals),
        answered=tally(questions),
        has_figures=bool(totals),
        spend=month_spend(app),
        charges={month: unconfirmed_charges(app.engine, month) for month in months},
        typed=typed or Fields(),
        days=days,
        ranges=_RANGES,
        domain=domain,
        domains=sorted(reviewer.domains),
    )
