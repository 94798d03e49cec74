"""What a check gives back."""

from pydantic import BaseModel, ConfigDict

from deskmate.record import Layer, SentenceVerdict

NO_CITATION = "no citation"
NO_SOURCE = "a figure with no source"
NO_SUPPORT = "a claim with no support"
MENTAL_ARITHMETIC = "arithmetic done without calculate"


class Problem(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: str
    """Safe to post: it repeats nothing that the model made up."""
    detail: str
    """For the model's retry and the stored log."""
    sentence: int | None = None
    """The position of the sentence at fault, from 0. None for a fault of the whole reply."""


class Verdict(BaseModel):
    by: Layer
    """The layer that decided. With "none", code found no fault and the judge gave no ruling."""
    problems: list[Problem] = []
    sentences: list[SentenceVerdict] = []
    quotes: dict[int, str] = {}
    """For each cited passage, the sentence to show under the answer."""
    only_asks: bool = False
    """Whether the reply is a question to the asker, and states nothing."""
    judge_unreadable: bool = False
    excuse: str = ""
    """For the asker, untranslated: why the judge gave no ruling."""

    @property
    def passed(self) -> bool:
        return not self.problems and self.by != "none"
