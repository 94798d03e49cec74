"""Plays random sequences of what people can do, and after each action searches every surface as every reader.

Each text holds a marker of its own. `Company` keeps its own account of who may see each one, and shares no code with
the product's rule. A new feature adds its actions to `Company`. SEEDS="2 3" plays other sequences.
"""

import asyncio
import base64
import itertools
import json
import os
import random
import re
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field

import pytest
from sqlalchemy import MetaData, select

from deskmate.runtime.history import queue_schema
from deskmate_tools.handbook import Sources, Tags
from tests.bot.review.conftest import Browser
from tests.standins.model import call
from tests.standins.people import AT_BOT, controls, words

STAFF = {"UANN": "Ann Archer", "UBOB": "Bob Baker"}
TEAM_MEMBER, MANAGERS = "UTEAM", "SMANAGERS"
NAMES = STAFF | {TEAM_MEMBER: "Tess Quillfeather"}
IN_THE_SOURCE = "zqsource"
PAGES = ("/", "/?show=threads", "/export.json", "/export.csv", "/unanswered", "/waiting", "/test-set", "/overview")


@dataclass(frozen=True)
class Reader:
    id: str
    in_group: bool
    reviews_travel: bool = True


READERS = [Reader("UADMIN", in_group=False), Reader("UBOSS", in_group=True), Reader("UHR", True, reviews_travel=False)]


@dataclass(eq=False)
class Thread:
    channel: str
    ts: str
    said: list = field(default_factory=list)
    """Its messages to the bot."""
    linked: set = field(default_factory=set)
    personal: bool = False
    has_travel: bool = False
    erased_from: bool = False

    @property
    def conversation(self):
        found, left = set(), [self]
        while left:
            found.add(thread := left.pop())
            left += thread.linked - found
        return found


@dataclass(eq=False)
class Text:
    marker: str
    author: str
    thread: Thread
    kind: str = "question"
    shared: bool = False
    removed: bool = False


def agent(request):
    """Repeats the marker of the question in its reply, and names a gap with a marker of its own."""
    if not request.tools:  # It is asked which message is meant.
        return "0" if "zq" in request.last.rpartition("The call:")[2] else "1"
    question = request.last.rpartition("Question: ")[2]
    if request["messages"][-1]["role"] == "tool":
        return "DONE"
    if "balance" in question:
        return call("leave_balance")
    if "my reports" in question:
        return call("my_team")
    if "tell my manager" in question:
        return call("tell_manager", message=question.splitlines()[0])
    if "unwell" in question:
        return call("personal_report", kind="crisis")
    if "getFlights" in request.tools:
        return "Which city do you mean?"
    if "Bicycles" not in request.text:
        return "NOT_FOUND"
    marker = "".join(re.findall(r"zq[a-z]+", question)[:1])
    gap = f"\nGAP: Is there a rule on {marker.replace('zq', 'zg')}?" if marker else ""
    return f"The shed holds bicycles, {marker} {request.cite('Bicycles')}.{gap}"


