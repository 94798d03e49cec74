"""The company's travel policy, beside the price of a work trip."""

import re
from collections.abc import Iterable

from deskmate_domains.common.follow_ups import question_chain
from deskmate_domains.common.tools import search_documents
from deskmate_domains.contract import Findings, Run
from deskmate_tools.handbook import Passage

QUERY = "Travel policy for flights on a work trip: cabin class, fare limit, how early to book and who approves"
_FOR_WORK = re.compile(
    r"\b(work|business|clients?|customers?|conference|off-?site|meetings?|workshop|summit|trade show|office|policy)\b",
    re.IGNORECASE,
)
_NOT_FOR_WORK = re.compile(r"\b(off|from|after|not for) work\b|\bbusiness class\b", re.IGNORECASE)
_ABOUT_TRAVEL = re.compile(r"\b(travel|trips?|flights?|fly|flying|air ?fares?)\b", re.IGNORECASE)
_A_RULE = re.compile(
    r"\b(economy|coach|class|cabin|fares?|air ?fares?|book\w*|approv\w*|authori[sz]\w*)\b", re.IGNORECASE
)
_MOST_CLAUSES = 2


def is_work_trip(run: Run) -> bool:
    return bool(_FOR_WORK.search(_NOT_FOR_WORK.sub("", "\n".join(question_chain(run)))))


def is_due(run: Run) -> bool:
    """A work trip's flights were asked for, and the policy has not been searched."""
    called = {call.tool for call in run.calls}
    can_search = search_documents.name in run.tools
    return can_search and is_work_trip(run) and "getFlights" in called and search_documents.name not in called


def findings(run: Run) -> Findings:
    if not is_work_trip(run):
        return Findings()
    if search_documents.name not in run.tools:
        return Findings("**Travel policy:** I don't use the handbook in this channel.")
    searches = [call for call in run.calls if call.tool == search_documents.name and call.outcome == "ok"]
    clauses = clauses_in(passage for call in searches for passage in call.result.passages)
    if searches and not clauses:
        return Findings("**Travel policy:** I found no clause on cabin, fare, notice or approval.")
    return Findings(passages=clauses)


def clauses_in(passages: Iterable[Passage]) -> list[Passage]:
    found = dict.fromkeys(passages)
    return [p for p in found if _ABOUT_TRAVEL.search(p.full_text) and _A_RULE.search(p.text)][:_MOST_CLAUSES]
