"""The part of routing that needs no model, and the question to ask one when that leaves doubt."""

import re
from collections.abc import Mapping
from functools import cached_property

from deskmate.record import Part, Route
from deskmate.registry import NO_DOMAIN
from deskmate.routing.classifier import Classifier
from deskmate_domains.common.follow_ups import leans_on_context
from deskmate_domains.contract import Domain, Resources
from deskmate_tools.embedding import Embedder

_BALANCE = 0.5
"""A domain with more examples is a wider one, but one with few must still be heard."""
_UNLIKELY = 0.05
_POSSIBLE = 0.15
_LIKELY = 0.5
_SURE = 0.6
_CLEARLY = 0.75
_CERTAIN = 0.9
_MOST_CLAUSES = 4
_ASKS = r"(?:who|what|when|where|how|which|can|could|do|does|is|are|am|will|would|plan|find|show|draft|write|tell)\b"
_NEXT_REQUEST = re.compile(rf"(?i)(?:(?<=[?.;]) +(?:and |also,? )*|,? +(?:and|plus) (?:also )?)(?={_ASKS})")
_REQUEST = re.compile(rf"(?i)\W*(?:please )?{_ASKS}(?:\S* +\S+){{2}}")
_REFERS_BACK = re.compile(r"(?i)\b(about|for|of|do|does|is|expense|claim) (that|this|them)\b|\b(it|there)\W*$")
"""Such a clause makes no sense alone, so the message stays whole."""

_TAIL = r"(?:[\s,]+(?:there|all|everyone|team|bot|deskmate|again|mate))*"
_EMOJI = re.compile(r":[\w+-]+:")
_GREETING = re.compile(
    rf"\W*(?:(?:hi|hiya|hello|hey|yo|howdy|(?:good )?(?:morning|afternoon|evening)|help|bye|goodbye){_TAIL}\W*)*",
    re.IGNORECASE,
)
_THANKS_WORD = re.compile(r"\b(thanks?|thx|ty|cheers|appreciated?)\b", re.IGNORECASE)
_AROUND_THANKS = frozenset(
    (
        "a again all amazing awesome bot brilliant cool deskmate excellent for good got great help helped "
        "helpful helps i is it lot lovely many mate much needed nice ok okay perfect really s so super that "
        "the this ton very was what you your"
    ).split()
)
_QUESTION_START = re.compile(
    r"(?:^|[.!,]\s+)(who|what|when|where|why|how|which|can|could|do|does|is|are|am|may|should|will|anyone)\b",
    re.IGNORECASE,
)


class Router:
    """Routes by the domains' examples, the thread and the company's own data."""

    def __init__(
        self, domains: Mapping[str, Domain], resources: Mapping[str, Resources], embedder: Embedder | None
    ) -> None:
        self._domains = domains
        self._resources = resources
        self._embedder = embedder

    @cached_property
    def classifier(self) -> Classifier:
        examples = {name: domain.examples for name, domain in self._domains.items()}
        return Classifier(examples | {NO_DOMAIN: OFF_TOPIC}, self._embedder, _BALANCE)

    @cached_property
    def default(self) -> str | None:
        """The domain that gets what no other clearly claims."""
        return next((name for name, domain in self._domains.items() if domain.default), None)

    def route(
        self,
        text: str,
        *,
        pinned: str | None = None,
        current: str | None = None,
        expected: bool = False,
        has_model: bool = False,
    ) -> Route:
        """`current` is the thread's domain, and `expected` says that the bot has just asked a question.

        With `has_model`, whatever a model should decide comes back by "guess", and no guess turns a message away.
        Nor is a message split or read for follow-up words: its agent sees all of it, and can delegate.
        """
        if (is_greeting(text) or is_thanks(text)) and not (has_model and expected):  # "Morning" can be an answer.
            return Route(domain=NO_DOMAIN, by="greeting")
        if pinned:
            return Route(domain=pinned, by="pinned")
        chances, current = self.classifier.probabilities(text), current if current in self._domains else None
        if not (has_model or expected) and (parts := self._parts(text)):
            return Route(domain=parts[0].domain, by="examples", parts=parts)
        route = self._likeliest(text, chances, current, expected or (not has_model and leans_on_context(text)))
        if not has_model or self._is_safe(route, chances, current, expected):
            return route
        likeliest = next(name for name in chances if name != NO_DOMAIN)
        return Route(
            domain=(self.default or likeliest) if route.domain == NO_DOMAIN else route.domain,
            by="guess",
            about_work=bool(current) or chances[NO_DOMAIN] < _UNLIKELY,
        )

    def seems_off_topic(self, text: str) -> bool:
        return self.classifier.probabilities(text)[NO_DOMAIN] >= _LIKELY

    def hands_off(self, name: str, *, outsiders_can_read: bool) -> bool:
        """Whether this domain's agent may run here, and can pass on a message that is not its own."""
        domain = self._domains.get(name)
        return bool(domain and not domain.pipeline and not (domain.needs_handbook and outsiders_can_read))

    def _is_safe(self, route: Route, chances: Mapping[str, float], current: str | None, expected: bool) -> bool:
        """Whether the route needs no second opinion."""
        if route.by == "guess" or route.domain == NO_DOMAIN:
            return False
        if route.by == "thread":
            return expected or chances[route.domain] >= _SURE
        if current and self._domains[current].pipeline:  # A request for a text can be about any subject.
            return False
        if route.by == "data" and not current:
            return True
        # Not every role of a pipeline can hand a message on, and a change of subject is easily mistaken.
        enough = _CERTAIN if current else _CLEARLY if self._domains[route.domain].pipeline else _SURE
        return chances[route.domain] >= enough

    def _likeliest(self, text: str, chances: Mapping[str, float], current: str | None, continues: bool) -> Route:
        best = next(iter(chances))
        if current and (
            best == current
            or chances[best] < (_CERTAIN if continues else _CLEARLY)
            or (continues and (best == NO_DOMAIN or self._domains[best].pipeline))  # It has no text to work on.
        ):
            return Route(domain=current, by="thread")
        if best != NO_DOMAIN and chances[best] >= _SURE:
            return Route(domain=best, by="examples")
        # No example can foresee a company's own subjects, so its data gets a say before anyone is turned away.
        likeliest = next(name for name in chances if name != NO_DOMAIN)
        for name, domain in self._domains.items():
            in_doubt = best == NO_DOMAIN or chances[name] >= _POSSIBLE
            if in_doubt and domain.recognises and domain.recognises(self._resources[name], text):
                return Route(domain=name, by="data")
        if chances[best] >= _SURE:
            return Route(domain=best, by="examples")
        guess = likeliest if chances[NO_DOMAIN] < _LIKELY else NO_DOMAIN
        return Route(domain=guess, by="guess")

    def _parts(self, text: str) -> list[Part]:
        """Of a message whose requests clearly belong to different domains."""
        clauses = _NEXT_REQUEST.split(text)
        if not 1 < len(clauses) <= _MOST_CLAUSES or not all(map(_REQUEST.match, clauses)):
            return []
        texts: dict[str, list[str]] = {}
        for clause in clauses:
            name, chance = next(iter(self.classifier.probabilities(clause).items()))
            if name == NO_DOMAIN or chance < _SURE or _REFERS_BACK.search(clause):
                return []
            texts.setdefault(name, []).append(clause)
        return [Part(domain=name, text=" ".join(own)) for name, own in texts.items()] if len(texts) > 1 else []

    def instructions(self) -> str:
        choices = "\n".join(f"{name}: {domain.description}" for name, domain in self._domains.items())
        rest = f"\nAnything else about work, or about someone's safety or wellbeing, is for {self.default}."
        return (
            "Say who should handle an employee's message. Do not answer it. Reply with one word from this list.\n"
            f"{choices}\n{NO_DOMAIN}: Small talk, and anything that has nothing to do with work"
            f"{rest if self.default else ''}"
        )


