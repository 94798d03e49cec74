"""The handbook's travel clauses, which are shown when the operator has set no rules."""

import re
from collections.abc import Iterable

from deskmate_domains.common.tools import search_documents
from deskmate_domains.contract import Findings, Run
from deskmate_tools.handbook import Passage, Reader
from deskmate_tools.language import _

QUERY = "Travel policy for flights on a work trip: cabin class, fare limit, how early to book and who approves"
_ABOUT_TRAVEL = re.compile(r"\b(travel|trips?|flights?|fly|flying|air ?fares?)\b", re.IGNORECASE)
_A_RULE = re.compile(
    r"\b(economy|coach|class|cabin|fares?|air ?fares?|book\w*|approv\w*|authori[sz]\w*)\b", re.IGNORECASE
)
_MOST_CLAUSES = 2


def can_search(run: Run) -> bool:
    """Flights were looked up, no rules mark them, and the policy has not been searched."""
    called = {call.tool for call in run.calls}
    return "getFlights" in called and search_documents.name in set(run.tools) - called and not _has_rules(run)


def findings(run: Run) -> Findings:
    """The clauses that a search found. Where rules are set, the options' marks stand in their place."""
    if _has_rules(run) or not any(call.tool == "getFlights" for call in run.calls):
        return Findings()
    if search_documents.name not in run.tools:
        return Findings(_("**Travel policy:** I don't use the handbook in this channel."))
    searches = [call for call in run.calls if call.tool == search_documents.name and call.outcome == "ok"]
    clauses = clauses_in(passage for call in searches for passage in call.result.passages)
    if searches and not clauses and not any(call.result.passages and run.has_model for call in searches):
        return Findings(_("**Travel policy:** I found no clause on cabin, fare, notice or approval."))
    return Findings(passages=clauses)


def for_the_approver(run: Run) -> list[str]:
    if _has_rules(run):
        return []
    # Among the pages that all staff may read: the approvers need not be in the asker's groups.
    hits = run.resources.handbook.index().search(QUERY, reader=Reader(country=run.person.country))
    clauses = clauses_in(hit.passage for hit in hits)
    quoted = [_("Policy, from {heading}:").format(heading=clause.heading) + f"\n{clause.text}" for clause in clauses]
    return quoted or [_("I found no clause on cabin, fare or approval in the handbook.")]


def _has_rules(run: Run) -> bool:
    return bool(run.resources.options.travel_rules.are_set)


def clauses_in(passages: Iterable[Passage]) -> list[Passage]:
    found = dict.fromkeys(passages)
    return [p for p in found if _ABOUT_TRAVEL.search(p.full_text) and _A_RULE.search(p.text)][:_MOST_CLAUSES]
