"""The owner's words for what the code calls runs, domains and limits."""

from datetime import timedelta

from deskmate.record import RunRecord
from deskmate.registry import NO_DOMAIN
from deskmate_tools.text import count

ANSWERED = {"full": "answered in full", "part": "answered in part", "none": "not answered", "asked_back": "asked back"}
_LIMITS = {
    "time": "the time limit",
    "cost": "the budget for one answer",
    "thread_cost": "the thread's budget",
    "user_cost": "the person's daily budget",
    "workspace_cost": "the month's budget",
    "thread_steps": "the thread's limit",
    "loop": "going in circles",
    "user": "the asker",
}
_WHY = {"quoted": "only quotes", "not_found": "found nothing", "failed": "failed"}


def limit_name(reason: str | None) -> str:
    return _LIMITS.get(reason or "", "the limit on work for one answer")


def subject_name(domain: str) -> str:
    if domain == NO_DOMAIN:
        return "Other"
    is_initials = len(domain) <= 2
    return domain.upper() if is_initials else domain.replace("_", " ").capitalize()


def shortfall(record: RunRecord) -> str:
    """Why there is no answer of the bot's own. Empty if there is one."""
    return f"stopped by {limit_name(record.stop_reason)}" if record.status == "stopped" else _WHY.get(record.status, "")


def why_uncounted(record: RunRecord) -> str:
    """What a run is, if it does not count for a question."""
    if record.clicked:
        return "a button"
    if record.domain == NO_DOMAIN:
        return "small talk"
    if record.status == "awaiting_approval" or any(step.approval for step in record.steps):
        return "a request"
    goes_on = record.handed_to or record.moved_to_dm or record.status == "needs_input"
    return "continued" if goes_on else "not counted"


def share(part: int, whole: int) -> str:
    if not whole:
        return "–"
    if 0 < part < whole / 100:
        return "<1%"
    return ">99%" if whole * 0.99 < part < whole else f"{part / whole:.0%}"


def duration(span: timedelta) -> str:
    minutes = max(0, round(span.total_seconds() / 60))
    if minutes < 120:
        return count(minutes, "minute")
    return count(round(minutes / 60), "hour") if minutes < 48 * 60 else count(minutes // (24 * 60), "day")
