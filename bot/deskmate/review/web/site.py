"""The review site: signing in, and the rules that hold for every page."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, RedirectResponse
from starlette.exceptions import HTTPException

from deskmate.app import App
from deskmate.review.access import SESSION_LIFE, SignIn, form_token
from deskmate.review.actions import RefusedError
from deskmate.review.checklist import Doctor
from deskmate.review.names import SlackNames
from deskmate.review.tasks import Tasks
from deskmate.review.trials import Trials
from deskmate.review.web import handbook_pages, overview_pages, register_pages, run_pages, setup_pages, testing_pages
from deskmate.review.web.rendering import render, root
from deskmate.review.web.sent_forms import AlreadySentError, remember_where_it_led
from deskmate.review.web.session import COOKIE, SlackGateway, read_form

ROUTERS = (
    overview_pages.router,
    run_pages.router,
    handbook_pages.router,
    register_pages.router,
    testing_pages.router,
    setup_pages.router,
)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
    "img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def review_site(app: App, gateway: SlackGateway, names: SlackNames, tasks: Tasks, doctor: Doctor) -> FastAPI:
    site = FastAPI(openapi_url=None)
    site.state.app, site.state.gateway, site.state.tasks, site.state.trials = app, gateway, tasks, Trials()
    site.state.names, site.state.doctor = names, doctor
    site.middleware("http")(remember_where_it_led)
    for router in ROUTERS:
        site.include_router(router)
    sign_in = SignIn(app.engine)

    @site.middleware("http")
    async def guard_headers(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        response = await respond(request)
        response.headers.update(_HEADERS)
        return response

    @site.exception_handler(HTTPException)
    async def explain(request: Request, error: HTTPException) -> Response:
        # Someone whom Slack would not confirm can still sign out.
        token = form_token(request.cookies.get(COOKIE, "")) if error.status_code == 403 else None
        return render(app, "message.html", status=error.status_code, message=error.detail, token=token)

    @site.exception_handler(RefusedError)
    async def refuse(_request: Request, error: RefusedError) -> Response:
        return render(app, "message.html", status=error.status, message=str(error))

    @site.exception_handler(AlreadySentError)
    async def lead_there_again(_request: Request, twin: AlreadySentError) -> Response:
        return twin.response

    @site.get("/style.css")
    async def style() -> Response:
        return FileResponse(Path(__file__).with_name("style.css"))

    @site.get("/progress.js")
    async def script() -> Response:
        return FileResponse(Path(__file__).with_name("progress.js"))

    @site.get("/sign-in")
    async def use_link(request: Request, token: str = "") -> Response:
        response = RedirectResponse(f"{root(app)}/overview", 303)
        if not (secret := await asyncio.to_thread(sign_in.redeem, token)):
            if await asyncio.to_thread(sign_in.session, request.cookies.get(COOKIE, "")):  # It was opened twice.
                return response
            raise HTTPException(401, "That link has been used or has expired.")
        https = bool(app.settings.public_url and app.settings.public_url.scheme == "https")
        life = int(SESSION_LIFE.total_seconds())
        response.set_cookie(COOKIE, secret, life, path=root(app), secure=https, httponly=True, samesite="lax")
        return response

    @site.post("/sign-out")
    async def sign_out(request: Request) -> Response:
        if secret := request.cookies.get(COOKIE):
            await read_form(request)
            await asyncio.to_thread(sign_in.end, secret)
        response = render(app, "message.html", status=200, message="You are signed out.")
        response.delete_cookie(COOKIE, path=root(app))
        return response

    return site
