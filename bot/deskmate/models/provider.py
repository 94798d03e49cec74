"""Loads the configured model."""

from dataclasses import dataclass

from pydantic_ai import ModelSettings, UserError
from pydantic_ai.models import Model, infer_model

from deskmate.errors import SetupError
from deskmate.models.pricing import Pricing, find_pricing, is_local
from deskmate.settings import Settings


@dataclass(frozen=True)
class Provider:
    name: str
    model: Model
    pricing: Pricing
    settings: ModelSettings

    @property
    def key_variable(self) -> str:
        return f"{self.model.system.split('-')[0].upper()}_API_KEY"


def load_provider(settings: Settings) -> Provider | None:
    if not settings.model:
        return None
    if ":" not in settings.model:
        raise SetupError("DESKMATE_MODEL must name a provider and a model, such as anthropic:claude-haiku-4-5.")
    try:
        model = infer_model(settings.model)
    except (UserError, ImportError, ValueError) as error:
        # The library's advice goes on to name Python arguments, which are no use to an operator.
        advice = str(error).split(" or pass it via")[0].split(" or pass the")[0].rstrip(".")
        raise SetupError(f"DESKMATE_MODEL={settings.model} cannot be used: {advice}.") from None
    # Small models ramble at a server's default temperature. Hosted ones may refuse any other.
    tuning = ModelSettings(temperature=0) if is_local(model) else ModelSettings()
    return Provider(settings.model, model, find_pricing(model, settings.price), tuning)
