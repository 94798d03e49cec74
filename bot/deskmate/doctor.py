"""Checks each part of the set-up, and goes on after a failure."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Literal

import httpx
from pydantic import BaseModel, ValidationError
from pydantic_ai import ModelRequest, ToolDefinition, UserPromptPart
from pydantic_ai.models import ModelRequestParameters

from deskmate.app import FIRST_REQUEST_BYTES, App, open_app, require_room_for_one_call
from deskmate.errors import SetupError
from deskmate.ids import new_id
from deskmate.limits import dollars
from deskmate.mcp.client import McpServer
from deskmate.mcp.settings import McpServerSettings
from deskmate.models.metering import ModelCall, call_model
from deskmate.models.pricing import is_local
from deskmate.models.provider import Provider, load_provider
from deskmate.models.reasons import Reasons
from deskmate.runs.turn import standalone_guard
from deskmate.runs.verify import describe_fitness, fitness
from deskmate.runtime.jobs import check_sources
from deskmate.settings import Settings, channel_settings
from deskmate.slack.connection import slack_mode, verify_channels, verify_slack
from deskmate.slack.manifest import OPTIONAL_SCOPES
from deskmate.slack.names import WorkspaceNames
from deskmate.store.damage import require_sound
from deskmate.store.ledger import Account
from deskmate_tools.errors import NotSetUpError, ToolError
from deskmate_tools.handbook import Sources
from deskmate_tools.handbook.languages import embedding_advice
from deskmate_tools.text import count

_PROBE = ToolDefinition(
    name="calculate",
    description="Work out an arithmetic expression.",
    parameters_json_schema={
        "type": "object",
        "properties": {"expression": {"type": "string"}},
        "required": ["expression"],
    },
)
_BYTES_A_TOKEN = 3
"""Cautious, because small models' vocabularies are small."""


@dataclass(frozen=True)
class Diagnosis:
    part: str
    state: Literal["ok", "note", "failed"]
    text: str


async def diagnose(settings: Settings) -> AsyncIterator[Diagnosis]:
    channels = channel_settings(settings)
    try:
        load_provider(settings)
        unusable_model = None
    except SetupError as error:
        unusable_model, settings = str(error), settings.model_copy(update={"model": None, "fallback_model": None})
    try:
        async with open_app(settings, sample=False) as app:
            await asyncio.to_thread(require_sound, app.engine, thorough=True)
            where = app.engine.url.render_as_string()
            yield Diagnosis("Database", "ok", f"{where}, tables up to date")
            settings, channels = app.settings, _channels(app)
            async for diagnosis in _parts(app, unusable_model):
                yield diagnosis
    except SetupError as error:
        yield Diagnosis("Database" if "database" in str(error).lower() else "Settings", "failed", str(error))
    yield await _run("Slack", partial(_slack, settings, channels))


async def diagnose_running(app: App) -> AsyncIterator[Diagnosis]:
    """For the review pages, which prove that the database works."""
    async for diagnosis in _parts(app, None):
        yield diagnosis
    yield await _run("Slack", partial(_slack, app.settings, _channels(app)))


async def _parts(app: App, unusable_model: str | None) -> AsyncIterator[Diagnosis]:
    yield (
        Diagnosis("Model", "failed", unusable_model)
        if unusable_model
        else await _run("Model", partial(_model, app, app.provider))
    )
    if app.provider and app.provider.fallback:
        yield await _run("Fallback", partial(_model, app, app.provider.fallback))
    if app.judge:
        yield await _run("Judge", partial(_judge, app, app.judge))
    yield await _run("Embeddings", partial(_embeddings, app))
    yield await _run("Handbook", partial(_handbook, app))
    yield await _run("Sources", partial(check_sources, app))
    for name, domain in app.domains.items():
        for part, check in domain.health_checks.items():
            yield await _run(part, partial(check, app.resources[name]))
        for server, listed in app.settings.domain(name).mcp.items():
            yield await _run("MCP", partial(_mcp_server, server, listed))


def _channels(app: App) -> dict[str, str]:
    owners = [app.settings, *(app.resources[name].options for name in app.domains)]
    return {name: channel for owner in owners for name, channel in channel_settings(owner).items()}


async def _run(part: str, check: Callable[[], Awaitable[str]]) -> Diagnosis:
    try:
        return Diagnosis(part, "ok", await check())
    except NotSetUpError as note:
        return Diagnosis(part, "note", str(note))
    except (SetupError, ToolError) as error:
        return Diagnosis(part, "failed", str(error))


