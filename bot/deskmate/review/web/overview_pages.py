"""The overview, the charts and what is waiting."""

from datetime import UTC, datetime, timedelta

from fastapi import APIRouter, Response

from deskmate.errors import SetupError
from deskmate.limits import micros
from deskmate.review import overview
from deskmate.review.actions import NotAllowedError, RefusedError
from deskmate.review.citations import cited_sections
from deskmate.review.evaluations import read_dollars
from deskmate.review.figures import daily_totals, month_spend
from deskmate.review.handbook import HandbookReview
from deskmate.review.unanswered import unanswered
from deskmate.review.waiting import MOST_LISTED, waiting
from deskmate.review.web.charts import charts
from deskmate.review.web.session import Posted, SignedIn
from deskmate.store.charges import correct_charges, unconfirmed_charges
from deskmate.store.ledger import month_scope

router = APIRouter()

_RANGES = ("7", "30", "90", "365")
_TOP = 6


@router.get("/overview")
def summary(session: SignedIn, days: str = "30") -> Response:
    app, review, days = session.app, session.review, days if days in _RANGES[:3] else "30"
    since = overview.start_of(int(days))
    topics = cited_sections(review, HandbookReview(review).documents(), since)
    return session.page(
        "overview.html",
        days=days,
        ranges=_RANGES[:3],
        figures=overview.figures(review, since),
        spend=month_spend(app),
        attention=overview.attention(review, datetime.now(app.settings.timezone).date()),
        checklist=overview.checklist(review, in_slack=session.gateway.connected),
        topics=topics.most_common(_TOP),
        gaps=unanswered(app, review.views)[:_TOP],
    )


@router.get("/waiting")
def open_requests(session: SignedIn) -> Response:
    return session.page("waiting.html", waiting=waiting(session.review), most=MOST_LISTED)


@router.get("/charts")
def trends(session: SignedIn, days: str = "30", domain: str = "") -> Response:
    app, reviewer = session.app, session.review.reviewer
    days, today = days if days in _RANGES else "30", datetime.now(UTC).date()
    period = [today - timedelta(back) for back in reversed(range(int(days)))]
    totals = daily_totals(app, period[0], reviewer.domains & {domain} if domain else reviewer.domains)
    month = month_scope(datetime.now(app.settings.timezone).date())
    return session.page(
        "charts.html",
        charts=charts(totals, period, [*app.domains]),
        totals=totals,
        spend=month_spend(app),
        charges=unconfirmed_charges(app.engine, month) if reviewer.is_admin else [],
        days=days,
        ranges=_RANGES,
        domain=domain,
        domains=sorted(reviewer.domains),
    )


@router.post("/charges")
def correct(session: SignedIn, form: Posted) -> Response:
    app, reviewer = session.app, session.review.reviewer
    if not reviewer.is_admin:
        raise NotAllowedError("Only a workspace admin can correct a charge.")
    month = month_scope(datetime.now(app.settings.timezone).date())
    try:
        correct_charges(app.engine, month, form.all("charge"), micros(read_dollars(form["billed"])), reviewer.id)
    except SetupError as error:
        raise RefusedError(str(error)) from None
    return session.go_to("charts", "The charges are corrected.")
