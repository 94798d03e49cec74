"""Who may read what of a run. It is worked out when it is read, from stored facts, today's settings and sources.

Pages, search, exports, the terminal, Slack's views, Unanswered and the test set get runs only through `Views`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

from sqlalchemy import ColumnElement, Engine, or_, true
from sqlmodel import col, select

from deskmate.record import READ_FILE, Provenance, RunRecord, Source
from deskmate.settings import Settings
from deskmate.store.name_mask import NameMask, shows_documents
from deskmate.store.privacy.conversations import PERSONAL_MARKS, conversations_of, groups_needed, threads_with
from deskmate.store.review_tables import SavedCaseRow
from deskmate.store.tables import RunRow, ThreadFactRow
from deskmate_tools.language import _

ANONYMOUS = "Someone, in a DM"
_PERSONAL = "(Hidden: it is personal to the asker.)"
_PRIVATE = "(Hidden: it was said in a DM.)"
_RESTS_ON_FACTS = "(Hidden: it was written with the asker's own details in view.)"
_REMOVED = "(Removed.)"
_OTHER_DOMAINS = "(Hidden: it holds words from a domain that you do not review.)"

Sight = Literal["everything", "words", "steps", "counts"]
"""From most to least. "words" is without the asker's name, and "steps" is with the sections cited and the gaps."""
_WITH_WORDS = ("everything", "words")
_NOBODY = {"user": "", "user_name": ANONYMOUS, "channel": "DM", "thread": ""}


@dataclass(frozen=True)
class View:
    """One run, as one reader may see it."""

    record: RunRecord
    sight: Sight
    show: Callable[[str], str]
    """For any other text about the run, such as a note: what this reader gets in its place."""

    @property
    def readable(self) -> bool:
        return self.sight in _WITH_WORDS


@dataclass(frozen=True)
class _Right:
    sight: Sight
    instead: str = ""
    """What stands in place of the words."""
    groups: frozenset[str] = frozenset()
    is_shared: bool = False


class Views:
    """For one reader, who reviews these domains, or all of them, and is in these user groups."""

    def __init__(
        self, engine: Engine, settings: Settings, domains: frozenset[str] | None, groups: frozenset[str]
    ) -> None:
        self._engine = engine
        self._settings = settings
        self._domains = domains
        self._groups = groups

    def of(self, records: Sequence[RunRecord]) -> list[View]:
        own = (Provenance(threads=frozenset([one.thread]), domains=frozenset(one.routing.domains)) for one in records)
        rights = self._rights([record.provenance | more for record, more in zip(records, own, strict=True)])
        return list(map(_view, records, rights))

    def one(self, record: RunRecord) -> View:
        return self.of([record])[0]

    def cases(self, rows: Sequence[SavedCaseRow]) -> list[SavedCaseRow]:
        """Those whose words this reader may have."""
        rights = self._rights([row.provenance for row in rows])
        return [row for row, right in zip(rows, rights, strict=True) if right.sight in _WITH_WORDS]

    def counted(self) -> ColumnElement[bool]:
        """For totals in SQL, which hold nobody's words: leaves out the runs that are only counts and cost."""
        kind, value = col(ThreadFactRow.kind), col(ThreadFactRow.value)
        barring = [kind.in_(PERSONAL_MARKS), (kind == "group") & value.not_in(self._groups)]
        barring += [] if self._domains is None else [(kind == "domain") & value.not_in(self._domains)]
        return ~threads_with(or_(*barring))

    def may_have_words(self) -> ColumnElement[bool]:
        """Spares a search the DMs that `of` would hide anyway."""
        if self._settings.review_dms:
            return true()
        shared = select(ThreadFactRow.thread).where(ThreadFactRow.kind == "shared")
        return ~col(RunRow.channel).startswith("D") | col(RunRow.thread).in_(shared)

    def _rights(self, provenances: Sequence[Provenance]) -> list[_Right]:
        conversations = conversations_of(self._engine, {thread for one in provenances for thread in one.threads})
        wholes, shared = [], []
        for own in provenances:
            theirs = [conversations[thread] for thread in own.threads]
            shared.append(any(own.message in one.shared for one in theirs))
            unmarked = own.model_copy(update={"marks": own.marks - {"report"}})  # Its asker can take that off.
            wholes.append(reduce(Provenance.__or__, (one.provenance for one in theirs), unmarked))
        return list(map(self._right, wholes, groups_needed(self._engine, wholes), shared))

    def _right(self, whole: Provenance, groups: frozenset[str], is_shared: bool) -> _Right:
        """The one rule. `whole` is of the conversation, with all its runs."""
        if whole.marks & PERSONAL_MARKS:
            return _Right("counts", _PERSONAL)
        if not groups <= self._groups:
            return _Right("counts", f"(Hidden: restricted to {', '.join(sorted(groups))}.)", groups)
        if self._domains is not None and not whole.domains <= self._domains:
            return _Right("counts", _OTHER_DOMAINS, groups)
        if "dm" not in whole.marks:
            return _Right("everything", groups=groups)
        if not (is_shared or self._settings.review_dms):
            return _Right("steps", _PRIVATE, groups)
        return _Right("everything" if self._settings.show_dm_names else "words", "", groups, is_shared)


