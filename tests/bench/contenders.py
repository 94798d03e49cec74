"""One contender of the CPU benchmark. For each line on standard input it does one run, and prints its CPU time."""

import asyncio
import sys
import time
import uuid
from contextlib import asynccontextmanager

INSTRUCTIONS, GOAL = "Use your tools, then answer.", "Look at all three"
TOOLS = ("first", "second", "third")


def described(function, name):
    function.__name__, function.__doc__ = name, f"Look at the {name} thing."
    return function


def plain_tool(name):
    async def look(topic: str) -> str:
        return f"The {topic} is fine."

    return described(look, name)


@asynccontextmanager
async def deskmate():
    """Through the durable queue, with the ledger, the answer check and the stored log."""
    from unittest import mock

    from pydantic_ai import Agent

    from deskmate.app import open_app
    from deskmate.ids import new_id
    from deskmate.runs.request import Request
    from deskmate.runs.turn import take_turn
    from deskmate.runtime.queue import WorkQueue
    from deskmate.settings import load_settings
    from deskmate_domains.contract import Asker, Domain, Run, ToolResult, tool

    def own_tool(name):
        async def look(run: Run, topic: str) -> ToolResult:
            return ToolResult(text=f"The {topic} is fine.")

        return tool("read")(described(look, name))

    agent = Agent(name="bench", instructions=INSTRUCTIONS)
    domain = Domain(name="bench", description="", examples=[GOAL], agent=agent, tools=list(map(own_tool, TOOLS)))
    with mock.patch("deskmate.app.load_domains", lambda: {"bench": domain}):
        async with open_app(load_settings(), sample=True) as app:
            queue, finished = WorkQueue(app.engine), asyncio.Queue()

            async def turn(request, journal):
                finished.put_nowait(await take_turn(app, request, journal))

            async def once():
                asker, run_id = Asker(id="U1", name="Ann"), new_id()
                request = Request(text=GOAL, thread=run_id, channel="C1", asker=asker, private=True, domain="bench")
                await queue.put(run_id, run_id, request)
                return (await finished.get()).answer

            queue.handle(Request, turn)
            async with queue.running():
                yield once


@asynccontextmanager
async def langgraph():
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    async with AsyncSqliteSaver.from_conn_string("langgraph.db") as saver:
        model = ChatOpenAI(model="scripted", max_tokens=2048, use_responses_api=False)
        agent = create_agent(model, list(map(plain_tool, TOOLS)), system_prompt=INSTRUCTIONS, checkpointer=saver)

        async def once():
            thread = {"configurable": {"thread_id": uuid.uuid4().hex}}
            return (await agent.ainvoke({"messages": [("user", GOAL)]}, thread))["messages"][-1].content

        yield once


@asynccontextmanager
async def openai_agents():
    import agents
    from openai import AsyncOpenAI

    agents.set_tracing_disabled(True)
    agent = agents.Agent(
        "bench",
        instructions=INSTRUCTIONS,
        tools=[agents.function_tool(plain_tool(name)) for name in TOOLS],
        model=agents.OpenAIChatCompletionsModel("scripted", AsyncOpenAI()),
        model_settings=agents.ModelSettings(max_tokens=2048),
    )

    async def once():
        session = agents.SQLiteSession(uuid.uuid4().hex, "agents.db")
        return (await agents.Runner.run(agent, GOAL, session=session)).final_output

    yield once


async def serve(name):
    async with globals()[name]() as once:
        while await asyncio.to_thread(sys.stdin.readline):
            start = time.process_time()
            assert "All are fine" in await once()
            await asyncio.sleep(0.02)  # What each still writes after it has answered counts too.
            print(1000 * (time.process_time() - start), flush=True)


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1]))
