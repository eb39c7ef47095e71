"""Puts the console and the API together."""

from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from cdmwatch.web import api, monitoring, pages, sign_in
from cdmwatch.web.access import check_form_token
from cdmwatch.web.api import description
from cdmwatch.web.errors import error_response
from cdmwatch.web.gate import STATIC_PATH, Gate
from cdmwatch.web.site import Clock, Site

WALL_CLOCK = partial(datetime.now, UTC)


def create_app(clock: Clock = WALL_CLOCK) -> FastAPI:
    app = FastAPI(
        title="cdmwatch",
        version=version("cdmwatch"),
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        dependencies=[Depends(check_form_token)],
        exception_handlers={HTTPException: error_response, RequestValidationError: error_response},  # type: ignore[dict-item]
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.site = Site(clock)
    app.add_middleware(Gate)
    for router in (sign_in.router, api.router, monitoring.router, description.router):
        app.include_router(router)
    app.include_router(pages.router, include_in_schema=False)
    app.mount(STATIC_PATH, StaticFiles(directory=Path(__file__).parent / "static"), name="static")
    return app
