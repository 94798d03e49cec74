"""An approval stores its exact call, so it outlasts whatever changes during the pause."""

import asyncio

import pytest
from pydantic import BaseModel

from deskmate_domains.contract import Proposal, Run, ToolResult, tool
from tests.scripts import LEAVE, LEAVE_ANSWER, outcomes_of, tools_of
from tests.standins.model import Reply, call


class Options(BaseModel):
    mailbox: str = "the front desk"


@pytest.fixture
def sent():
    return []


@pytest.fixture
def send(sent):
    async def propose(run, note):
        return Proposal(where=run.resources.options.mailbox, text=note)

    @tool("act", propose=propose)
    async def send(run: Run, note: str) -> ToolResult:
        sent.append((run.proposal.where, note, run.goal))
        return ToolResult(text="Sent.")

    return send


@pytest.fixture
async def paused(ask, model, install, send):
    install(send, options=Options)
    model.script(call("send", note="Lift is stuck"), "DONE")
    return await ask("Tell them about the lift", domain="extra")


async def test_only_the_asker_decides_and_only_once(paused, click, sent):
    assert (paused.status, outcomes_of(paused), sent) == ("awaiting_approval", ["refused"], [])
    assert await click(paused, "UBOB") is None
    done = await click(paused)
    assert await click(paused) is None
    assert (done.run_id, done.status, outcomes_of(done)[0]) == (paused.run_id, "answered", "ok")
    assert sent == [("the front desk", "Lift is stuck", "Tell them about the lift")]


async def test_a_second_worker_on_the_same_message_cannot_replace_the_proposal(paused, ask, model, click, sent):
    model.script("NOT_FOUND")
    again = await ask("Tell them about the lift", domain="extra", run_id=paused.run_id)
    assert (again.status, again.approval) == ("awaiting_approval", paused.approval)
    model.script("DONE")
    assert ((await click(paused)).status, len(sent)) == ("answered", 1)


@pytest.mark.parametrize("change", ["the code", "the limits", "the model"])
async def test_the_act_happens_whatever_changed_meanwhile(
    paused, click, sent, send, install, configure, monkeypatch, change
):
    @tool("read")
    async def look(run: Run) -> ToolResult:
        return ToolResult(text="Nothing.")

    if change == "the code":
        install(look, send, options=Options, opening=lambda run: run.call("look"))
    elif change == "the limits":
        configure(limits__steps=1, limits__fuel=0, limits__time=0.001)
    else:
        monkeypatch.delenv("DESKMATE_MODEL")
    done = await click(paused)
    assert (done.status, done.answer.endswith("Sent."), len(sent)) == ("answered", True, 1)


async def test_a_changed_destination_needs_a_new_approval(paused, click, sent, configure):
    configure(mailbox="the landlord")
    again = await click(paused)
    assert (again.status, again.approval.proposal.where, sent) == ("awaiting_approval", "the landlord", [])
    assert (await click(again)).status == "answered"
    assert [where for where, *_ in sent] == ["the landlord"]


async def test_an_act_that_is_gone_says_so(paused, click, sent, install):
    install(options=Options)
    done = await click(paused)
    assert (done.status, "no longer available" in done.answer, sent) == ("failed", True, [])


async def test_an_act_that_was_cut_off_is_not_tried_again(paused, click, sent, monkeypatch):
    monkeypatch.setattr("deskmate.store.approvals.Approvals.begin", lambda *_: False)
    assert "I don't know whether it happened" in (await click(paused)).answer
    assert sent == []


async def test_the_rest_of_a_message_is_answered_with_the_proposal(ask, model, configure):
    configure(people_channel="CTEAM")
    model.script(lambda request: Reply(LEAVE_ANSWER(request), calls=[("ask_hr", {"message": "Are pets allowed?"})]))
    paused = await ask(f"{LEAVE} And ask the People team about pets.", domain="hr")
    assert (paused.status, tools_of(paused)) == ("awaiting_approval", ["search_documents", "ask_hr", "reply"])
    assert paused.answer.index("14 working days") < paused.answer.index("With your approval")
    assert [source.section for source in paused.sources] == ["Annual leave"]


async def test_an_act_that_times_out_is_reported_as_in_doubt(ask, model, install, click):
    @tool("act", timeout=0.05)
    async def ring(run: Run) -> ToolResult:
        await asyncio.Event().wait()

    install(ring)
    model.script(call("ring"))
    assert "I don't know whether it happened" in (await click(await ask("Ring the bell", domain="extra"))).answer
