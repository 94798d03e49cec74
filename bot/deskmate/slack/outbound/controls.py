"""The buttons under a run's reply."""

from deskmate.record import RunRecord
from deskmate.registry import NO_DOMAIN, Domains
from deskmate.settings import Settings
from deskmate.slack.outbound.blocks import Block, button, buttons, menu, plain, row
from deskmate.slack.payloads import SlackMessage
from deskmate_tools.language import _
from deskmate_tools.text import shorten

APPROVE, CANCEL, STOP = "act_approve", "act_cancel", "run_stop"
THUMBS_UP, THUMBS_DOWN = "thumbs_up", "thumbs_down"
TAKE_OFFER, HAND_OFF, RAISE_LIMITS, CHOOSE = "take_offer", "hand_off", "raise_limits", "choose"
EDIT, ASK_ANYWAY, OPEN_FORM = "act_edit", "ask_anyway", "open_form"
SHOW_REST, SHOW_STEPS, KEEP_PRIVATE = "show_rest", "show_steps", "keep_private"
OPEN_SOURCES, FEEDBACK, CONFIDE = "open_sources", "feedback", "confide"
MOST_CHOICES = 16


def log_is_attached(settings: Settings, channel: str) -> bool:
    return (settings.channel(channel).step_log or settings.step_log) == "attached"


def under_a_report(settings: Settings, record: RunRecord, question: SlackMessage | None) -> Block | None:
    """Under the reply to what was taken for a personal report."""
    elements = _confiding(settings, record, question)
    if question:
        place = f"{question.channel}:{question.ts}:{question.thread_ts}"
        elements.append(button(ASK_ANYWAY, _("That's not what I meant"), place))
    return row(elements) if elements else None


def _confiding(settings: Settings, record: RunRecord, question: SlackMessage | None) -> list[Block]:
    place = [question.channel, question.ts, question.thread_ts] if question else []
    offer = button(CONFIDE, _("Pass it on in confidence"), " ".join([record.run_id, *place]))
    return [offer] if set(settings.confidential_contacts) - {record.user} else []


def feedback(record: RunRecord) -> tuple[Block, Block] | None:
    """Slack's own thumbs, and plain buttons for a workspace that refuses those."""
    if record.approval or record.domain == NO_DOMAIN or record.moved_to_dm:
        return None
    run_id, up, down = record.run_id, _("👍 Helpful"), _("👎 Not helpful")
    thumbs = {
        "type": "feedback_buttons",
        "action_id": FEEDBACK,
        "positive_button": {"text": plain(up), "value": f"{run_id}:{THUMBS_UP}"},
        "negative_button": {"text": plain(down), "value": f"{run_id}:{THUMBS_DOWN}"},
    }
    simple = row([button(THUMBS_UP, up, run_id), button(THUMBS_DOWN, down, run_id)])
    return {"type": "context_actions", "elements": [thumbs]}, simple


def offers(domains: Domains, record: RunRecord) -> list[Block]:
    """The ways to a person. Any answer can be partial, so a domain's own offer is under all of its replies."""
    if any(step.approval for step in record.steps):
        return []
    return [
        button(f"{TAKE_OFFER}:{name}", _(offer.label), f"{record.run_id}:{name}")
        for name, offer in domains.offers().items()
        if name in record.provenance.domains or record.status not in ("answered", "needs_input")
    ]


def _choices(record: RunRecord) -> list[Block]:
    return [
        button(
            f"{OPEN_FORM if choice.form else CHOOSE}:{number}",
            shorten(choice.label, 75),
            f"{record.run_id}:{choice.domain or record.domain}",
        )
        for number, choice in enumerate(record.choices[:MOST_CHOICES])
    ]


def controls(
    domains: Domains, record: RunRecord, *, has_more: bool = False, question: SlackMessage | None = None
) -> Block | None:
    if approval := record.approval:
        proposal = approval.proposal
        label = proposal.button or (_("Send") if proposal.channel or proposal.recipient_email else _("Confirm"))
        edit = {EDIT: _("Edit")} if proposal.editable else {}
        verdicts = buttons({APPROVE: shorten(label, 75), **edit, CANCEL: _("Cancel")}, approval.id)
        return verdicts | {"elements": [*verdicts["elements"], *_choices(record)]}
    if record.domain == NO_DOMAIN or record.moved_to_dm:
        return None
    run_id = record.run_id
    elements = [button(SHOW_REST, _("Show the rest"), run_id)] if has_more else []
    elements += _choices(record)
    elements += [button(OPEN_SOURCES, _("Open the sources"), run_id)] if record.sources else []
    elements += offers(domains, record)
    if record.in_dm and "possible_report" in record.provenance.marks:
        elements += _confiding(domains.settings, record, question)
    if not log_is_attached(domains.settings, record.channel):
        elements.append(button(SHOW_STEPS, _("Show steps"), run_id))
    if record.in_dm:
        elements.append(button(KEEP_PRIVATE, _("Keep this out of review"), run_id))
    if record.stop_reason in ("thread_steps", "thread_cost"):
        elements.append(button(RAISE_LIMITS, _("Raise this thread's limits (admins)"), run_id))
    instead = _("Wrong topic? Ask {domain} instead")
    if others := {f"{run_id}:{name}": instead.format(domain=name) for name in domains if name != record.domain}:
        elements.append(menu(HAND_OFF, others, _("Wrong topic?")))
    return row(elements[:25]) if elements else None  # Slack's limit.
