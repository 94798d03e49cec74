"""HR's own settings."""

from pydantic import BaseModel, Field

from deskmate_domains.contract import ChannelId


class HrOptions(BaseModel):
    sync_minutes: float = Field(default=5, gt=0, le=525_600)
    people_channel: ChannelId | None = None
