"""The waits, in seconds, and the sizes that no operator sets. They are read when used, so a test can shrink them."""

from dataclasses import dataclass


@dataclass(slots=True)
class Tuning:
    inbox_orphan: float = 2
    recovery_gathering: float = 0.5
    """Work that one crash cut off starts to come back within this time."""
    recovery_idle_wait: float = 300
    recovery_look: float = 5
    turns_at_once: int = 250
    queue_delivering: float = 10
    replica_beat: float = 2
    replica_drain: int = 20
    settings_look: float = 1
    evaluation_beat: float = 2
    exam_poll: float = 0.1
    console_sync_patience: float = 10
    """A longer sync goes on, and its page shows when it ends."""
    console_post_patience: float = 3
    double_click_patience: float = 30
    console_names_fresh: float = 60
    model_settling: float = 10
    """A reservation stays live for this long after its request must have ended."""
    model_retry_pauses: tuple[float, ...] = (0.5, 1.5)
    breaker_first_pause: float = 30
    breaker_longest_pause: float = 300
    breaker_fresh: float = 2
    """How long the stored state is trusted before it is read again, so that not every call reads it."""
    database_outage: float = 24 * 3600
    database_pause: float = 0.5
    database_recent_failure: float = 2
    database_busy: float = 30
    database_checkpoint: float = 60
    rare_word_rows: int = 500
    """With more matches than this, reading the newest runs fills a page sooner than sorting all the matches."""
    scheduled_posts: float = 15
    referral_post_wait: float = 5
    """After that the asker is told that it was sent, and is told again if Slack refuses it after all."""
    referral_patience: float = 30
    slack_ping: float = 10
    between_updates: float = 3.0
    between_any_updates: float = 1.25
    """All runs share Slack's allowance of 50 updates a minute."""
    progress_when_crowded: float = 20
    """Among many runs, only one that takes this long gets a message."""
    ephemeral_at_once: float = 1
    passing_post_patience: float = 600
    """For what has lost its point by then."""
    first_post_length: int = 2000
    """In characters, on a phone."""
    delivery_recheck: float = 5
    """While a post waits its turn, the channel's sharing is asked for this often."""
    upload_shows: float = 15
    upload_sharing: float = 2
    """Slack shows a file in its thread a little after accepting it."""
    early_ack: float = 1.5
    early_ack_of_a_form: float = 2.5
    """Later, because its acknowledgement may have to say what is wrong with it."""
    surroundings_patience: float = 10
    attachment_reading: float = 30
    hold_for_a_second_message: float = 1
    """No answer in a DM comes sooner, so that its sender can finish."""
    slack_longest_pause: float = 10
    between_cap_reminders: float = 600
    readiness_probe: float = 2
    readiness_fresh: float = 2


tuning = Tuning()
