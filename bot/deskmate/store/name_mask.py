"""Takes the name of someone who asked in a DM out of what reviewers read and search."""

import calendar
import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Self

from deskmate.record import DELEGATE, READ_FILE, RunRecord, Step
from deskmate_tools.text import content_words, fold

MASK = "(the asker)"
UNSPACED = "\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\U00020000-\U000323af\uac00-\ud7af"
"""Letters that run on into the next word or particle: Japanese, Chinese and Korean."""

_LETTER = rf"[^\W_{UNSPACED}]"
_PART = re.compile(rf"[{UNSPACED}]+|{_LETTER}+")
_HONORIFIC = "さん|さま|様|氏|君|くん|ちゃん|です|と申|先生|女士|小姐|님|씨"
_MONTHS = frozenset(month.lower() for month in calendar.month_name if month)
_IN_A_DATE = re.compile(r"(?:\b(?:in|of|from|until|by|since|next|last)|\d(?:st|nd|rd|th)?) $", re.IGNORECASE)
_SENTENCE_START = re.compile(r"(?:^|[.!?:\n])[\W_]*$")
_LOOK_BACK = 30


class NameMask:
    """Masks a whole name wherever it stands, and one part of it unless that is used as an ordinary word.

    Blanking "will" and "day" for Will Day would make the text unreadable, and the gaps would name him.
    """

    def __init__(self, name: str, user_id: str, documents: Iterable[str] = ()) -> None:
        """`documents` are the company's own texts. They show which words are ordinary."""
        self._documents = documents
        self._pattern = _name_pattern(name, user_id)

    @classmethod
    def of(cls, record: RunRecord) -> Self:
        return cls(record.user_name, record.user, [step.result for step in record.steps if shows_documents(step)])

    def __call__(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        found = [one for one in self._pattern.finditer(_folded(text)) if one["sure"] or self._is_name(text, one)]
        for match in reversed(found):
            text = text[: match.start()] + MASK + text[match.end() :]
        return text

    @cached_property
    def _company_text(self) -> str:
        return re.sub(r"\S*[@/]\S*", "", "\n".join(self._documents))  # Addresses spell names in lower case.

    def _is_name(self, text: str, match: re.Match[str]) -> bool:
        word, after = text[match.start() : match.end()], text[match.end() : match.end() + 2]
        before = text[max(0, match.start() - _LOOK_BACK) : match.start()]
        if match[0] in _MONTHS and (_IN_A_DATE.search(before) or after.strip().isdigit()):
            return False
        if (phrase := re.search(r"\b[A-Z]\w+ $", before)) and phrase[0] + word in self._company_text:
            return False  # Such as Christmas Day.
        common = match[0] in _MONTHS or not content_words(word)
        if not (common or re.search(rf"\b{re.escape(word.lower())}s?\b", self._company_text)):
            return True
        return word[0].isupper() and (not _SENTENCE_START.search(before) or after[:1] in ("", ",", "!", ":", "\n"))


def shows_documents(step: Step) -> bool:
    """Whether its result is the handbook's text, which is the same whoever asks."""
    return bool(step.passages) and step.tool not in (READ_FILE, DELEGATE)


def _folded(text: str) -> str:
    """Without case or accents, and letter for letter, so that a match has the same place in the original."""
    if text.isascii():
        return text.lower()
    return re.sub(rf"[^{UNSPACED}]", lambda letter: fold(letter[0])[:1] or letter[0], text)


@lru_cache(maxsize=1000)
def _name_pattern(name: str, user_id: str) -> re.Pattern[str]:
    parts = _PART.findall(_folded(unicodedata.normalize("NFC", name)))
    joined = [part for part in parts if re.match(f"[{UNSPACED}]", part)]
    spaced = [part for part in parts if part not in joined and len(part) > 1]
    if len(joined) == 1:  # Nothing shows where the family name ends.
        joined += [piece for cut in (1, 2, 3) for piece in (joined[0][:cut], joined[0][cut:]) if piece]
    wholes = [r"(?:[\W_]|, )?".join(order) for order in (parts, parts[::-1], parts[:1] + parts[-1:]) if len(parts) > 1]
    wholes += [re.escape(user_id.lower())] if user_id else []
    sure = [whole if joined else rf"(?<!{_LETTER}){whole}(?!{_LETTER})" for whole in wholes]
    sure += [part if len(part) > 1 else f"{part}(?={_HONORIFIC})" for part in sorted(joined, key=len, reverse=True)]
    alone = "|".join(spaced) or "(?!)"
    return re.compile(rf"(?P<sure>{'|'.join(sure) or '(?!)'})|(?<!{_LETTER})(?:{alone})(?!{_LETTER})")
