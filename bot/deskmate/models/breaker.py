"""The circuit breaker: a model that keeps failing is left alone for a while, and then tried with one call."""

import logging
import math
import time
from contextlib import suppress
from typing import Literal

from deskmate.store.model_health import Outage, Outages
from deskmate.store.transactions import DATABASE_ERRORS, retry_in_thread
from deskmate.tuning import tuning

log = logging.getLogger(__name__)

Admission = Literal["usual", "trial", "refused"]

FAILURES_IN_A_ROW = 5
_DAILY_SHARE = 0.01
"""The most of a month's budget that a day of failed trials should cost. Pauses grow past the longest to keep it."""


class Breaker:
    def __init__(self, key: str) -> None:
        self._key = key
        self._outage = Outage()
        self._read_at = -math.inf
        self._answered_at = -math.inf

    @property
    def is_open(self) -> bool:
        return self._outage.failures >= FAILURES_IN_A_ROW

    async def admit(self, outages: Outages, seconds: float) -> Admission:
        """`seconds` is how long the request can take. A trial keeps other calls out for that long."""
        if time.monotonic() - self._read_at > tuning.breaker_fresh:
            self._note(await retry_in_thread(outages.read, self._key))
        if not self.is_open:
            return "usual"
        if time.time() < self._outage.paused_until:
            return "refused"
        claimed = await retry_in_thread(outages.claim_trial, self._key, self._outage, time.time() + seconds)
        self._note(await retry_in_thread(outages.read, self._key))
        if claimed:
            return "trial"
        return "refused" if self.is_open else "usual"

    async def answered(self, outages: Outages) -> None:
        self._answered_at = time.monotonic()
        if self._outage.failures:
            with suppress(*DATABASE_ERRORS):  # The reply is paid for, and the next one ends the outage as well.
                await retry_in_thread(outages.end, self._key)
            self._note(Outage())

    async def failed(self, outages: Outages, sent_at: float, share_lost: float) -> None:
        """`share_lost` is the part of the month's budget that the failure left unconfirmed."""
        if self._answered_at > sent_at:  # A later request got its reply, so the provider is up.
            return
        was_open = self.is_open
        longest = max(tuning.breaker_longest_pause, share_lost / _DAILY_SHARE * 86_400)
        pause = min(longest, tuning.breaker_first_pause * 2 ** min(self._outage.trials, 20))
        self._note(await retry_in_thread(outages.add_failure, self._key, time.time() + pause))
        if self.is_open and not was_open:
            log.warning("A model failed %d times in a row, so calls to it are paused.", FAILURES_IN_A_ROW)

    def _note(self, outage: Outage) -> None:
        self._outage, self._read_at = outage, time.monotonic()
