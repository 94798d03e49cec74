"""Totals for the overview and the charts, and a run's cost by step. None holds a name or a question."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime

from sqlmodel import Session, select

from deskmate.app import App
from deskmate.limits import micros
from deskmate.models.spend import Spend
from deskmate.record import RunRecord, to_micros
from deskmate.store.tables import DailyTotalRow
from deskmate_tools.handbook import Sources
from deskmate_tools.text import count

WARNING_SHARE = 0.8


def month_spend(app: App) -> Spend:
    today = datetime.now(app.settings.timezone).date()
    return Spend.read(app.ledger, today, micros(app.settings.limits.workspace_cost))


def daily_totals(app: App, since: date, domains: Collection[str] | None = None) -> list[DailyTotalRow]:
    query = select(DailyTotalRow).where(DailyTotalRow.day >= since, DailyTotalRow.runs > 0)
    with Session(app.engine) as session:
        return [row for row in session.exec(query) if domains is None or row.domain in domains]


def handbook_state(app: App, groups: Collection[str]) -> list[str]:
    listing = Sources(app.engine).listing()
    if not listing:
        return ["The sample company's handbook is in use." if app.sample else "The handbook is empty."]
    synced = [one.source.synced_at for one in listing if one.source.synced_at]
    summary = f"{count(sum(one.documents for one in listing), 'document')} in {count(len(listing), 'source')}"
    # A problem names its file, and a restricted file's name is restricted too.
    problems = [p for one in listing if one.source.user_group in (None, *groups) for p in one.problems]
    return [f"{summary}, last read {max(synced):%Y-%m-%d %H:%M} UTC." if synced else f"{summary}.", *problems[:10]]


@dataclass(frozen=True)
class Costs:
    """In millionths of a dollar."""

    routing: int
    steps: dict[int, int]
    """By number: the calls that led to the step and that checked it, without those that failed."""
    rest: int
    """Of calls after the last step that the log does not name, such as one that Stop cut off."""


def step_costs(record: RunRecord) -> Costs:
    def failed_after(step: int) -> int:
        return sum(to_micros(event.cost_usd) for event in record.events if event.after_step == step)

    routing = to_micros(record.routing.cost_usd)
    for charge in (to_micros(event.cost_usd) for event in record.events if event.after_step == 0):
        routing -= charge if 0 < charge <= routing else 0  # The routing's figure holds its own failed calls too.
    reached, steps = routing, {}
    for step in record.steps:
        steps[step.n] = max(0, to_micros(step.running_cost_usd) - reached - failed_after(step.n - 1))
        reached = to_micros(step.running_cost_usd)
    return Costs(routing, steps, max(0, to_micros(record.cost_usd) - reached - failed_after(len(record.steps))))
