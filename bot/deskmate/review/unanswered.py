"""The handbook's gaps, grouped by meaning, and saving an answer to them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from pydantic import BaseModel
from sqlalchemy import Engine
from sqlmodel import Session, col, select, update

from deskmate.app import App
from deskmate.ids import new_id
from deskmate.record import RunRecord
from deskmate.store.privacy.views import Views
from deskmate.store.review_tables import GapRow, SavedAnswerRow
from deskmate.store.saved_answers import SavedAnswers
from deskmate.store.tables import RunRow
from deskmate_tools.embedding import Embedder, Vectors
from deskmate_tools.text import fold, keywords

MOST_SHOWN = 100
"""Of one group's gaps. An answer closes only those that were shown."""
_LATEST = 300
_SAME_MEANING = 0.6
_SAME_MEANING_IN_ONE_FRAME = 0.8
"""Two questions that differ in one word sound alike, whatever that word is."""
_SAME_WORDS = 0.5


class NewAnswer(BaseModel):
    question: str
    answer: str
    group: str | None = None
    country: str | None = None
    replacing: str = ""
    """The version of a colleague's answer that its editor chose to replace."""


@dataclass(frozen=True)
class Gap:
    id: str
    """Its run's id. A run's further gaps add a dot and their number."""
    question: str
    groups: frozenset[str]
    asker: str = ""
    """Only where the reviewer is told who asked."""

    @property
    def run_id(self) -> str:
        return self.id.partition(".")[0]


@dataclass(frozen=True)
class Group:
    gaps: list[Gap]
    """Newest first."""

    @property
    def question(self) -> str:
        """The commonest wording."""
        return max(self.wordings.items(), key=lambda pair: len(pair[1]))[0]

    @property
    def certain(self) -> list[Gap]:
        """Those in that very wording. Only a person can tell whether an answer covers the others."""
        ids = self.wordings[self.question]
        return [gap for gap in self.gaps if gap.id in ids]

    @property
    def user_groups(self) -> frozenset[str]:
        return frozenset(group for gap in self.gaps for group in gap.groups)

    def country(self, app: App) -> str | None:
        """That of all its askers who are named, if they share one."""
        countries = {country_of(app, asker) for asker in {gap.asker for gap in self.gaps[:MOST_SHOWN]} if asker}
        return countries.pop() if len(countries) == 1 else None

    @property
    def wordings(self) -> dict[str, list[str]]:
        """The ids of the gaps that are shown, by their question."""
        found: dict[str, list[str]] = {}
        spellings: dict[str, str] = {}
        for gap in self.gaps[:MOST_SHOWN]:
            found.setdefault(spellings.setdefault(fold(gap.question).strip(" ?¿."), gap.question), []).append(gap.id)
        return found


def unanswered(app: App, views: Views, *, only_named: bool = False) -> list[Group]:
    """The largest group first. A run that found nothing and named no gap has its question there, if readable."""
    from_handbook = [name for name, domain in app.domains.items() if domain.needs_handbook]
    still_open = ~col(GapRow.answered), ~col(RunRow.handled), (col(RunRow.domain) + "").in_(from_handbook)
    query = select(GapRow.n, RunRow.record).join(RunRow).where(*still_open, views.counted())
    with Session(app.engine) as session:
        rows = session.exec(query.order_by(col(GapRow.at).desc()).limit(_LATEST)).all()
    groups: list[Group] = []
    for (n, _stored), view in zip(rows, views.of([RunRecord.model_validate(row[1]) for row in rows]), strict=True):
        record = view.record
        if record.gaps or (view.readable and record.intent == "new" and not only_named):
            gap = Gap(
                f"{record.run_id}.{n}" if n else record.run_id,
                (record.gaps or [record.goal])[n],
                record.provenance.groups,
                record.user,
            )
            if group := next((g for g in groups if _alike(g.gaps[0].question, gap.question, app.embedder)), None):
                group.gaps.append(gap)
            else:
                groups.append(Group([gap]))
    return sorted(groups, key=lambda group: -len(group.gaps))


def country_of(app: App, user_id: str) -> str | None:
    return app.people.find(user_id, app.people.email_of(user_id)).country


def close_gaps(engine: Engine, gaps: Collection[str]) -> set[str]:
    """Returns those of their runs that have none left."""
    with Session(engine) as session, session.begin():
        for run_id, _, n in (gap.partition(".") for gap in gaps):
            session.exec(
                update(GapRow).filter_by(run_id=run_id, n=int(n) if n.isdecimal() else 0).values(answered=True)
            )
        run_ids = {gap.partition(".")[0] for gap in gaps}
        return run_ids - set(
            session.exec(select(GapRow.run_id).where(col(GapRow.run_id).in_(run_ids), ~col(GapRow.answered)))
        )


def save_answer(app: App, answer: NewAnswer, author: str) -> str:
    """Adds it to the handbook, and returns its name."""
    return SavedAnswers(app.engine, app.embedder, sample=app.sample).save(_row(app, answer, author), answer.replacing)


def would_replace(app: App, answer: NewAnswer, author: str) -> SavedAnswerRow | None:
    return SavedAnswers(app.engine, None, sample=app.sample).rival(_row(app, answer, author), answer.replacing)


def _row(app: App, answer: NewAnswer, author: str) -> SavedAnswerRow:
    given = answer.model_dump(include={"question", "answer", "country"})
    today = datetime.now(app.settings.timezone).date()
    return SavedAnswerRow(id=new_id(), name="", author=author, dated=today, user_group=answer.group, **given)


def _alike(first: str, second: str, embedder: Embedder | None) -> bool:
    words, others = set(keywords(first)), set(keywords(second))
    if not embedder:
        return first == second or len(words & others) > _SAME_WORDS * len(words | others)
    in_one_frame = len(words & others) >= max(2, _SAME_WORDS * max(len(words), len(others)))
    similarity = float(_vector(embedder, first) @ _vector(embedder, second))
    return similarity >= (_SAME_MEANING_IN_ONE_FRAME if in_one_frame else _SAME_MEANING)


@lru_cache(maxsize=2 * _LATEST)
def _vector(embedder: Embedder, question: str) -> Vectors:
    return embedder.embed([question[:500]]).ravel()
