"""An admin's changes to the settings. They are checked as a start of the bot would check them, and audited."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from deskmate.app import App, check_names, require_room_for_one_call
from deskmate.errors import SetupError
from deskmate.ids import derived_id
from deskmate.review.actions import RefusedError, Review, StaleFormError
from deskmate.review.sections import OF_WHO_REVIEWS, Section
from deskmate.review.setting_fields import Rows, Spelling, to_rows, to_value
from deskmate.settings import DomainSettings, Settings
from deskmate.store.stored_settings import is_fixed, store, with_stored, with_value
from deskmate_domains.contract import Setting
from deskmate_tools.text import shorten

_AUDITED_LENGTH = 200


@dataclass(frozen=True)
class Field:
    """A setting, as a form shows it."""

    setting: Setting
    rows: Rows
    version: str
    """Of the value that its reader has seen."""
    locked: str = ""
    """Why it cannot be changed here."""
    problem: str = ""


class NotSavedError(RefusedError):
    def __init__(self, fields: list[Field], why: str = "See the message beside the setting.") -> None:
        super().__init__(f"Nothing was saved. {why}")
        self.fields = fields


def value_of(app: App, key: str) -> Any:
    """The one in force, as JSON."""
    path = key.split(".")
    owner: Any = app.settings
    if path[0] == "domains":
        name, path = path[1], path[2:]
        owner = app.settings.domain(name) if path[0] in DomainSettings.model_fields else app.resources[name].options
    value = owner.model_dump(mode="json", include={path[0]})
    for step in path:
        value = value[step]
    return value


class SettingsReview:
    """One page of the settings. The methods block."""

    def __init__(self, review: Review, section: Section, spelling: Spelling) -> None:
        review.require_admin()
        self._review, self._app, self._section, self._spelling = review, review.app, section, spelling

    def fields(self) -> list[Field]:
        return [self._field(setting) for setting in self._section.settings]

    def in_words(self, setting: Setting) -> str:
        return self._spelling.in_words(setting, self._now(setting))

    def save(self, typed: Mapping[str, tuple[Rows, str]]) -> int:
        """Takes the rows and the version of each setting that a form showed. It stores all that changed, or none."""
        before = self._app.stored
        read = [
            (one, None) if one.locked or one.setting.key not in typed else self._read(one, *typed[one.setting.key])
            for one in self.fields()
        ]
        fields, changes = [one for one, _ in read], {one.setting.key: rows for one, rows in read if rows is not None}
        if any(one.problem for one in fields):
            raise NotSavedError(fields)
        try:
            self._apply([one.setting for one in fields if one.setting.key in changes], changes, before)
        except RefusedError as refusal:
            raise NotSavedError(fields, str(refusal)) from None
        return len(changes)

    def _now(self, setting: Setting) -> Rows:
        return to_rows(setting, value_of(self._app, setting.key))

    def _field(self, setting: Setting) -> Field:
        now = self._now(setting)
        field = Field(setting, self._spelling.shown(setting, now), _version(now))
        if is_fixed(self._app.given, setting.key):
            return replace(field, locked="Fixed on the server, in the environment or in deskmate.toml.")
        is_about_reviewers = any(setting.key.endswith(f".{one.key}") for one in OF_WHO_REVIEWS)
        if is_about_reviewers and self._section.domain not in self._review.reviewer.domains:
            return replace(field, locked="Only an admin who reviews this subject can change it.")
        return field

    def _read(self, now: Field, typed: Rows, version: str) -> tuple[Field, Rows | None]:
        """The field to show if the form is refused, and its new rows if it was changed."""
        try:
            changed = self._changed(now.setting, typed, version)
        except RefusedError as refusal:
            seen = now.version if isinstance(refusal, StaleFormError) else version
            return Field(now.setting, typed, seen, problem=str(refusal)), None
        return (now if changed is None else Field(now.setting, typed, version)), changed

    def _changed(self, setting: Setting, typed: Rows, version: str) -> Rows | None:
        """None if they left it as it was shown, or if it is that already."""
        rows = self._spelling.read(setting, typed, now := self._now(setting))
        if _version(rows) == version or rows == now:
            return None
        if _version(now) != version:
            theirs = shorten(self.in_words(setting), 1000)
            raise StaleFormError(f"Someone changed this meanwhile, to “{theirs}”. Save again to replace that.")
        try:
            if (value := to_value(setting, rows)) is not None:
                with_value(self._app.settings, self._app.installed, setting.key, value)
        except ValidationError as error:
            problem = error.errors()[0]
            row = next((f"{part}: " for part in problem["loc"] if any(part == one[0] for one in rows)), "")
            raise RefusedError(f"{row}{problem['msg'].removeprefix('Value error, ').rstrip('.')}.") from None
        return rows

    def _apply(self, settings: list[Setting], changes: Mapping[str, Rows], before: Mapping[str, str]) -> None:
        values = {one.key: to_value(one, changes[one.key]) for one in settings}
        texts = {key: None if value is None else json.dumps(value) for key, value in values.items()}
        after = {key: text for key, text in {**before, **texts}.items() if text is not None}
        self._check(with_stored(self._app.given, self._app.installed, after))
        was = [self.in_words(one) for one in settings]
        with self._app.engine.begin() as connection:
            if not all(store(connection, key, before.get(key), text) for key, text in texts.items()):
                raise StaleFormError(
                    "Someone else saved this page at the same moment. Save again to see their changes."
                )
        self._app.refresh()
        for setting, words in zip(settings, was, strict=True):
            change = " to ".join(f"“{one}”" for one in _where_they_differ(words, self.in_words(setting)))
            self._review.audit(f"changed the setting {self._section.title} › {setting.label} from {change}")

    def _check(self, settings: Settings) -> None:
        changed, name = self._app.as_if(settings), self._section.domain
        if name and not (settings.domain(name).admins_review or settings.domain(name).reviewers):
            raise RefusedError("Nobody would be left to review it. Name a reviewer first.")
        if off := next(
            (one.domain for one in settings.channels.values() if one.domain not in (None, *changed.domains)), None
        ):
            raise RefusedError(f"A channel is set to the subject {off}. Change that first, under Channels.")
        try:
            check_names(changed)
            if settings.limits != self._app.settings.limits or changed.domains.keys() != self._app.domains.keys():
                require_room_for_one_call(changed)
        except SetupError as error:
            raise RefusedError(str(error).partition(" Raise DESKMATE_")[0]) from None


def _version(rows: Rows) -> str:
    return derived_id(repr(rows))


def _where_they_differ(before: str, after: str) -> list[str]:
    same = next(
        (at for at, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]),
        min(len(before), len(after)),
    )
    start = max(0, same - _AUDITED_LENGTH // 2) if max(len(before), len(after)) > _AUDITED_LENGTH else 0
    return [("…" if start else "") + shorten(one[start:], _AUDITED_LENGTH) for one in (before, after)]
