"""Picks the sentence of a passage that supports what the reply says of it."""

import re

from deskmate.checks.figures import find_figures
from deskmate.checks.reply import read_sentences
from deskmate_tools.handbook import Passage
from deskmate_tools.text import keywords, sentences

_FIGURE_WEIGHT = 3


def supporting_quote(reply: str, number: int, passage: Passage) -> str:
    claim = " ".join(sentence.text for sentence in read_sentences(reply) if number in (sentence.cites or [number]))
    words, figures = set(keywords(claim)), {figure.value for figure in find_figures(claim)}

    def overlap(candidate: str) -> int:
        shared_figures = figures & {figure.value for figure in find_figures(candidate)}
        return len(words & set(keywords(candidate))) + _FIGURE_WEIGHT * len(shared_figures)

    candidates = [part for part in sentences(passage.text) if re.search(r"[^\W\d]", part)]
    return max(candidates or [passage.text], key=overlap).removeprefix("- ")
