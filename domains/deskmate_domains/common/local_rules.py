"""A country's own sources come before the general pages, even those in a language that the question is not in."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby

from babel import Locale

from deskmate_domains.contract import Run, ToolResult
from deskmate_tools.countries import country_name
from deskmate_tools.handbook import Index, LocalDocument, Passage, Reader
from deskmate_tools.language import _, current_language
from deskmate_tools.text import language_of, link, literal, shorten

_BEST = 3
_SHOWN_WHOLE = 3000
"""In characters. Showing so little costs less than the model call that another search would take."""
_OUTLINE_LENGTH = 2400
_MOST_NAMED = 8
_SURE = 0.7
_SEARCHED_FOR, _UNSEARCHED = "searched_for", "unsearched_languages"
_SEARCH_THEM = (
    "{country} has rules of its own, which come first. They are in {languages}, so this search missed them. "
    "Before you answer from a general page, search in that language, with these subjects' words. {outline}"
)
_ASK = (
    "The asker's country is not known, and some countries have rules of their own, which come first. If those may "
    "cover this question, a general page is no answer: reply just ASK_COUNTRY. {outline}"
)
_OTHERS = "If the question is about someone in {countries}, search again with that `country`: its rules come first."
_ASKED_ALREADY = "Some countries have rules of their own, which come first. Say so if they may cover this. {outline}"


def with_local_rules(result: ToolResult, run: Run, index: Index, reader: Reader, query: str) -> ToolResult:
    """A search's result, with the best passages of the reader's country, or word of those that it could not reach."""
    if run.has_model and reader.country and not run.passages:
        others = {one.passages[0].country for one in index.local_documents(replace(reader, country=None))}
        if names := sorted(country_name(code) for code in others if code and code != reader.country):
            text = " ".join(filter(None, [result.text, _OTHERS.format(countries=", ".join(names))]))
            result = result.model_copy(update={"text": text})
    if not (documents := index.local_documents(reader)):
        return result
    foreign = [one for one in documents if not is_in(query, one.language, index.languages)]
    passages, unsearched, note, named = list(result.passages), set(), "", foreign
    if run.has_model and reader.country:
        earlier = _unsearched(run, reader.country)
        if sum(one.length for one in foreign) <= _SHOWN_WHOLE:
            passages += [passage for one in foreign for passage in one.passages]
        elif foreign := [one for one in foreign if earlier is None or one.language in earlier]:
            unsearched = {one.language for one in foreign if one.language}
            languages = " and ".join(_language_name(code, "en") for code in sorted(unsearched))
            country = country_name(reader.country)
            note = _SEARCH_THEM.format(country=country, languages=languages, outline=_outline(foreign))
        passages += [hit.passage for hit in index.search(query, _BEST, reader, only_local=True)]
    elif run.has_model and not any(call.result.mentions for call in run.calls):
        named = documents
        note = (_ASKED_ALREADY if was_asked_their_country(run) else _ASK).format(outline=_outline(documents))
    passages = list(dict.fromkeys(passages))
    more = {
        "text": " ".join(filter(None, [result.text if result.passages or not passages else "", note])),
        "passages": passages,
        "prevailing": [passage for passage in passages if passage.country],
        "mentions": [one.passages[0] for one in (named if run.has_model else documents)],
        "data": result.data | {_SEARCHED_FOR: reader.country, _UNSEARCHED: sorted(unsearched)},
    }
    return result.model_copy(update=more)


def is_in(query: str, language: str | None, others: Collection[str]) -> bool:
    """A word or two are too few to tell every language from, but enough to choose among the handbook's."""
    among = {language or "en", "en", *others}
    lines = filter(str.strip, query.splitlines())
    return not language or any((language_of(line, _SURE) or language_of(line, 0, among)) == language for line in lines)


def was_asked_their_country(run: Run) -> bool:
    """Whether the bot's last reply to this person asked for it."""
    own = [earlier for earlier in run.history if earlier.author == run.asker.id]
    return bool(own and own[-1].asked and own[-1].asked.wants == "country")


def skips_local_rules(run: Run, reply: str) -> list[str]:
    """A domain's `review`: no answer from general pages alone, while the country's own have not been searched."""
    countries = [call.result.data[_SEARCHED_FOR] for call in run.calls if _SEARCHED_FOR in call.result.data]
    numbers = re.findall(r"\d{1,6}", " ".join(re.findall(r"\[[\d,; ]+\]", reply)))
    cited = [run.passages[number] for number in map(int, numbers) if number in run.passages]
    if not (countries and countries[-1] and cited) or any(passage.country for passage in cited):
        return []
    return [
        f"First search the rules for {country_name(countries[-1])}, with a query in {_language_name(code, 'en')}."
        for code in sorted(_unsearched(run, countries[-1]) or ())
    ]


def unquoted_local_sources(run: Run, reader: Reader, quoted: Sequence[Passage]) -> str:
    """For a reply that no model wrote. Someone of no known country is told only of what search could not read."""
    if not any(_SEARCHED_FOR in call.result.data for call in run.calls):
        return ""
    index, shown = run.resources.handbook.index(), {(one.country, one.document) for one in quoted}
    documents = [
        one
        for one in index.local_documents(reader)
        if (one.passages[0].country, one.passages[0].document) not in shown
        and ((reader.country and not any(country for country, _path in shown)) or _is_foreign(one, run, index))
    ]
    if not documents:
        return ""
    names = [*map(_named, documents[:_MOST_NAMED]), *(["…"] if documents[_MOST_NAMED:] else [])]
    if reader.country:
        text = _("**Your country has rules of its own, which come first.** Please check: {sources}.")
    else:
        text = _("Some countries have rules of their own, which come first there: {sources}.")
    return text.format(sources="; ".join(names))


def _is_foreign(document: LocalDocument, run: Run, index: Index) -> bool:
    return not is_in(run.goal, document.language, index.languages)


def _unsearched(run: Run, country: str) -> set[str] | None:
    """The languages that every search for this country has missed. None before the first."""
    own = [call.result.data for call in run.calls if call.result.data.get(_SEARCHED_FOR) == country]
    return set.intersection(*(set(data[_UNSEARCHED]) for data in own)) if own else None


def _outline(documents: Sequence[LocalDocument]) -> str:
    def kind(document: LocalDocument) -> tuple[str, str]:
        return document.passages[0].country or "", document.language or ""

    kinds = [(key, list(own)) for key, own in groupby(sorted(documents, key=kind), kind)]
    lines = []
    for (country, language), own in kinds:
        room = max(200, _OUTLINE_LENGTH // len(kinds))
        titles = list(dict.fromkeys(one.passages[0].title for one in own))
        subjects = "; ".join(dict.fromkeys([*titles, *(subject for one in own for subject in one.subjects)]))
        written = f", in {_language_name(language, 'en')}" if language else ""
        lines.append(f"\nFor {country_name(country)}{written}: {shorten(subjects, room)}")
    return "".join(lines)


def _named(document: LocalDocument) -> str:
    first, locale = document.passages[0], current_language()
    country = Locale.parse(locale).territories.get(first.country or "", first.country)
    about = ", ".join(filter(None, [country, document.language and _language_name(document.language, locale)]))
    return f"{link(first.title, first.url) or literal(first.title)} ({about})"


def _language_name(code: str, locale: str) -> str:
    return str(Locale.parse(locale).languages.get(code, code))
