"""Settings of the providers that are polled for CDMs."""

from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from services.settings.section import Section


class SpaceTrack(Section):
    identity: str | None = None
    password: SecretStr | None = None
    request_class: Literal["cdm", "cdm_public"] = "cdm"
    # The password is sent to this address, so plain HTTP is for loopback only.
    base_url: str = Field("https://www.space-track.org/", pattern=r"^(https://[^\s@]+|http://127\.0\.0\.1:\d+/?)$")

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if bool(self.identity) != bool(self.password):
            raise ValueError("identity and password are needed together")
        return self

    @property
    def is_on(self) -> bool:
        return bool(self.identity)
