"""The week, for the People team. Whoever gets it may not be a reviewer, so it holds no name and nobody's words."""

from collections import Counter
from datetime import UTC, date, datetime, time, timedelta

from deskmate.app import App
from deskmate.limits import dollars
from deskmate.registry import NO_DOMAIN
from deskmate.review.access import Reviewer
from deskmate.review.actions import Review
from deskmate.review.citations import cited_documents
from deskmate.review.figures import daily_totals, month_spend
from deskmate.review.handbook import HandbookReview
from deskmate.review.overview import answers_to_look_at
from deskmate.review.unanswered import unanswered
from deskmate.review.waiting import unanswered_referrals
from deskmate.review.wording import duration, share
from deskmate.store.questions import daily_questions, tally
from deskmate_tools.text import count, shorten

_MOST = 5


def weekly_digest(app: App) -> dict[str, list[str]]:
    """Plain lines under their headings, for the seven whole days before today."""
    today = datetime.now(UTC).date()
    since, domains = today - timedelta(days=7), frozenset([*app.domains, NO_DOMAIN])
    # The counts are of all domains. Titles and gaps are of those that every admin reviews, with no user group.
    counts, open_to_admins = (
        Review(app, Reviewer("", "", own, frozenset()))
        for own in (domains, frozenset(name for name in domains if app.settings.domain(name).admins_review))
    )
    book = HandbookReview(open_to_admins)
    cited = cited_documents(
        open_to_admins, book.documents(), *(datetime.combine(day, time.min, UTC) for day in (since, today))
    )
    gaps = unanswered(app, open_to_admins.views, only_named=True)
    due = [one for one in book.answers() if one.review_on and one.review_on <= today]
    cost = sum(row.cost_micros for row in daily_totals(app, since) if row.day < today)
    sections = {
        "Questions": _questions(app, since, today),
        "Commonest subjects": [
            f"{shorten(one.document.label, 80)}: {count(one.runs, 'answer')}" for one in cited[:_MOST]
        ],
        "Not in the handbook": _some([f"{group.question} (asked {count(len(group.gaps), 'time')})" for group in gaps]),
        "Waiting for you": _waiting(counts),
        "Saved answers that are due for review": _some([shorten(one.question, 120) for one in due]),
        "Cost": [f"{dollars(cost)} in these days. This month so far: {month_spend(app)}"],
    }
    return {heading: lines for heading, lines in sections.items() if lines}


def _questions(app: App, since: date, today: date) -> list[str]:
    rows = daily_questions(app.engine, since - timedelta(days=7))
    week, before = (
        tally([row for row in rows if since <= row.day < today]),
        tally([row for row in rows if row.day < since]),
    )
    if not week:
        return ["Nobody asked one."]
    trend = f" (the week before: {_share(before, 'full')})" if before else ""
    return [
        f"{count(week.total(), 'question')}, of which {_share(week, 'full')} answered in full{trend}",
        f"{_share(week, 'part')} answered in part, and {_share(week, 'none', 'asked_back')} not at all",
    ]


def _share(questions: Counter[str], *kinds: str) -> str:
    return share(sum(questions[kind] for kind in kinds), questions.total())


def _waiting(review: Review) -> list[str]:
    (waits, oldest), looks = unanswered_referrals(review), answers_to_look_at(review)
    lines = [f"{count(waits, 'request')} from staff, the oldest for {duration(oldest)}"] if waits else []
    return [*lines, *([looks] if looks else [])] or ["Nothing."]


def _some(lines: list[str]) -> list[str]:
    return [*lines[:_MOST], *([f"And {len(lines) - _MOST:,} more"] if lines[_MOST:] else [])]
