"""The answer check: everything that a reply states must trace to this run's tool results."""

import re
from collections.abc import Iterator

from deskmate.checks.assertions import only_disclaims
from deskmate.checks.claims import unsupported
from deskmate.checks.grounds import Grounds, Problem
from deskmate.checks.lexicon import Lexicon
from deskmate.checks.reply import citations, links, only_asks, read_sentences, starts_with_not_found
from deskmate.checks.sourcing import figure_problems, timing_problems

_SITE = re.compile(r"(?<![\w@./-])(?:[a-z0-9-]+\.)+(?:com|org|net|gov|edu|io|co|app)\b")


def says_not_found(reply: str) -> bool:
    return starts_with_not_found(reply) or only_disclaims(read_sentences(reply))


def find_problems(reply: str, grounds: Grounds) -> list[Problem]:
    """A reply with no problem may be posted."""
    if not re.search(r"\w", reply):
        return [Problem(kind="an empty reply", detail="The reply is empty.")]
    cited, asks = citations(reply), only_asks(reply)
    problems = [
        Problem(kind="a wrong citation", detail=f"There is no passage [{n}].")
        for n in cited
        if n not in grounds.passages
    ]
    counted_days = any(c.result.computed and c.result.computed.counts_days for c in grounds.calls)
    if grounds.must_cite and not cited and not asks and not counted_days:
        problems.append(Problem(kind="no citation", detail="The reply cites no passage."))
    if not grounds.must_cite and not grounds.calls and not asks:
        problems.append(Problem(kind="no tool result", detail="No tool was called, so nothing backs the reply."))
    # A question to the asker cites nothing, but may offer choices from any passage.
    passages = [grounds.passages[n] for n in (grounds.passages if asks else cited) if n in grounds.passages]
    problems += figure_problems(reply, passages, grounds)
    problems += link_problems(reply, grounds)
    problems += timing_problems(reply, passages, grounds) if grounds.question and grounds.must_cite and cited else []
    if cited or counted_days:
        problems += [Problem(kind="a claim with no support", detail=d) for d in _claim_problems(reply, grounds)]
    return list(dict.fromkeys(problems))[:10]


def link_problems(reply: str, grounds: Grounds) -> list[Problem]:
    known_links = {url for passage in grounds.passages.values() for _, url in passage.links}
    known_links |= {passage.url for passage in grounds.passages.values() if passage.url}
    texts = [
        *(p.text for p in grounds.passages.values()),
        *(c.result.text for c in grounds.calls if not c.result.computed),
        *grounds.given,
    ]
    known_links |= links("\n".join(texts))
    # A site's bare name is no link, but people will type it. The asker's own may be repeated.
    named = "\n".join([*texts, *known_links, *grounds.asked]).lower()
    sites = {site for site in _SITE.findall(reply) if site not in named and not site.startswith("www.")}
    return [
        Problem(kind="a link with no source", detail=f"The link {link} is in no tool result.")
        for link in sorted((links(reply) - known_links) | sites)
    ]


def _claim_problems(reply: str, grounds: Grounds) -> Iterator[str]:
    cited = [grounds.passages[n] for n in citations(reply) if n in grounds.passages]
    # Where citing is optional, as in a trip's pitch, only the sentences that cite are claims about the handbook.
    claims = [sentence for sentence in read_sentences(reply) if grounds.must_cite or sentence.cites]
    if cited or (grounds.must_cite and not only_asks(reply)):
        calendars = [c.result.text for c in grounds.calls if c.result.computed and c.result.computed.counts_days]
        context = "\n".join([*grounds.results, *grounds.given, *calendars, *(p.remarks for p in cited)])
        question = grounds.question if grounds.must_cite else ""
        yield from unsupported(claims, grounds.passages, context, question, Lexicon(grounds.embedder))
