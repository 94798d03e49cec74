"""The buttons under a run's reply."""

from deskmate.record import RunRecord
from deskmate.registry import NO_DOMAIN, Domains
from deskmate.settings import Settings
from deskmate.slack.outbound.blocks import Block, button, buttons, options, plain, row
from deskmate.slack.payloads import SlackMessage
from deskmate_tools.language import _
from deskmate_tools.text import shorten

APPROVE, CANCEL, STOP = "act_approve", "act_cancel", "run_stop"
THUMBS_UP, THUMBS_DOWN = "thumbs_up", "thumbs_down"
TAKE_OFFER, HAND_OFF, RAISE_LIMITS, CHOOSE = "take_offer", "hand_off", "raise_limits", "choose"
EDIT, ASK_ANYWAY, OPEN_FORM = "act_edit", "ask_anyway", "open_form"
SHOW_REST, SHOW_STEPS, KEEP_PRIVATE = "show_rest", "show_steps", "keep_private"
OPEN_SOURCES = "open_sources"
MOST_CHOICES = 16


def log_is_attached(settings: Settings, channel: str) -> bool:
    return (settings.channel(channel).step_log or settings.step_log) == "attached"


def ask_anyway(question: SlackMessage) -> Block:
    """Under the reply to what was taken for a personal report."""
    return row(
        [button(ASK_ANYWAY, _("That's not what I meant"), f"{question.channel}:{question.ts}:{question.thread_ts}")]
    )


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


def controls(domains: Domains, record: RunRecord, *, has_more: bool = False) -> Block | None:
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
    elements += [button(THUMBS_UP, _("👍 Helpful"), run_id), button(THUMBS_DOWN, _("👎 Not helpful"), run_id)]
    elements += offers(domains, record)
    if not log_is_attached(domains.settings, record.channel):
        elements.append(button(SHOW_STEPS, _("Show steps"), run_id))
    if record.in_dm:
        elements.append(button(KEEP_PRIVATE, _("Keep this out of review"), run_id))
    if record.stop_reason in ("thread_steps", "thread_cost"):
        elements.append(button(RAISE_LIMITS, _("Raise this thread's limits (admins)"), run_id))
    instead = _("Ask {domain} instead")
    if others := {f"{run_id}:{name}": instead.format(domain=name) for name in domains if name != record.domain}:
        menu = {"type": "static_select", "action_id": HAND_OFF, "placeholder": plain(_("Wrong topic?"))}
        elements.append(menu | {"options": options(others)})
    return row(elements[:25])  # Slack's limit.
