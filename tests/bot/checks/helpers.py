import asyncio
from datetime import date

from deskmate.checks.check import check_reply
from deskmate.checks.evidence import Evidence
from deskmate_domains.contract import Call, Computed, ToolResult
from deskmate_tools.calculator import calculate
from deskmate_tools.handbook import Passage
from tests.standins.judge import ruling


def evidence(*texts, asked="", sums=(), results=(), **others):
    """With tool results and no passage, it is a pitch's."""
    calls = [Call(tool="t", args={}, outcome="ok", result=ToolResult(text=text)) for text in results]
    for expression in sums:
        done = calculate(expression)
        computed = Computed(value=done.value, inputs=done.inputs)
        result = ToolResult(text=f"{expression} = {done.value:f}", computed=computed)
        calls.append(Call(tool="calculate", args={}, outcome="ok", result=result))
    passages = [Passage(document="d", title="T", section="T", text=t) if isinstance(t, str) else t for t in texts]
    others = {"must_cite": bool(texts)} | others
    return Evidence(today=date(2030, 6, 1), passages=dict(enumerate(passages, 1)), calls=calls, asked=[asked], **others)


def judge(**opinions):
    """With no opinions, it passes everything. So what fails beside it was rejected by code."""

    async def ask(prompt):
        return ruling(prompt.case, **opinions)

    return ask


def check(reply, known, ask=None, **options):
    return asyncio.run(check_reply(reply, known, ask, **options))


def kinds(verdict):
    return {problem.kind for problem in verdict.problems}
