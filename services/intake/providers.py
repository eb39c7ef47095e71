"""The providers that can be polled for CDMs. Each is off until it has credentials."""

from datetime import datetime

from sqlalchemy import Engine

from services.intake import spacetrack, tracss
from services.intake.polling import Poll, Provider, ProviderError
from services.settings import Settings

__all__ = ["PROVIDERS", "Poll", "Provider", "ProviderError", "is_behind", "poll_providers"]

PROVIDERS = (spacetrack.PROVIDER, tracss.PROVIDER)


def poll_providers(engine: Engine, settings: Settings, now: datetime) -> dict[str, Poll]:
    """Poll each provider that is on, and give what it brought by its name."""
    return {provider.name: provider.poll(engine, settings, now) for provider in PROVIDERS if provider.is_on(settings)}


def is_behind(engine: Engine, settings: Settings, now: datetime) -> bool:
    return any(provider.is_behind(engine, settings, now) for provider in PROVIDERS)
