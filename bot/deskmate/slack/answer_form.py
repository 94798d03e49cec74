"""The fields of a form that saves an answer to the handbook, from a team's reply or to an unanswered question."""

from deskmate.app import App
from deskmate.review.unanswered import NewAnswer, would_replace
from deskmate.slack.actions import Acknowledgement, Action, RefusedActionError
from deskmate.slack.outbound import blocks
from deskmate.slack.outbound.blocks import Block
from deskmate.store.transactions import retry_in_thread
from deskmate_tools.countries import country_code, country_name
from deskmate_tools.language import _
from deskmate_tools.text import shorten

_LONGEST_QUESTION = 200
_ALL_STAFF, _REPLACE, _KEEP = "all", "replace", "keep"


def fields(start: NewAnswer, groups: frozenset[str]) -> list[Block]:
    question = blocks.text_box(_LONGEST_QUESTION, shorten(start.question, _LONGEST_QUESTION))
    country = blocks.text_box(60, country_name(start.country) if start.country else None)
    personal = _("Staff will be answered from this. Take out anything that is about one person.")
    readers = {group: _("Only the group {group}").format(group=group) for group in sorted(groups)}
    group = blocks.choice(readers | {_ALL_STAFF: _("All staff")})
    return [
        blocks.field("question", _("Question"), question, required=True),
        *blocks.long_field("answer", _("Answer"), start.answer, personal),
        blocks.field("country", _("Only for one country"), country, hint=_("Leave it empty if it holds everywhere.")),
        *([blocks.field("group", _("Who may read it"), group, required=True)] if groups else []),
    ]


async def read(app: App, action: Action, author: str) -> NewAnswer | Acknowledgement:
    """What to save, or else what to tell Slack: nothing, or the form again with a question about a colleague's."""
    values = action.values
    texts = {name: blocks.long_value(values, name) for name in ("question", "answer")}
    if empty := next((name for name, text in texts.items() if not text), None):
        raise RefusedActionError(_("Please write something."), empty)
    if (typed := values.get("country", "").strip()) and not country_code(typed):
        raise RefusedActionError(_("I know no country of that name."), "country")
    if (replacing := values.get(_REPLACE, "")) == _KEEP:
        return None
    group = None if values.get("group", _ALL_STAFF) == _ALL_STAFF else values["group"]
    answer = NewAnswer(**texts, country=country_code(typed) if typed else None, group=group, replacing=replacing)
    if not (other := await retry_in_thread(would_replace, app, answer, author)):
        return answer
    label = _("{name} saved another answer to this question on {day}.").format(name=other.author, day=other.dated)
    choice = blocks.choice({_KEEP: _("Keep that one"), other.version: _("Replace it with mine")})
    view = action.body["view"]
    # Slack keeps what was typed into a field whose ids stay the same.
    kept = [block for block in view["blocks"] if block.get("block_id") != _REPLACE]
    content = [*kept, blocks.field(_REPLACE, label, choice, required=True)]
    form = blocks.form(view["title"]["text"], content, view["submit"]["text"], action.id, action.value)
    return {"response_action": "update", "view": form}
