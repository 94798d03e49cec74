"""Which languages a handbook is in, and whether the embedding model can read them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

from deskmate_tools.embedding import Embedder
from deskmate_tools.text import language_of

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_SURE = 0.7
_LEAST_SHARE = 0.05
_PROBES = {"The office is closed on Sunday.": "办公室星期天不开门。", "My dog likes to swim.": "我的狗喜欢游泳。"}
_UNDERSTOOD = 0.25


def languages_of(texts: Iterable[str]) -> tuple[str, ...]:
    """The ISO 639 codes of those that at least a twentieth of the texts are in, commonest first."""
    sure = Counter(filter(None, (language_of(text, _SURE) for text in texts)))
    return tuple(code for code, times in sure.most_common() if times >= _LEAST_SHARE * sure.total())


def is_multilingual(embedder: Embedder) -> bool:
    """Whether its name says so, or it puts a sentence clearly nearer to its own translation than to another's."""
    return "multilingual" in embedder.name.lower() or _matches_translations(embedder)


@cache
def _matches_translations(embedder: Embedder) -> bool:
    likeness = embedder.embed(list(_PROBES)) @ embedder.embed(list(_PROBES.values())).T
    return bool((likeness.diagonal() - likeness[::-1].diagonal()).mean() >= _UNDERSTOOD)


def embedding_advice(languages: Sequence[str], embedder: Embedder | None) -> str | None:
    """What to tell an admin whose handbook is in a language that the embedding model cannot read."""
    from babel import Locale

    others = [Locale("en").languages.get(code, code) for code in languages if code != "en"]
    if not others or not embedder or is_multilingual(embedder):
        return None
    return (
        f"The handbook has text in {' and '.join(others)}, which the embedding model {embedder.name} reads poorly. "
        f"For better search, set DESKMATE_EMBEDDING_MODEL={MULTILINGUAL_MODEL}."
    )
