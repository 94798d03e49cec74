"""What a check is given: all that a reply may rest on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from deskmate.checks.reply import citations
from deskmate_domains.contract import Call
from deskmate_tools.handbook import Passage


@dataclass(frozen=True, kw_only=True)
class Evidence:
    today: date
    passages: Mapping[int, Passage] = field(default_factory=dict)
    calls: Sequence[Call] = ()
    """Of tools that read. What the model itself drafted proves nothing."""
    asked: Sequence[str] = ()
    """The asker's own messages, oldest first."""
    last_reply: str = ""
    """The thread's previous answer. It explains a follow-up, and proves nothing."""
    given: Sequence[str] = ()
    """What needs no citation, such as the contact, the house rules and what is known of the asker."""
    must_cite: bool = True
    """True for a handbook answer. In a trip's pitch, only the sentences that cite are about the handbook."""

    @property
    def results(self) -> list[str]:
        """The tool results that are evidence as they stand, unlike a calculation, an error or a search's remark."""
        done = (call.result for call in self.calls if call.outcome == "ok")
        return [result.text for result in done if result.text and not (result.computed or result.is_search)]

    @property
    def calendars(self) -> list[str]:
        """The results of counting days."""
        return [call.result.text for call in self.calls if call.result.computed and call.result.computed.counts_days]

    @property
    def prevailing(self) -> dict[int, Passage]:
        """The passages that override the others, for the people whom they are for."""
        marked = {passage for call in self.calls for passage in call.result.prevailing}
        return {number: passage for number, passage in self.passages.items() if passage in marked}

    def behind(self, reply: str) -> dict[int, Passage]:
        """The passages that a reply cites. With none, it may draw on any if it asks or has nothing else to rest on."""
        if not (cited := citations(reply)) and (may_ask(reply) or not (self.results or self.calendars)):
            return dict(self.passages)
        return {number: self.passages[number] for number in sorted(cited) if number in self.passages}


def may_ask(reply: str) -> bool:
    """Whether the text holds a question mark, in any script."""
    return any(mark in reply for mark in "?\uff1f\u061f")
