"""Tells what a sentence asserts from its disclaimers and courtesies, which need no source."""

import re
from collections.abc import Sequence

from deskmate.checks import vocabulary
from deskmate.checks.figures import find_figures
from deskmate.checks.lexicon import telling_words
from deskmate.checks.reply import Sentence

_DISCLAIMER = re.compile(
    r"\b(?:I (?:can(?:not|['’]t)|could ?n[o'’]t|do ?n[o'’]t|did ?n[o'’]t|found no|have no|am unable|see no)|"
    r"(?:handbook|passages?|policy|documents?|results?|text) (?:provided )?(?:says nothing|has no|makes no|gives no|"
    r"do(?:es)? ?n[o'’]t (?:\w+ly )?(?:say|mention|specify|state|address|list|give|contain|provide|explain|cover))|"
    r"no (?:mention|information))\b.*?(?=[;:]|,? (?:but|however|though|so)\b|$)",
    re.IGNORECASE,
)
_NOT_THERE = re.compile(
    r".*\b(?:(?:is|are|was|were)(?: not|n['’]t) (?:\w+ly )?(?:mentioned|specified|found|stated|addressed)|"
    r"not (?:provided|included|covered|listed|available) in (?:the|these|this|our|any) (?:\w+ )?"
    r"(?:handbook|passage|document|text|result|information))[^,;]*",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"\bsorry (?:for|about|to hear)\b[^,;]*|(?:^(?:if|for)\b[^,;]*, (?:please )?)?"
    r"\b(?:ask|contact|check with|talk to|reach out to) (?:the )?(?:people|hr)\b(?: team| department)?",
    re.IGNORECASE,
)
_LINK_TARGET = re.compile(r"\]\([^\s]*\)|https?://\S+")


def only_disclaims(reply: Sequence[Sentence]) -> bool:
    """Such as "The handbook does not mention that", which is NOT_FOUND in other words."""
    return any(map(disclaims, reply)) and not any(claim_words(asserted(s)) or find_figures(asserted(s)) for s in reply)


def disclaims(sentence: Sentence) -> bool:
    return bool(_DISCLAIMER.search(sentence.text) or _NOT_THERE.match(sentence.text))


def asserted(sentence: Sentence) -> str:
    text = _LINK_TARGET.sub("", sentence.text)
    absence = _NOT_THERE.match(text)
    return _COURTESY.sub("", _DISCLAIMER.sub("", text[absence.end() if absence else 0 :]))


def claim_words(text: str) -> list[str]:
    return [word for word in telling_words(text) if word not in vocabulary.FIGURE_WORDS]
