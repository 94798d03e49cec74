"""What is left to set up, and what the latest check of the set-up found."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import literal
from sqlmodel import Session, col, delete, select

from deskmate.record import EVAL
from deskmate.review.actions import NotFoundError, Review
from deskmate.review.imports import imports_of
from deskmate.review.sections import sections
from deskmate.review.settings import value_of
from deskmate.store.review_tables import ChecklistRow, EvaluationRow
from deskmate.store.tables import RunRow
from deskmate_domains.contract import TERMINAL
from deskmate_tools.handbook import Sources
from deskmate_tools.sql import upsert

Finding = dict[str, str]
"""One of `doctor`'s: its part, its state and its text."""
Doctor = Callable[[], Awaitable[list[Finding]]]
_CHECK = "check"


@dataclass(frozen=True)
class Item:
    key: str
    text: str
    page: str
    """Where it is done, below the site's root. Empty for what is done on the server."""
    done: bool


class Checklist:
    """It is for admins. The methods block."""

    def __init__(self, review: Review, *, in_slack: bool) -> None:
        review.require_admin()
        self._review, self._app, self._in_slack = review, review.app, in_slack

    def items(self) -> list[Item]:
        app, check = self._app, self.latest_check()
        with Session(app.engine) as session:
            first_run = select(RunRow.id).limit(1)
            by_hand = col(RunRow.thread) == literal(f"{EVAL}-") + col(RunRow.id)  # As Try it names its threads.
            tried = session.exec(first_run.where(RunRow.channel == EVAL, by_hand)).first()
            asked_in_slack = session.exec(first_run.where(col(RunRow.channel).not_in((EVAL, TERMINAL)))).first()
            tested = session.exec(select(EvaluationRow.id).where(EvaluationRow.state == "finished").limit(1)).first()
        sources = [row for row in Sources(app.engine).rows() if not row.removed]
        passed = bool(check and all(one["state"] != "failed" for one in check.findings))
        return [
            Item(
                "handbook", "Add your handbook", "handbook#upload", not app.sample and app.handbook.document_count() > 0
            ),
            Item(
                "source",
                "Connect a wiki, a website or a shared folder",
                "handbook#connect",
                any(one.location for one in sources),
            ),
            Item(
                "model",
                "Give the server a model, in DESKMATE_MODEL. Without one, the bot can only quote",
                "",
                bool(app.provider),
            ),
            Item("try", "Try a question", "try", bool(tried)),
            *self._of_the_settings(),
            *(
                Item(name, f"Import {name}", f"imports#{name}", one.has_rows(app.engine))
                for name, one in imports_of(app).items()
            ),
            Item("tests", "Write a few tests, and run them", "test-set", bool(tested)),
            Item(
                "slack",
                "Give the server Slack's tokens, and start “deskmate serve”",
                "",
                self._in_slack or bool(asked_in_slack),
            ),
            Item(_CHECK, "Check the set-up", "check", passed),
        ]

    def skipped(self) -> set[str]:
        with Session(self._app.engine) as session:
            return {item.removeprefix("skip:") for item in session.exec(select(ChecklistRow.item)) if item != _CHECK}

    def skip(self, key: str, *, wanted: bool) -> None:
        if not (item := next((one for one in self.items() if one.key == key), None)):
            raise NotFoundError("The checklist has no such item.")
        if wanted:
            self._store(f"skip:{key}", [])
        else:
            with self._app.engine.begin() as connection:
                connection.execute(delete(ChecklistRow).where(col(ChecklistRow.item) == f"skip:{key}"))
        self._review.audit(f"marked “{item.text}” as {'not needed' if wanted else 'to do'}")

    def latest_check(self) -> ChecklistRow | None:
        with Session(self._app.engine) as session:
            return session.get(ChecklistRow, _CHECK)

    def keep_check(self, findings: Sequence[Finding]) -> None:
        """Every admin reads them, so no restricted source is named."""
        closed = [row.name for row in Sources(self._app.engine).rows() if row.user_group]
        hidden = {"text": "See each source on the Handbook page."}
        self._store(_CHECK, [one | hidden if any(name in one["text"] for name in closed) else one for one in findings])
        self._review.audit("checked the set-up")

    def _of_the_settings(self) -> Iterator[Item]:
        for section in sections(self._app):
            for one in (one for one in section.settings if one.to_do):
                yield Item(one.key, one.to_do, f"settings/{section.name}#{one.key}", bool(value_of(self._app, one.key)))
        has_budget = "workspace_cost" in self._app.settings.limits.model_fields_set
        yield Item("budget", "Set the month's budget", "settings/budgets", has_budget)

    def _store(self, item: str, findings: Sequence[Finding]) -> None:
        values = {"at": datetime.now(UTC), "findings": list(findings)}
        row = upsert(self._app.engine, ChecklistRow).values(item=item, **values)
        with self._app.engine.begin() as connection:
            connection.execute(row.on_conflict_do_update(index_elements=["item"], set_=values))
