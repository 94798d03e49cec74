"""Opens the whole of each section that an answer cites, to someone who may read it today."""

from deskmate import report
from deskmate.record import RunRecord, Source
from deskmate.runs.replies import blockquote
from deskmate.slack.actions import Action, RefusedActionError
from deskmate.slack.context import SlackContext
from deskmate.slack.outbound import blocks
from deskmate.slack.outbound.controls import OPEN_SOURCES
from deskmate.slack.outbound.mrkdwn import to_mrkdwn
from deskmate.store.transactions import retry_in_thread
from deskmate_tools.handbook import Index, Reader
from deskmate_tools.language import _
from deskmate_tools.text import literal


class OpenSources:
    def __init__(self, slack: SlackContext) -> None:
        self._slack = slack
        slack.actions.on(OPEN_SOURCES, do=self._on_click, load=slack.its_run, allow=slack.actions.staff)

    async def _on_click(self, action: Action, record: RunRecord) -> None:
        index = await retry_in_thread(self._slack.app.handbook.index)
        groups = await self._slack.workspace.groups_of(action.user, index.groups, patience=0)
        if not any(sections := await retry_in_thread(_sections, index, record, groups)):
            raise RefusedActionError(_("I can no longer show that. Please ask again."))
        gone = _("A source has changed since, or is no longer yours to read.")
        content = [block for text in sections for block in [*blocks.sections(to_mrkdwn(text or gone)), blocks.DIVIDER]]
        await self._slack.actions.show(action.body, blocks.modal(_("Sources"), content[:-1]))


def _sections(index: Index, record: RunRecord, groups: frozenset[str]) -> list[str]:
    """As Markdown, each once. Empty for one that cannot be shown."""
    cited: dict[tuple[str | None, ...], Source] = {}
    for source in record.sources:
        cited.setdefault((source.document, source.title, source.section, source.country), source)
    return [_section(index, record, source, Reader(groups, source.country)) for source in cited.values()]


def _section(index: Index, record: RunRecord, source: Source, reader: Reader) -> str:
    seen_in = {one.source for one in record.provenance.documents if one.path == source.document} - {""}
    found = [
        one
        for one in index.at(source.document, seen_in)
        if (one.title, one.section, one.country) == (source.title, source.section, source.country)
        and reader.may_read(one.group, one.country)
    ]
    if not found:
        return ""
    start = next((one for one in found if source.quote in one.text), found[0])
    today = source.model_copy(update={"remarks": start.remarks, "url": start.url})
    parts, heading = [report.source_label(today)], source.section
    for passage in index.section(start, reader):
        parts += [f"**{literal(passage.section)}**"] if passage.section != heading else []
        parts.append(blockquote(passage.text))
        heading = passage.section
    return "\n\n".join(parts)
