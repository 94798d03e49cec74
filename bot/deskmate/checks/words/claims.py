"""Says whether passages support a reply's sentences, and whether they are about what was asked."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from deskmate.checks.exact import vocabulary
from deskmate.checks.exact.figures import find_figures
from deskmate.checks.exact.sources import Source
from deskmate.checks.reply import Sentence
from deskmate.checks.verdict import NO_SUPPORT, Problem
from deskmate.checks.words.assertions import asserted, claim_words
from deskmate.checks.words.contradictions import adds_negation, denial, opposite
from deskmate.checks.words.entries import crossed_entries
from deskmate.checks.words.lexicon import Lexicon, telling_words
from deskmate.checks.words.questions import is_question
from deskmate_tools.handbook import Passage
from deskmate_tools.text import keywords, proper_names, sentences, shorten, stem

# Shares of a sentence's words, and cosines for the default embedding model.
_MOST_WORDS = 0.7
_FEW_WORDS = 0.33
_WORDS_PLUS_MEANING = 1.02
_ECHOED = 0.2
_COPIED = 0.6
_FEWEST_COPIED = 4
_PLAINLY_RELEVANT = 0.55
_RELEVANT = 0.42
_RELATED = 0.25
_CLEARLY_CLOSER = 0.08


def claim_problems(
    claims: Mapping[int, Sentence], seen: Mapping[int, Passage], context: str, question: str, lexicon: Lexicon
) -> Iterator[Problem]:
    """`claims` are by their position in the reply. `context` is what they may rest on besides passages."""
    for position, detail in _unsupported(claims, seen, context, question, lexicon):
        yield Problem(kind=NO_SUPPORT, detail=detail, sentence=position)


def _unsupported(
    claims: Mapping[int, Sentence], seen: Mapping[int, Passage], context: str, question: str, lexicon: Lexicon
) -> Iterator[tuple[int | None, str]]:
    reply = list(claims.values())
    cited = {n: seen[n] for sentence in reply for n in sentence.cites if n in seen}
    seen_text = "\n".join(passage.text for passage in seen.values())
    relevance = _likeness(question, cited.values(), lexicon)
    everything = "\n".join([*(passage.full_text for passage in cited.values()), context])
    asked = _topic_words(question)[:40]
    subject = asked[int(lexicon.likeness([question], asked).argmax())] if asked else ""
    uncovered = lexicon.absent(asked, everything, strict=True) if lexicon.knows_meaning else []
    for n, sentence in claims.items():
        # A sentence with no citation of its own passes when a passage cited elsewhere supports it.
        passages = [cited[number] for number in sentence.cites if number in cited] or list(cited.values())
        claim = asserted(sentence)
        for passage in passages:  # A repeated heading would pad the claim with words that are sure to be found.
            claim = re.sub(rf"^\W*(?:{re.escape(passage.heading)}|{re.escape(passage.title)})(?=\W+[A-Z])", "", claim)
        words = claim_words(claim)
        if is_question(sentence.text) or not words:
            continue
        source = "\n".join(passage.full_text for passage in passages)
        absent = lexicon.absent(words, f"{source}\n{context}")
        echoed = _echoed(words, len(absent), uncovered, subject, relevance) if cited else []
        shown = f'"{shorten(sentence.text, 120)}"'
        if echoed or not _is_close(claim, len(words), len(absent), passages, lexicon):
            where = "the passage that it cites" if sentence.cites else "any cited passage"
            yield n, f"{shown} is not supported by {where}, which says nothing of: {', '.join((echoed or absent)[:5])}."
        elif names := _unknown_names(claim, f"{everything}\n{question}"):
            yield n, f"{shown} names what no cited passage does: {', '.join(names)}."
        elif denied := denial(claim, source):
            yield n, f'{shown} drops a negation. The passage says "{denied}".'
        elif cited and adds_negation(claim, f"{source}\n{context}"):
            yield n, f"{shown} denies something, and the passage does not."
        elif other := opposite(claim, "\n".join([*(passage.text for passage in passages), context]), seen_text):
            yield n, f'{shown} may have it the wrong way round. The passages say "{other}".'
        elif len(passages) == 1 and (crossed := crossed_entries(claim, passages[0])):
            yield n, f'{shown} joins "{crossed[0]}" and "{crossed[1]}", which the passage has in different entries.'

    if not cited:
        return
    if _is_copied(reply, everything):
        # Copying shows no judgement that the passage answers, and quoting it in the reply's place loses nothing.
        # So each passage must be to the point by itself.
        beside_the_point = any(_strays(passage, question, asked, subject, lexicon) for passage in cited.values())
        if question and (skipped := _skipped_sentence(reply, seen.values(), question, lexicon)):
            yield None, f'The reply copies other words, but this is closer to the question: "{shorten(skipped, 120)}"'
    else:
        # An acronym means nothing to the embedding model, so it cannot show that a passage is beside the point.
        uncovered = [word for word in uncovered if word.upper() not in question]
        beside_the_point = relevance < _RELATED and 2 * len(uncovered) > len(asked)
    if beside_the_point:
        yield None, f"No cited passage is about what was asked: {', '.join((uncovered or asked)[:5])}."
    said = Source(" ".join([everything, *(sentence.text for sentence in reply)]))
    for code in (figure for figure in find_figures(question) if figure.kind == "code" and not said.backs(figure)):
        yield None, f"No cited passage mentions {code.text}, and the reply does not say so."


def _echoed(words: list[str], absent: int, uncovered: list[str], subject: str, relevance: float) -> list[str]:
    """The commonest invention puts the question's words into a sentence about something else."""
    if subject in uncovered and stem(subject) in map(stem, words) and absent > 1 and relevance < _PLAINLY_RELEVANT:
        return [subject]
    echoed = [word for word in words if stem(word) in map(stem, uncovered)]
    return echoed if relevance < _RELEVANT and len(echoed) >= _ECHOED * len(words) else []


