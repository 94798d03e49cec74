"""The handbook search and the calculator, as tools."""

import asyncio
from itertools import chain, zip_longest
from typing import Annotated

from pydantic import Field

from deskmate_domains.contract import Run, ToolResult, tool
from deskmate_tools import calculator
from deskmate_tools.handbook import Handbook, Passage

_PASSAGES = 6


@tool("read", uses_handbook=True)
async def search_documents(run: Run, query: Annotated[str, Field(min_length=1, max_length=20_000)]) -> ToolResult:
    """Search the company handbook and get numbered passages to cite. Use it for any company policy, benefit
    or process, in the words that a handbook would use. Do not use it for personal records, or with a query
    that you have already tried."""
    passages = await asyncio.to_thread(_search, run.resources.handbook, query)
    return ToolResult(passages=passages, text="" if passages else "No passage matches.")


def _search(handbook: Handbook, query: str) -> list[Passage]:
    # A follow-up comes as the last line. It is also searched alone, in case the subject has changed.
    index = handbook.index()
    rankings = [index.search(text, _PASSAGES) for text in dict.fromkeys([query, query.splitlines()[-1]])]
    merged = (hit.passage for hit in chain.from_iterable(zip_longest(*rankings)) if hit)
    return list(dict.fromkeys(merged))[:_PASSAGES]


@tool("read")
async def calculate(run: Run, expression: str) -> ToolResult:
    """Work out an arithmetic expression exactly, such as (12 + 3) * 0.5. Use it for every sum, difference or
    share that your answer states, with numbers taken from tool results or from the asker. Do not use it to
    look up a fact, and do not put units in the expression."""
    result = calculator.calculate(expression)
    return ToolResult(
        text=f"{expression} {'=' if result.exact else '≈'} {result.value:f}",
        inputs=[f"{number:f}" for number in result.inputs],
    )
