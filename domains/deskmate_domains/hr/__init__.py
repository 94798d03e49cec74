"""HR: answers from the company handbook."""

from deskmate_domains.common.tools import calculate, search_documents
from deskmate_domains.contract import Domain
from deskmate_domains.hr import research, upkeep
from deskmate_domains.hr.agent import AGENT, write_note
from deskmate_domains.hr.examples import EXAMPLES

DOMAIN = Domain(
    name="hr",
    description="Handbook questions: leave, pay, benefits, expenses, travel rules, tools and ways of working",
    examples=EXAMPLES,
    agent=AGENT,
    tools=[search_documents, calculate, write_note],
    jobs=[upkeep.SYNC],
    options=upkeep.HrOptions,
    opening=research.search_the_question,
    plan=research.search_the_question,
    findings=research.findings,
    not_found=research.not_found,
    needs_handbook=True,
    recognises=research.is_covered,
)
