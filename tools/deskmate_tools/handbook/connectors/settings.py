"""The built-in connectors' addresses and secrets, and how often the handbook is synced."""

from pydantic import BaseModel, Field, HttpUrl, SecretStr

DOMAIN_TABLE = "hr"
"""In the settings file, these keys may also stand in this domain's table."""


class ConnectorSettings(BaseModel):
    confluence_email: str | None = None
    """The Confluence account's address."""
    confluence_token: SecretStr | None = None
    """That account's API token."""
    confluence_api_url: HttpUrl | None = None
    """For a scoped token, `https://api.atlassian.com/ex/confluence/CLOUD_ID`. By default the site itself."""
    notion_token: SecretStr | None = None
    """The token of Notion's internal connection."""
    notion_url: HttpUrl = HttpUrl("https://api.notion.com/v1")
    """The address of Notion's API."""
    drive_key: SecretStr | None = None
    """The path of a service account's key file, or the file's JSON."""
    drive_url: HttpUrl = HttpUrl("https://www.googleapis.com/drive/v3")
    """The address of Drive's API."""
    refused_source_hours: float = Field(default=24, ge=0, le=8760)
    """For how long a source's pages still answer after its service began to refuse Deskmate."""


class SyncSettings(ConnectorSettings):
    sync_minutes: float = Field(default=5, gt=0, le=525_600)
    """How often `serve` reads added paths again."""
    connected_sync_minutes: float | None = Field(default=None, ge=0, le=525_600)
    """The least time between two scheduled syncs of a connected source. By default 30, or `sync_minutes` if set."""
