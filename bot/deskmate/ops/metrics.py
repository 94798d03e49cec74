"""Prometheus metrics. The counters are this process's own, and the gauges are the whole installation's."""

from collections.abc import Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from deskmate.limits import MICROS
from deskmate.record import RunRecord


class Metrics:
    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self._runs = Counter("deskmate_runs", "Runs that ended", ["domain", "status", "stop_reason"], registry=own)
        self._steps = Counter("deskmate_steps", "Steps of those runs", ["domain", "outcome"], registry=own)
        self._cost = Counter("deskmate_cost_dollars", "What those runs cost", ["domain"], registry=own)
        self._seconds = Histogram(
            "deskmate_run_seconds", "Time in calls", ["domain"], buckets=(1, 2, 5, 10, 20, 40, 80, 120), registry=own
        )
        self.floods = Counter("deskmate_flood_refusals", "Messages refused as too many", registry=own)
        self._questions = Gauge("deskmate_questions", "Questions so far", ["domain", "answered"], registry=own)
        self._queued = Gauge("deskmate_queue_length", "Work that is waiting or running", registry=own)
        self._oldest = Gauge(
            "deskmate_oldest_unanswered_seconds", "The longest that an accepted message has been waiting", registry=own
        )
        self._spent = Gauge("deskmate_month_spent_dollars", "Charged this month", registry=own)
        self._unconfirmed = Gauge("deskmate_month_unconfirmed_dollars", "Of that, unconfirmed", registry=own)
        self._budget = Gauge("deskmate_month_budget_dollars", "The month's budget", registry=own)

    def count(self, record: RunRecord) -> None:
        if record.status == "awaiting_approval":  # It is counted when it ends.
            return
        self._runs.labels(record.domain, record.status, record.stop_reason or "").inc()
        self._cost.labels(record.domain).inc(record.cost_usd)
        self._seconds.labels(record.domain).observe(record.seconds)
        for step in record.steps:
            self._steps.labels(record.domain, step.outcome).inc()

    def set_questions(self, totals: Mapping[tuple[str, str], int]) -> None:
        """By domain and by how they were answered. A total falls when a later run does better or worse."""
        self._questions.clear()
        for labels, total in totals.items():
            self._questions.labels(*labels).set(total)

    def exposition(self, queued: int, oldest: float, *, used: int, unconfirmed: int, budget: int) -> bytes:
        """The last three are the month's, in micro-dollars."""
        self._queued.set(queued)
        self._oldest.set(oldest)
        self._spent.set(used / MICROS)
        self._unconfirmed.set(unconfirmed / MICROS)
        self._budget.set(budget / MICROS)
        return generate_latest(self._registry)