def _is_copied(reply: Sequence[Sentence], source: str) -> bool:
    def triples(text: str) -> set[tuple[str, ...]]:
        words = re.findall(r"\w+", text.lower())
        return {tuple(words[start : start + 3]) for start in range(len(words) - 2)}

    own = {triple for sentence in reply for triple in triples(sentence.text)}
    return len(own & triples(source)) >= max(_FEWEST_COPIED, _COPIED * len(own))


def _strays(passage: Passage, question: str, asked: list[str], subject: str, lexicon: Lexicon) -> bool:
    if not lexicon.knows_meaning or _likeness(question, [passage], lexicon) >= _PLAINLY_RELEVANT:
        return False
    uncovered = lexicon.absent(asked, passage.full_text, strict=True)
    return subject in uncovered or 2 * len(uncovered) > len(asked)


def _skipped_sentence(reply: Sequence[Sentence], seen: Iterable[Passage], question: str, lexicon: Lexicon) -> str:
    """One that holds a word of the question which the reply lacks, and is clearly closer to it in meaning."""
    said = [sentence.text for sentence in reply]
    lacking = set(map(stem, lexicon.absent(telling_words(question), " ".join(said))))
    parts = ((part, set(keywords(part))) for passage in seen for part in sentences(passage.text))
    # A line that only names the subject, as in a list of contents, is as close as can be and answers nothing.
    rivals = [part for part, words in parts if words & lacking and len(words - set(keywords(question))) > 1]
    if not rivals:
        return ""
    likeness = lexicon.likeness([question], rivals)[0]
    closer = likeness.max() >= lexicon.likeness([question], said).max() + _CLEARLY_CLOSER
    return rivals[int(likeness.argmax())] if closer else ""


def _likeness(text: str, passages: Iterable[Passage], lexicon: Lexicon) -> float:
    parts = [part for p in passages for part in (p.full_text, p.section, *sentences(p.text))]
    return float(lexicon.likeness([text], parts).max()) if parts else 0


def _is_close(claim: str, words: int, absent: int, passages: Sequence[Passage], lexicon: Lexicon) -> bool:
    """The fewer words a claim shares with its source, the closer its meaning must be."""
    share = 1 - absent / words
    if share >= _MOST_WORDS or (absent == 1 and (words > 1 or re.search(r"\d", claim))):
        return True
    if not lexicon.knows_meaning:
        return share >= _FEW_WORDS  # Without synonyms, a fair rewording keeps little more.
    return share >= _FEW_WORDS and share + _likeness(claim, passages, lexicon) >= _WORDS_PLUS_MEANING


def _unknown_names(claim: str, known: str) -> list[str]:
    """Of people, teams, tools, weekdays and months. To an embedding model, one such name is a synonym of the next."""
    traced = (figure.text for figure in find_figures(claim) if figure.kind == "date")
    stems = set(keywords(" ".join([known, *traced])))
    days = vocabulary.WEEKDAY_WORDS if "week" in known.lower() else ()  # A weekend may be spelt out.
    return [
        word for word in _topic_words(" ".join(proper_names(claim))) if stem(word) not in stems and word not in days
    ]


def _topic_words(text: str) -> list[str]:
    """A month with no day is no figure, so nothing has traced it."""
    return [word for word in telling_words(text) if word in vocabulary.MONTH_WORDS or claim_words(word)]
