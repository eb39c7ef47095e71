"""The health checks, the quarantine and the muted pairs."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from cdmwatch.web.access import Operator
from cdmwatch.web.pages.fields import Id, Ids
from cdmwatch.web.pages.frame import Frame, Page
from cdmwatch.web.redirects import see
from services.decisions.mutes import list_mutes
from services.intake import quarantine
from services.views.search import Paging

router = APIRouter()


@router.get("/health")
def health(frame: Page, page: Id = 1) -> Response:
    return _page(frame, page)


@router.post("/quarantine/retry")
def retry(frame: Page, _: Operator) -> Response:
    return _page(frame, outcome=str(quarantine.retry(*frame.home, frame.now)))


@router.post("/quarantine/dismiss")
def dismiss(frame: Page, _: Operator, entries: Annotated[Ids, Form(min_length=1)]) -> Response:
    """Take the entries that were on the page, and never all, so that a newer one is not dismissed unseen."""
    quarantine.dismiss(frame.home.engine, entries, frame.now)
    return see("/health")


def _page(frame: Frame, page: int = 1, outcome: str | None = None) -> Response:
    refused = quarantine.list_refused(frame.home.engine)[::-1]
    paging = Paging.nearest(page, len(refused))
    return frame.at("/health").page(
        "health.html",
        "health",
        live_url=f"/health?page={paging.number}",
        pulse=frame.pulse(afresh=True),
        refused=paging.of(refused),
        paging=paging,
        mutes=list_mutes(frame.home.engine, frame.now),
        outcome=outcome,
    )