OFF_TOPIC = (
    "Hello, how are you today?",
    "hey, you there?",
    "Good morning, happy Monday!",
    "Thanks, that was really useful",
    "ok, got it",
    "never mind, I sorted it",
    "haha nice one",
    "See you tomorrow, have a good evening",
    "Who are you and who made you?",
    "What can you do?",
    "Are you a real person or a robot?",
    "testing testing 123",
    "Say something funny",
    "Sing me a song",
    "What's your favourite colour?",
    "Who won the match last night?",
    "Recommend a film or a series to watch",
    "What should I cook for dinner?",
    "How do I bake sourdough bread?",
    "Explain black holes to me",
    "Who was the first emperor of Rome?",
    "How tall is the highest mountain on Earth?",
    "Why does my Python script throw a KeyError?",
    "Fix this SQL query for me",
    "Should I buy shares or crypto right now?",
    "What do you think about the election?",
    "What is the square root of 144?",
    "How do you say apple in French?",
    "I'm bored",
    "What is the population of Brazil?",
    "Which language do they speak in Switzerland?",
    "When was the Great Wall built?",
    "Why is the sky blue?",
    "Got any plans for the weekend?",
    "Write a function that reverses a string",
    "Give me a riddle",
    "Congratulations everyone, great job today!",
    "Where can I get a good pizza around here?",
    "you are useless",
    "what's up",
    "how have you been",
    "hope your day is going well",
    "nice to meet you",
    "I really appreciate your help",
    "you've been great, thank you so much",
    "I'm grateful for that answer",
    "that's all for now, bye",
    "talk to you later",
    "it was good chatting with you",
    "I have to run, take care",
    "good night",
    "Do you have a name?",
    "what should I call you",
    "am I chatting with a human or an AI",
    "How old are you and where do you live?",
    "What sorts of questions can you answer?",
    "which topics do you know about",
    "show me what you're able to help with",
    "Know any good jokes?",
    "make me laugh",
    "tell me a fun fact about penguins",
    "Roll a die for me",
    "pick a random number",
    "Toss a coin to settle this",
    "Let's play a game",
    "Set a timer for ten minutes",
    "play some music",
    "What is the capital of Peru?",
    "How far away is the Moon?",
    "Write me a poem about my cat",
    "What currency do they use in Hungary?",
    "Which river runs through Vienna?",
    "Give me a recipe for pancakes",
    "Summarise the plot of Hamlet",
    "Hallo, wie geht es dir?",
    "Muchas gracias, hasta luego",
    "Merci beaucoup, bonne journée",
)


def is_greeting(text: str) -> bool:
    """Also true of a message with no words at all."""
    return len(text) < 100 and bool(_GREETING.fullmatch(_EMOJI.sub("", text)))


def is_only_emoji(text: str) -> bool:
    return bool(text.strip()) and not re.search(r"[\w?]", _EMOJI.sub("", text))


def is_thanks(text: str) -> bool:
    """Thanks and nothing else: "thanks, and for part-timers?" is a question."""
    if re.fullmatch(r"(\s*(:(pray|\+1|thumbsup):(:skin-tone-\d:)?|[🙏👍][🏻-🏿]?))+\s*", text):
        return True
    rest = re.findall(r"\w+", _THANKS_WORD.sub("", _EMOJI.sub("", text)).lower())
    return bool(_THANKS_WORD.search(text)) and "?" not in text and _AROUND_THANKS.issuperset(rest)


def is_question(text: str) -> bool:
    return "?" in text or bool(_QUESTION_START.search(text))
