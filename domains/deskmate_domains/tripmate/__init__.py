"""TripMate: from a pitch to a chosen, costed and approved trip."""

from datetime import timedelta

from deskmate_domains.common.tools import calculate, search_documents
from deskmate_domains.contract import Command, Domain
from deskmate_domains.tripmate import agent, cards, commands, decisions, finance, forms, plan, providers
from deskmate_domains.tripmate.agent import AGENT
from deskmate_domains.tripmate.approval import request_trip_approval
from deskmate_domains.tripmate.ending import confirm_trip, mark_booked, withdraw_trip
from deskmate_domains.tripmate.examples import EXAMPLES
from deskmate_domains.tripmate.planning import add_cost, choose_option, plan_trip
from deskmate_domains.tripmate.setup import IMPORTS, SETTINGS
from deskmate_domains.tripmate.status import my_trips, show_trip
from deskmate_domains.tripmate.storage import RETENTION, STORAGE
from deskmate_domains.tripmate.tools import get_flights, get_hotels, get_weather, lookup_traveller
from deskmate_tools.language import N_

DOMAIN = Domain(
    name="travel",
    description=N_("Trips: ideas, weather, fares, hotels, the total cost, and their approval and status"),
    examples=EXAMPLES,
    agent=AGENT,
    tools=[
        lookup_traveller,
        get_weather,
        get_flights,
        get_hotels,
        choose_option,
        plan_trip,
        add_cost,
        show_trip,
        my_trips,
        search_documents,
        calculate,
        request_trip_approval,
        confirm_trip,
        mark_booked,
        withdraw_trip,
    ],
    limits={"steps": 16},
    commands=[
        Command(
            "tripmate",
            N_("Pitch a trip, or edit your profile"),
            usage="Lisbon 12-15 March",
            goal="Plan my trip to {text}",
            forms={"": forms.TRIP, "profile": forms.PROFILE},
        )
    ],
    terminal_commands=commands.build,
    forms={
        "purpose": forms.PURPOSE,
        "reason": forms.REASON,
        "cost": forms.COST,
        "booking": forms.BOOKING,
        "booking_reason": forms.BOOKING_REASON,
    },
    home=forms.home,
    register=finance.REGISTER,
    storage=STORAGE,
    jobs=[RETENTION],
    plan=plan.gather_facts,
    findings=plan.findings,
    card=cards.render,
    private_note=cards.private_note,
    review=agent.problems,
    on_decision=decisions.record,
    decider=decisions.decider,
    remind_after=lambda options: timedelta(hours=options.trip_reminder_hours),
    not_found=plan.not_found,
    options=providers.TravelOptions,
    settings=SETTINGS,
    imports=IMPORTS,
    hosts=providers.TravelOptions.hosts,
    has_data=providers.has_data,
    health_checks={
        "Weather": providers.check_weather,
        "Flights": providers.check_fares,
        "Currency": providers.check_rates,
    },
)
