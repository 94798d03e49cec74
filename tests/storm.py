"""Sends messages to real processes while everything around them fails, and then counts what came back.

The seed fixes the messages, the faults' odds and the moments of the kills. How they interleave is up to the machine.
"""

import asyncio
import random
import time
from collections import Counter
from dataclasses import dataclass, field

import httpx
from sqlalchemy import text

from deskmate.ids import derived_id
from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate.store.ledger import Ledger
from deskmate.store.runs import RunStore
from tests import outages, processes
from tests.scripts import LEAVE, LEAVE_ANSWER
from tests.standins.judge import ruling
from tests.standins.model import Reply, call, hung
from tests.standins.people import AT_BOT, controls, until

PASS_ON = "Please ask the People team about my annual leave"
THREAD_BUDGET = 0.04
SETTINGS = {
    "embedding_model": "none",
    "people_channel": "CTEAM",
    "messages_per_minute": 10_000,
    "limits__model_timeout": 3,
    "limits__thread_cost": THREAD_BUDGET,
    "limits__max_tokens": 300,
    "channels__CGEN__domain": "hr",
}
_FAULTS = [429, 500, "done-then-500", "done-then-drop"]
_HANGS = ["hang", "done-then-hang"]
_THREAD_LENGTH = 4


@dataclass
class Storm:
    slack: object
    people: object
    model: object
    seed: int
    replicas: int = 1
    restart_database: object = None
    stderr: object = None
    outage_seconds: dict = field(default_factory=dict)
    """By name: "full disk", "Slack down" and "held write lock". Each comes once, in one of the first rounds."""
    hung_posts: float = 0
    """The share of posts that get no reply, whether or not Slack took them."""
    faults: list = field(default_factory=list)
    threads: dict = field(default_factory=dict)
    billed: Counter = field(default_factory=Counter)
    injected: Counter = field(default_factory=Counter)

    async def run(self, messages, kills):
        """Returns figures. Whatever was lost, doubled, out of order or overspent is under "faults"."""
        with open_database(load_settings()) as self._engine:
            return await self._run(messages, kills)

    async def _run(self, messages, kills):
        self.random, self._approved, self._wants_post, self._next_look = random.Random(self.seed), set(), False, 0
        self._faults = random.Random(self.seed + 1)
        self.slack.chaos, self.model.delay = self._slack_fault, 0.2
        self.model.script(then=self._model_reply)
        self.model.judge.script(then=lambda request: self._billed_to_its_thread(Reply(ruling(request.last)), request))
        self._processes = [processes.start(self.stderr) for _ in range(self.replicas)]
        start, approving = time.monotonic(), asyncio.create_task(self._approve())
        try:
            await until(lambda: self.slack.connections == self.replicas)
            rounds = [range(n, messages // _THREAD_LENGTH, kills + 1) for n in range(kills + 1)]
            for number, threads in enumerate(rounds):
                await (self._disaster(number, threads) if number < kills else self._start(threads))
            await until(lambda: approving.result() if approving.done() else self._all_done(), seconds=120 + messages)
            await asyncio.sleep(1)  # For a double to show.
        finally:
            approving.cancel()
            for process in self._processes:
                processes.kill(process)
        return self._tally() | {"seconds": round(time.monotonic() - start), "injected": dict(self.injected)}

    def _start(self, threads):
        return asyncio.gather(*map(self._converse, threads))

    async def _converse(self, number):
        sent = []
        for turn in range(_THREAD_LENGTH):
            question = PASS_ON if (number + turn) % 7 == 0 else LEAVE
            event = self.people.event(f"{AT_BOT} {question} (thread {number})", thread=sent[0] if sent else None)
            while await self.people.deliver(event) is None:  # As Slack would, until it is acknowledged.
                await asyncio.sleep(0.5)
            sent.append(event["ts"])
            self.threads[number] = sent
            await self.people.deliver(event | {"type": "app_mention"}, retry=1)
            self.injected["duplicate"] += 1

    async def _disaster(self, number, threads):
        # Each thread is sure to call the model once, but its budget may refuse the rest.
        target = len(self.model.requests) + self.random.randint(1, len(threads) - 1)
        early = self._start(threads[:-1])
        await until(lambda: len(self.model.requests) >= target, seconds=300)
        if number < len(self.outage_seconds):
            await self._outage(*list(self.outage_seconds.items())[number])
            await early
            await until(self._all_done, seconds=300)  # With no restart to help.
        if number % 4 == 1:
            self.slack.disconnect()
            self.injected["disconnect"] += 1
            await asyncio.sleep(self.random.random())
        if self.restart_database and number % 5 == 0:
            await asyncio.to_thread(self.restart_database)
            self.injected["database restart"] += 1
            await asyncio.sleep(3 * self.random.random())
        # The early threads may all be answered by now, so one is kept back for the kill to hit.
        self._wants_post = number % 2 == 0  # Slack has the answer, and the bot will never hear so.
        calls, late = len(self.model.requests), self._start(threads[-1:])
        await until(lambda: not self._wants_post and len(self.model.requests) > calls, seconds=300)
        victim = self.random.randrange(self.replicas)
        processes.kill(self._processes[victim])
        self._processes[victim] = processes.start(self.stderr)
        self.injected["kill"] += 1
        await asyncio.to_thread(processes.address, self._processes[victim])
        await asyncio.gather(early, late)

    async def _outage(self, name, seconds):
        address = await asyncio.to_thread(processes.address, self._processes[0])
        outage = {
            "full disk": outages.full_disk(self._processes[0].pid),
            "Slack down": outages.slack_down(self.slack),
            "held write lock": outages.held_write_lock(),
        }[name]
        self.injected[name] += 1
        async with httpx.AsyncClient(timeout=30) as http:
            with outage:
                end = time.monotonic() + seconds
                while time.monotonic() < end:
                    await asyncio.sleep(min(5, seconds))
                    if (await http.get(f"{address}/readyz")).status_code != 503:
                        self.faults.append(f"/readyz missed the outage: {name}")

    def _slack_fault(self, method, arguments):
        if self._wants_post and method == "chat.postMessage" and ":answer:" in _key(arguments):
            self._wants_post = False
            return "done-then-hang"
        # Few posts are referrals, and those are the ones that a hang must not lose.
        odds = self.hung_posts * (10 if _key(arguments).endswith(":referral") else 1)
        if odds and method == "chat.postMessage" and self._faults.random() < odds:
            self.injected[f"Slack {(fault := self._faults.choice(_HANGS))}"] += 1
            return fault
        if method.startswith(("auth", "apps")) or self._faults.random() > 0.04:
            return None
        self.injected[f"Slack {(fault := self._faults.choice(_FAULTS))}"] += 1
        return fault

    def _model_reply(self, request):
        question = request.text.rpartition("Question: ")[2].partition("\n")[0]
        if self._faults.random() < 0.04:
            self.injected["model time-out"] += 1
            reply = hung()
        elif request["messages"][-1]["role"] == "tool":
            reply = Reply("Sent.")
        else:
            reply = call("ask_hr", message=question) if PASS_ON in question else Reply(LEAVE_ANSWER(request))
        reply.output_tokens = 300
        return self._billed_to_its_thread(reply, request)

    def _billed_to_its_thread(self, reply, request):
        question = request.text.rpartition("Question: ")[2].partition("\n")[0]
        reply.on_billed = lambda micros: self.billed.update({int(question.rpartition(" ")[2][:-1]): micros})
        return reply

    async def _approve(self):
        while True:
            for message in self._proposals():
                self._approved.add(controls(message)["Send"]["value"])
                try:
                    await self.people.press(message, "Send", times=2)
                except AssertionError:  # Not acknowledged, so the person clicks again.
                    continue
            await asyncio.sleep(2)

    def _proposals(self):
        """Copies, because the bot takes the buttons away while they are being looked at."""
        return [message for message in map(dict, self.slack.messages[:]) if "Send" in controls(message)]

    def _replies(self):
        """For each message and each approval: the key of its posts, and its thread."""
        runs = {derived_id(f"{ts}:CGEN"): sent[0] for sent in self.threads.values() for ts in sent}
        asked = {controls(message)["Send"]["value"] for message in self._proposals()}
        return runs, {one: runs[one.partition("-")[0]] for one in self._approved | asked}

    def _counts(self):
        posts = Counter(_key(message) for message in self.slack.messages)
        files = Counter(file["name"] for message in self.slack.messages for file in message.get("files", []))
        runs, approvals = self._replies()
        unanswered = self._past_the_cap()
        with self._engine.connect() as connection:
            # If the model fails before it has read a message that may be personal, the reply comes with no log.
            withheld = connection.scalars(text("SELECT id FROM run WHERE withheld"))
            files.update(f"deskmate-run-{run_id}.txt" for run_id in withheld)
        return {
            key: (posts[f"{key}:answer:1"], files[f"deskmate-run-{key}.txt"] + posts[f"{key}:log-text:1"])
            for key in runs | approvals
            if key not in unanswered
        }

    def _past_the_cap(self):
        """The runs that a thread's budget refused after it had refused one. They get a private reminder."""
        with self._engine.connect() as connection:
            stopped = connection.execute(
                text("SELECT id FROM run WHERE stop_reason = 'thread_cost' ORDER BY started_at")
            )
            records = [RunStore(self._engine).get(run_id) for (run_id,) in stopped]
        refused = [record for record in records if not record.model_calls and not record.approval]
        first = {record.thread: record.run_id for record in reversed(refused)}
        return {record.run_id for record in refused} - set(first.values())

    def _all_done(self):
        if time.monotonic() < self._next_look:
            return False
        start, is_done = time.monotonic(), all(all(counts) for counts in self._counts().values())
        # Counting starves the stand-ins, which share this process, so it gets a tenth of the time at most.
        self._next_look = time.monotonic() + max(1, 9 * (time.monotonic() - start))
        return is_done

    def _tally(self):
        runs, approvals = self._replies()
        keys = [_key(message) for message in self.slack.messages]
        counts, faults = self._counts(), self.faults
        faults += [f"{key}: {found} replies and logs" for key, found in counts.items() if found != (1, 1)]
        faults += [f"{key} was posted {times} times" for key, times in Counter(keys).items() if key and times > 1]
        faults += [f"{key} was left" for key in keys if key.endswith(":progress")]
        ledger, records = Ledger(self._engine), list(RunStore(self._engine).newest())
        for number, sent in self.threads.items():
            asked = [derived_id(f"{ts}:CGEN") for ts in sent]
            positions = [keys.index(f"{run_id}:answer:1") for run_id in asked if run_id in counts]
            charged = ledger.used(f"thread:CGEN:{sent[0]}")
            if positions != sorted(positions):
                faults.append(f"thread {number} was answered out of order")
            if not self.billed[number] <= charged <= THREAD_BUDGET * 1e6:
                faults.append(f"thread {number} was billed {self.billed[number]} and charged {charged}")
        faults += [f"run {record.run_id} failed" for record in records if record.status == "failed"]
        acts = sum(key.endswith(":referral") for key in keys)
        if acts != len(approvals):
            faults.append(f"{acts} acts for {len(approvals)} approvals")
        statuses = Counter(
            record.status + (f":{record.stop_reason}" if record.stop_reason else "") for record in records
        )
        return {"messages": len(runs), "acts": acts, "statuses": dict(statuses), "faults": faults}


def _key(message):
    return message.get("metadata", {}).get("event_payload", {}).get("key", "")
