"""Asks and scores the cases, under one spending cap."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from decimal import Decimal

from deskmate.app import App
from deskmate.evaluation.cases import Case
from deskmate.evaluation.scoring import Result, score_run
from deskmate.evaluation.trial import made_up_id, try_question
from deskmate.limits import MICROS, Limits
from deskmate.runs.guard import Guard
from deskmate.runs.verify import GuardedJudge
from deskmate.runtime.journal import Journal
from deskmate.store.ledger import Account
from deskmate.store.transactions import retry_in_thread


async def replay(
    app: App, cases: Sequence[Case], cap: Decimal, domain: str | None = None, askers: Sequence[str] = ()
) -> AsyncIterator[Result]:
    """Gives each case's result, and ends early when money runs out. The month's budget applies too."""
    left = cap
    for case, asker in zip(cases, askers or [made_up_id() for _ in cases], strict=True):
        # Each case has an asker of its own, so none learns from another. Their day's budget is the rest of the cap.
        thread, limits = made_up_id(), Limits(user_cost=left)
        context = case.context.model_copy(update={"domain": domain or case.context.domain})
        record = await try_question(
            app, case.question, context, asker_id=asker, thread=thread, provenance=case.provenance, limits=limits
        )
        account = Account(f"{thread}-score", f"{thread}-score", asker, datetime.now(app.settings.timezone).date())
        guard = Guard(app.limits(None, "", limits), account, app.ledger, Journal())
        judge = GuardedJudge(app.judge, guard, app.engine) if app.judge else None
        result = await score_run(case, record, judge)
        # The ledger also knows of the run that handed this one over.
        scope = next(budget.scope for budget in account.budgets(limits) if budget.reason == "user_cost")
        spent = await retry_in_thread(app.ledger.used, scope)
        result.cost_usd, left = spent / MICROS, max(Decimal(0), left - Decimal(spent) / MICROS)
        yield result
        if result.out_of_money:
            return
