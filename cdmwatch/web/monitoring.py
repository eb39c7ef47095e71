"""Routes for Prometheus and for a load balancer."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from cdmwatch.web.access import Home
from services.accounts.users import has_users

router = APIRouter(tags=["Monitoring"])


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", response_class=PlainTextResponse, openapi_extra={"security": []})
def healthz(home: Home) -> str:
    """Whether this server can use the database. An alarm doesn't count, as that is when the console is needed."""
    has_users(home.engine)
    return "ok"
