"""Searches the runs' questions with the database's own text index: FTS5 in SQLite, and GIN in PostgreSQL.

Code cuts the text into words, so both find the same runs. Triggers keep the index in step with `run_text`.
"""

import re

from sqlalchemy import ColumnElement, Connection, Engine, and_, false, or_, text
from sqlmodel import col, exists, select

from deskmate.store.name_mask import MASK, UNSPACED
from deskmate.store.review_tables import RunTextRow
from deskmate.store.tables import RunRow
from deskmate.tuning import tuning
from deskmate_tools.text import fold

_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
_LONGEST_WORD = 60
_RUN_ID = re.compile(r"(?:deskmate-run-)?([0-9a-f]{6,16})(?:\.txt)?")
_FIND = {
    "sqlite": "SELECT run_id FROM text_index JOIN run_text ON run_text.id = text_index.rowid "
    "WHERE text_index MATCH :query AND {patterns} LIMIT :most",
    "postgresql": "WITH found AS MATERIALIZED (SELECT run_id, words FROM run_text "
    "WHERE array_to_tsvector(string_to_array(btrim(words), ' ')) @@ CAST(:query AS tsquery)) "
    "SELECT run_id FROM found AS run_text WHERE {patterns} LIMIT :most",
}


def searchable(question: str) -> str:
    """Its words without case or accents, each between spaces. In Japanese and Chinese, each letter is a word."""
    return f" {' '.join(_words(question.replace(MASK, ' ')))} "


class Search:
    """A query: words or their starts, "quoted phrases", or a run's id. All of its parts must match."""

    def __init__(self, engine: Engine, query: str) -> None:
        parts = re.findall(r'["“„«]([^"“”«»]*)["“”»]|(\S+)', query)
        phrases = [(words, bool(quoted)) for quoted, bare in parts if (words := _words(quoted or bare))]
        self._patterns = [f" {' '.join(words)}{' ' if exact else ''}" for words, exact in phrases]
        self._found = _find(engine, self._patterns) if phrases else []
        typed = re.findall(r"[\w-]+(?:\.txt)?", query)
        ids = [found[1] for one in typed if (found := _RUN_ID.fullmatch(one.lower()))]
        named = col(RunRow.id) == "".join(typed[:1]) if len(typed) == 1 else false()
        if ids and len(ids) == len(typed):
            named = or_(*(col(RunRow.id).between(one.ljust(16, "0"), one.ljust(16, "f")) for one in ids))
        with engine.connect() as connection:
            self.ids = list(connection.scalars(select(RunRow.id).where(named).limit(tuning.rare_word_rows)))
        """The runs that the query names by their id."""

    def matches(self, run_id: ColumnElement[str]) -> ColumnElement[bool]:
        if self.ids:
            return run_id.in_(self.ids)
        if len(self._found) <= tuning.rare_word_rows:
            return run_id.in_(self._found)
        has_words = and_(*(col(RunTextRow.words).contains(pattern) for pattern in self._patterns))
        return exists().where(col(RunTextRow.run_id) == run_id, has_words).correlate_except(RunTextRow)


def drop_deleted_words(connection: Connection) -> None:
    """FTS5 only marks a deleted row's words, so they stay in the file until its index is built again."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("INSERT INTO text_index(text_index) VALUES ('rebuild')")


def _words(typed: str) -> list[str]:
    return [word[:_LONGEST_WORD] for word in _WORD.findall(fold(typed).translate(_UNDECOMPOSED))]


def _find(engine: Engine, patterns: list[str]) -> list[str]:
    """The index finds the words, and the patterns check their order. They hold only letters, digits and spaces."""
    dialect, words = engine.dialect.name, {word for pattern in patterns for word in pattern.split()}
    query = " ".join(f'"{w}"*' for w in words) if dialect == "sqlite" else " & ".join(f"'{w}':*" for w in words)
    likes = {f"like{number}": f"%{pattern}%" for number, pattern in enumerate(patterns)}
    statement = _FIND[dialect].format(patterns=" AND ".join(f"run_text.words LIKE :{name}" for name in likes))
    with engine.connect() as connection:
        return list(connection.scalars(text(statement), likes | {"query": query, "most": tuning.rare_word_rows + 1}))
