"""The questions that the handbook did not answer, grouped by meaning, and saving an answer to them."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from deskmate.app import App
from deskmate.record import EVAL, RunRecord
from deskmate.review.listing import Filters, Listing
from deskmate.review.rights import Reviewer
from deskmate_tools.embedding import Embedder, Vectors
from deskmate_tools.handbook import Sources, Tags
from deskmate_tools.text import keywords, literal, shorten

_LATEST = 300
_SAME_MEANING = 0.6
_SAME_WORDS = 0.5


@dataclass(frozen=True)
class Group:
    runs: list[RunRecord]
    """Newest first."""

    @property
    def question(self) -> str:
        return self.runs[0].goal


def unanswered(app: App, reviewer: Reviewer) -> list[Group]:
    """The largest group first."""
    found, _ = Listing(app.engine, reviewer).page(Filters(status="not_found"), _LATEST)
    from_handbook = {name for name, domain in app.domains.items() if domain.needs_handbook}
    groups: list[Group] = []
    for one in found:
        record = one.record
        if one.readable and not one.handled and record.channel != EVAL and record.domain in from_handbook:
            if group := next((g for g in groups if _alike(g.question, record.goal, app.embedder)), None):
                group.runs.append(record)
            else:
                groups.append(Group([record]))
    return sorted(groups, key=lambda group: -len(group.runs))


def save_answer(app: App, question: str, answer: str, author: str) -> str:
    """As a source of its own, which all staff are answered from. Returns its name."""
    title = shorten(question, 200)
    words = " ".join(re.findall(r"[^\W_]+", title))
    name = f"Answer - {words[:80].strip()}.md"
    today = datetime.now(app.settings.timezone).date()
    heading = json.dumps(f"{title} (answered by {author})", ensure_ascii=False)
    document = f"---\ntitle: {heading}\ndate: {today}\n---\n\n{literal(answer)}\n"
    sources = Sources(app.engine, app.embedder)
    sources.apply(sources.preview_upload(name, document.encode(), Tags()))
    return name


def _alike(first: str, second: str, embedder: Embedder | None) -> bool:
    if embedder:
        return float(_vector(embedder, first) @ _vector(embedder, second)) >= _SAME_MEANING
    words, others = set(keywords(first)), set(keywords(second))
    return len(words & others) >= _SAME_WORDS * max(len(words | others), 1)


@lru_cache(maxsize=2 * _LATEST)
def _vector(embedder: Embedder, question: str) -> Vectors:
    return embedder.embed([question[:500]]).ravel()
