"""The settings. The environment comes first, then `.env`, then `deskmate.toml`. `App` adds the stored ones."""

import difflib
import logging
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from dotenv import load_dotenv
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    ModelWrapValidatorHandler,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
    TomlConfigSettingsSource,
)

from deskmate.errors import SetupError
from deskmate.limits import Dollars, Limits
from deskmate.mcp.settings import McpServerSettings
from deskmate_domains.contract import COMMA_SEPARATED, ChannelId, MemberIds
from deskmate_tools.handbook.connectors.settings import DOMAIN_TABLE, ConnectorSettings, SyncSettings
from deskmate_tools.language import N_
from deskmate_tools.people.calendars import Company, Office
from deskmate_tools.working_days import BY_EMPLOYER

log = logging.getLogger(__name__)

SETTINGS_FILE = "deskmate.toml"
PREFIX = "DESKMATE_"


_CountryCode = Annotated[str, StringConstraints(to_upper=True, min_length=2, max_length=2)]
StepLogMode = Literal["attached", "on_request"]


def _zone_as_typed(typed: object) -> object:
    """In any letter case, or by its city if only one zone has that."""
    if not isinstance(typed, str) or typed in (zones := available_timezones()):
        return typed
    plain = typed.strip().replace(" ", "_").lower()
    found = [zone for zone in zones if zone.lower() == plain]
    found = found or [zone for zone in zones if zone.lower().endswith(f"/{plain}")]
    return found[0] if len(found) == 1 else typed


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Price(_Section):
    """US dollars for a million tokens."""

    input: Dollars
    """For input, in US dollars for a million tokens."""
    output: Dollars
    """For output, thinking included."""
    cached: Dollars | None = None
    """For input that the provider read from its prompt cache. By default the same as `input`."""

    @model_validator(mode="after")
    def _cached_costs_no_more(self) -> Self:
        if self.cached is not None and self.cached > self.input:
            raise ValueError("the cached price is above the input price, so no reservation would cover it")
        return self


class ChannelSettings(_Section):
    domain: str | None = None
    """Pins the channel to this domain."""
    answer_unmentioned: bool = False
    """Whether top-level questions that do not mention the bot are answered. This needs a model."""
    step_log: StepLogMode | None = None
    """Overrides the workspace's `step_log`."""
    limits: Limits = Limits()
    """Overrides the domain's limits."""


class DomainSettings(BaseModel):
    """Any other key is one of the domain's own options."""

    model_config = ConfigDict(extra="allow")

    contact: str | None = None
    """Replaces the general contact."""
    house_rules: str = ""
    """Added to the agent's instructions."""
    reviewers: Annotated[MemberIds, NoDecode] = []
    """The member IDs of those who review its runs, beside admins."""
    admins_review: bool = True
    """Whether the workspace's admins review its runs."""
    mcp: dict[str, McpServerSettings] = {}
    """The MCP servers whose tools it gets, by name."""
    limits: Limits = Limits()
    """Overrides the general limits."""


