"""Routes for Prometheus and for a load balancer."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from cdmwatch.web.access import Home, Now
from cdmwatch.web.api.common import BEHIND_SIGN_IN
from services.accounts.users import has_users
from services.health.metrics import metrics_text

router = APIRouter(tags=["Monitoring"])


@router.get("/metrics", response_class=PlainTextResponse, responses=BEHIND_SIGN_IN)
def metrics(home: Home, now: Now) -> PlainTextResponse:
    """Feeds, outbox, open events and delivery times, in Prometheus's text format."""
    return PlainTextResponse(metrics_text(*home, now), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", response_class=PlainTextResponse, openapi_extra={"security": []})
def healthz(home: Home) -> str:
    """Whether this server can use the database. An alarm doesn't count, as that is when the console is needed."""
    has_users(home.engine)
    return "ok"
