"""The parts of an HR run that code does, with or without a model."""

import re
from decimal import Decimal

from deskmate_domains.common.country import WHICH_COUNTRY, was_just_asked
from deskmate_domains.common.follow_ups import question_chain
from deskmate_domains.common.tools import search_documents
from deskmate_domains.contract import Findings, Resources, Run
from deskmate_tools.handbook import fitting
from deskmate_tools.text import keywords, literal, shorten

_QUOTED_PASSAGES = 5
_QUOTED_LENGTH = 2000
_SAME_SUBJECT = 0.45
_MOST_WORDS = 0.75
_LONGEST_PLACE = 6
_ABOUT_OWN_RECORD = re.compile(
    r"\b(my\b.{0,30}\b(balance|payslip|pay stub|salary)|(have I|I have|I've)\b.{0,20}\b(left|used|taken|remaining))\b",
    re.IGNORECASE,
)


async def search_the_question(run: Run) -> None:
    if not run.calls:
        *earlier, goal = question_chain(run)
        if was_just_asked(run) and len(goal.split()) <= _LONGEST_PLACE:  # The goal only names the country.
            *earlier, goal = earlier
        lines = [*(shorten(question, 300) for question in earlier), " ".join(goal.split())]
        await run.call(search_documents.name, query="\n".join(lines))


def findings(run: Run) -> Findings:
    done = [call for call in run.calls if call.outcome == "ok"]
    searches = [call.result.passages for call in done if call.tool == search_documents.name]
    # The question's own search comes first: a model that went astray searched for other things.
    passages = [*fitting(searches[0][:_QUOTED_PASSAGES], _QUOTED_LENGTH), *searches[-1][:1]] if searches else []
    if done and done[0].result.data.get("needs_country") and not was_just_asked(run):
        return Findings(question=WHICH_COUNTRY)
    digits = re.findall(r"\d+(?:\.\d+)?", " ".join(passage.text for passage in passages).replace(",", ""))
    numbers = set(map(Decimal, digits))
    sums = [
        f"Calculated: {literal(call.result.text)}"
        for call in done
        if (sum_ := call.result.computed) and len(sum_.inputs) > 1 and numbers.issuperset(sum_.inputs)
    ]
    failures = [literal(call.result.text) for call in run.calls if call.outcome in ("error", "timeout")]
    return Findings(text="\n\n".join(sums if searches else failures[:1]), passages=list(dict.fromkeys(passages)))


def not_found(run: Run) -> str:
    if _ABOUT_OWN_RECORD.search(run.goal):
        return "I can't see personal records such as your balances, and I found no answer in the handbook."
    return "I couldn't find an answer to that in the handbook."


def is_covered(resources: Resources, text: str) -> bool:
    words = set(keywords(text))
    return any(
        hit.similarity >= _SAME_SUBJECT
        or len(words & set(keywords(hit.passage.full_text))) >= max(3, _MOST_WORDS * len(words))
        for hit in resources.handbook.index().search(text, 5)
    )
