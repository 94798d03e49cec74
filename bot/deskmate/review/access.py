"""Who may review what, which is worked out afresh for every request and action, and how they sign in.

A single-use link becomes a browser session. Only digests of both are stored.
"""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select, update

from deskmate.app import App
from deskmate.registry import NO_DOMAIN
from deskmate.store.review_tables import SignInRow
from deskmate_domains.contract import TERMINAL

LINK_LIFE = timedelta(minutes=10)
SESSION_LIFE = timedelta(hours=8)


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
    other_groups: frozenset[str] = frozenset()
    """Those that they belong to, and that restrict nothing yet. They may choose one as an audience."""

    def in_group(self, group: str | None) -> bool:
        return group is None or group in self.groups


def reviewer(app: App, user_id: str, name: str, is_admin: bool, groups: frozenset[str]) -> Reviewer | None:
    """Whoever can run commands can read the database, so the terminal reviews every domain."""
    domains = frozenset(
        domain
        for domain in [*app.installed, NO_DOMAIN]
        if user_id in (TERMINAL, *app.settings.domain(domain).reviewers)
        or (is_admin and app.settings.domain(domain).admins_review)
    )
    is_editor = is_admin or user_id in app.settings.handbook_editors
    return Reviewer(user_id, name, domains, groups, is_admin, is_editor) if domains else None


class SignIn:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def link(self, base_url: str, user_id: str, groups: Iterable[str] = ()) -> str:
        token, expires = secrets.token_urlsafe(32), datetime.now(UTC) + LINK_LIFE
        row = SignInRow(
            digest=_digest(token), is_link=True, user_id=user_id, groups=" ".join(groups), expires_at=expires
        )
        with Session(self._engine) as session, session.begin():
            session.add(row)
        return f"{base_url.rstrip('/')}/review/sign-in?token={token}"

    def redeem(self, token: str) -> str | None:
        """The session's secret. One statement uses the link up, so two requests cannot both get one."""
        secret, now = secrets.token_urlsafe(32), datetime.now(UTC)
        unused = update(SignInRow).where(
            col(SignInRow.digest) == _digest(token), col(SignInRow.is_link), col(SignInRow.expires_at) > now
        )
        with Session(self._engine) as session, session.begin():
            changed = session.exec(unused.values(digest=_digest(secret), is_link=False, expires_at=now + SESSION_LIFE))
            return secret if changed.rowcount else None

    def session(self, secret: str) -> SignInRow | None:
        live = ~col(SignInRow.is_link) & (col(SignInRow.expires_at) > datetime.now(UTC))
        with Session(self._engine) as session:
            return session.exec(select(SignInRow).where(SignInRow.digest == _digest(secret), live)).first()

    def set_groups(self, secret: str, groups: Iterable[str]) -> None:
        with Session(self._engine) as session, session.begin():
            session.exec(update(SignInRow).filter_by(digest=_digest(secret)).values(groups=" ".join(sorted(groups))))

    def end(self, secret: str) -> None:
        with Session(self._engine) as session, session.begin():
            session.exec(delete(SignInRow).where(col(SignInRow.digest) == _digest(secret)))


def form_token(secret: str) -> str:
    """Another site can make a browser send its cookie, but cannot read it to work this out."""
    return _digest(f"form:{secret}")


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
