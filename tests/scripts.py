"""Questions about the sample company, and what a good model does with them."""

from tests.standins.model import call, citing

LEAVE = "How many days of annual leave do I get?"
LEAVE_ANSWER = citing("Full-time employees get 14 working days of annual leave {Annual leave}.")

SUM = "Annual leave plus the most childcare leave, in working days?"
SUM_SCRIPT = (
    call("calculate", expression="14 + 6"),
    citing(
        "That is 20 working days: 14 days of annual leave {Annual leave} and up to 6 days of childcare leave "
        "{Childcare leave}."
    ),
)

PETS = "Are pets allowed in the office?"
FORM = "Where do I find form HR-12?"

LISBON = "Plan my trip to Lisbon"
LISBON_SCRIPT = (
    call("lookupTraveler"),
    call("getWeather", place="Lisbon"),
    call("getFlights", origin="London", destination="Lisbon"),
    "Hi Alex! Lisbon suits your love of food markets, with highs of 19°C, and a return is £142.",
)


def tools_of(record):
    return [step.tool for step in record.steps]


def outcomes_of(record):
    return [step.outcome for step in record.steps]


ANNOUNCE = "Draft an announcement about our parental leave"
RESEARCH = citing(
    "- A parent who gives birth gets 18 weeks of leave on full pay {Parental leave}\n"
    "- The other parent gets 8 weeks {Parental leave}"
)
DRAFT = "Good news! A parent who gives birth gets 18 weeks on full pay, and the other parent gets 8 weeks."
EDITED = "**Parental leave**\n\nBirth parents get 18 weeks on full pay. The other parent gets 8 weeks."
EDIT = f"Suggestion: Add a heading.\nImproved text:\n{EDITED}"
