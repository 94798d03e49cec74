"""Slack's people, channels and user groups, so that nobody has to type an ID."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from deskmate.review.actions import RefusedError
from deskmate_tools.text import fold, shorten


@dataclass(frozen=True)
class UserGroup:
    name: str
    members: frozenset[str]


class SlackNames:
    """Each gives its names by ID, or None if Slack cannot be asked. This one has no Slack."""

    async def people(self) -> Mapping[str, str] | None:
        """Current staff."""
        return None

    async def channels(self) -> Mapping[str, str] | None:
        """Those that the bot is in, and that no other organisation can read."""
        return None

    async def groups(self) -> Mapping[str, UserGroup] | None:
        return None


@dataclass(frozen=True)
class Roster:
    """Turns IDs of one kind into what a form shows, and back."""

    names: Mapping[str, str] | None
    first_letters: str
    """Of its IDs."""
    unknown: str
    """Says that there is none called `{}`."""

    @cached_property
    def labels(self) -> dict[str, str]:
        """A name that two share has the ID beside it."""
        names = self.names or {}
        uses = Counter(map(_plain, names.values()))
        ordered = sorted(names.items(), key=lambda pair: _plain(pair[1]))
        return {key: name if uses[_plain(name)] == 1 else f"{name} ({key})" for key, name in ordered}

    def label(self, key: str) -> str:
        return self.labels.get(key, key)

    def suggest(self, typed: str, most: int = 20) -> list[str]:
        return [label for label in self.labels.values() if _plain(typed) in _plain(label)][:most]

    def find(self, typed: str, in_use: frozenset[str] = frozenset()) -> str:
        """The ID. One that is `in_use` may stay, even if Slack no longer lists it."""
        if found := [key for key, label in self.labels.items() if _plain(typed) in (_plain(label), key.lower())]:
            return found[0]
        if same := [self.labels[key] for key, name in (self.names or {}).items() if _plain(name) == _plain(typed)]:
            raise RefusedError(f"Choose one of {' and '.join(same)}.")
        if typed in in_use or (self.names is None and re.fullmatch(f"[{self.first_letters}][A-Z0-9]{{2,}}", typed)):
            return typed
        if self.names is None:
            example = f"{self.first_letters[0]}0123ABCD"
            raise RefusedError(f"Slack cannot be asked for names, so give the ID, such as {example}.")
        raise RefusedError(self.unknown.format(shorten(typed, 60)))


def people_roster(names: Mapping[str, str] | None) -> Roster:
    return Roster(names, "UW", 'Nobody in Slack is called "{}". Choose from the list.')


def channel_roster(names: Mapping[str, str] | None) -> Roster:
    return Roster(names, "CG", 'Deskmate is in no staff channel called "{}". Invite it, and try again in a minute.')


def group_roster(groups: Mapping[str, UserGroup] | None) -> Roster:
    names = None if groups is None else {key: group.name for key, group in groups.items()}
    return Roster(names, "S", 'Slack has no user group called "{}".')


def _plain(name: str) -> str:
    return " ".join(fold(name).lstrip("@#").split())
