"""Settings of the console and the API."""

from typing import Annotated

from pydantic import AfterValidator, Field, HttpUrl, IPvAnyNetwork, StringConstraints

from services.settings.section import Section


def _origin(text: str) -> str:
    try:
        url = HttpUrl(text)
    except ValueError:
        url = None
    if not url or url.path != "/" or url.query or url.fragment or url.username or url.password:
        raise ValueError("it should be an address with no path, such as https://cdmwatch.example.org")
    return f"{url.scheme}://{url.host}" + ("" if url.port == {"http": 80, "https": 443}[url.scheme] else f":{url.port}")


PublicUrl = Annotated[str, AfterValidator(_origin)]
HostName = Annotated[str, StringConstraints(to_lower=True, pattern=r"^[\w.-]+$")]


class Web(Section):
    allowed_hosts: tuple[HostName, ...] = ()  # beside localhost, IP addresses and the host of `public_url`
    trusted_proxies: tuple[IPvAnyNetwork, ...] = ()  # beside loopback
    session_days: float = Field(30, gt=0, le=365)
    requests_per_minute: int = Field(3000, ge=1)  # for each user or token
