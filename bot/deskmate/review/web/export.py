"""Runs as CSV or JSON, a piece at a time."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from itertools import islice

from deskmate.review.annotations import note_line
from deskmate.review.listing import Listed
from deskmate_tools.text import spreadsheet_cell

_COLUMNS = (
    "run_id started_at domain status stop_reason person question answer steps wasted_steps cost_usd seconds model "
    "prompt_version thumbs_up thumbs_down comments notes handled"
).split()
_PIECE = 100


def as_csv(runs: Iterable[Listed]) -> Iterator[str]:
    yield "\ufeff" + ",".join(_COLUMNS) + "\r\n"  # Without the mark, Excel does not read it as UTF-8.
    for piece in _pieces(runs):
        csv.writer(text := io.StringIO()).writerows([spreadsheet_cell(cell) for cell in _cells(one)] for one in piece)
        yield text.getvalue()


def as_json(runs: Iterable[Listed]) -> Iterator[str]:
    yield "["
    for number, piece in enumerate(_pieces(runs)):
        yield ("," if number else "") + ",".join(f"\n{json.dumps(_whole(one))}" for one in piece)
    yield "\n]\n"


def _pieces(runs: Iterable[Listed]) -> Iterator[list[Listed]]:
    rest = iter(runs)
    return iter(lambda: list(islice(rest, _PIECE)), [])


def _whole(run: Listed) -> dict[str, object]:
    return run.record.as_json() | {
        "handled": run.handled,
        "feedback": [{"good": one.good, "comment": one.comment} for one in run.feedback],
        "review_notes": [note_line(note) for note in run.notes],
    }


def _cells(run: Listed) -> list[object]:
    record = run.record
    return [
        record.run_id,
        record.started_at.isoformat(timespec="seconds"),
        record.domain,
        record.status,
        record.stop_reason,
        record.user_name or record.user,
        record.goal,
        record.answer,
        len(record.steps),
        sum(step.waste is not None for step in record.steps),
        f"{record.cost_usd:.6f}",
        record.seconds,
        record.model,
        record.prompt_version,
        sum(one.good for one in run.feedback),
        sum(not one.good for one in run.feedback),
        "\n".join(one.comment for one in run.feedback if one.comment),
        "\n".join(map(note_line, run.notes)),
        "yes" if run.handled else "no",
    ]
