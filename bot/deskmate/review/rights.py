"""Who may review what. It is worked out afresh for every request and action."""

from dataclasses import dataclass

from deskmate.app import App
from deskmate.registry import NO_DOMAIN
from deskmate_domains.contract import TERMINAL


@dataclass(frozen=True)
class Reviewer:
    id: str
    name: str
    domains: frozenset[str]
    groups: frozenset[str]
    """The user groups, of those that restrict a source, that they belong to."""
    is_admin: bool = False
    is_editor: bool = False
    """Whether they may change the handbook."""

    def in_group(self, group: str | None) -> bool:
        return group is None or group in self.groups


def reviewer(app: App, user_id: str, name: str, is_admin: bool, groups: frozenset[str]) -> Reviewer | None:
    """Whoever can run commands can read the database, so the terminal reviews every domain."""
    domains = frozenset(
        domain
        for domain in [*app.domains, NO_DOMAIN]
        if user_id in (TERMINAL, *app.settings.domain(domain).reviewers)
        or (is_admin and app.settings.domain(domain).admins_review)
    )
    is_editor = is_admin or user_id in app.settings.handbook_editors
    return Reviewer(user_id, name, domains, groups, is_admin, is_editor) if domains else None
