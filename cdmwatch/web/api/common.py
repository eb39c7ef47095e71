"""The parameters and answers that the API's routes share."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from fastapi import Depends, Path, Query, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from cdmcore.triage.levels import Level
from db.worklist import Filters
from services.decisions.text import LONGEST_NAME, LONGEST_NOTE, checked
from services.views.exports import json_ready

LARGEST_ID = 2**63 - 1
USUAL_PAGE, LARGEST_PAGE = 1000, 10_000


class Error(BaseModel):
    detail: str = Field(description="The cause.")


class Body(BaseModel):
    """A field that is misspelt is refused, and not dropped."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class AsJson(JSONResponse):
    """Spells a view exactly as --json does. A route's `response_model` only describes it."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, default=json_ready, separators=(",", ":"), check_circular=False).encode()


BEHIND_SIGN_IN: dict[int | str, dict[str, Any]] = {
    status: {"description": meaning, "content": {"application/json": {"schema": Error.model_json_schema()}}}
    for status, meaning in {
        400: "The body can't be parsed, or the host name is not this server's.",
        401: "The token is missing, unknown, revoked or expired.",
        403: "A viewer tried to change something.",
        404: "There is no such event or alert.",
        413: "The body is too large.",
        422: "A value is refused.",
        429: "Too many requests. Retry-After says how long to wait.",
        503: "The database can't be used. Try again.",
    }.items()
}


def _as_time(text: object) -> datetime:
    """Pydantic alone would take a number, such as a year, for seconds since 1970."""
    try:
        time = datetime.fromisoformat(text if isinstance(text, str) else "")
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError("it should be a time such as 2027-01-31T18:00:00Z") from None


Time = Annotated[datetime, BeforeValidator(_as_time)]
Note = Annotated[str, Field(max_length=LONGEST_NOTE)]
Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
Id = Annotated[int, Path(alias="id", ge=0, le=LARGEST_ID)]
Limit = Annotated[int, Query(ge=1, le=LARGEST_PAGE, description="The most rows to give.")]
LevelName = Annotated[Literal["low", "review", "watch", "high", "critical"], BeforeValidator(str.lower)]


async def _filters(
    satellite: Annotated[Name | None, Query(description="The id or name of either object.")] = None,
    level: Annotated[LevelName | None, Query(description="This level and above.")] = None,
    since: Annotated[Time | None, Query(description="From this time, in UTC unless it says.")] = None,
    until: Annotated[Time | None, Query(description="Up to this time.")] = None,
) -> Filters:
    return Filters(checked("satellite", satellite, LONGEST_NAME), Level.named(level) if level else None, since, until)


Filtered = Annotated[Filters, Depends(_filters)]


def link_to_next(request: Request, **changes: int) -> dict[str, str]:
    """Give RFC 8288's header. The link is relative, so it holds behind any proxy."""
    url = request.url.include_query_params(**changes)
    return {"Link": f'<{url.path}?{url.query}>; rel="next"'}
