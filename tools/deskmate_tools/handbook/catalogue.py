"""Reads from the database which documents the handbook has now, whom they are for, and their passages."""

import re
import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import PurePosixPath
from urllib.parse import quote

from sqlalchemy import Connection, Engine, select
from sqlmodel import col, func

from deskmate_tools.handbook.changes import full_name
from deskmate_tools.handbook.corpus import DocumentKey
from deskmate_tools.handbook.passage import Audience, Passage
from deskmate_tools.handbook.tables import DocumentRow, LookalikeRow, PassageRow, RevisionRow, SourceRow

_BATCH = 200
_MOST_NAMED = 3
_IN_USE = ~col(SourceRow.needs_audience) & ~col(SourceRow.locked_out)


@dataclass(frozen=True)
class SourceTags(Audience):
    """They are put on a passage only as it is given out, so new tags hold at once and nothing is indexed again."""

    base_url: str | None = None
    lookalike: str | None = None

    def show(self, passage: Passage) -> Passage:
        url = self._address(passage)
        url = f"{url}#page={passage.page.split('–')[0]}" if url and passage.page else url
        tags = {"group": self.group, "country": self.country, "url": url, "lookalike": self.lookalike}
        return passage.model_copy(update=tags)

    def _address(self, passage: Passage) -> str | None:
        if passage.url and re.match("https?://", passage.url):
            return passage.url
        if not self.base_url:
            return None
        if "{stem}" not in self.base_url:
            return f"{self.base_url.rstrip('/')}/{quote(passage.document)}"
        if passage.url:
            return self.base_url.partition("{stem}")[0] + quote(passage.url.lstrip("/"))
        return self.base_url.replace("{stem}", quote(PurePosixPath(passage.document).with_suffix("").as_posix()))


@dataclass(frozen=True)
class Catalogue:
    revision: str | None
    documents: dict[DocumentKey, SourceTags]
    passage_count: int


def read_revision(engine: Engine) -> str | None:
    with engine.connect() as connection:
        return connection.scalar(select(col(RevisionRow.revision)))


def read_catalogue(engine: Engine) -> Catalogue:
    """A question waits for this, so it is one row for each source rather than for each document."""
    revision, separator = read_revision(engine), uuid.uuid4().hex
    listed = func.aggregate_strings(col(DocumentRow.text_digest) + " " + col(DocumentRow.path), separator)
    source = col(SourceRow.name), col(SourceRow.user_group), col(SourceRow.country), col(SourceRow.base_url)
    documents: dict[DocumentKey, SourceTags] = {}
    with engine.connect() as connection:
        in_use = select(*source, listed).join(DocumentRow).where(_IN_USE).group_by(*source)
        for name, *tags, entries in connection.execute(in_use):
            shared, parts = SourceTags(*tags), (entry.partition(" ") for entry in entries.split(separator))
            documents |= {DocumentKey(name, path, digest): shared for digest, _, path in parts}
        _remark_on_lookalikes(connection, documents)
        passages = select(func.count()).select_from(PassageRow)
        if withheld := connection.scalars(select(col(SourceRow.name)).where(~_IN_USE)).all():
            passages = passages.join(DocumentRow).where(col(DocumentRow.source).not_in(withheld))
        return Catalogue(revision, documents, connection.scalar(passages) or 0)


def _remark_on_lookalikes(connection: Connection, documents: dict[DocumentKey, SourceTags]) -> None:
    """A remark names only what every reader of its document may read."""
    if not (pairs := connection.execute(select(LookalikeRow).where(~col(LookalikeRow.both_kept))).all()):
        return
    keys, remarks = {key[:2]: key for key in documents}, defaultdict(list)
    for pair in pairs:
        first, second = keys.get((pair.first_source, pair.first_path)), keys.get((pair.second_source, pair.second_path))
        if first and second:
            for own, other, age in ((first, second, "newer"), (second, first, "older")):
                if documents[other].group in (None, documents[own].group):
                    name = other.path if other.source == own.source else full_name(other.source, other.path)
                    known = f"{age} than the similar document “{name}”"
                    remarks[own].append(known if pair.first_is_newer else f"similar to “{name}”, which may be newer")
    for key, own_remarks in remarks.items():
        # That there is a newer one matters most.
        named = sorted(own_remarks, key=lambda remark: (not remark.startswith("older"), remark))[:_MOST_NAMED]
        documents[key] = replace(documents[key], lookalike=", ".join(named))


def read_passages(engine: Engine, keys: Iterable[DocumentKey]) -> dict[DocumentKey, list[Passage]]:
    """Without their source's tags. A document that has changed again since is left out."""
    wanted = set(keys)
    found: dict[DocumentKey, list[Passage]] = defaultdict(list)
    key = col(DocumentRow.source), col(DocumentRow.path), col(DocumentRow.text_digest)
    shown = col(DocumentRow.title), col(DocumentRow.dated), col(DocumentRow.url)
    rows = select(*key, *shown, PassageRow).select_from(DocumentRow).join(PassageRow)
    for source, own in groupby(sorted(wanted), lambda one: one.source):
        paths = [one.path for one in own]
        for start in range(0, len(paths), _BATCH):
            batch = rows.where(key[0] == source, key[1].in_(paths[start : start + _BATCH]))
            with engine.connect() as connection:
                for row in connection.execute(batch.order_by(key[1], col(PassageRow.position))).mappings():
                    passage = Passage(document=row["path"], **row)
                    found[DocumentKey(source, row["path"], row["text_digest"])].append(passage)
    return {one: passages for one, passages in found.items() if one in wanted}
