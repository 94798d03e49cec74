"""What one reviewer can do. Each action checks their rights to the run, and is audited. All of them block."""

import re
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from deskmate.app import App
from deskmate.ids import derived_id, new_id
from deskmate.record import RunRecord
from deskmate.review.access import Reviewer
from deskmate.review.annotations import MAX_NOTE_LENGTH, NOT_REFUSED, Annotations, NoteKind
from deskmate.review.listing import Listed, Listing
from deskmate.review.unanswered import NewAnswer, close_gaps, save_answer
from deskmate.store.privacy.views import Views
from deskmate.store.review_tables import AuditRow
from deskmate_tools.countries import country_code
from deskmate_tools.handbook import Sources
from deskmate_tools.text import shorten

_DOUBLE_CLICK = timedelta(seconds=5)


class RefusedError(Exception):
    """Its message is for the reviewer."""

    status = 400


class NotFoundError(RefusedError):
    """What was asked for is not there, or is not theirs to see."""

    status = 404


class NotAllowedError(RefusedError):
    """They lack the rights for it."""

    status = 403


class StaleFormError(RefusedError):
    """What the form would change is no longer as it showed it."""

    status = 409


class NoSuchRunError(NotFoundError):
    def __init__(self) -> None:
        super().__init__("There is no such answer, or it is not yours to review.")


