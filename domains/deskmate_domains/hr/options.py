"""HR's own settings."""

from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    HttpUrl,
    SecretStr,
    ValidationInfo,
    field_validator,
)

from deskmate_domains.contract import NAMED_CHANNELS, ChannelId
from deskmate_tools.countries import country_code
from deskmate_tools.people.leave import installed_hr_systems

_Names = Annotated[list[str], BeforeValidator(lambda v: [s.strip() for s in v.split(",")] if isinstance(v, str) else v)]


def _country(name: str) -> str:
    if not (code := country_code(name)):
        raise ValueError("no country is known by that name")
    return code


class HrOptions(BaseModel):
    people_channel: ChannelId | None = None
    """The ID of the channel that gets hand-offs to the People team."""
    people_channels: Annotated[dict[Annotated[str, AfterValidator(_country)], ChannelId], NAMED_CHANNELS] = {}
    """Such channels by the asker's country, as `Germany=C0456EFGH`. Other countries use `people_channel`."""
    teams: Annotated[dict[Annotated[str, Field(min_length=1, max_length=75)], ChannelId], NAMED_CHANNELS] = {}
    """Other teams that an asker can choose, as `Payroll=C0222MNOP`."""

    hr_system: str | None = None
    """`bamboohr`, or the name of an installed package's entry point."""
    hr_system_url: HttpUrl | None = Field(default=None, validate_default=True)
    """Its address, such as `https://COMPANY.bamboohr.com`."""
    hr_system_key: SecretStr | None = Field(default=None, validate_default=True)
    """Its API key."""
    directory_sync_hours: float = Field(default=12, gt=0, le=8760)
    """How often `serve` fetches the directory, at one call for each employee."""
    leave_without_approval: _Names = Field(default=[])
    """The types of leave that the HR system books at once. BambooHR does not say which they are."""
    leave_approval_in_slack: bool = False
    """Whether managers decide in Slack. The HR system then records each decision as made by the key's own user."""
    leave_check_minutes: float = Field(default=2, gt=0, le=1440)
    """How often requests that are waiting, or in doubt, are looked up."""
    company_holidays: bool | None = None
    """Whether the HR system's own holidays are days off for everyone, or for nobody.

    They name no place. So by default they are for countries where holidays differ by employer, and for a company that
    is in one country.
    """

    @field_validator("hr_system")
    @classmethod
    def _is_installed(cls, name: str | None) -> str | None:
        if name and name.lower() not in installed_hr_systems():
            raise ValueError(f"no such HR system is installed. Use {' or '.join(installed_hr_systems())}")
        return name and name.lower()

    @field_validator("hr_system_url", "hr_system_key")
    @classmethod
    def _goes_with_a_system(cls, value: object, info: ValidationInfo) -> object:
        if "hr_system" in info.data and bool(value) != bool(info.data["hr_system"]):
            raise ValueError("set hr_system, hr_system_url and hr_system_key together")
        return value
