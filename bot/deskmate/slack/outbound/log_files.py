"""Deletes a person's step logs from Slack."""

from collections import Counter
from functools import partial

from sqlalchemy import Engine
from sqlmodel import Session, select

from deskmate.settings import Settings
from deskmate.slack.api import SlackRefusedError, web_client, with_retries
from deskmate.store.privacy.erasure import Erased
from deskmate.store.tables import SlackPostRow
from deskmate_tools.text import count

_GONE = ("file_not_found", "file_deleted", "message_not_found")


async def delete_logs(settings: Settings, engine: Engine, user_id: str, report: Erased) -> None:
    """A log that could not be deleted keeps its row, so that erasing again tries again."""
    deleted, refusals = 0, Counter[str]()
    with Session(engine, expire_on_commit=False) as session:
        for row in session.exec(select(SlackPostRow).where(SlackPostRow.log_of == user_id)).all():
            if refusal := await _delete(settings, row) if row.sent_id else None:
                refusals[refusal] += 1
                continue
            deleted += bool(row.sent_id)
            session.delete(row)
            session.commit()
    report.removed.append(f"{count(deleted, 'step log')} in Slack")
    report.failed += [f"{count(number, 'step log')} in Slack ({why})." for why, number in refusals.items()]


async def _delete(settings: Settings, row: SlackPostRow) -> str | None:
    if not settings.slack_bot_token:
        return "SLACK_BOT_TOKEN is not set"
    client, sent_id = web_client(settings), str(row.sent_id)
    is_file = row.key.endswith(":log")
    call = (
        partial(client.files_delete, file=sent_id)
        if is_file
        else partial(client.chat_delete, channel=row.channel, ts=sent_id)
    )
    try:
        await with_retries(call, patience=10)
    except SlackRefusedError as refusal:
        return None if refusal.code in _GONE else refusal.code
    return None
