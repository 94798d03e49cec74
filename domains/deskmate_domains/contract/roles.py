"""What a pipeline may ask of the bot. Each reply is checked, and logged as a step under its agent's name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NoReturn, Protocol

from pydantic_ai import Agent

from deskmate_domains.contract.run import Facts, Written


@dataclass(frozen=True)
class Composition:
    text: str
    problems: list[str]
    """Why the text may not be posted."""


class Roles(Protocol):
    """`part` names the reply in the run's `parts`. When a limit refuses a call, the run ends there."""

    async def choose(self, question: str, options: Mapping[str, str]) -> str | None:
        """The option that the model picks, of names with their meanings. It costs money, but no step."""

    async def read(self, instructions: str, text: str) -> str:
        """The model's short answer, for code to parse and check. It costs money, but no step."""

    def ask(self, question: str) -> NoReturn:
        """Ends the run with this question to the asker."""

    def reuse(self, written: Written) -> None:
        """Makes an earlier text of the thread this run's reply, as it was checked then."""

    def leave_undone(self, words: str) -> None:
        """Tells the asker that this part of their message was not done."""

    async def research(self, part: str, agent: Agent[None, str], prompt: str) -> Facts:
        """The agent has the domain's tools and lists facts, one a line. Those with no source are dropped."""

    async def compose(
        self, part: str, agent: Agent[None, str], prompt: str, facts: Facts, extract: Callable[[str], str] = str
    ) -> Composition:
        """The agent has no tools. `extract` takes the text out of its reply, and that must keep to the facts."""