class Company:
    def __init__(self, seed, bot, people, deskmate, configure, folder):
        self.chance, self.bot, self.people, self.slack = random.Random(seed), bot, people, people.slack
        self.deskmate, self.configure, self.folder = deskmate, configure, folder
        self.markers = ("zq" + "".join(letters) + "x" for letters in itertools.product("bcdfghjklm", repeat=3))
        self.threads, self.texts, self.restricted, self.review_dms = [], [], False, False
        self.done, self.browsers = [], {}

    # What people can do. An action that cannot be done yet returns False.

    async def ask(self, wording="What is our policy on bicycles, {}?", channel=None, user=None, **details):
        user = user or self.chance.choice(list(STAFF))
        channel = channel or self.chance.choice(["CGEN", f"D{user}"])
        before = [one for one in self.texts if one.thread.channel == channel and one.kind == "question"][-1:]
        thread = Thread(channel, "")
        text = await self._say(wording, user, thread, **details)
        self.threads.append(thread)
        if channel.startswith("D") and before and not before[0].removed and before[0].thread.ts:
            self._link(thread, before[0].thread)  # A new message in a DM borrows the last one's words.
        return text

    async def follow_up(self):
        if not self.threads:
            return False
        thread = self.chance.choice(self.threads)
        user = thread.channel[1:] if thread.channel.startswith("D") else self.chance.choice(list(STAFF))
        await self._say("And is the bicycle shed a benefit, {}?", user, thread)

    async def attach(self):
        user, marker = self.chance.choice(list(STAFF)), next(self.markers)
        file = self.slack.share(f"{marker}.md", b"# Notes\n\nMy bicycle is green.")
        text = await self.ask(channel=f"D{user}", user=user, files=[file], subtype="file_share")
        self.texts.append(Text(marker, user, text.thread, "file"))

    async def point_to_a_colleagues_message(self):
        author, caller = self.chance.sample(list(STAFF), 2)
        marker = next(self.markers)
        thread = Thread("CGEN", await self.people.say(f"What is our policy on bicycles, {marker}?", user=author))
        await self.people.say(f"{AT_BOT} ^", user=caller, thread=thread.ts)
        self.threads.append(thread)
        self.texts.append(text := Text(marker, author, thread))
        thread.said.append((text, caller))

    async def report(self):
        text = await self.ask(self.chance.choice(["My manager keeps harassing me, {}", "Is {} unwell for bicycles?"]))
        text.kind, text.thread.personal = "report", True
        text.thread.said.clear()

    async def run_an_errand(self):
        (await self.ask("What is my leave balance, {}?")).thread.personal = True

    async def look_at_their_team(self):
        text = await self.ask("How much leave have my reports left, {}?", channel="DUBOB", user="UBOB")
        text.thread.personal = True
        text.thread.said.clear()

    async def tell_their_manager(self):
        (
            await self.ask("Please tell my manager about my leave, {}", channel="DUANN", user="UANN")
        ).thread.personal = True
        await self.bot.idle()
        await self._press("Send")

    async def reroute(self):
        if not (found := await self._press("Wrong topic? Ask travel instead")):
            return False
        found.thread.has_travel = True

    async def hand_off(self):
        return bool(await self._press("Ask the People team"))

    async def approve(self):
        return bool(await self._press("Send"))

    async def reply_as_the_team(self):
        sent = [one for one in self.slack.messages if one["channel"] == "CTEAM" and "Reply" in controls(one)]
        about = [(one, text) for one in sent for text in self.texts if text.marker in one["text"] and not text.removed]
        if not about:
            return False
        message, question = self.chance.choice(about)
        await self.people.press(message, "Reply", user=TEAM_MEMBER)
        await self.people.submit({"text": f"Yes, {(marker := next(self.markers))}"}, user=TEAM_MEMBER)
        self.texts.append(Text(marker, TEAM_MEMBER, question.thread, "reply"))

    async def keep_out(self):
        if not (found := await self._press("Keep this out of review")):
            return False
        found.thread.personal = found.removed = True

    async def share(self):
        if not (found := await self._press("👎 Not helpful", in_a_dm=True)):
            return False
        await self.people.submit({"comment": "", "share": "yes"}, user=found.author)
        for text in (one for thread in found.thread.conversation for one in self.texts if one.thread is thread):
            text.shared = True  # The form warns that its steps can quote the earlier messages.

    async def add_to_the_test_set(self):
        browser = self.browsers[READERS[1]]
        if not (ids := await browser.ids()):
            return False
        await browser.send_form(f"/runs/{self.chance.choice(ids)}/test", text="the shed")

    async def restrict(self):
        if self.restricted:
            return False
        sources = Sources(self.bot.app.engine)
        await asyncio.to_thread(sources.apply, sources.preview(self.folder / "bicycles.md", Tags(user_group=MANAGERS)))
        await self.people.deliver({"type": "subteam_members_changed", "channel": "", "ts": self.slack.next_ts()})
        self.began_before_the_restriction = {text.thread for text in self.texts}
        self.restricted = True

    async def change_a_setting(self):
        self.review_dms = self.bot.app.settings.review_dms = not self.review_dms
        self.configure(review_dms=self.review_dms)

    async def erase(self, user=None):
        user = user or self.chance.choice(list(NAMES))
        erasure = await asyncio.to_thread(self.deskmate, "erase", user)
        assert erasure.code == 0, erasure.out
        stored = await asyncio.to_thread(everything_stored, self.bot.app.engine)
        theirs = [text for text in self.texts if text.author == user]
        assert [word for word in [NAMES[user], *(text.marker for text in theirs)] if word in stored] == []
        assert re.findall(rf".{{0,60}}\b{user}\b.{{0,60}}", stored) == []
        for thread in self.threads:
            if any(text.thread is thread for text in theirs) or any(who == user for _, who in thread.said):
                thread.erased_from = True
            thread.said = [(text, who) for text, who in thread.said if user not in (who, text.author)]
        for text in theirs:
            text.removed = True
        self.threads = [thread for thread in self.threads if not thread.erased_from]

    async def _say(self, wording, user, thread, **details):
        marker = next(self.markers)
        message = f"{AT_BOT} {wording.format(marker)}"
        ts = await self.people.say(message, user=user, channel=thread.channel, thread=thread.ts or None, **details)
        thread.ts = thread.ts or ts
        self.texts.append(text := Text(marker, user, thread))
        thread.said.append((text, user))
        return text

    async def _press(self, label, in_a_dm=False):
        """The asker clicks this under a reply that repeats their marker. Returns the text that it is about."""
        found = [
            (message, text, who)
            for thread in self.threads
            for text, who in thread.said
            for message in self.slack.thread(thread.ts)
            if not text.removed and (thread.channel.startswith("D") or not in_a_dm)
            if label in controls(message) and text.marker in message["text"]
        ]
        if not found:
            return None
        message, text, who = self.chance.choice(found)
        await self.people.press(message, label, user=who)
        return text

    def _link(self, one, other):
        one.linked.add(other)
        other.linked.add(one)

    # Who may see what.

    def gets_only_counts(self, reader, text):
        threads = text.thread.conversation
        return (
            any(thread.personal for thread in threads)
            or (any(thread.has_travel for thread in threads) and not reader.reviews_travel)
            or (self.restricted and not reader.in_group and bool(threads & self.began_before_the_restriction))
        )

    def is_secret(self, reader, text):
        is_private = text.thread.channel.startswith("D") and not (self.review_dms or text.shared)
        return text.removed or is_private or text.kind in ("report", "file") or self.gets_only_counts(reader, text)

    def is_open(self, reader, text):
        thread = text.thread
        return (
            thread.channel == "CGEN"
            and text.kind == "question"
            and not (thread.erased_from or self.is_secret(reader, text))
        )

    async def play(self, action, *arguments):
        if await getattr(self, action)(*arguments) is False:
            return
        self.done.append(action)
        await self.bot.idle()
        for reader in READERS:
            await self._check(reader)

    async def _check(self, reader):
        secrets = [text.marker for text in self.texts if self.is_secret(reader, text)]
        secrets += [text.marker.replace("zq", "zg") for text in self.texts if self.gets_only_counts(reader, text)]
        secrets += [IN_THE_SOURCE] if self.restricted and not reader.in_group else []
        surfaces = await self._surfaces(reader)
        for name, shown in surfaces.items():
            assert [word for word in secrets if word in shown] == [], f"{name} as {reader.id}, after {self.done}"
        for run in json.loads(surfaces["/export.json"]):
            is_named = run["user"] or run["user_name"] in STAFF.values()
            assert not is_named or run["channel"] == "CGEN", f"a DM's asker is named, after {self.done}"
        missing = [t.marker for t in self.texts if self.is_open(reader, t) and t.marker not in surfaces["/export.json"]]
        assert missing == [], f"withheld from {reader.id}, after {self.done}"
        for marker in self.chance.sample(secrets, min(2, len(secrets))):
            assert await self.browsers[reader].ids(q=marker) == [], f"search as {reader.id}, after {self.done}"

    async def _surfaces(self, reader):
        browser = self.browsers[reader]
        shown = {path: (await browser.get(path)).raise_for_status().text for path in PAGES}
        ids = [run["run_id"] for run in json.loads(shown["/export.json"])]
        for run_id in [*ids[:1], *self.chance.sample(ids, min(1, len(ids)))]:
            shown[run_id] = (await browser.get(f"/runs/{run_id}")).raise_for_status().text
        shown["the App Home"] = words(await self.people.home(reader.id))
        if self.threads:
            thread = self.chance.choice(self.threads)
            runs = await self.people.shortcut("review_thread", thread.channel, thread.ts, user=reader.id)
            shown["a thread's runs in Slack"] = words(runs)
            if "Open" in controls(runs):
                await self.people.press(runs, "Open", user=reader.id)
                shown["a run in Slack"] = words(self.slack.modals[-1])
        if reader.reviews_travel:  # The terminal reviews every domain.
            flags = ["--group", MANAGERS] if reader.in_group else []
            listed = await asyncio.to_thread(self.deskmate, "runs", "list", "--json", "--limit", 999, *flags)
            shown["runs list"] = listed.out
        return shown