async def _model(app: App, provider: Provider | None) -> str:
    if not provider:
        raise NotSetUpError("DESKMATE_MODEL is not set, so Deskmate runs in direct mode")
    require_room_for_one_call(app)
    probe, limits = f"doctor-{new_id()}", app.limits(None)
    account = Account(probe, probe, "doctor", datetime.now(app.settings.timezone).date())
    message = ModelRequest([UserPromptPart("Use the calculate tool to work out 37 * 43.")])
    parameters = ModelRequestParameters(function_tools=[_PROBE])
    reasons, max_tokens = Reasons(), provider.max_tokens(limits)
    call = ModelCall([message], parameters, {}, max_tokens, limits.model_timeout, despite_outage=True)
    result = await call_model(reasons.listen_to(provider), app.ledger, account.budgets(limits), call)
    if result.failure:
        raise SetupError(f"{provider.name}: {result.failure.text}.{reasons.quoted}")
    if not result.response:
        limit = str(result.refused_by)
        raise SetupError(f"The {limit} limit allows no call. Raise DESKMATE_LIMITS__{limit.upper()}.")
    if warning := await context_warning(provider, max_tokens):
        warning = f". {warning}"
    if not any(made.tool_name == _PROBE.name for made in result.response.tool_calls):
        advice = f"Set {provider.variable} to one that can{warning or ''}."
        raise SetupError(f"{provider.name} answered, but called no tool. {advice}")
    cost = await asyncio.to_thread(app.ledger.used, account.run_scope)
    worked = f"{provider.name} called a tool for {dollars(cost)} ({provider.pricing.describe()})"
    if warning:
        raise NotSetUpError(worked + warning)
    return worked


async def _judge(app: App, judge: Provider) -> str:
    reasons = Reasons()
    result = await fitness(reasons.listen_to(judge), standalone_guard(app, "exam"), app.engine, again=True)
    text = describe_fitness(judge, result).rstrip(".")
    if result.fit:
        return text
    text += f".{reasons.quoted}" if reasons.quoted else ""
    # The agent's own model has a line above for its faults, and without a judge staff still get the passages.
    raise NotSetUpError(text) if result.examined or judge is app.provider else SetupError(text)


async def _embeddings(app: App) -> str:
    if not app.embedder:
        raise NotSetUpError("no model is loaded (DESKMATE_EMBEDDING_MODEL), so search uses keywords only")
    return app.embedder.name


async def _handbook(app: App) -> str:
    if app.sample or not (documents := await asyncio.to_thread(app.handbook.document_count)):
        raise NotSetUpError("it is empty. Add yours with `deskmate handbook add PATH`")
    index = await asyncio.to_thread(app.handbook.index)
    listing = await asyncio.to_thread(Sources(app.engine).listing)
    if problems := [problem for one in listing for problem in one.problems]:
        raise NotSetUpError(
            f"{count(documents, 'document')}, with {count(len(problems), 'problem')}. See `deskmate handbook list`"
        )
    size = f"{count(documents, 'document')}, {count(len(index.passages), 'passage')}"
    if app.embedder and (advice := embedding_advice(index.languages, app.embedder)):
        raise NotSetUpError(f"{size}. {advice}")
    return size


async def _mcp_server(name: str, settings: McpServerSettings) -> str:
    usable = [tool.name for tool in await McpServer(name, settings).tools()]
    if missing := [listed for listed in settings.names().values() if listed not in usable]:
        raise SetupError(f"{name} has no {', '.join(missing)}, or not with the argument that asker_email names.")
    return f"{name} offers {', '.join(usable)}"


async def _slack(settings: Settings, channels: dict[str, str]) -> str:
    if not (settings.slack_bot_token or settings.slack_app_token or settings.slack_signing_secret):
        raise NotSetUpError("SLACK_BOT_TOKEN is not set. `deskmate manifest` starts the set-up")
    identity = await verify_slack(settings)
    await verify_channels(settings, channels)
    staff = await WorkspaceNames(settings).people() if settings.confidential_contacts else None
    if staff and (gone := [member for member in settings.confidential_contacts if member not in staff]):
        raise NotSetUpError(f"these confidential contacts are not current staff of {identity.name}: {', '.join(gone)}")
    if missing := [
        f"{s} ({use})" for s, use in OPTIONAL_SCOPES.items() if identity.scopes and s not in identity.scopes
    ]:
        raise NotSetUpError(
            f"{identity.name} has not granted {', '.join(missing)}. Paste the output of `deskmate manifest` into the "
            "app's App Manifest page and reinstall the app"
        )
    scopes = "every scope granted" if identity.scopes else "scopes not reported"
    return f"{identity.name}, {slack_mode(settings)}, {scopes}"


class _LoadedModel(BaseModel):
    name: str
    context_length: int | None = None


class _Loaded(BaseModel):
    models: list[_LoadedModel]


async def context_warning(provider: Provider, max_tokens: int) -> str | None:
    """Call it just after a request, because Ollama tells the context only of a model that is loaded."""
    if not is_local(provider.model):
        return None
    server = (provider.model.base_url or "").rstrip("/").removesuffix("/v1")
    try:
        async with httpx.AsyncClient(timeout=5) as http:
            loaded = _Loaded.model_validate_json((await http.get(f"{server}/api/ps")).content).models
    except (httpx.HTTPError, ValidationError):
        loaded = []
    name = provider.model.model_name.lower()
    context = next((one.context_length for one in loaded if one.name.lower() in (name, f"{name}:latest")), None)
    needed = FIRST_REQUEST_BYTES // _BYTES_A_TOKEN + max_tokens
    if context and context >= needed:
        return None
    found = f"has a context of {context:,} tokens" if context else "has a context that Ollama did not report"
    return (
        f"{provider.name} {found}, and a usual prompt with its reply needs about {needed:,}. Ollama cuts off what does "
        f"not fit. Start it with OLLAMA_CONTEXT_LENGTH={1 << needed.bit_length()}, or raise the model's num_ctx"
    )
