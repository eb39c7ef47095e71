"""Settings, from `settings.toml` in the home folder and from CDMWATCH_* variables, which win."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from cdmcore.ensemble.recipe import Recipe
from cdmcore.errors import InputError
from cdmcore.fleet import Fleet, explain
from services.settings.alerting import Alerts, Route
from services.settings.providers import SpaceTrack, Tracss
from services.settings.service import Health, Schedules
from services.settings.web import PublicUrl, Web

SETTINGS_FILE_NAME = "settings.toml"


class Settings(BaseSettings, Fleet):
    model_config = SettingsConfigDict(
        env_prefix="CDMWATCH_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True, extra="forbid"
    )

    home: Path
    database_url: SecretStr | None = None
    notify: SecretStr | None = None
    public_url: PublicUrl | None = None
    event_tolerance_s: float = Field(900, gt=0, le=3600)
    retention_days: float | None = Field(None, ge=1, le=36_500)
    routes: dict[str, Route] = Field(default_factory=dict)
    alerts: Alerts = Alerts()
    health: Health = Health()
    schedules: Schedules = Schedules()
    spacetrack: SpaceTrack = SpaceTrack()
    tracss: Tracss = Tracss()
    training: Recipe = Recipe()
    web: Web = Web()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @property
    def fleet(self) -> Fleet:
        return Fleet(**{name: getattr(self, name) for name in Fleet.model_fields})

    @property
    def has_fleet(self) -> bool:
        """An empty `[policy]` table, as `init` writes, says nothing of the fleet."""
        return bool(self.policy.model_fields_set or self.satellites or "candidate_pattern" in self.model_fields_set)

    @property
    def inbox(self) -> Path:
        return self.home / "inbox"

    @property
    def all_routes(self) -> dict[str, Route]:
        """The named routes, and `notify` as one that takes everything."""
        return self.routes | ({"(all)": Route(url=self.notify)} if self.notify else {})


def home_folder() -> Path:
    return Path(os.environ.get("CDMWATCH_HOME") or "~/.cdmwatch").expanduser().resolve()


def load_settings(file_name: str = SETTINGS_FILE_NAME) -> Settings:
    """Read and check the settings. Errors name the setting but never its value, which may be a secret."""
    path = home_folder() / file_name
    tables = "|".join(name for name, field in Settings.model_fields.items() if isinstance(field.default, BaseModel))
    for name in os.environ:
        if typo := re.fullmatch(rf"(CDMWATCH_(?:{tables.upper()}))_([A-Z].*)", name):
            raise InputError(f"{name} would be ignored: write {typo[1]}__{typo[2]}, with two underscores")
    try:
        from_file: dict[str, Any] = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        from_file["home"] = path.parent
        return Settings(**from_file)
    except UnicodeDecodeError:
        raise InputError(f"{path}: save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, OSError) as error:
        raise InputError(f"{path}: {error}") from None
    except ValidationError as error:
        raise InputError(f"{path} or a CDMWATCH_ variable: {explain(error)}") from None
    except SettingsError as error:
        raise InputError(f"a CDMWATCH_ variable: {error}") from None
