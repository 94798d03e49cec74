"""A simple handbook answer in Slack, beside a stock design: model calls, prompt tokens, and time at 1 s a call.

The stock bot is Bolt, a model call to route, and an OpenAI Agents SDK agent whose tool searches a LlamaIndex index
with its default chunks and its default two results. Both use the same embedding model. Deskmate's answers are judged,
and the stock bot's are not checked.
"""

import asyncio
import random
import re
import statistics
import time
from contextlib import asynccontextmanager

import agents
from llama_index.core import Document, VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from openai import AsyncOpenAI
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate_tools.handbook import Sources
from deskmate_tools.text import sentences
from tests.bench.rig import rig
from tests.processes import serve
from tests.standins.model import call
from tests.standins.people import AT_BOT, People, until
from tests.standins.slack import APP_TOKEN, BOT_TOKEN, SlackServer

QUESTIONS = 20
ROUTER = "Say who should handle the message: hr, travel, writing or none. Reply with one word."


def scripted(request):
    """Searches if it has no passage yet, and then repeats a sentence of the best one."""
    if passage := re.search(r"^\[1\] .*\n(?:\(.*\)\n)?(.*)", request.text, re.MULTILINE):
        return f"{sentences(passage[1])[0].rstrip('.')} [1]."
    return "It is in the handbook." if request["messages"][-1]["role"] == "tool" else call("search", query=request.last)


@asynccontextmanager
async def stock_bot(slack, files, embedder):
    class SameModel(BaseEmbedding):
        def _get_text_embedding(self, text):
            return embedder.embed([text])[0].tolist()

        _get_query_embedding = _get_text_embedding

        async def _aget_query_embedding(self, query):
            return self._get_text_embedding(query)

    documents = [Document(text=file.read_text()) for file in files]
    retriever = VectorStoreIndex.from_documents(documents, embed_model=SameModel()).as_retriever()

    @agents.function_tool
    async def search(query: str) -> str:
        """Search the company handbook."""
        return "\n\n".join(node.text for node in await retriever.aretrieve(query))

    agents.set_tracing_disabled(True)
    openai = AsyncOpenAI()
    agent = agents.Agent(
        "hr",
        instructions="Answer employees' questions from the company handbook. If it has no answer, say so.",
        tools=[search],
        model=agents.OpenAIChatCompletionsModel("scripted", openai),
        model_settings=agents.ModelSettings(max_tokens=2048),
    )
    bolt = AsyncApp(client=AsyncWebClient(BOT_TOKEN, base_url=f"{slack.url}/api/"), request_verification_enabled=False)

    @bolt.event("app_mention")
    async def answer(event, say):
        messages = [{"role": "system", "content": ROUTER}, {"role": "user", "content": event["text"]}]
        await openai.chat.completions.create(model="scripted", messages=messages, max_tokens=16)
        await say((await agents.Runner.run(agent, event["text"])).final_output, thread_ts=event["ts"])

    socket = AsyncSocketModeHandler(bolt, APP_TOKEN)
    await socket.connect_async()
    yield
    await socket.close_async()


async def ask(people, model, question):
    event = people.event(f"{AT_BOT} {question}") | {"type": "app_mention"}
    before, rulings, start = len(model.billed), len(model.judge.requests), time.monotonic()
    await people.deliver(event)
    [reply, *_] = await until(lambda: [m for m in people.slack.thread(event["ts"]) if "Working on it" not in m["text"]])
    await asyncio.sleep(0.5)  # For the log, so that it does not slow the next contender.
    calls = model.billed[before:]
    judged = len(model.judge.requests) > rulings
    return len(calls), sum(usage["prompt_tokens"] for usage in calls), reply["at"] - start, judged


async def run(options):
    files, chance = sorted(options.handbook.rglob("*.md")), random.Random(1)
    questions = [
        f"What is our policy on {file.stem.replace('-', ' ').lower()}?" for file in chance.sample(files, QUESTIONS)
    ]
    with rig() as ours, SlackServer() as theirs:
        with open_database(load_settings()) as engine:
            sources = Sources(engine, ours.embedder)
            sources.apply(sources.preview(options.handbook))
        ours.model.route_to, ours.model.delay = "hr", 1
        ours.model.script(then=scripted)
        async with stock_bot(theirs, files, ours.embedder):
            with serve(sample=False, stderr=ours.log):
                await until(lambda: ours.slack.connected and theirs.connected)
                contenders = {"Deskmate": ours.people, "stock": People(theirs)}
                results = {name: [] for name in contenders}
                for question in [questions[0], *questions]:  # The first warms both up.
                    for name in chance.sample(list(contenders), 2):
                        results[name].append(await ask(contenders[name], ours.model, question))
    stock_seconds = statistics.median(seconds for _, _, seconds, _ in results["stock"][1:])
    for name, rows in results.items():
        calls, tokens, seconds, judged = zip(*rows[1:], strict=True)
        yield {
            "contender": name,
            "median_calls": statistics.median(calls),
            "mean_calls": statistics.mean(calls),
            "median_prompt_tokens": statistics.median(tokens),
            "median_seconds": round(statistics.median(seconds), 2),
            "of_stock": round(statistics.median(seconds) / stock_seconds, 2),
            "judged": sum(judged),
        }
