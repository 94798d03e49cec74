import json
import re
import subprocess
import sys
import threading

import httpx
import typer
from aiohttp import web
from sqlalchemy import Engine, event

from deskmate.cli import cli
from deskmate.slack.manifest import EVENTS, GROUP_EVENTS, OPTIONAL_SCOPES, SCOPES
from deskmate_domains.command_help import COMMANDS
from tests.conftest import ROOT
from tests.scripts import (
    ANNOUNCE,
    DRAFT,
    EDIT,
    LEAVE,
    LEAVE_ANSWER,
    LISBON,
    LISBON_SCRIPT,
    PETS,
    RESEARCH,
    SUM,
    SUM_SCRIPT,
)
from tests.standins import slack_rules
from tests.standins.model import Reply, call
from tests.standins.people import AT_BOT, until
from tests.standins.server import StandIn


class Collector(StandIn):
    def __init__(self):
        super().__init__()
        self.received = b""
        self.app.router.add_post("/v1/traces", self._take)

    async def _take(self, request):
        self.received += await request.read()
        return web.Response()


async def test_probes_metrics_and_traces(bot, slack, people, model, configure):
    model.script(LEAVE_ANSWER)
    with Collector() as collector:
        configure(otlp_url=collector.url)
        async with bot(), httpx.AsyncClient(base_url=bot.address) as http:
            await people.say(f"{AT_BOT} {LEAVE}")
            await bot.idle()
            assert (await http.get("/readyz")).json() == {"database": True, "slack": True}
            metrics = (await http.get("/metrics")).text
            slack.faults["apps.connections.open"] = ["hang"]
            slack.disconnect()
            await until(lambda: not slack.connected)
            assert ((await http.get("/readyz")).status_code, (await http.get("/healthz")).status_code) == (503, 200)
    assert 'deskmate_runs_total{domain="hr",status="answered",stop_reason=""} 1.0' in metrics
    assert f"deskmate_month_spent_dollars {(model.billed_micros + model.exam_micros) / 1e6}" in metrics
    assert all(name in collector.received for name in (b"search_documents", b"openai-chat:scripted"))
    assert b"annual" not in collector.received


async def test_both_runs_of_a_hand_off_are_counted_and_logged(bot, people, model):
    model.script(call("hand_off", domain="travel"), *LISBON_SCRIPT)
    async with bot(), httpx.AsyncClient(base_url=bot.address) as http:
        await people.answered(await people.say(f"{AT_BOT} {LEAVE}"), 2)
        costs = dict(
            re.findall(r'deskmate_cost_dollars_total{domain="(\w+)"} (\S+)', (await http.get("/metrics")).text)
        )
    assert costs.keys() == {"hr", "travel"}
    assert round(1e6 * sum(map(float, costs.values()))) == model.billed_micros


async def test_a_flood_is_refused_and_others_are_answered(bot, slack, people, configure):
    configure(messages_per_minute=2)
    async with bot() as app:
        for _ in range(5):
            await people.say(f"{AT_BOT} {LEAVE}")
        in_dm = await people.say(LEAVE, channel="DUANN")
        assert "more than 2 messages" in (await people.command("/tripmate", "Lisbon"))["text"]
        await people.say(f"{AT_BOT} {LEAVE}", user="UBOB")
        await bot.idle()
        assert sorted(record.user for record in app.runs.newest()) == ["UANN", "UANN", "UBOB"]
    assert len(slack.calls_of("chat.postEphemeral")) == 3
    assert "more than 2 messages" in people.texts(in_dm)[0]


async def test_the_fallback_model_takes_over_on_the_same_ledger(ask, model, configure):
    configure(fallback_model="openai-chat:spare", fallback_price__input=2, fallback_price__output=10)
    model.script(Reply(status=400), *SUM_SCRIPT)
    record = await ask(SUM)
    assert (record.status, record.mode, record.model) == ("answered", "agent", "openai-chat:spare")
    assert [request["model"] for request in model.requests] == ["scripted", "spare", "spare"]
    assert round(record.cost_usd * 1e6) == 2 * model.billed_micros

    configure(fallback_price__output=200)
    model.script(Reply(status=400))
    assert ((await ask(SUM)).stop_reason, len(model.requests)) == ("cost", 4)


async def test_prompts_start_alike_and_cached_tokens_cost_less(ask, model, configure):
    configure(price__cached=0.1)
    model.script(*SUM_SCRIPT, lambda request: Reply(LEAVE_ANSWER(request), cached_tokens=500))
    first, before = await ask(SUM), model.billed_micros
    second = await ask(LEAVE, user="UBOB")
    assert len({json.dumps([request["tools"], request["messages"][0]]) for request in model.requests}) == 1
    assert first.prompt_version == second.prompt_version
    assert round(second.cost_usd * 1e6) == model.billed_micros - before - 450

    configure(domains__hr__house_rules="Be brief.")
    assert (await ask(LEAVE)).prompt_version not in (None, first.prompt_version)


def test_the_manifest_has_the_scopes_and_events_that_the_code_uses():
    source = "\n".join(file.read_text() for file in (ROOT / "bot/deskmate/slack").rglob("*.py"))
    called = set(re.findall(r"client\.((?:chat|conversations|files|reactions|users|usergroups|views)_\w+)", source))
    methods = {name.replace("_", ".") for name in called - {"files_upload_v2"}} | {"files.completeUploadExternal"}
    # What Slack asks for to send each event, to look up each kind of conversation, and for commands.
    others = {"app_mentions:read", "commands", "groups:read", "mpim:read"}
    others |= {f"{event.partition('.')[2]}:history" for event in EVENTS if event.startswith("message.")}
    assert {slack_rules.SCOPES[method] for method in methods} - {None} | others == {*SCOPES, *OPTIONAL_SCOPES}
    heard = set(re.findall(r'(?:bolt\.event\(|on_event\[)"(\w+)"', source))
    assert "dict.fromkeys(GROUP_EVENTS" in source
    assert heard | set(GROUP_EVENTS) == {event.partition(".")[0] for event in EVENTS}


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "deskmate", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "typer" in imported
    assert not re.findall(
        r"\| +(pydantic\w*|sqlalchemy|numpy|dbos|slack_\w+|fastapi|httpx|onnxruntime)$", imported, re.MULTILINE
    )


def test_help_lists_the_domains_commands_as_they_are(deskmate):
    commands = typer.main.get_command(cli).commands
    assert {name: commands[name].help for name in COMMANDS} == COMMANDS
    shown = deskmate("--help").out
    assert [name for name in commands if f" {name} " not in shown] == []


async def test_no_query_or_embedding_runs_on_the_event_loop(bot, people, model, embedder, monkeypatch, configure):
    configure(people_channel="CTEAM")
    model.script(*SUM_SCRIPT, *LISBON_SCRIPT, RESEARCH, DRAFT, EDIT, call("ask_hr", message=PETS), "Sent.")
    threads = []

    def note(*_):
        threads.append(threading.current_thread())

    async with bot():
        monkeypatch.setattr(embedder, "embed", lambda texts, real=embedder.embed: note() or real(texts))
        event.listen(Engine, "before_cursor_execute", note)
        try:
            for question in (SUM, LISBON, ANNOUNCE, PETS):
                await people.answered(thread := await people.say(f"{AT_BOT} {question}"))
            await people.click(people.last(thread), "Send")
            await people.answered(thread, 2)
            await people.home("UADMIN")
        finally:
            event.remove(Engine, "before_cursor_execute", note)
    assert len(threads) > 100
    assert threading.current_thread() not in threads
