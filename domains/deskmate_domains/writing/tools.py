"""Writing's settings, and the tool with which the researcher reads a web page on the hosts that they allow."""

import asyncio
from typing import Annotated

from pydantic import AfterValidator, BaseModel

from deskmate_domains.contract import (
    COMMA_SEPARATED,
    NAMED_CHANNELS,
    ChannelId,
    MemberIds,
    Run,
    ToolError,
    ToolResult,
    tool,
)
from deskmate_tools.handbook import Index, Passage, fitting
from deskmate_tools.handbook.readers import read_content
from deskmate_tools.handbook.splitting import split
from deskmate_tools.pages import Page, allowed_place, fetch


def _channel_name(name: str) -> str:
    return name.strip().removeprefix("#").lower()


class WritingOptions(BaseModel):
    fetch_hosts: Annotated[list[Annotated[str, AfterValidator(allowed_place)]], COMMA_SEPARATED] = []
    """The hosts whose pages the researcher may read, and any private networks that they resolve to."""
    post_channels: Annotated[dict[Annotated[str, AfterValidator(_channel_name)], ChannelId], NAMED_CHANNELS] = {}
    """Where a finished text may be posted, as `announcements=C0123ABCD`."""
    posters: MemberIds = []
    """The member IDs of those who may post a text, beside admins."""


_RESULT_LENGTH = 4000


@tool("read", offered=lambda options: bool(options.fetch_hosts))
async def fetch_page(run: Run, url: str) -> ToolResult:
    """Read a web page and get numbered passages to cite. Use it for an address in the request or in a passage. Do
    not use it to search the web or to guess addresses: only a few hosts are allowed."""
    page = await fetch(url, run.resources.options.fetch_hosts)
    return ToolResult(passages=await asyncio.to_thread(_passages, page, run.goal))


def _passages(page: Page, goal: str) -> list[Passage]:
    try:
        content = read_content(f"page{page.suffix}", page.data)
    except ToolError as error:
        raise ToolError(f"The page cannot be read: {error}.") from None
    passages = [p.model_copy(update={"document": page.url, "url": page.url}) for p in split(page.host, content)]
    if not passages:
        raise ToolError("The page has no text.")
    closest = [hit.passage for hit in Index(passages, None).search(goal)]
    return fitting([*closest, *passages], _RESULT_LENGTH)
