"""The parts of an HR run that code does, with or without a model."""

import re

from deskmate_domains.common.follow_ups import question_chain
from deskmate_domains.common.tools import calculate, search_documents
from deskmate_domains.contract import Findings, Resources, Run
from deskmate_tools.text import literal, shorten

_QUOTED_PASSAGES = 3
_SAME_SUBJECT = 0.45
_ABOUT_OWN_RECORD = re.compile(
    r"\b(my\b.{0,30}\b(balance|payslip|pay stub|salary)|(have I|I have|I've)\b.{0,20}\b(left|used|taken|remaining))\b",
    re.IGNORECASE,
)


async def search_the_question(run: Run) -> None:
    if not run.calls:
        *earlier, goal = question_chain(run)
        lines = [*(shorten(question, 300) for question in earlier), " ".join(goal.split())]
        await run.call(search_documents.name, query="\n".join(lines))


def findings(run: Run) -> Findings:
    done = [call for call in run.calls if call.outcome == "ok"]
    searches = [call.result.passages for call in done if call.tool == search_documents.name]
    # The question's own search comes first: a model that went astray searched for other things.
    passages = [*searches[0][:_QUOTED_PASSAGES], *searches[-1][:1]] if searches else []
    numbers = set(re.findall(r"\d+(?:\.\d+)?", " ".join(passage.text for passage in passages).replace(",", "")))
    sums = [
        f"Calculated: {literal(call.result.text)}"
        for call in done
        if call.tool == calculate.name and len(inputs := call.result.inputs or []) > 1 and numbers.issuperset(inputs)
    ]
    failures = [literal(call.result.text) for call in run.calls if call.outcome in ("error", "timeout")]
    return Findings(text="\n\n".join(sums if searches else failures[:1]), passages=list(dict.fromkeys(passages)))


def not_found(run: Run) -> str:
    if _ABOUT_OWN_RECORD.search(run.goal):
        return "I can't see personal records such as your balances, and I found no answer in the handbook."
    return "I couldn't find an answer to that in the handbook."


def is_covered(resources: Resources, text: str) -> bool:
    return any(hit.similarity >= _SAME_SUBJECT for hit in resources.handbook.index().search(text, 5))
