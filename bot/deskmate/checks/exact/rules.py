"""What the exact layer rejects: an empty reply, and a citation, figure or link that has no source."""

import re
from collections.abc import Iterator

from deskmate.checks.evidence import Evidence
from deskmate.checks.exact.tracing import figure_problems
from deskmate.checks.reply import links, links_in_source, read_sentences, spelling
from deskmate.checks.verdict import Problem

_SITE = re.compile(r"(?<![\w@./-])(?:[a-z0-9-]+\.)+(?:com|org|net|gov|edu|io|co|app)\b")


def exact_problems(reply: str, evidence: Evidence) -> Iterator[Problem]:
    if not re.search(r"\w", reply):
        yield Problem(kind="an empty reply", detail="The reply is empty.")
        return
    sentences = read_sentences(reply)
    for position, sentence in enumerate(sentences):
        for number in sorted(sentence.cites - evidence.passages.keys())[:3]:
            yield Problem(kind="a wrong citation", detail=f"There is no passage [{number}].", sentence=position)
    for link in sorted(_unknown_addresses(reply, evidence)):
        holder = next((n for n, sentence in enumerate(sentences) if link in sentence.text), None)
        yield Problem(kind="a link with no source", detail=f"The link {link} is in no tool result.", sentence=holder)
    yield from figure_problems(reply, evidence)


def _unknown_addresses(reply: str, evidence: Evidence) -> set[str]:
    # A site's bare name is no link, but people will type it. The asker's own may be repeated.
    used, sites = links(reply), {site for site in _SITE.findall(reply) if not site.startswith("www.")}
    if not (used or sites):
        return set()
    passages = evidence.passages.values()
    results = (call.result.text for call in evidence.calls if not call.result.computed)
    texts = [*(passage.text for passage in passages), *results, *evidence.given]
    listed = {url for passage in passages for _, url in passage.links} | {p.url for p in passages if p.url}
    known = set(map(spelling, listed)).union(*map(links_in_source, texts))
    known |= {url.partition("://")[2] for url in known}
    named = "\n".join([*texts, *known, *evidence.asked]).lower()
    return (used - known) | {site for site in sites if not re.search(rf"(?<![\w-]){re.escape(site)}\b", named)}
