"""Settings of the providers that are polled for CDMs."""

from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, model_validator

from services.settings.section import Section

# Secrets are sent to these, so plain HTTP is for loopback only.
PrivateAddress = Annotated[str, Field(pattern=r"^(https://[^\s@]+|http://127\.0\.0\.1:\d+(/[^\s@]*)?)$")]


class SpaceTrack(Section):
    identity: str | None = None
    password: SecretStr | None = None
    request_class: Literal["cdm", "cdm_public"] = "cdm"
    base_url: PrivateAddress = "https://www.space-track.org/"

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if bool(self.identity) != bool(self.password):
            raise ValueError("identity and password are needed together")
        return self

    @property
    def is_on(self) -> bool:
        return bool(self.identity)


class Tracss(Section):
    client_id: str | None = None
    client_secret: SecretStr | None = None
    message_for: str | None = None  # TraCSS's `messageFor` filter
    base_url: PrivateAddress = "https://api.tracss.gov/"
    token_url: PrivateAddress = "https://tracssamu.okta-gov.com/oauth2/aus1358llxDldKxE80j7/v1/token"

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if bool(self.client_id) != bool(self.client_secret):
            raise ValueError("client_id and client_secret are needed together")
        return self

    @property
    def is_on(self) -> bool:
        return bool(self.client_id)
