"""Gives a domain the tools of its MCP servers, as ordinary tools that run under the guard."""

import asyncio
import json
import logging
import os
import re
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError

from deskmate.errors import SetupError
from deskmate.mcp.results import as_text
from deskmate.mcp.settings import McpServerSettings, McpToolSettings
from deskmate_domains.contract import Proposal, Run, Tool, ToolError, ToolResult
from deskmate_tools.text import shorten

log = logging.getLogger(__name__)
CONNECT_SECONDS = 10
_LONGEST_DESCRIPTION = 600
_LONGEST_RESULT = 8000
RETRY_SECONDS = 60


if TYPE_CHECKING:
    import mcp_types
    from fastmcp import Client


class McpServer:
    def __init__(self, name: str, settings: McpServerSettings) -> None:
        if not find_spec("fastmcp"):
            raise SetupError(f'The MCP server "{name}" needs the mcp extra: pip install "deskmate[mcp]".')
        self.name = name
        self._settings = settings
        self._secrets: set[str] = set()
        self._headers, self._env = self._expanded(settings.headers), self._expanded(settings.env)

    async def tools(self) -> list[Tool]:
        """The listed tools that the server has and that can be used as they are set up."""
        try:
            async with asyncio.timeout(CONNECT_SECONDS), self._client() as client:
                offered = {one.name: one for one in await client.list_tools()}
        except Exception:  # The library raises whatever its transport met, and may quote the address.
            raise ToolError(f'The MCP server "{self.name}" could not be reached, or refused us.') from None
        tools = []
        for name, settings in self._settings.tools.items():
            if name not in offered:
                log.warning('The MCP server "%s" has no tool %s. It has: %s.', self.name, name, ", ".join(offered))
            elif settings.asker_email not in (None, *offered[name].input_schema.get("properties", {})):
                log.warning("The MCP tool %s has no argument %s, so it is not offered.", name, settings.asker_email)
            else:
                tools.append(self._tool(offered[name], settings))
        return tools

    def _tool(self, theirs: "mcp_types.Tool", settings: McpToolSettings) -> Tool:
        name, schema = self._settings.names()[theirs.name], _without(theirs.input_schema, settings.asker_email)

        def complete(run: Run, arguments: dict[str, Any]) -> dict[str, Any]:
            if settings.asker_email and not run.asker.email:
                raise ToolError("I don't know your work email address, which this needs.")
            return arguments | ({settings.asker_email: run.asker.email} if settings.asker_email else {})

        async def propose(run: Run, /, **arguments: Any) -> Proposal:
            lines = (
                f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in complete(run, arguments).items()
            )
            return Proposal(where=f"{self.name} ({theirs.name})", text="\n".join(lines) or "(It takes no details.)")

        async def call(run: Run, /, **arguments: Any) -> ToolResult:
            return ToolResult(text=await self._call(theirs.name, complete(run, arguments), reads=settings.reads))

        return Tool(
            name=name,
            description=settings.description or shorten(theirs.description or name, _LONGEST_DESCRIPTION),
            effect="read" if settings.reads else "act",
            function=call,
            arguments=_arguments(schema),
            json_schema=schema,
            personal=not settings.channels,
            propose=None if settings.reads else propose,
        )

    async def _call(self, name: str, arguments: dict[str, Any], *, reads: bool) -> str:
        result, sent = None, False
        with suppress(Exception):
            async with self._client() as client:
                sent = True
                result = await client.call_tool_mcp(name, arguments)
        if result is None:
            doubt = " I don't know whether it happened, and I did not try again." if sent and not reads else ""
            raise ToolError(f"{self.name} {'gave no usable answer' if sent else 'could not be reached'}.{doubt}")
        text = as_text(result)
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        if result.is_error:
            raise ToolError(f"{self.name} refused: {shorten(text, 400)}")
        cut = "\n(The rest was too long to show.)" if len(text) > _LONGEST_RESULT else ""
        return text[:_LONGEST_RESULT] + cut or f"{self.name} answered with no text."

    def _client(self) -> "Client[Any]":
        """A connection lasts one call, so a server that restarts needs no recovery."""
        import httpx2
        from fastmcp import Client
        from fastmcp.client.transports import StdioTransport, StreamableHttpTransport

        def http(*_: Any, **options: Any) -> httpx2.AsyncClient:
            # It follows no redirect, which would take the headers to a host that the operator did not name.
            return httpx2.AsyncClient(headers=options.get("headers"), timeout=httpx2.Timeout(300, connect=5))

        if self._settings.command:
            program, *arguments = self._settings.command
            return Client(StdioTransport(program, arguments, self._env, keep_alive=False), init_timeout=CONNECT_SECONDS)
        transport = StreamableHttpTransport(str(self._settings.url), self._headers, httpx_client_factory=http)
        return Client(transport, init_timeout=CONNECT_SECONDS)

    def _expanded(self, values: Mapping[str, str]) -> dict[str, str]:
        def variable(match: re.Match[str]) -> str:
            if not (value := os.environ.get(match[1])):
                raise SetupError(f'The MCP server "{self.name}" needs the environment variable {match[1]}.')
            self._secrets |= {value} if len(value) >= 8 else set()
            return value

        return {name: re.sub(r"\$\{(\w+)\}", variable, value) for name, value in values.items()}


