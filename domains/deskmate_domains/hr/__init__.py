"""HR: answers from the company handbook, and the errands about leave."""

from datetime import timedelta

from deskmate_domains.common.local_rules import skips_local_rules
from deskmate_domains.common.tools import read_section
from deskmate_domains.contract import Domain, Offer
from deskmate_domains.hr import calendar, directory, errands, following, home, managers, people_commands, plan
from deskmate_domains.hr.agent import AGENT, write_note
from deskmate_domains.hr.examples import EXAMPLES, ROUTING_EXAMPLES
from deskmate_domains.hr.forms import DAYS_FORM, LEAVE_FORM
from deskmate_domains.hr.options import HrOptions
from deskmate_domains.hr.people_team import TEAM_FORM, ask_hr
from deskmate_domains.hr.setup import IMPORT, SETTINGS
from deskmate_domains.hr.storage import STORAGE
from deskmate_tools.language import N_

DOMAIN = Domain(
    name="hr",
    description=N_("Handbook questions: leave, pay, benefits, expenses, travel rules, tools and ways of working"),
    examples=list(dict.fromkeys([*EXAMPLES, *ROUTING_EXAMPLES])),
    agent=AGENT,
    tools=[plan.search_handbook, read_section, calendar.calculate, write_note, ask_hr, *errands.ERRANDS],
    offer=Offer(N_("Ask the People team"), ask_hr.name, "message"),
    jobs=[directory.SYNC, following.FOLLOW],
    hosts=lambda options: [str(options.hr_system_url)] if options.hr_system else [],
    storage=STORAGE,
    has_data=directory.has_directory,
    home=home.home,
    on_decision=managers.on_decision,
    decider=managers.decider,
    remind_after=lambda _options: timedelta(days=2),
    forms={"leave": LEAVE_FORM, "days": DAYS_FORM, "team": TEAM_FORM, **calendar.FORMS},
    terminal_commands=people_commands.build,
    health_checks={"People": directory.check_directory},
    options=HrOptions,
    settings=SETTINGS,
    imports=[IMPORT],
    opening=plan.search_the_question,
    plan=plan.plan,
    review=skips_local_rules,
    findings=plan.findings,
    card=errands.errand_card,
    not_found=plan.not_found,
    needs_handbook=True,
    default=True,
    recognises=plan.is_covered,
)
