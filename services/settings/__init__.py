"""Settings, from `settings.toml` in the home folder and from CDMWATCH_* variables, which win."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from cdmcore.ensemble.recipe import Recipe
from cdmcore.errors import InputError
from cdmcore.fleet import Policy, Satellite, normal_object_id
from services.settings.alerting import Alerts, Route
from services.settings.providers import SpaceTrack
from services.settings.service import Health, Schedules

if TYPE_CHECKING:
    import pandas as pd

SETTINGS_FILE_NAME = "settings.toml"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CDMWATCH_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True, extra="forbid"
    )

    home: Path
    database_url: SecretStr | None = None
    notify: SecretStr | None = None
    event_tolerance_s: float = Field(60, gt=0, le=3600)
    policy: Policy = Policy()
    satellites: dict[str, Satellite] = {}
    routes: dict[str, Route] = {}
    alerts: Alerts = Alerts()
    health: Health = Health()
    schedules: Schedules = Schedules()
    spacetrack: SpaceTrack = SpaceTrack()
    training: Recipe = Recipe()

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

    @field_validator("satellites")
    @classmethod
    def _keyed_by_normal_id(cls, satellites: dict[str, Satellite]) -> dict[str, Satellite]:
        by_id = {normal_object_id(designator): satellite for designator, satellite in satellites.items()}
        if len(by_id) < len(satellites):
            raise ValueError(f"a satellite is listed twice among {', '.join(satellites)}")
        return by_id

    @model_validator(mode="after")
    def _each_policy_is_valid(self) -> Self:
        for object_id, satellite in self.satellites.items():
            try:
                satellite.policy(self.policy)
            except ValidationError as error:
                raise ValueError(f"satellites.{object_id}: {_explain(error)}") from None
        return self

    @property
    def inbox(self) -> Path:
        return self.home / "inbox"

    @property
    def all_routes(self) -> dict[str, Route]:
        """The named routes, and `notify` as one that takes everything."""
        return self.routes | ({"(all)": Route(url=self.notify)} if self.notify else {})

    def policy_for(self, *object_ids: str | None) -> Policy:
        """Give the policy of an event's objects; when both are ours, the more cautious value of each."""
        ours = [self.satellites[id_].policy(self.policy) for id_ in object_ids if id_ in self.satellites]
        if len(ours) < 2:
            return ours[0] if ours else self.policy
        return Policy(
            critical_pc=min(policy.critical_pc for policy in ours),
            high_pc=min(policy.high_pc for policy in ours),
            cutoff_days=max(policy.cutoff_days for policy in ours),
        )

    def by_policy(self, rows: "pd.DataFrame") -> Iterator[tuple[Policy, "pd.DataFrame"]]:
        """Split events or CDMs by the policy of their `satellite_id` and `other_id`."""
        ours = rows[["satellite_id", "other_id"]]
        ours = ours.where(ours.isin(list(self.satellites)), "")
        positions: dict[Policy, list[int]] = {}
        for pair, found in ours.groupby(["satellite_id", "other_id"]).indices.items():
            positions.setdefault(self.policy_for(*pair), []).extend(found)
        return ((policy, rows.iloc[sorted(found)]) for policy, found in positions.items())


def home_folder() -> Path:
    return Path(os.environ.get("CDMWATCH_HOME") or "~/.cdmwatch").expanduser().resolve()


def load_settings() -> Settings:
    """Read and check the settings. Errors name the setting but never its value, which may be a secret."""
    path = home_folder() / SETTINGS_FILE_NAME
    for name in os.environ:
        if typo := re.fullmatch(r"(CDMWATCH_(?:POLICY|ALERTS|HEALTH|SCHEDULES|SPACETRACK|TRAINING))_([A-Z].*)", name):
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
        raise InputError(f"{path} or a CDMWATCH_ variable: {_explain(error)}") from None
    except SettingsError as error:
        raise InputError(f"a CDMWATCH_ variable: {error}") from None


def _explain(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".removeprefix(": ")
        .replace("Value error, ", "")
        .replace("Extra inputs are not permitted", "no such setting")
        for fault in error.errors()
    )
