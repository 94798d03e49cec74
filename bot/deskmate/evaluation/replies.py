"""Reads the replies that `deskmate check` is given, and checks them as a run would."""

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from datetime import datetime

from pydantic import BaseModel, Field, JsonValue, ValidationError

from deskmate.app import App
from deskmate.checks.check import check_reply
from deskmate.checks.evidence import Evidence
from deskmate.checks.judge import Prompt
from deskmate.checks.verdict import Verdict
from deskmate.errors import SetupError
from deskmate.models.provider import judge_is_off
from deskmate.runs.turn import standalone_guard
from deskmate.runs.verify import GuardedJudge, describe_fitness, fitness
from deskmate_tools.handbook import Passage

_LONGEST_LINE = 100_000


class NumberedPassage(BaseModel):
    n: int = Field(ge=0)
    text: str
    document: str | None = None
    section: str | None = None

    @property
    def passage(self) -> Passage:
        heading = self.section or ""
        return Passage(document=self.document or "", title=heading, section=heading, text=self.text)


class ReplyToCheck(BaseModel):
    id: JsonValue = None
    """By default, the line's number."""
    question: str = ""
    reply: str
    passages: list[NumberedPassage]


def read_replies(lines: Iterable[str]) -> list[ReplyToCheck]:
    """All of them or none, so that a mistake in the file costs no model call."""
    replies = [_read(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if not replies:
        raise SetupError("There is no reply to check.")
    return replies


async def check_replies(
    app: App, replies: Sequence[ReplyToCheck], warn: Callable[[str], None]
) -> AsyncIterator[tuple[ReplyToCheck, Verdict]]:
    """Each reply has a run's limits to itself. `warn` is told once of each reason why the judge did not decide."""
    model, is_off = app.judge, judge_is_off(app.settings)
    if model and not (result := await fitness(model, standalone_guard(app, "exam"), app.engine)).fit:
        warn(f"{describe_fitness(model, result)} No reply can pass.")
        model = None
    elif not model and not is_off:
        warn("No model is set to judge, so no reply can pass. With DESKMATE_JUDGE_MODEL=off, code alone decides.")
    told = {""}
    for reply in replies:
        evidence = Evidence(
            today=datetime.now(app.settings.timezone).date(),
            passages={one.n: one.passage for one in reply.passages},
            asked=[reply.question],
            given=[app.settings.contact],
        )
        judge = GuardedJudge(model, standalone_guard(app, "check")) if model else None
        verdict = await check_reply(reply.reply, evidence, None if is_off else judge or _no_ruling)
        obstacle = "its reply could not be read" if verdict.judge_unreadable else judge.obstacle if judge else ""
        if obstacle not in told:
            told.add(obstacle)
            warn(f"The judge did not decide on {reply.id}: {obstacle}. Such replies do not pass.")
        yield reply, verdict


async def _no_ruling(_prompt: Prompt) -> None:
    return None


def _read(number: int, line: str) -> ReplyToCheck:
    if len(line) > _LONGEST_LINE:
        raise SetupError(f"Line {number} is longer than {_LONGEST_LINE:,} characters.")
    try:
        reply = ReplyToCheck.model_validate_json(line)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        why = f"{where}: {problem['msg']}" if where else "each line must be one JSON object"
        raise SetupError(f"Line {number} cannot be read ({why}).") from None
    if len({passage.n for passage in reply.passages}) < len(reply.passages):
        raise SetupError(f"Line {number} has two passages with the same n.")
    return reply if "id" in reply.model_fields_set else reply.model_copy(update={"id": number})
