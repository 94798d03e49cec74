"""Referrals in Slack: a question for a team, or a request for a decision, from its card to its end."""

from deskmate.runtime.jobs import Jobs
from deskmate.slack.context import SlackContext
from deskmate.slack.referrals.confidential import ConfidentialLine
from deskmate.slack.referrals.courier import Courier
from deskmate.slack.referrals.deciding import Deciding
from deskmate.slack.referrals.lists import Lists
from deskmate.slack.referrals.saving import Saving
from deskmate.slack.referrals.talk import Talk
from deskmate.slack.referrals.upkeep import Upkeep
from deskmate.tuning import tuning


class SlackReferrals:
    def __init__(self, slack: SlackContext, jobs: Jobs) -> None:
        courier = Courier(slack.app, slack.client, slack.workspace, slack.outbox)
        self.upkeep = Upkeep(slack, courier)
        self.talk = Talk(slack, courier)
        self.confidential = ConfidentialLine(slack)
        self.lists = Lists(slack, courier)
        Deciding(slack, courier, self.upkeep)
        Saving(slack, courier)
        jobs.every(600, "referrals", self.upkeep.look_at_all, at_start=True)
        jobs.every(600, "confidences", self.confidential.resume, at_start=True)
        # It only looks, and what it queues is posted once, so every replica may do it.
        jobs.scheduler.add_job(self.upkeep.post_what_is_due, "interval", seconds=tuning.scheduled_posts)
