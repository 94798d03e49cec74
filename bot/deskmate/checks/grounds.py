"""What a check is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from pydantic import BaseModel, ConfigDict

from deskmate_domains.contract import Call
from deskmate_tools.embedding import Embedder
from deskmate_tools.handbook import Passage


@dataclass(frozen=True)
class Grounds:
    """All that a reply may rest on."""

    calls: Sequence[Call]
    """Of tools that read. What the model itself drafted proves nothing."""
    passages: Mapping[int, Passage]
    asked: Sequence[str]
    """The asker's own messages."""
    given: Sequence[str]
    """What needs no citation: the contact, the house rules and the company's name."""
    today: date
    must_cite: bool
    question: str = ""
    embedder: Embedder | None = None

    @property
    def results(self) -> list[str]:
        return [call.result.text for call in self.calls if call.outcome == "ok" and not call.result.computed]


class Problem(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: str
    """Safe to post: it repeats nothing that the model made up."""
    detail: str
    """For the model's retry and the stored log."""
