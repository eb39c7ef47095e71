"""The console's pages. Each reads views from the services and lays them out, and none needs a script."""

from fastapi import APIRouter

from cdmwatch.web.pages import actions, event, health, reports, satellites, styles, upload, worklist

router = APIRouter()
for module in (worklist, event, actions, satellites, reports, health, upload, styles):
    router.include_router(module.router)
