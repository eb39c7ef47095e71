"""The JSON API. It answers with the views that the commands print with --json."""

from fastapi import APIRouter

from cdmwatch.web.api import alerts, cdms, events, mutes
from cdmwatch.web.api.common import BEHIND_SIGN_IN

router = APIRouter(prefix="/api/v1", responses=BEHIND_SIGN_IN)
for subject in (cdms, events, alerts, mutes):
    router.include_router(subject.router)