def _view(record: RunRecord, right: _Right) -> View:
    sight, hidden = (right.sight, right.instead) if record.has_words else ("counts", right.instead or _REMOVED)
    show: Callable[[str], str] = str
    if sight not in _WITH_WORDS:
        seen, show = (_steps if sight == "steps" else _counts)(record, hidden), lambda _text: hidden
    elif "dm" in record.provenance.marks and record.provenance.knew_asker and not right.is_shared:
        asked = {name: getattr(record, name) for name in ("goal", "thread", "channel", "user", "user_name")}
        seen = _steps(record, _RESTS_ON_FACTS).model_copy(update=asked)
    else:
        seen = record
    if sight == "words":
        seen = _nameless(seen, show := NameMask.of(record))
    return View(seen.model_copy(update={"provenance": Provenance(groups=right.groups)}), sight, show)


def _counts(record: RunRecord, hidden: str) -> RunRecord:
    shape = record.shape(hidden)
    blank: dict[str, object] = {
        "tool": "hidden",
        "agent": "hidden",
        "passages": [],
        "sentences": [],
        "approval": None,
        "waste": None,
    }
    steps = [step.model_copy(update=blank) for step in shape.steps]
    return shape.model_copy(update={"steps": steps, "events": [], "user_name": "Someone", "moved_to_dm": False})


def _steps(record: RunRecord, hidden: str) -> RunRecord:
    in_handbook = {document.title for document in record.provenance.documents}
    sections = [
        Source(n=one.n, document=one.document, title=one.title, section=one.section, quote="", url=one.url)
        for one in record.sources
        if one.title in in_handbook
    ]
    return record.shape(hidden).model_copy(update={"sources": sections, "gaps": record.gaps, **_NOBODY})


def _nameless(record: RunRecord, mask: Callable[[str], str]) -> RunRecord:
    """A reply may greet its asker, a file may be named after them, and a DM's id tells whose it is."""
    documents = {step.result for step in record.steps if shows_documents(step)}  # A gap in these would name them.
    masked = record.reworded(lambda text: text if text in documents else mask(text))
    own_files = {number for step in record.steps if step.tool == READ_FILE for number in step.passages}
    for source in (source for source in masked.sources if source.n in own_files):
        source.document = source.title = source.section = "The asker's file"
    for step in (step for step in masked.steps if step.tool == READ_FILE):
        step.result = step.summary = "Passages from the asker's file."
    return masked.model_copy(update={"caveats": [], **_NOBODY})


def privacy_notice(settings: Settings) -> str:
    """What staff are told of all this, in whole sentences."""
    if any(domain.reviewers for domain in settings.domains.values()):
        who = _("Workspace admins and named reviewers can read what you ask me in a channel, for {days} days.")
    else:
        who = _("Workspace admins can read what you ask me in a channel, for {days} days.")
    if not settings.review_dms:
        dms = _(
            "Of a direct message they see which steps I took, the handbook sections that I cited, and any gap that I "
            "tell you of. They see neither your name nor your words, unless you share them."
        )
    elif settings.show_dm_names:
        dms = _("They see direct messages too, with your name.")
    else:
        dms = _("They see direct messages too, without your name. Your words may still identify you.")
    return f"{who.format(days=settings.retention_days)} {dms}"
