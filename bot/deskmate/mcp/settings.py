"""What the operator says about an MCP server and its tools."""

import re
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, model_validator


class McpToolSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reads: bool = False
    """Whether it changes nothing, and so runs without the asker's confirmation. The server's hint is never used."""
    channels: bool = False
    """Whether it may be used in a channel. Otherwise the message moves to a DM, and reviewers get no word of it."""
    asker_email: str | None = None
    """The argument that takes the sender's work address. The model never sees it."""
    name: str | None = Field(default=None, pattern=r"^[A-Za-z][\w-]{0,63}$")
    """What the model calls it, by default the server's name for it. It must be unique in its domain."""
    description: str | None = None
    """What the model is told of it, by default the server's description."""


class McpServerSettings(BaseModel):
    """`[domains.NAME.mcp.SERVER]`. In `headers` and `env`, `${NAME}` stands for an environment variable."""

    model_config = ConfigDict(extra="forbid")

    url: HttpUrl | None = None
    """The address of a server that speaks streamable HTTP. Redirects are not followed."""
    headers: dict[str, str] = Field(default={}, repr=False)
    """Sent with each request. `${NAME}` stands for an environment variable."""
    command: list[str] = []
    """In place of `url`, a program that speaks on standard input and output. It is started for each call."""
    env: dict[str, str] = Field(default={}, repr=False)
    """The program's variables, beside basics such as `PATH`. `${NAME}` works here too."""
    tools: dict[str, McpToolSettings] = Field(min_length=1)
    """The tools to offer, by their names on the server."""

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("give either url or command")
        return self

    def names(self) -> dict[str, str]:
        """Each listed tool's name for the model and for quotas, by its name on the server."""
        return {theirs: one.name or re.sub(r"[^A-Za-z0-9_-]", "_", theirs)[:64] for theirs, one in self.tools.items()}
