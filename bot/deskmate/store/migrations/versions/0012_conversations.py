"""Runs' privacy flags become facts about their conversations. What a flag hid stays hidden."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

Record = dict[str, Any]
_BORROWED = timedelta(minutes=30)
_FLAGS = ("asker_only", "personal", "withheld", "words_removed", "restricted_to", "domains_seen")
_HANDBOOK_TOOLS = ("search_documents", "read_section")
_PERSONAL_TOOLS = ("leave_balance", "my_leave_requests", "who_is_out", "request_leave", "withdraw_leave")
_HEADING = re.compile(r"(?m)^\[\d+\] (.+?)(?: › .*)?$")
_run = sa.table("run", *map(sa.column, ("id", "started_at", "message", "thread")), sa.column("record", sa.JSON))
_case = sa.table("saved_case", *map(sa.column, ("run_id", "user_id", "question", "thread", "message")))


def upgrade() -> None:
    def text(name: str, **options: Any) -> sa.Column[str]:
        return sa.Column(name, sa.String(), nullable=False, **options)

    facts = op.create_table("thread_fact", *(text(name, primary_key=True) for name in ("thread", "kind", "value")))
    op.create_index("fact_by_kind", "thread_fact", ["kind", "value"])
    links = op.create_table("thread_link", text("thread", primary_key=True), text("conversation", index=True))
    op.create_table(
        "gap",
        sa.Column("run_id", sa.String(), sa.ForeignKey("run.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("n", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False, index=True),
        sa.Column("answered", sa.Boolean(), nullable=False),
    )
    op.execute(
        "INSERT INTO gap SELECT id, 0, started_at, false FROM run "
        "WHERE status = 'not_found' AND channel <> 'eval' AND NOT withheld"
    )
    for table, name in (("run", "message"), ("saved_case", "thread"), ("saved_case", "message")):
        op.add_column(table, text(name, server_default=""))
    op.add_column("note", sa.Column("blind", sa.Boolean(), nullable=False, server_default=sa.false()))
    for name in ("domain", "groups"):
        op.execute(f"ALTER TABLE citation DROP COLUMN {name}")

    connection = op.get_bind()
    found = _Conversations(connection)
    change = _run.update().where(_run.c.id == sa.bindparam("run_id"))
    for batch in _oldest_first(connection):
        changed = [{"run_id": record["run_id"], "new": found.convert(record)} for record in batch]
        values = [one | {"first": one["new"]["provenance"]["message"]} for one in changed]
        connection.execute(change.values(record=sa.bindparam("new"), message=sa.bindparam("first")), values)
    op.create_index("ix_run_message", "run", ["message"])
    for case_id, (thread, message) in found.case_origins().items():
        connection.execute(_case.update().where(_case.c.run_id == case_id).values(thread=thread, message=message))
    if rows := [dict(zip(("thread", "kind", "value"), fact, strict=True)) for fact in found.facts]:
        connection.execute(facts.insert(), rows)
    if rows := [{"thread": thread, "conversation": found.root(thread)} for thread in list(found.parents)]:
        connection.execute(links.insert(), rows)


def _oldest_first(connection: sa.Connection) -> Iterator[list[Record]]:
    ids = connection.scalars(sa.select(_run.c.id).order_by(_run.c.started_at)).all()
    for start in range(0, len(ids), 500):
        batch = sa.select(_run.c.record).where(_run.c.id.in_(ids[start : start + 500])).order_by(_run.c.started_at)
        yield list(connection.scalars(batch))


class _Conversations:
    def __init__(self, connection: sa.Connection) -> None:
        self.facts: set[tuple[str, str, str]] = set()
        self.parents: dict[str, str] = {}
        self._cases = connection.execute(sa.select(_case.c.run_id, _case.c.user_id, _case.c.question)).all()
        self._case_of = {case.question: case.run_id for case in self._cases}
        self._origins: dict[str, tuple[str, str]] = {}
        self._first_of: dict[tuple[str, str, int], str] = {}
        self._askers: dict[str, set[str]] = defaultdict(set)
        self._lately: dict[str, list[tuple[datetime, str]]] = defaultdict(list)
        self._begun: set[str] = set()
        self._replays: list[tuple[str, str]] = []
        self._moved: dict[tuple[str, str], str] = {}
        self._documents: dict[str, list[Any]] = defaultdict(list)
        listed = "SELECT title, source, path, user_group FROM handbook_document JOIN handbook_source ON name = source"
        for row in connection.execute(sa.text(listed)):
            self._documents[row.title].append(row)

    def convert(self, record: Record) -> Record:
        flags = {name: record.pop(name, None) for name in _FLAGS}
        thread, user, is_dm = record["thread"], record["user"], record["channel"].startswith("D")
        is_report = bool(flags["withheld"] or record.get("concern"))
        used_records = any(step["tool"] in _PERSONAL_TOOLS for step in record["steps"]) and record["channel"] != "eval"
        marks = {
            "dm": is_dm,
            "personal": flags["asker_only"] or flags["personal"] or record.get("moved_to_dm") or used_records,
            "report": is_report,
            "kept_out": flags["words_removed"],
        }
        if is_report:
            record["routing"]["by"] = "sensitive"
        if flags["words_removed"]:
            record["goal"] = record["gist"] = ""
        message = self._message(record)
        origin: Record = {
            "message": message,
            "others": sorted(self._askers[thread] - {user}),
            "domains": sorted({*(flags["domains_seen"] or ()), record["domain"]} - {"none"}),
            "groups": flags["restricted_to"] or [],
            "documents": self._seen(record, flags["restricted_to"] or []),
            "marks": [mark for mark, holds in marks.items() if holds],
            "knew_asker": is_dm,  # It was not noted, so it cannot be ruled out.
        }
        self._origins[record["run_id"]] = thread, message
        self._askers[thread].add(user)
        self._link(record, is_dm=is_dm, is_report=is_report)
        self.facts |= {(thread, mark, message if mark == "report" else "") for mark in origin["marks"]}
        for kind, name in (("domain", "domains"), ("group", "groups"), ("person", "others")):
            self.facts |= {(thread, kind, value) for value in origin[name]}
        self.facts |= {(thread, "document", json.dumps(document)) for document in origin["documents"]}
        return record | {"provenance": origin}

    def case_origins(self) -> dict[str, tuple[str, str]]:
        """A case whose run has gone may have come from a DM, so it counts as one."""
        origins = {}
        for case in (case for case in self._cases if case.user_id):
            if case.run_id not in self._origins and case.user_id[0] in "UW":
                self._origins[case.run_id] = f"case:{case.run_id}", case.run_id
                self.facts.add((f"case:{case.run_id}", "dm", ""))
            if case.run_id in self._origins:
                origins[case.run_id] = self._origins[case.run_id]
        for thread, case_id in self._replays:
            if case_id in origins:
                self._join(thread, origins[case_id][0])
        return origins

    def root(self, thread: str) -> str:
        while (parent := self.parents.setdefault(thread, thread)) != thread:
            self.parents[thread] = self.parents[parent]
            thread = parent
        return thread

    def _join(self, thread: str, other: str) -> None:
        if thread != other:
            self.parents[self.root(thread)] = self.root(other)

    def _message(self, record: Record) -> str:
        """Handing on, and taking an offer, repeat a question in its thread."""
        if record.get("handed_from") in self._origins:
            return self._origins[record["handed_from"]][1]
        same = record["thread"], record["user"], hash(record["goal"] or record["run_id"])
        return self._first_of.setdefault(same, record["run_id"])

    def _link(self, record: Record, *, is_dm: bool, is_report: bool) -> None:
        thread, user, started = record["thread"], record["user"], datetime.fromisoformat(record["started_at"])
        if record["channel"] == "eval" and record["goal"] in self._case_of:
            self._replays.append((thread, self._case_of[record["goal"]]))
        if record.get("moved_to_dm"):
            self._moved[user, record["goal"]] = thread
        if is_dm:
            self._join(thread, self._moved.pop((user, record["goal"]), thread))
        if is_dm or is_report:
            recent = self._lately[user] = [one for one in self._lately[user] if started - one[0] <= _BORROWED]
            for _started, other in recent if is_dm and thread not in self._begun else ():
                self._join(thread, other)
            recent.append((started, thread))
            self._begun.add(thread)

    def _seen(self, record: Record, groups: list[str]) -> list[list[str]]:
        """Only titles were kept. Of two documents with one title, it saw the one that it was allowed to."""
        results = (step["result"] for step in record["steps"] if step["tool"] in _HANDBOOK_TOOLS)
        seen = []
        for title in sorted({title for result in results for title in _HEADING.findall(result)}):
            allowed = [row for row in self._documents[title] if row.user_group in (None, *groups)]
            seen += [[row.source, row.path, title] for row in allowed] or [["", "", title]]
        return seen
