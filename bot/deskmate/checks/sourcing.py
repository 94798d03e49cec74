"""Traces each figure in a reply to a source, or to a calculation whose inputs have one."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from deskmate.checks import vocabulary
from deskmate.checks.contradictions import NEGATOR
from deskmate.checks.evidence import NTH, Calculated, Evidence, units_of
from deskmate.checks.figures import Figure, find_figures
from deskmate.checks.grounds import Grounds, Problem
from deskmate.checks.reply import Sentence, read_sentences
from deskmate_domains.contract import Call
from deskmate_tools.handbook import Passage

PLAIN_CONSTANTS = frozenset(map(Decimal, ("0 0.5 1 2 4 5 7 8 12 24 52 60 100 365").split()))
"""Numbers that a calculation may use without a source: halves, and the calendar's and the clock's own."""

MENTAL_ARITHMETIC = "arithmetic done without calculate"

_NO_SOURCE = "a figure with no source"
_ASKS_AMOUNT = re.compile(r"\bhow (long|many|much)\b", re.IGNORECASE)
_STANDS_FOR_A_FIGURE = re.compile(rf"{NEGATOR}|\ban? (hour|day|week|month|year)\b", re.IGNORECASE)
_DISTANCING = re.compile(
    r"\b(no|not|nothing|never|cannot|if|whether|rather than|instead of|you (mention|said|ask|quot)\w*)\b|n['’]t\b",
    re.IGNORECASE,
)
_A_CEILING = re.compile(
    r"\b(under|below|over|above|within|exceeds?|than)( your| the)?( (budget|limit) of)?\W*$", re.IGNORECASE
)
_CIRCUMSTANCE = re.compile(
    r"\b(with|after|at|since|because|as|given|for|work|working|works|been|used|taken|on|from|of us|party of|in your)"
    r"\b(?:\s+[\w'’]+){0,2}\s*$",
    re.IGNORECASE,
)


def figure_problems(reply: str, passages: Sequence[Passage], grounds: Grounds) -> Iterator[Problem]:
    facts = [
        *(f"{p.full_text}\n{p.remarks}" for p in passages),
        *grounds.results,
        *grounds.given,
        f"{grounds.today}",
    ]
    sources = [Evidence(text) for text in facts]
    asker = [Evidence(text) for text in grounds.asked]
    calculated, inputs, unsourced = _calculations(grounds.calls, sources + asker)
    sources += [Evidence(result.calendar_text) for result in calculated if result.calendar_text]
    # An error repeats the dates that it has no data for, and the reply may say so.
    errors = [Evidence(call.result.text) for call in grounds.calls if call.outcome == "error"]
    backers: list[Evidence | Calculated] = [*sources, *calculated]
    for sentence in read_sentences(reply):
        figures = [f for f in find_figures(sentence.text) if f.unit or not f.spelled]
        backed = [f for f in figures if any(source.backs(f) for source in backers)]
        for figure in figures:
            if figure in backed or (figure.kind == "date" and any(error.backs(figure) for error in errors)):
                continue
            if figure.value in inputs and figure.value in PLAIN_CONSTANTS and _shows_working(sentence, figure):
                continue
            if any(message.backs(figure) for message in asker):
                # A trip's dates and party are the asker's to decide. A rule or a price is not.
                is_a_claim = grounds.must_cite or figure.unit in vocabulary.CURRENCIES
                if is_a_claim and not _merely_repeats(sentence, figure, bool(backed), figure.value in inputs):
                    yield _unsourced(figure, "comes only from the asker, so it cannot be stated as a fact")
            elif figure.value in unsourced:
                yield _unsourced(figure, f"was calculated from {unsourced[figure.value]}, which is in no cited passage")
            elif holder := _uncited_holder(figure, grounds):
                yield _unsourced(figure, f"is in passage [{holder}], which you did not cite. Cite it if it applies")
            else:
                yield _unsourced(figure, "is in no cited passage or tool result, with that unit")
                if _follows_from(figure, [*sources, *asker]):
                    yield Problem(kind=MENTAL_ARITHMETIC, detail=f'Work out "{figure.text}" with `calculate`.')


def timing_problems(reply: str, passages: Sequence[Passage], grounds: Grounds) -> Iterator[Problem]:
    """Inventions about time often hold no number, so tracing figures alone lets them through."""
    known = Evidence("\n".join([*(p.full_text for p in passages), *grounds.results, *grounds.asked]))
    for nth in NTH.finditer(reply):
        if not all(map(known.backs, Evidence(nth[0]).figures)):
            yield Problem(kind=_NO_SOURCE, detail=f'"{nth[0]}" is in no cited passage or tool result.')
    asks_amount = _ASKS_AMOUNT.search(grounds.asked[-1]) if grounds.asked else None
    amounts = [f for p in passages for f in find_figures(p.text) if f.kind == "amount" and f.unit]
    if asks_amount and amounts and not (Evidence(reply).figures or _STANDS_FOR_A_FIGURE.search(reply)):
        detail = f'The question asks "{asks_amount[0]}". The cited passage has figures, and the reply gives none.'
        yield Problem(kind="no figure for a question that asks for one", detail=detail)


def _unsourced(figure: Figure, why: str) -> Problem:
    return Problem(kind=_NO_SOURCE, detail=f'"{figure.text}" {why}.')


def _uncited_holder(figure: Figure, grounds: Grounds) -> int | None:
    """Told that a true figure has no source, a model gives up. A bare number is too common to point to."""
    if figure.kind == "amount" and not figure.unit:
        return None
    return next((n for n, passage in grounds.passages.items() if Evidence(passage.full_text).backs(figure)), None)


def _follows_from(figure: Figure, sources: Sequence[Evidence]) -> bool:
    """Whether it is the sum, difference or product of two known amounts, one of them in its own unit."""
    amounts = [(f.value, f.unit) for s in sources for f in s.figures if isinstance(f.value, Decimal)]
    return any(
        figure.value in ((a + b, abs(a - b)) if other == unit else ()) or (figure.value == a * b and 1 not in (a, b))
        for position, (a, unit) in enumerate(amounts)
        if unit == figure.unit
        for b, other in amounts[:position] + amounts[position + 1 :]
    )


def _calculations(
    calls: Sequence[Call], sources: Sequence[Evidence]
) -> tuple[list[Calculated], set[Decimal], dict[Decimal | str, Decimal]]:
    """The results whose inputs all have a source, those inputs, and for each other result an input without one."""
    results: list[Calculated] = []
    used: set[Decimal] = set()
    unsourced: dict[Decimal | str, Decimal] = {}
    known = {number for source in sources for number in source.numbers}
    known |= {f.value / 100 for s in sources for f in s.figures if f.unit == "%" and isinstance(f.value, Decimal)}
    for call in calls:
        if not (computed := call.result.computed):
            continue
        value, numbers = computed.value or Decimal(0), computed.inputs
        if stray := [n for n in numbers if n not in known and n not in PLAIN_CONSTANTS]:
            unsourced[value] = stray[0]
        elif computed.counts_days or any(n in known for n in numbers):
            units = {unit for n in numbers for unit in units_of(n, sources)}
            units |= {unit for earlier in results if earlier.value in numbers for unit in earlier.units}
            units |= {"day"} if computed.counts_days else set()
            results.append(Calculated(value, frozenset(units), call.result.text if computed.counts_days else ""))
            used.update(numbers)
            known.add(value)
    return results, used, unsourced


def _shows_working(sentence: Sentence, figure: Figure) -> bool:
    """As in "3 weeks × 5 days" or "over 12 months"."""
    return figure.unit not in vocabulary.CURRENCIES and bool(
        re.search(rf"([×x*/÷+=(]|\b(times|by|over|of|at|on an?))\s*{re.escape(figure.text)}", sentence.text)
    )


def _merely_repeats(sentence: Sentence, figure: Figure, beside_a_fact: bool, calculated_with: bool) -> bool:
    """Whether the asker's figure is doubted, or is given as their circumstance and not as a rule."""
    if sentence.is_question or _DISTANCING.search(sentence.text):
        return True
    before = sentence.text.partition(figure.text)[0]
    if figure.unit in vocabulary.CURRENCIES and _A_CEILING.search(before):
        return True
    if figure.kind == "code" or not beside_a_fact:
        return False
    return calculated_with or (figure.unit not in vocabulary.CURRENCIES and bool(_CIRCUMSTANCE.search(before)))