def everything_stored(engine):
    """Every table as text, with what is encoded in it."""
    values = []
    with engine.connect() as connection:
        for schema in {None, queue_schema(engine)}:
            (tables := MetaData(schema=schema)).reflect(connection)
            for table in tables.tables.values():
                values += [value for row in connection.execute(select(table)) for value in row]
    for value in [value for value in values if isinstance(value, str)]:
        with suppress(ValueError):
            values.append(base64.b64decode(value, validate=True))
    return "\n".join(map(str, values))


@pytest.fixture
async def company(request, bot, people, slack, model, deskmate, configure, tmp_path):
    configure(people_channel="CTEAM", domains__hr__reviewers="UHR", messages_per_minute=999)
    configure(limits__thread_steps=999, limits__thread_cost=99, limits__user_cost=99)
    for user, name in (NAMES | {"UBOSS": "Bo Boss", "UHR": "Hana Hr"}).items():
        details = {"real_name": name, "profile": {"email": f"{user.lower()}@example.com"}, "is_admin": user == "UBOSS"}
        slack.users[user] = slack.users["UANN"] | details
    slack.groups[MANAGERS] = ["UBOSS", "UHR", *STAFF]
    slack.channels["CTEAM"]["members"] = [TEAM_MEMBER]
    (tmp_path / "bicycles.md").write_text(f"# Bicycles\n\nThe shed holds bicycles, by the {IN_THE_SOURCE} gate.")
    (tmp_path / "leave.md").write_text("# Leave\n\nYour leave balance is in the directory.")
    (tmp_path / "people.csv").write_text(
        "Email,Name,Manager,Annual leave balance\nuann@example.com,Ann Archer,ubob@example.com,7\n"
        "ubob@example.com,,,9\nc@d.example,,,1"
    )
    for command in (
        ("handbook", "add", "bicycles.md"),
        ("handbook", "add", "leave.md"),
        ("people", "import", "people.csv"),
    ):
        assert (await asyncio.to_thread(deskmate, *command)).code == 0
    model.route_to = "hr"
    model.script(then=agent)
    async with bot(sample=False) as app, AsyncExitStack() as stack:
        company = Company(int(request.param), bot, people, deskmate, configure, tmp_path)
        for reader in READERS:
            company.browsers[reader] = await stack.enter_async_context(Browser(bot.address))
            await company.browsers[reader].sign_in(app, reader.id)
        yield company


ACTIONS = {
    "ask": 4,
    "follow_up": 3,
    "attach": 1,
    "point_to_a_colleagues_message": 1,
    "report": 1,
    "run_an_errand": 1,
    "look_at_their_team": 0.5,
    "tell_their_manager": 0.5,
    "reroute": 2,
    "hand_off": 3,
    "approve": 4,
    "reply_as_the_team": 4,
    "keep_out": 1,
    "share": 2,
    "add_to_the_test_set": 2,
    "restrict": 0.6,
    "change_a_setting": 2,
    "erase": 0.7,
}


@pytest.mark.parametrize("company", os.environ.get("SEEDS", "1").split(), indirect=True)
async def test_no_reader_ever_sees_what_they_may_not(company):
    for action in ("tell_their_manager", "look_at_their_team"):
        await company.play(action)
    while len(company.done) < 25:
        await company.play(*company.chance.choices(list(ACTIONS), list(ACTIONS.values())))
    for user in company.chance.sample(list(NAMES), len(NAMES)):
        await company.play("erase", user)
