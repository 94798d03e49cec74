"""What holds for any domain, shown on the built-in ones and on a made-up one."""

import re
from contextlib import asynccontextmanager

import pytest
import typer
from pydantic_ai import Agent, RunContext
from pydantic_ai.capabilities import ProcessEventStream
from sqlalchemy import text

from deskmate import report
from deskmate.limits import Limits
from deskmate.registry import load_domains
from deskmate_domains.contract import Run, Storage, ToolResult, tool
from tests.conftest import ROOT
from tests.scripts import outcomes_of, tools_of
from tests.standins.model import call
from tests.standins.travel import TravelServer


@pytest.mark.parametrize("domain", load_domains().values(), ids=lambda domain: domain.name)
async def test_every_domain_keeps_the_contract(domain, ask, model):
    assert len(domain.examples) >= 10
    for one in domain.tools:
        assert "Use it" in one.description
        assert "Do not use it" in one.description
    assert not domain.offer or domain.offer.tool in {one.name for one in domain.tools if one.effect == "act"}

    direct = await ask(domain.examples[0], limits=Limits(quota={"model": 0}))
    assert (direct.domain, direct.stop_reason, model.requests) == (domain.name, "quota", [])
    model.script(then=lambda _: call("no_such_tool", attempt=len(model.requests)))
    capped = await ask(domain.examples[0], limits=Limits(steps=3))
    assert (capped.stop_reason, len(capped.steps)) == ("steps", 3)

    model.script(then="- It is $987,654 [1].")
    invented = await ask(domain.examples[0])
    refused = [step for step in invented.steps if step.faults]
    assert "987,654" in refused[0].result, "the check read it"
    assert "987,654" not in report.answer_markdown(invented) + report.step_log(invented)


async def test_a_domain_reaches_only_the_hosts_it_was_granted(ask, model, install, travel):
    @tool("read")
    async def fetch(run: Run, url: str) -> ToolResult:
        return ToolResult(text=str((await run.resources.http.get(url)).status_code))

    install(fetch, hosts=lambda _: [travel.url])
    with TravelServer() as other:
        travel.faults = [other.url]
        model.script(
            *(call("fetch", url=url) for url in (other.url, f"{travel.url}/a", f"{travel.url}/b")), "NOT_FOUND"
        )
        record = await ask("go", domain="extra")
    refusal = f"The extra domain is not granted the host {other.url.removeprefix('http://')}."
    assert [step.result for step in record.steps[:3]] == [refusal, refusal, "404"]
    assert other.requests == []


async def test_a_tool_that_crashes_shows_nothing_of_its_exception(ask, model, install):
    @tool("read")
    async def fragile(run: Run) -> ToolResult:
        raise RuntimeError("password is hunter2")

    install(fragile)
    model.script(call("fragile"), "NOT_FOUND")
    record = await ask("go", domain="extra")
    assert record.steps[0].result == "fragile failed unexpectedly."
    assert (record.steps[0].crash.kind, record.steps[0].crash.where[-1].endswith("in fragile")) == (
        "RuntimeError",
        True,
    )
    assert "hunter2" not in record.model_dump_json()


async def test_a_run_that_crashes_stores_the_kind_of_error_and_its_place_but_no_words(ask, install):
    async def plan(run):
        raise KeyError(f"hunter2 {run.goal.upper()}")

    install(plan=plan)
    record = await ask("the private lockers", domain="extra")
    assert record.status == "failed"
    assert re.search(
        r"Crash: +KeyError at .*runs/test_contract.py:\d+ in\s+plan", report.step_log(record, full=True), re.S
    )
    assert not re.search("hunter2|PRIVATE", record.model_dump_json())


async def test_a_tool_on_the_agent_itself_is_a_step_and_an_act_unless_it_says_otherwise(ask, click, model, install):
    agent, paid = Agent(name="extra"), []

    @agent.tool_plain(metadata={"effect": "read"})
    def balance(account: str) -> str:
        return f"The {account} account holds £40."

    @agent.tool
    async def pay(context: RunContext[None], pounds: int) -> str:
        paid.append(pounds)
        return "Paid."

    install(agent=agent)
    model.script(call("balance", account="petty cash"), call("pay", pounds=40), "DONE")
    paused = await ask("Pay it all out", domain="extra")
    assert (tools_of(paused), outcomes_of(paused), paid) == (["balance", "pay"], ["ok", "refused"], [])
    assert paused.steps[0].result == "The petty cash account holds £40."
    assert ((await click(paused)).answer.endswith("Paid."), paid) == (True, [40])


async def test_a_streamed_request_is_metered_like_any_other(ask, model, install):
    seen = []

    async def watch(_context, events):
        seen.extend([event async for event in events])

    install(agent=Agent(name="extra", capabilities=[ProcessEventStream(watch)]))
    model.script("NOT_FOUND")
    record = await ask("go", domain="extra")
    assert seen, "the agent did stream"
    assert (record.model_calls, round(record.cost_usd * 1e6)) == (1, model.billed_micros)
    refused = await ask("go", domain="extra", limits=Limits(cost=0))
    assert (refused.stop_reason, len(model.requests)) == ("cost", 1)


def test_a_domain_owns_tables_commands_start_up_and_erasure(install, deskmate, tmp_path, monkeypatch):
    (folder := tmp_path / "lockers_package/revisions").mkdir(parents=True)
    (folder.parent / "__init__.py").touch()
    (folder / "0001_lockers.py").write_text(
        "from alembic import op\nrevision, down_revision = '0001', None\n"
        "def upgrade():\n    op.execute('CREATE TABLE locker (member TEXT)')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    life = []

    def commands(terminal):
        app = typer.Typer()

        @app.command()
        def locker(member: str):
            with terminal.database() as engine, engine.begin() as connection:
                connection.execute(text("INSERT INTO locker VALUES (:member)"), {"member": member})
                terminal.say_json(connection.execute(text("SELECT member FROM locker")).scalars().all())

        return app

    def erase(session, member, _email):
        gone = session.connection().execute(text("DELETE FROM locker WHERE member = :member"), {"member": member})
        return [f"{gone.rowcount} locker"]

    @asynccontextmanager
    async def lifespan(_resources):
        life.append("up")
        yield
        life.append("down")

    storage = Storage(migrations="lockers_package:revisions", erase=erase)
    install(terminal_commands=commands, storage=storage, lifespan=lifespan)
    assert deskmate("locker", "UANN").json == ["UANN"]
    assert "1 locker" in deskmate("erase", "UANN", "--yes").out
    assert deskmate("locker", "UBOB").json == ["UBOB"]
    deskmate("ask", "Hello")
    assert life == ["up", "down"]


def test_the_bot_names_no_domain():
    """But for released migrations and a list of English words."""
    sources = [file for file in (ROOT / "bot").rglob("*.py") if not {"migrations", "vocabulary.py"} & set(file.parts)]
    naming = re.compile(r"""["'](travel|writing)["']|[=(] ?"hr"|tripmate|deskmate_tools\.travel""", re.IGNORECASE)
    assert len(sources) > 50
    assert [file.name for file in sources if naming.search(file.read_text())] == []


async def test_a_domain_without_a_plan_says_that_it_needs_a_model(ask, install):
    install()
    record = await ask("go", domain="extra")
    assert record.status == "failed"
    assert "No model is set, and I need one" in record.answer
