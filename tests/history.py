"""Made-up past runs, for the review pages' tests and benchmark."""

import html
import random
import re
from datetime import UTC, datetime, timedelta

from deskmate.limits import Limits
from deskmate.record import Provenance, Route, RunRecord, Source, Step

PEOPLE = {"UANN": "Ann Archer", "UBOB": "Bob Baker", "UCHI": "Chidi Okafor", "UDEV": "Devi Rao"}
QUESTIONS = {
    "hr": [
        "How many days of annual leave do I get?",
        "Can I carry leave over?",
        "What is the hotel limit on work trips?",
    ],
    "travel": ["Plan my trip to Lisbon", "What's the forecast for Oslo this week?"],
    "writing": ["Draft an announcement about our parental leave"],
}


def words_of(response):
    """A page's text, without its markup."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def past_run(run_id, restricted_to=(), marks=(), **fields):
    marks = {*marks, *(["dm"] if fields.get("channel", "").startswith("D") else [])}
    step = {"agent": "hr", "args": {}, "outcome": "ok", "tokens": 0, "running_cost_usd": 0, "ms": 12}
    values = {
        "run_id": run_id,
        "thread": f"{fields.get('channel', 'CGEN')}:1700000000.{run_id}",
        "channel": "CGEN",
        "user": "UANN",
        "user_name": PEOPLE.get(fields.get("user", "UANN"), ""),
        "started_at": datetime.now(UTC),
        "goal": QUESTIONS["hr"][0],
        "domain": "hr",
        "routing": Route(domain=fields.get("domain", "hr"), by="sensitive" if "concern" in fields else "examples"),
        "mode": "agent",
        "model": "openai-chat:scripted",
        "sample": False,
        "status": "answered",
        "answer": "You get 14 working days [1].",
        "gist": "You get 14 working days.",
        "sources": [
            Source(n=1, document="leave.md", title="Leave", section="Annual", quote="You get 14 working days.")
        ],
        "model_calls": 1,
        "cost_usd": 0.002,
        "seconds": 1.4,
        "steps": [
            Step(
                n=1, tool="search_documents", result="A passage of the handbook. " * 150, summary="9 passages", **step
            ),
            Step(n=2, tool="reply", result="You get 14 working days [1].", summary="You get 14 working days.", **step),
        ],
        "provenance": Provenance(
            message=run_id,
            domains={fields.get("domain", "hr")},
            groups=restricted_to,
            marks=marks,
            documents=[("", "leave.md", "Leave")],
        ),
        "limits": Limits(),
        "thread_steps_left": 58,
        "thread_cost_left_usd": 0.998,
    }
    return RunRecord(**values | fields)


def busy_months(runs, days=90, seed=1):
    chance, now = random.Random(seed), datetime.now(UTC)
    for number in range(runs):
        [domain] = chance.choices(list(QUESTIONS), [7, 2, 1])
        [status] = chance.choices(["answered", "quoted", "needs_input", "stopped"], [20, 3, 2, 1])
        weight = {"hr": 1, "travel": 3, "writing": 4}[domain] * chance.uniform(0.7, 1.5)
        record = past_run(
            f"{number:016x}",
            thread=f"CGEN:1700000000.{number // 3:06d}",
            started_at=now - timedelta(days=days * (number // 3 * 3 + 1) / runs, seconds=number % 3),
            user=chance.choice(list(PEOPLE)),
            goal=chance.choice(QUESTIONS[domain]),
            domain=domain,
            status=status,
            stop_reason="steps" if status == "stopped" else None,
            cost_usd=round(0.002 * weight, 6),
            seconds=round(1.4 * weight, 2),
        )
        record.steps += [record.steps[0].model_copy(update={"n": n}) for n in range(3, 2 + round(weight * 0.7))]
        yield record
