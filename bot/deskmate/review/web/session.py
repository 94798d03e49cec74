"""Who is making a request, whether a form really is theirs, and what the pages need from Slack."""

import asyncio
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any
from urllib.parse import parse_qsl, quote, unquote

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import UploadFile

from deskmate.app import App
from deskmate.ids import new_id
from deskmate.review import access
from deskmate.review.access import SignIn, form_token
from deskmate.review.actions import RefusedError, Review
from deskmate.review.annotations import OPERATOR
from deskmate.review.names import Roster, SlackNames, group_roster
from deskmate.review.tasks import Tasks
from deskmate.review.web.rendering import render, root
from deskmate.review.web.sent_forms import claim
from deskmate_domains.contract import TERMINAL
from deskmate_tools.text import shorten

COOKIE = "deskmate_review"
_NOTICE = "deskmate_notice"
_LARGEST_FORM = 150_000


class SlackGateway:
    """This one has no Slack, so only a link from the terminal signs anyone in."""

    connected = False

    async def review_as(self, user_id: str) -> Review | None:
        """With the rights that they have now."""
        return None

    async def name_of(self, user_id: str) -> str | None:
        return None

    async def correct(self, review: Review, run_id: str, text: str, once: str) -> None:
        raise RefusedError("A correction is posted in Slack, which needs `deskmate serve`.")


@dataclass(frozen=True)
class ReviewSession:
    app: App
    gateway: SlackGateway
    names: SlackNames
    groups: Roster
    tasks: Tasks
    review: Review
    token: str
    notice: str
    """What the form that led here did."""

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        """Its forms carry `once`, which tells a double click from a form that was filled in again."""
        shared = {"reviewer": self.review.reviewer, "token": self.token, "once": new_id(), "notice": self.notice}
        own = (domain for name, domain in self.app.domains.items() if name in self.review.reviewer.domains)
        shared["registers"] = [(f"records/{one.name}", one.register.title) for one in own if one.register]
        shared["group_name"] = self.groups.label
        response = render(self.app, template, status, **shared | values)
        if self.notice:
            response.delete_cookie(_NOTICE, path=root(self.app))
        return response

    def go_to(self, path: str, notice: str = "") -> Response:
        response = RedirectResponse(f"{root(self.app)}/{path}", 303)
        if notice:
            text = quote(shorten(notice, 400), safe="")
            response.set_cookie(_NOTICE, text, 60, path=root(self.app), httponly=True, samesite="strict")
        return response


class Fields(dict[str, str]):
    """A posted form. A field that is missing reads as empty."""

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        # A browser counts a line break as one character, and sends it as two.
        self._pairs = [(name, value.replace("\r\n", "\n")) for name, value in pairs]
        super().__init__(self._pairs)

    def __missing__(self, _name: str) -> str:
        return ""

    def all(self, name: str) -> list[str]:
        return list(filter(None, self.cells(name)))

    def cells(self, name: str) -> list[str]:
        """With the empty ones, so that the columns of a table stay in step."""
        return [value for other, value in self._pairs if other == name]


async def _session(request: Request) -> ReviewSession:
    app: App = request.app.state.app
    gateway: SlackGateway = request.app.state.gateway
    secret = request.cookies.get(COOKIE, "")
    if not (stored := await asyncio.to_thread(SignIn(app.engine).session, secret)):
        raise HTTPException(401, "You are not signed in.")
    await asyncio.to_thread(app.refresh)
    if stored.user_id == TERMINAL:
        operator = access.reviewer(app, TERMINAL, OPERATOR, True, frozenset(stored.groups.split()))
        review = Review(app, operator) if operator else None
    else:
        review = await gateway.review_as(stored.user_id)
    if not review:
        raise HTTPException(403, "You are not a reviewer, or Slack would not confirm it.")
    names: SlackNames = request.app.state.names
    if (groups := await names.groups()) and review.reviewer.is_editor:
        own = frozenset(key for key, group in groups.items() if stored.user_id in group.members)
        review.reviewer = replace(review.reviewer, other_groups=own - await asyncio.to_thread(app.handbook.groups))
    notice, tasks = unquote(request.cookies.get(_NOTICE, "")), request.app.state.tasks
    return ReviewSession(app, gateway, names, group_roster(groups), tasks, review, form_token(secret), notice)


SignedIn = Annotated[ReviewSession, Depends(_session)]


def require_token(request: Request, token: str) -> None:
    if not secrets.compare_digest(token.encode(), form_token(request.cookies.get(COOKIE, "")).encode()):
        raise HTTPException(403, "That form did not come from this session. Go back and reload the page.")


async def read_form(request: Request) -> Fields:
    """It needs only the cookie, and not Slack."""
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LARGEST_FORM:
            raise HTTPException(413, "That form is too large.")
    fields = Fields(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
    require_token(request, fields["token"])
    return fields


async def _posted(request: Request, _session: SignedIn) -> Fields:
    if (fields := await read_form(request))["once"]:
        await claim(request, [(name, fields.cells(name)) for name in fields])
    return fields


Posted = Annotated[Fields, Depends(_posted)]


async def read_upload(request: Request, largest: int) -> tuple[Fields, str, bytes]:
    """A form with a file: its fields, and the file's name and content. The name is empty if none was chosen."""
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > largest + 10_000:
        raise HTTPException(413, f"An upload can be at most {largest // 10**6} MB. Go back, and choose another file.")
    async with request.form(max_files=1, max_fields=10) as parts:
        fields = Fields((name, value) for name, value in parts.multi_items() if isinstance(value, str))
        require_token(request, fields["token"])
        file = parts.get("file")
        name, data = (file.filename or "", await file.read()) if isinstance(file, UploadFile) else ("", b"")
    if fields["once"]:
        await claim(request, fields, name, len(data))
    return fields, name, data
