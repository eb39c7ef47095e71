"""Serves the style sheet that the console shares with the briefing, and that is kept with the templates."""

from importlib.resources import files

from fastapi import APIRouter, Response

router = APIRouter()


@router.get("/static/event.css")
async def event_styles() -> Response:
    return Response((files("services.pages") / "templates/styles/event.css").read_bytes(), media_type="text/css")
