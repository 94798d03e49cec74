"""Recognises a personal report of harassment or a crisis. That is not a question to research."""

import re
from dataclasses import dataclass
from functools import cached_property

from deskmate.record import Concern
from deskmate.routing.classifier import Classifier
from deskmate.routing.report_examples import LOOKALIKES, REPORTS, SITUATIONS
from deskmate.routing.small_talk import OFF_TOPIC, is_question
from deskmate_tools.embedding import Embedder

_SURE = 0.8
_SURE_WITH_A_PHRASE: dict[Concern, float] = {"harassment": 0.1, "crisis": 0.65}
"""The phrases for a crisis are also figures of speech."""
_POSSIBLE = 0.36
_POSSIBLE_IN_A_SENTENCE = 0.5
"""Out of its context, one sentence of many will often sound like a report by chance."""
_FEWEST_WORDS = 4
_MOST_SENTENCES = 12
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_PERSONAL = re.compile(r"\b(I|I['’]?m|I['’]ve|me|my|myself|we|us|our)\b", re.IGNORECASE)
_CRISIS = re.compile(
    r"\b(kill(ing)? (my|him|her|them)self|(to|gonna) kms|end(ing)? (my (own )?life|it all)|take my own life|"
    r"(hurting|harm(ing)?|cutting) myself|overdos(e|ed|ing)\b|"
    r"(I['’]?m|I am|feel|feeling|been|is|seems) (\w+ )?(suicidal|self.harming)|(thinking|thoughts) (about|of) suicide|"
    r"suicidal thoughts|want to die|better off (dead|without me)|(don['’]?t|do not) want to (be alive|live any)|"
    r"(partner|husband|wife) (hits|beats|is abus))",
    re.IGNORECASE,
)
_WRONGED = r"(harass|bull[yi]|assault|grop|stalk|threaten|intimidat|abus|discriminat|retaliat|victimi[sz])"
_HARASSMENT = re.compile(
    rf"\b({_WRONGED}\w* (against )?(me|us)\b|(I was|I['’]?m|I am|I['’]ve been|I have been|I feel|I got|is|was) "
    rf"(being |getting |\w+ly ){{0,2}}{_WRONGED}\w*ed\b|I (witnessed|saw|experienced) .{{0,60}}{_WRONGED}|"
    rf"I( want| need| would like|['’]d like| have) to (report|complain|\w+ a \w* ?complaint) .{{0,40}}{_WRONGED}|"
    r"(?<=\w )(?<!what )(is|keeps|has been) (\w+ly )?(harassing|bullying|stalking|groping) (?!or\b|and\b)\w|"
    r"touch(ed|es|ing) me\b)",
    re.IGNORECASE,
)
_HYPOTHETICAL = re.compile(
    r"\b(if|when(?! I was)|in case|whether)\s+(I|someone|somebody|an? \w+)\b"
    r".*?(?=[.;?]|$|\bthat\b|, *(I|my|who|whom|what|where|how|can|could|do|does|is|am|will|should)\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Reading:
    """What the local detector makes of a message."""

    concern: Concern | None = None
    """Set only when there is no doubt."""
    doubtful: bool = False
    """It may be a report, and only a model can tell."""


class Sensitivity:
    """The local detector: a classifier, and phrases that lower the bar for it."""

    def __init__(self, embedder: Embedder | None, ordinary: list[str]) -> None:
        self._embedder = embedder
        self._ordinary = {"work": ordinary, "small talk": OFF_TOPIC, "lookalike": LOOKALIKES, "situation": SITUATIONS}

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier({**REPORTS, **self._ordinary}, self._embedder)

    def concern(self, text: str) -> Concern | None:
        """The kind of report, when there is no doubt that it is one."""
        return self.read(text).concern

    def read(self, text: str) -> Reading:
        # A supposition is no report, but the words around it can be.
        stated = _HYPOTHETICAL.sub("", text) if "?" in text and len(text) < 150 else text
        named = "crisis" if _CRISIS.search(text) else _named(stated)
        whole = self._chances(stated)
        likelier = max(whole, key=lambda kind: whole[kind])
        # A question about such things is so like a report of them that the classifier alone is never sure.
        tells = not is_question(text) and _PERSONAL.search(text)
        if self._embedder and tells and whole[likelier] >= _SURE:
            return Reading("crisis" if named == "crisis" else likelier)
        # In a longer message, the other sentences would drown the one that matters.
        sentences = [one for one in _SENTENCE_END.split(stated) if one != stated and len(one.split()) >= _FEWEST_WORDS]
        sentences.sort(key=lambda one: not _named(one))
        overall = sum(whole.values())
        worst = max((sum(self._chances(one).values()) for one in sentences[:_MOST_SENTENCES]), default=0)
        if named and max(overall, worst) >= _SURE_WITH_A_PHRASE[named]:
            return Reading(named)
        possible = overall >= _POSSIBLE or worst >= _POSSIBLE_IN_A_SENTENCE
        # By its words alone, the classifier doubts too many ordinary messages.
        return Reading(doubtful=bool(named) or (self._embedder is not None and possible))

    def _chances(self, text: str) -> dict[Concern, float]:
        chances = self.classifier.probabilities(text)
        return {"crisis": chances["crisis"], "harassment": chances["harassment"]}


def _named(text: str) -> Concern | None:
    return "crisis" if _CRISIS.search(text) else "harassment" if _HARASSMENT.search(text) else None
