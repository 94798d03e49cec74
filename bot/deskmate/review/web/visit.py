"""Who is making a request, and whether a form really is theirs."""

import asyncio
import secrets
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Request, Response

from deskmate.app import App
from deskmate.review import rights
from deskmate.review.actions import Review
from deskmate.review.sign_in import SignIn, form_token
from deskmate.review.web.office import Office
from deskmate.review.web.rendering import render
from deskmate_domains.contract import TERMINAL

COOKIE = "deskmate_review"
_LARGEST_FORM = 100_000


@dataclass(frozen=True)
class Visit:
    app: App
    office: Office
    review: Review
    token: str

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        return render(self.app, template, status, reviewer=self.review.reviewer, token=self.token, **values)


async def _visit(request: Request) -> Visit:
    app: App = request.app.state.app
    office: Office = request.app.state.office
    secret = request.cookies.get(COOKIE, "")
    if not (session := await asyncio.to_thread(SignIn(app.engine).session, secret)):
        raise HTTPException(401, "You are not signed in.")
    if session.user_id == TERMINAL:
        operator = rights.reviewer(app, TERMINAL, "The operator", True, frozenset(session.groups.split()))
        review = Review(app, operator) if operator else None
    else:
        review = await office.review_as(session.user_id)
    if not review:
        raise HTTPException(403, "You are not a reviewer, or Slack would not confirm it.")
    return Visit(app, office, review, form_token(secret))


Visitor = Annotated[Visit, Depends(_visit)]


async def _posted(request: Request, visit: Visitor) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LARGEST_FORM:
            raise HTTPException(413, "That form is too large.")
    fields = dict(parse_qsl(body.decode(errors="replace")))
    if not secrets.compare_digest(fields.get("token", "").encode(), visit.token.encode()):
        raise HTTPException(403, "That form did not come from this session. Go back and reload the page.")
    # A browser counts a line break as one character, and sends it as two.
    return {name: value.replace("\r\n", "\n") for name, value in fields.items()}


Posted = Annotated[dict[str, str], Depends(_posted)]
