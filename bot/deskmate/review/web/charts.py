"""Works out the charts' geometry. The template draws it as SVG."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from deskmate.limits import MICROS
from deskmate.review.wording import ANSWERED, subject_name
from deskmate.store.tables import DailyQuestionsRow, DailyTotalRow

LEFT, RIGHT, TOP, BOTTOM = 52, 472, 10, 170
_COLOURS = 6
_MOST_DATES = 4


@dataclass(frozen=True)
class Mark:
    day: date
    text: str
    x: float
    y: float
    height: float


@dataclass(frozen=True)
class Series:
    name: str
    colour: str
    marks: list[Mark]


@dataclass(frozen=True)
class Chart:
    title: str
    stacked: bool
    series: list[Series]
    bar_width: float
    levels: list[tuple[float, str]]
    dates: list[tuple[float, date]]

    @property
    def table(self) -> list[tuple[date, list[str]]]:
        cells = [{mark.day: mark.text for mark in series.marks} for series in self.series]
        days = sorted({day for column in cells for day in column}, reverse=True)
        return [(day, [column.get(day, "") for column in cells]) for day in days]


def charts(
    totals: Sequence[DailyTotalRow],
    questions: Sequence[DailyQuestionsRow],
    period: Sequence[date],
    domains: Sequence[str],
) -> list[Chart]:
    # A domain keeps its colour whichever others are shown.
    by_subject = {subject_name(name): f"c{number % _COLOURS}" for number, name in enumerate(domains)}
    by_subject |= {subject_name(row.domain): "other" for row in totals if row.domain not in domains}
    by_outcome = {words: answered for answered, words in ANSWERED.items()}
    outcomes = _sums((ANSWERED[row.answered], row.day, row.questions) for row in questions)
    subjects = _sums((subject_name(row.domain), row.day, row.questions) for row in questions)
    spent = _sums((subject_name(row.domain), row.day, row.cost_micros / MICROS) for row in totals)
    seconds = _sums((subject_name(row.domain), row.day, row.millis / 1000) for row in totals)
    replies = _sums((subject_name(row.domain), row.day, row.runs) for row in totals)
    waits = {key: seconds[key] / replies[key] for key in seconds}
    return [
        _draw("Questions a day, by outcome", outcomes, by_outcome, period, "{}", stacked=True),
        _draw("Questions a day, by subject", subjects, by_subject, period, "{}", stacked=True),
        _draw("Spending a day", spent, by_subject, period, "${}", stacked=True),
        _draw("Mean time for a reply", waits, by_subject, period, "{} s", stacked=False),
    ]


def _sums(amounts: Iterable[tuple[str, date, float]]) -> dict[tuple[str, date], float]:
    sums: dict[tuple[str, date], float] = defaultdict(float)
    for name, day, amount in amounts:
        sums[name, day] += amount
    return dict(sums)


def _draw(
    title: str,
    values: dict[tuple[str, date], float],
    colours: dict[str, str],
    period: Sequence[date],
    unit: str,
    stacked: bool,
) -> Chart:
    slot = (RIGHT - LEFT) / len(period)
    middles = {day: round(LEFT + slot * (number + 0.5), 1) for number, day in enumerate(period)}
    tallest = max((sum if stacked else max)(values.get((name, day), 0) for name in colours) for day in period)
    step = _round_step(tallest)
    scale = (BOTTOM - TOP) / (4 * step)
    reached: dict[date, float] = defaultdict(float)
    series = []
    for name, colour in colours.items():
        marks = []
        for day in (day for day in period if (name, day) in values):
            value = values[name, day]
            reached[day] = value + (reached[day] if stacked else 0)
            y, height = round(BOTTOM - reached[day] * scale, 1), round(value * scale, 1)
            marks.append(Mark(day, unit.format(_number(value)), middles[day], y, height))
        series += [Series(name, colour, marks)] if marks else []
    levels = [(BOTTOM - level * step * scale, unit.format(_number(level * step))) for level in range(5)]
    dates = [(middles[day], day) for day in period[:: math.ceil(len(period) / _MOST_DATES)]]
    return Chart(title, stacked, series, round(min(slot * 0.78, 36), 1), levels, dates)


def _round_step(tallest: float) -> float:
    """The round number of which four reach the top."""
    power = 10.0 ** math.floor(math.log10(tallest / 4)) if tallest > 0 else 1.0
    return next(power * factor for factor in (1, 2, 3, 5, 10) if 4 * power * factor >= tallest)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.{2 if value >= 1 else 6}f}".rstrip("0").rstrip(".")