def _without(schema: dict[str, Any], argument: str | None) -> dict[str, Any]:
    properties = {name: part for name, part in schema.get("properties", {}).items() if name != argument}
    required = [name for name in schema.get("required", []) if name != argument]
    return schema | {"properties": properties, "required": required}


def _arguments(schema: dict[str, Any]) -> type[BaseModel]:
    """Checks a call against the server's schema, so that a malformed one is neither proposed nor sent."""
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    # With a registry of its own, the validator fetches no reference from the web.
    validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())

    class Arguments(BaseModel):
        model_config = ConfigDict(extra="allow")

        @model_validator(mode="before")
        @classmethod
        def _fits(cls, given: dict[str, Any]) -> dict[str, Any]:
            # An undeclared argument could be another way to name someone else.
            problems = [(name, "There is no such argument") for name in given if name not in schema["properties"]]
            with suppress(Exception):  # A schema that cannot be applied leaves the checking to the server.
                problems += [(next(iter(e.path), "arguments"), e.message) for e in validator.iter_errors(given)]
            if problems:
                details = [
                    InitErrorDetails(type=PydanticCustomError("schema", "{why}", {"why": why}), loc=(at,), input=None)
                    for at, why in problems
                ]
                raise ValidationError.from_exception_data("Arguments", details)
            return given

    return Arguments


@asynccontextmanager
async def mcp_tools(servers: Mapping[str, McpServerSettings], taken: Collection[str] = ()) -> AsyncIterator[list[Tool]]:
    """One domain's MCP tools. Those of a server that is down now join the list once it answers."""
    names = [*taken, *(name for settings in servers.values() for name in settings.names().values())]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise SetupError(f'Two tools of one domain are called {twice}. Give the MCP one another with name = "…".')
    tools: list[Tool] = []

    async def add(server: McpServer) -> bool:
        with suppress(ToolError):
            tools.extend(await server.tools())
            tools.sort(key=lambda tool: names.index(tool.name))  # So that prompts do not depend on who answered first.
            return True
        return False

    async def keep_trying(server: McpServer) -> None:
        log.warning('The MCP server "%s" could not be reached. Its tools are left out until it answers.', server.name)
        while True:
            await asyncio.sleep(RETRY_SECONDS)
            if await add(server):
                return

    known = [McpServer(name, settings) for name, settings in servers.items()]
    reached = await asyncio.gather(*map(add, known))
    waiting = [asyncio.create_task(keep_trying(server)) for server, up in zip(known, reached, strict=True) if not up]
    try:
        yield tools
    finally:
        for task in waiting:
            task.cancel()
        await asyncio.gather(*waiting, return_exceptions=True)