class Settings(BaseSettings, SyncSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_nested_delimiter="__", env_ignore_empty=True, toml_file=SETTINGS_FILE
    )

    home: Path = Path("~/.deskmate")
    """The data folder."""
    database_url: SecretStr | None = None
    """`postgresql://…` or `sqlite:///…`. By default, SQLite in the data folder."""
    database_connections: int = Field(default=12, ge=10)
    """The most connections that one process opens to PostgreSQL. At least 10."""
    model: str | None = None
    """`provider:model`. Without one, Deskmate runs in direct mode."""
    price: Price | None = None
    """The model's price. It is required when genai-prices does not list the model."""
    fallback_model: str | None = None
    """Takes over when the model's provider fails."""
    fallback_price: Price | None = None
    """The fallback model's price."""
    judge_model: str | None = None
    """The model that judges replies, by default the agent's. With `off`, code alone checks figures and sources."""
    judge_price: Price | None = None
    """The judge's price."""
    judge_max_tokens: PositiveInt = 4096
    """The judge's longest reply, thinking included. When it changes, the exam is taken again."""
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    """A name that fastembed lists, or `none` for keywords only.

    Or another Hugging Face repository or a folder, whose `onnx/model_quantized.onnx` is used with mean pooling. In a
    folder, `onnx/model.onnx` will do.
    """
    timezone: Annotated[ZoneInfo, BeforeValidator(_zone_as_typed)] = ZoneInfo("UTC")
    """The company's time zone, where the budgets' days and months begin. The terminal uses it too."""
    language: Literal["en", "de", "es", "fr"] | None = None
    """`en`, `de`, `es` or `fr`, for fixed messages and buttons. By default, each asker's Slack language."""
    contact: str = N_("the People team")
    """Whom to ask when the bot has no answer."""
    sensitive_contact: str | None = None
    """Whom a personal report is referred to. By default, the general contact."""
    confidential_contacts: Annotated[MemberIds, NoDecode] = []
    """The member IDs of those who take confidential reports."""
    enabled_domains: Annotated[list[str], COMMA_SEPARATED, NoDecode] = []
    """The domains in use, such as `hr,writing`.

    By default, all. One that is off keeps its data, and its waiting requests can still be decided.
    """
    country: Annotated[str, StringConstraints(to_upper=True)] | None = None
    """Whose public holidays count when a person's country is unknown, such as `DE` or `GB-ENG`.

    People in the same country get this region's too.
    """
    offices: dict[str, Office] = {}
    """The company's offices, by the location that the directory gives."""
    employer_holidays: Annotated[list[_CountryCode], COMMA_SEPARATED, NoDecode] = list(BY_EMPLOYER)
    """The countries where each employer chooses its holidays."""
    handbook_editors: Annotated[MemberIds, NoDecode] = []
    """The member IDs of those who may change the handbook, beside admins."""
    operator_contact: str | None = None
    """A way to reach you. It is sent to the weather service, whose terms ask for it."""
    limits: Limits = Limits()
    """The general limits."""
    domains: dict[str, DomainSettings] = {}
    """Each domain's settings, by its name."""
    channels: dict[Annotated[str, Field(pattern=r"^[CGcg][A-Za-z0-9]+$")], ChannelSettings] = {}
    """Each channel's settings, by its ID."""
    allow_guests: bool = False
    """Whether Slack guests count as staff."""
    messages_per_minute: PositiveInt = 30
    """The most messages that one person may send in a minute."""

    join_seconds: float = Field(default=20, ge=0, le=300)
    """A message that comes this soon after its sender's last, unanswered one is answered with it. 0 is never."""
    step_log: StepLogMode = "attached"
    """`attached`, or `on_request` to put each step log behind a button."""
    show_footer: bool = False
    """Whether every answer ends with its steps and cost, and not only once a fifth of its thread's cap is left."""
    relay_all_replies: bool = False
    """Whether every reply under a hand-off goes to the asker at once."""
    handoff_reminder_days: NonNegativeInt = 2
    """Working days after the asker last wrote until a team is reminded, once, from 09:00. 0 is never."""

    review_dms: bool = False
    """Whether reviewers can read the words of DMs."""
    show_dm_names: bool = False
    """Whether reviewers who can read a DM also see who asked."""
    retention_days: int = Field(default=90, ge=1, le=36_500)
    """How long runs are kept."""
    review_channel: ChannelId | None = None
    """The ID of the channel for the weekly digest. By default it goes to admins' DMs."""

    log_format: Literal["text", "json"] = "text"
    """`text`, or `json` for one object a line."""
    otlp_url: HttpUrl | None = None
    """Where OpenTelemetry spans go. This needs the `otel` extra."""

    host: str = "127.0.0.1"
    """The address that HTTP listens on."""
    port: int = Field(default=3000, ge=0, le=65_535)
    """The port that HTTP listens on."""
    public_url: HttpUrl | None = None
    """The bot's address from outside, for the console and HTTP mode."""
    slack_api_url: HttpUrl = HttpUrl("https://slack.com/api/")
    """The address of Slack's API, for a proxy or a stand-in."""
    slack_bot_token: SecretStr | None = Field(default=None, validation_alias="slack_bot_token")
    """The bot's token, `xoxb-…`."""
    slack_app_token: SecretStr | None = Field(default=None, validation_alias="slack_app_token")
    """The app-level token for Socket Mode, `xapp-…`."""
    slack_signing_secret: SecretStr | None = Field(default=None, validation_alias="slack_signing_secret")
    """For HTTP mode, in place of the app-level token."""

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, TomlConfigSettingsSource(settings_cls)

    @model_validator(mode="wrap")
    @classmethod
    def _sync_keys_have_two_places(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """They may stand in a domain's table, and then read the same there. A variable or a top-level key wins."""
        tables = values.get("domains") if isinstance(values, dict) else None
        if isinstance(tables, dict) and isinstance(table := tables.get(DOMAIN_TABLE), dict):
            values = {key: table[key] for key in table.keys() & SyncSettings.model_fields.keys()} | values
        settings = validate(values)
        for key in settings.model_fields_set & SyncSettings.model_fields.keys():
            setattr(settings.domain(DOMAIN_TABLE), key, getattr(settings, key))
        return settings

    @property
    def company(self) -> Company:
        return Company(self.country, self.offices, self.employer_holidays)

    def for_connectors(self) -> ConnectorSettings:
        """A connector is given no other secret."""
        return ConnectorSettings(**{key: getattr(self, key) for key in ConnectorSettings.model_fields})

    def local_url(self, port: int | None = None) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{port or self.port}"

    def channel(self, channel_id: str) -> ChannelSettings:
        # Environment variables lose their case.
        return self.channels.get(channel_id) or self.channels.get(channel_id.lower()) or ChannelSettings()

    def domain(self, name: str) -> DomainSettings:
        return self.domains.get(name) or DomainSettings()


def load_settings() -> Settings:
    try:
        # Into the environment, because model providers read their keys from there.
        load_dotenv(".env", encoding="utf-8-sig")
        return Settings()
    except ValidationError as error:
        raise SetupError(explain(error)) from None
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{SETTINGS_FILE} is not valid TOML: {error}.") from None
    except UnicodeDecodeError:
        raise SetupError(f"Save .env and {SETTINGS_FILE} as UTF-8.") from None
    except SettingsError as error:
        raise SetupError(f"A setting cannot be read: {error}. Set its parts one by one, joined by __.") from None


def explain(error: ValidationError, table: str = "") -> str:
    """Names each wrong setting both ways that it can be written. Values are left out: they may be secrets."""
    lines = []
    for problem in error.errors(include_input=False):
        path = [str(part) for part in problem["loc"]]
        reason = problem["msg"]
        if problem["type"] == "extra_forbidden":
            known = [*Settings.model_fields, *Limits.model_fields, *ChannelSettings.model_fields]
            reason = f"there is no such setting.{suggestion(path[-1], known)}"
        elif problem["type"] == "string_pattern_mismatch" and path[-1].isdigit():
            path, reason = path[:-1], "use member IDs, such as U0123ABCD, from each person's Slack profile"
        elif path[-1] == "[key]" or (problem["type"] == "string_pattern_mismatch" and path[-1].endswith("_channel")):
            path, reason = (
                [part for part in path if part != "[key]"],
                "use the channel's ID, such as C0123ABCD, from its details in Slack",
            )
        lines.append(f"{PREFIX}{'__'.join(path).upper()} ({table}{'.'.join(path)} in {SETTINGS_FILE}): {reason}")
    return "\n".join(lines)


def channel_settings(options: BaseModel) -> dict[str, str]:
    """The channels that the bot posts to unasked, by their settings' names."""
    found = {name: value for name, value in options if name.endswith("_channel") and isinstance(value, str)}
    tables = {name: value for name, value in options if name in ("people_channels", "teams")}
    return found | {f"{name} ({key})": channel for name, table in tables.items() for key, channel in table.items()}


def suggestion(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f" Did you mean {close[0]}?" if close else ""


def warn_of_misspelt_variables(domain_options: list[str]) -> None:
    known = [f"{PREFIX}{name.upper()}" for name in [*Settings.model_fields, *domain_options]]
    for variable in os.environ:
        if variable.startswith(PREFIX) and variable.split("__")[0] not in known:
            log.warning("%s is not a setting, so it is ignored.%s", variable, suggestion(variable, known))


def domain_options(settings: Settings, name: str, model: type[BaseModel]) -> BaseModel:
    others = SyncSettings.model_fields if name == DOMAIN_TABLE else {}
    values = {key: value for key, value in (settings.domain(name).model_extra or {}).items() if key not in others}
    for key in values.keys() - model.model_fields.keys():
        known = [*model.model_fields, *others, *DomainSettings.model_fields]
        raise SetupError(f"domains.{name}.{key} in {SETTINGS_FILE}: there is no such setting.{suggestion(key, known)}")
    values |= {key: value for key in model.model_fields if (value := os.environ.get(PREFIX + key.upper()))}
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise SetupError(explain(error, table=f"domains.{name}.")) from None
