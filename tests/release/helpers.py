"""Looks at an old release's data from outside: through commands, pages and the database's file."""

import asyncio
import json
import sqlite3
import subprocess
import sys
from contextlib import asynccontextmanager, closing

import httpx

FLAGS = ("asker_only", "personal", "withheld", "words_removed", "domains_seen")


def run_script(path, *arguments):
    finished = subprocess.run([sys.executable, "-B", path, *arguments], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def only_what_was_there(new, old):
    """New keys are allowed. The privacy flags, which no doc showed, have become facts about the conversation."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: only_what_was_there(new.get(key, "(missing)"), old[key]) for key in old if key not in FLAGS}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(only_what_was_there, new, old))
    return new


def without_flags(run):
    return {key: value for key, value in run.items() if key not in FLAGS}


def in_a_dm(run):
    return run["channel"].startswith("D")


def assert_same_runs(now, before, *, may_be_hidden):
    """A run that may be hidden keeps its place and its cost. Any other reads as it did."""
    assert [run["run_id"] for run in now] == [run["run_id"] for run in before]
    for new, old in zip(now, before, strict=True):
        kept = {"cost_usd": old["cost_usd"]} if may_be_hidden(old, new) else old
        assert only_what_was_there(new, kept) == without_flags(kept), old["run_id"]


def assert_still_stored(home, runs):
    """In whatever table, as text or in JSON."""
    with closing(sqlite3.connect(home / "deskmate.db")) as database:
        stored = "\n".join(database.iterdump()).replace("''", "'")
    for text in (run[field] for run in runs for field in ("goal", "answer")):
        forms = [text, *(json.dumps(text, ensure_ascii=escaped)[1:-1] for escaped in (True, False))]
        assert any(form in stored for form in forms), text


def assert_same_passages(deskmate, searches, most=None):
    """Each query is a passage's text, which that reader could or could not see."""
    for search in searches.values():
        for old in search["printed"][:most]:
            found = deskmate("handbook", "search", old["query"], *search["flags"], "--json").json["passages"]
            before, now = ([passage["text"] for passage in passages] for passages in (old["passages"], found))
            assert (old["query"] in now) == (old["query"] in before), old["query"]


def texts_in(slack, channel):
    return [message["text"] for message in slack.messages if message["channel"] == channel]


@asynccontextmanager
async def console(deskmate, address, *flags):
    """A browser that has followed the link of `deskmate review`."""
    link = httpx.URL((await asyncio.to_thread(deskmate, "review", *flags)).out.strip())
    async with httpx.AsyncClient(base_url=address, follow_redirects=True) as browser:
        (await browser.get(link.raw_path.decode())).raise_for_status()
        yield browser
