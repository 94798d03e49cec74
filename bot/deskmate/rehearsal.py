"""What `doctor` does on request: it sends the real services what a working day would."""

from collections.abc import AsyncIterator
from dataclasses import replace

from deskmate.app import App, open_app
from deskmate.doctor import Diagnosis
from deskmate.errors import SetupError
from deskmate.evaluation.trial import Circumstances, made_up_id, try_question
from deskmate.limits import dollars
from deskmate.models.reasons import Reasons
from deskmate.record import Provenance, RunRecord, to_micros
from deskmate.settings import Settings
from deskmate.slack.samples import send_samples
from deskmate_tools.text import count, shorten


async def ask_examples(settings: Settings) -> AsyncIterator[Diagnosis]:
    """Each domain's first example, with its real instructions and tools, about the sample company."""
    try:
        async with open_app(settings, sample=True) as app:
            if not app.provider:
                raise SetupError("There is no model to ask. Set DESKMATE_MODEL.")
            for name, domain in app.domains.items():
                for question in domain.examples[:1]:
                    yield await _ask(app, name, question)
    except SetupError as error:
        yield Diagnosis("Question", "failed", str(error))


async def post_samples(settings: Settings, member: str) -> AsyncIterator[Diagnosis]:
    """It calls no model: the sample answer is direct mode's."""
    try:
        async with open_app(settings, sample=True) as app:
            domain = max(app.domains.values(), key=lambda domain: domain.default)
            record = await _try(replace(app, provider=None, judge=None), domain.name, domain.examples[0])
            async for sent in send_samples(app, member, record):
                if not sent.arrived:
                    yield Diagnosis("Message", "failed", f"Slack refused {sent.kind} ({sent.objection})")
                elif sent.objection:
                    yield Diagnosis(
                        "Message", "note", f"Slack took {sent.kind} only in its plain form ({sent.objection})"
                    )
                else:
                    yield Diagnosis("Message", "ok", f"Slack took {sent.kind}")
    except SetupError as error:
        yield Diagnosis("Message", "failed", str(error))


async def _try(app: App, domain: str, question: str) -> RunRecord:
    context = Circumstances(domain=domain)
    return await try_question(
        app, question, context, asker_id=made_up_id(), thread=made_up_id(), provenance=Provenance()
    )


async def _ask(app: App, domain: str, question: str) -> Diagnosis:
    reasons = Reasons()
    provider, judge = (model and reasons.listen_to(model) for model in (app.provider, app.judge))
    record = await _try(replace(app, provider=provider, judge=judge), domain, question)
    cost = dollars(to_micros(record.cost_usd))
    text = f'{domain}, "{question}": {record.status} in {count(len(record.steps), "step")}, for {cost}.'
    if record.status in ("answered", "needs_input") and record.mode == "agent" and not reasons.quoted:
        return Diagnosis("Question", "ok", text)
    is_fault = record.status == "failed" or record.mode != "agent" or reasons.quoted
    return Diagnosis("Question", "failed" if is_fault else "note", f"{text} {_what_happened(record)}{reasons.quoted}")


def _what_happened(record: RunRecord) -> str:
    said = " ".join(record.answer.split()).replace("\\_", "_")
    return f"{shorten(said, 200)} (See `deskmate runs show {record.run_id}`.)"
