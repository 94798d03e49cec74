"""A reviewer's share of the test set: adding, changing and deleting its cases."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlmodel import Session

from deskmate.evaluation.trial import ASKER, Circumstances
from deskmate.record import RunRecord
from deskmate.review.actions import NotFoundError, RefusedError, Review, StaleFormError, require_country, require_text
from deskmate.review.annotations import Annotations
from deskmate.review.unanswered import country_of
from deskmate.runs.recall import exchange_of, runs_recalled_by
from deskmate.runs.request import MAX_MESSAGE_LENGTH
from deskmate.store.privacy.views import View
from deskmate.store.review_tables import SavedCaseRow
from deskmate_domains.contract import Exchange
from deskmate_tools.sql import upsert
from deskmate_tools.text import shorten


@dataclass(frozen=True)
class CaseForm:
    """A case as it was typed."""

    question: str
    expected: str
    domain: str
    country: str = ""
    groups: Collection[str] = ()


class Cases:
    def __init__(self, review: Review) -> None:
        self._review = review
        self._app = review.app

    def all(self, ids: Collection[str] | None = None) -> list[SavedCaseRow]:
        return self._review.views.cases(Annotations(self._app.engine).cases(ids))

    def get(self, case_id: str) -> SavedCaseRow:
        if not (found := self.all([case_id])):
            raise NotFoundError("There is no such case, or it is not yours to review.")
        return found[0]

    def add_run(self, run_id: str, expected: str, seen: str | None = None) -> None:
        """Keeps what the answer depended on: the asker's country, their groups and the thread so far.

        `seen` is the version of its case that the form showed, which is empty if it had none.
        """
        record = self._review.run(run_id)
        # Its context may have been edited, or have outlived its runs.
        if Annotations(self._app.engine).cases([run_id]):
            row = self.get(run_id)
            _require_unchanged(row, seen)
            row.expected = require_text(expected)
        else:
            view, earlier = self._review.views.one(record), runs_recalled_by(record, self._app.runs)
            turns = zip(earlier, self._review.views.of(earlier), strict=True)
            context = Circumstances(
                country=self._country(record),
                groups=view.record.restricted_to,
                history=[_turn(one, seen, record.user) for one, seen in turns if seen.readable],
                domain=record.domain if record.routing.by in ("pinned", "request") else None,
            )
            row = SavedCaseRow(
                run_id=run_id,
                user_id=record.user,
                domain=record.domain,
                other_domains=" ".join(sorted(record.provenance.domains - {record.domain})),
                question=view.record.goal,
                thread=record.thread,
                message=record.provenance.message,
                expected=require_text(expected),
                context=context.model_dump(mode="json"),
            )
        self._save(row)
        self._review.audit("added to the test set", [run_id])

    def add(self, case_id: str, form: CaseForm) -> None:
        self._review.require_domain(form.domain)
        row = self._fill(SavedCaseRow(run_id=case_id, user_id="", domain=form.domain, question="", expected=""), form)
        insert = upsert(self._app.engine, SavedCaseRow).values(row.model_dump()).on_conflict_do_nothing()
        with self._app.engine.begin() as connection:
            added = connection.execute(insert.returning(insert.table.c.run_id)).first()
        if added:
            self._review.audit(f"added the test {_name(row)}")

    def edit(self, case_id: str, form: CaseForm, seen: str | None = None) -> None:
        """Its domain stays, and so do the groups of a case from a run: they say who may read its words."""
        row = self.get(case_id)
        if row.user_id and not row.provenance.groups.issubset(form.groups):
            raise RefusedError("This case comes from a restricted run, so it must keep its groups.")
        _require_unchanged(row, seen)
        before, after = _parts(row), _parts(self._fill(row, form))
        self._save(row)
        if changed := ", ".join(name for name in after if after[name] != before[name]):
            self._review.audit(f"changed the test {_name(row)}: {changed}", [case_id if row.user_id else None])

    def delete(self, case_id: str, seen: str | None = None) -> None:
        _require_unchanged(row := self.get(case_id), seen)
        with Session(self._app.engine) as session, session.begin():
            session.delete(session.merge(row))
        self._review.audit(f"deleted the test {_name(row)}", [case_id if row.user_id else None])

    def _fill(self, row: SavedCaseRow, form: CaseForm) -> SavedCaseRow:
        self._review.require_groups(form.groups)
        row.question, row.expected = require_text(form.question, MAX_MESSAGE_LENGTH), require_text(form.expected)
        row.context = row.context | {"country": require_country(form.country), "groups": sorted(form.groups)}
        return row

    def _save(self, row: SavedCaseRow) -> None:
        with Session(self._app.engine) as session, session.begin():
            session.merge(row)

    def _country(self, record: RunRecord) -> str | None:
        """The asker's, even if no source has one yet. If it is not known, that of the sources which were cited."""
        own = country_of(self._app, record.user)
        return own or next((source.country for source in record.sources if source.country), None)


def _require_unchanged(row: SavedCaseRow, seen: str | None) -> None:
    if seen not in (None, row.version):
        now = f"It now asks “{shorten(row.question, 200)}” and expects “{shorten(row.expected, 200)}”."
        raise StaleFormError(
            f"Someone changed this test while your form was open. {now} Send yours again to replace it."
        )


def _name(row: SavedCaseRow) -> str:
    """For the audit trail, which every reviewer reads and which outlives an erasure. So it holds no words."""
    return row.run_id[:8]


def _parts(row: SavedCaseRow) -> dict[str, object]:
    asker = {"country": row.context.get("country"), "groups": row.context.get("groups") or []}
    return {"question": row.question, "expected answer": row.expected, **asker}


def _turn(earlier: RunRecord, view: View, asker: str) -> Exchange:
    """A colleague's id stays with their turn, so that erasing them finds it."""
    author = earlier.provenance.author or earlier.user
    return exchange_of(view.record).model_copy(
        update={"author": ASKER if author == asker else author, "author_name": ""}
    )