class Review:
    def __init__(self, app: App, reviewer: Reviewer) -> None:
        self.reviewer = reviewer
        self.views = Views(app.engine, app.settings, reviewer.domains, reviewer.groups)
        self.listing = Listing(app.engine, self.views, reviewer.domains)
        self.app = app
        self._store = Annotations(app.engine)

    def audit(self, action: str, run_ids: Collection[str | None] = (None,)) -> None:
        self._store.audit(self.reviewer.id, action, run_ids, self.reviewer.name)

    def require_editor(self) -> None:
        if not self.reviewer.is_editor:
            raise NotAllowedError("Only workspace admins and handbook editors can change the handbook.")

    def require_groups(self, groups: Collection[str]) -> None:
        if not self.reviewer.groups.issuperset(groups):
            raise NotAllowedError("You can choose only user groups that you are in.")

    def require_audience(self, group: str | None) -> None:
        self.require_groups([group] if group and group not in self.reviewer.other_groups else [])

    def require_admin(self) -> None:
        if not self.reviewer.is_admin:
            raise NotAllowedError("Only a workspace admin can do that.")

    def require_domain(self, domain: str) -> None:
        if domain not in self.reviewer.domains or domain not in self.app.domains:
            raise NotAllowedError("You can choose only a subject that you review.")

    def run(self, run_id: str, *, for_its_words: bool = True) -> RunRecord:
        """As it is stored. What is shown of it must go through `views`."""
        record = self.app.runs.get(run_id)
        if not record or record.domain not in self.reviewer.domains:
            raise NoSuchRunError
        if for_its_words and not self.views.one(record).readable:
            raise RefusedError("This run's words are hidden from you.")
        return record

    def run_to_remark_on(self, run_id: str) -> tuple[RunRecord, bool]:
        """With whether they see only its steps."""
        view = self.views.one(record := self.run(run_id, for_its_words=False))
        if view.sight == "counts":
            raise RefusedError("This run is hidden from you.")
        return record, not view.readable

    def open_thread(self, thread: str, only: str | None = None) -> list[Listed]:
        runs = self.listing.thread(thread, only=only)
        self.audit("opened", [one.record.run_id for one in runs])
        return runs

    def thread_of(self, run_id: str) -> str:
        return self.run(run_id, for_its_words=False).thread

    def note(self, run_id: str, text: str, kind: NoteKind = "note", step: int | None = None, once: str = "") -> None:
        """`once` names the form that was shown, so that sending it twice adds one note."""
        record, blind = self.run_to_remark_on(run_id)
        if step is not None and not 1 <= step <= len(record.steps):
            raise RefusedError(f"This run has no step {step}.")
        key = self._note_id(run_id, text := require_text(text), kind, step, once)
        if self._store.add_note(run_id, self._author, text, kind, step, key, blind=blind):
            self.audit("noted", [run_id])

    def set_handled(self, run_id: str, handled: bool, seen: str = "") -> None:
        """`seen` is the run's `Listed.version`, as the form showed it."""
        self.run(run_id, for_its_words=False)
        if handled and seen not in ("", self.listing.by_id([run_id])[run_id].version):
            raise StaleFormError("New feedback came in while that page was open. Read it, and mark it handled again.")
        if self._store.set_handled([run_id], handled):
            self.audit("marked handled" if handled else "reopened", [run_id])

    def dismiss_refusals(self, run_id: str) -> None:
        """Gives up on its corrections that Slack refused."""
        self.run_to_remark_on(run_id)
        if refused := [one for one in self._store.notes([run_id]) if (one.delivery or "posted") not in NOT_REFUSED]:
            self.audit("gave up on a refused correction", [run_id])
        for note in refused:
            self._store.set_delivery(note.id, "dismissed")

    def correct(self, run_id: str, text: str, once: str = "") -> tuple[RunRecord, str]:
        """Keeps the correction, and gives its note's id. The caller posts it to the run's thread."""
        record, blind = self.run_to_remark_on(run_id)
        if not record.slack_thread:
            raise RefusedError("This run was not in Slack, so there is no thread to post to.")
        key = self._note_id(run_id, text := require_text(text), "correction", None, once)
        if self._store.add_note(run_id, self._author, text, "correction", note_id=key, blind=blind):
            self.audit("corrected", [run_id])
        return record, key

    def answer_gaps(self, gaps: Collection[str], answer: NewAnswer) -> str:
        """Saves an answer to the handbook, and closes exactly these gaps. Returns the answer's name."""
        self.require_editor()
        self.require_audience(group := answer.group)
        run_ids = list(dict.fromkeys(gap.partition(".")[0] for gap in gaps))
        for run_id in run_ids:
            self.run_to_remark_on(run_id)
        texts = {"question": require_text(answer.question), "answer": require_text(answer.answer)}
        name = save_answer(self.app, answer.model_copy(update=texts), self.reviewer.name)
        for run_id in run_ids:
            # A restricted answer's name is restricted too.
            shown = f"An answer for the group {group}" if group else name
            self._store.add_note(run_id, self._author, shown, "saved", note_id=f"{run_id}:{name}")
        self._store.set_handled(close_gaps(self.app.engine, gaps))
        self.audit(f"answered a gap with {'a restricted source' if group else name}", [*run_ids] or [None])
        return name

    def audit_trail(self, limit: int, before: int | None) -> list[AuditRow]:
        """Newest first. A source's name is restricted as the source is today."""
        closed = [row.name for row in Sources(self.app.engine).rows() if not self.reviewer.in_group(row.user_group)]
        lines = self._store.trail(limit, before)
        for line in lines:
            for name in closed:
                line.action = re.sub(
                    rf" {re.escape(shorten(name, 120))}(([:/]| and ).*)?$", " a restricted source", line.action
                )
        return lines

    @property
    def _author(self) -> tuple[str, str]:
        return self.reviewer.id, self.reviewer.name

    def _note_id(self, run_id: str, text: str, kind: NoteKind, step: int | None, once: str) -> str:
        """The same for the same form, or if the form has no name, for the same words moments later."""
        if not once:
            same, now = (self.reviewer.id, text, kind, step), datetime.now(UTC)
            for note in self._store.notes([run_id]):
                if (note.author, note.text, note.kind, note.step) == same and now - note.created_at < _DOUBLE_CLICK:
                    return note.id
        return f"{run_id}:{kind}:{derived_id(self.reviewer.id, once or new_id(), str(step), text)}"


def require_text(text: str, longest: int = MAX_NOTE_LENGTH) -> str:
    text = text.strip()
    if not text:
        raise RefusedError("The text is empty.")
    if len(text) > longest:
        raise RefusedError(f"The text is longer than {longest:,} characters.")
    return text


def require_country(typed: str) -> str | None:
    """None when nothing was typed."""
    if typed.strip() and not country_code(typed):
        raise RefusedError(f'No country is called "{shorten(typed, 40)}".')
    return country_code(typed) if typed.strip() else None
