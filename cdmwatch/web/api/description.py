"""The API's OpenAPI description. Like everything else, it is for those who are signed in."""

from typing import Any

from fastapi import APIRouter, Request

from cdmwatch.web.api.common import LARGEST_PAGE
from cdmwatch.web.limits import LARGEST_BODY_BYTES, LARGEST_UPLOAD_BYTES
from cdmwatch.web.site import site_of
from services.push import MOST_CDMS

router = APIRouter(include_in_schema=False)

BEARER = {"type": "http", "scheme": "bearer", "description": "Make one with: cdmwatch tokens add NAME"}


@router.get("/openapi.json")
@router.get("/api/v1/openapi.json")
def describe_api(request: Request) -> dict[str, Any]:
    described = request.app.openapi()
    limits = (
        f"A push may have {LARGEST_UPLOAD_BYTES:,} bytes and {MOST_CDMS:,} CDMs, any other body {LARGEST_BODY_BYTES:,}"
        f" bytes, and a page {LARGEST_PAGE:,} rows. Each token may make"
        f" {site_of(request).settings.web.requests_per_minute:,} requests a minute."
    )
    return described | {
        "info": described["info"]
        | {"description": f"Push CDMs, read events and alerts, and record decisions. {limits}"},
        "components": described["components"] | {"securitySchemes": {"token": BEARER}},
        "security": [{"token": []}],
    }
