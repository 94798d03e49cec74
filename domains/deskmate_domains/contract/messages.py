"""What a domain can say outside a run's own reply: notices, and its answer to a team's decision."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel


class File(BaseModel):
    name: str
    content: str


class Message(BaseModel):
    text: str
    """Markdown."""
    files: list[File] = []


class TeamDecision(BaseModel):
    """An approver's verdict on what an act sent with `send_approved("decision")`."""

    approval_id: str
    approved: bool
    by: str
    """The approver's member ID."""
    by_name: str
    reason: str = ""


@dataclass(frozen=True)
class Decider:
    """Who should decide a request today."""

    channel: str
    email: str | None = None
    """One colleague, who gets it as a DM. The channel gets it when Slack does not know them."""


class Notice(BaseModel):
    key: str
    kind: Literal["admins", "person", "reminder", "withdrawal"]
    to: str = ""
    """A member ID, or the approval whose message to a team it is about."""
    text: str
    files: list[File] = []


@dataclass
class Messenger:
    """Posts Markdown to Slack, each key once. Outside `deskmate serve` it posts nothing."""

    queue: Callable[[Notice], Awaitable[None]] | None = None

    async def tell_admins(self, key: str, text: str) -> None:
        await self._post(Notice(key=key, kind="admins", text=text))

    async def tell(self, key: str, member_id: str, text: str, files: Sequence[File] = ()) -> None:
        """In their DM."""
        await self._post(Notice(key=key, kind="person", to=member_id, text=text, files=list(files)))

    async def remind(self, approval_id: str, text: str) -> None:
        """Once, under the message that this approved act sent to a team."""
        await self._post(Notice(key=f"{approval_id}:reminder", kind="reminder", to=approval_id, text=text))

    async def withdraw(self, approval_id: str, text: str) -> None:
        """Puts the text in place of the message that this approved act sent, and of its buttons."""
        await self._post(Notice(key=f"{approval_id}:withdrawal", kind="withdrawal", to=approval_id, text=text))

    async def _post(self, notice: Notice) -> None:
        if self.queue:
            await self.queue(notice)
