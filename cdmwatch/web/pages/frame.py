"""What every page has around it: who is looking, the time, the theme and the service's pulse."""

from datetime import timedelta
from typing import Annotated, Any, Self
from urllib.parse import quote, urlencode

from fastapi import Depends, Request, status
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from cdmwatch.web.access import FORM_TOKEN_FIELD, Home, Now, Viewer, form_token
from services.health.pulse import Pulse, take_pulse
from services.pages.event_parts import WORDING
from services.pages.page import render

THEME_COOKIE = "theme"
THEMES = ("light", "dark")
PULSE_KEPT = timedelta(seconds=5)  # the checks would cost as much as the rest of a page


class Frame:
    def __init__(self, request: Request, user: Viewer, home: Home, now: Now) -> None:
        self.request, self.user, self.home, self.now = request, user, home, now
        self._path: str = request.scope["path"]

    def at(self, path: str) -> Self:
        """Name the page's own address, where it is given in answer to a form that was sent to another."""
        self._path = path
        return self

    def page(self, template: str, section: str, status_code: int = status.HTTP_200_OK, **values: Any) -> HTMLResponse:
        """Lay out a page. With `live_url` it keeps itself current from that address."""
        theme = self.request.cookies.get(THEME_COOKIE)
        guard = Markup('<input type="hidden" name="{}" value="{}">').format(FORM_TOKEN_FIELD, form_token(self.request))
        pulse = self.pulse()
        around = {
            "user": self.user,
            "now": self.now,
            "section": section,
            "theme": theme if theme in THEMES else None,
            "pulse": pulse,
            "thresholds": pulse.thresholds,
            "form_guard": guard,
            "here": self.here_with(),
            "here_with": self.here_with,
            "satellite_url": satellite_url,
            "live_url": None,
            "in_console": True,
        }
        return HTMLResponse(render(f"console/{template}", **WORDING | around | values), status_code)

    def part(self, template: str, **values: Any) -> Markup:
        """Lay out a part that is the same for every user, so that it can be kept."""
        around = {"now": self.now, "thresholds": self.pulse().thresholds}
        return Markup(render(f"console/{template}", **WORDING | around | values))

    def pulse(self, afresh: bool = False) -> Pulse:
        state = self.request.app.state
        kept: Pulse | None = getattr(state, "pulse", None)
        if afresh or kept is None or abs(self.now - kept.taken_at) >= PULSE_KEPT:
            kept = state.pulse = take_pulse(*self.home, self.now)
        return kept

    def here_with(self, **changes: object) -> str:
        """Give this page's address with some of its query changed. What was just done is not carried on."""
        query = {**self.request.query_params, "done": None, **changes}
        given = urlencode({name: value for name, value in query.items() if value})
        return quote(self._path) + (f"?{given}" if given else "")


async def _frame(request: Request, user: Viewer, home: Home, now: Now) -> Frame:
    return Frame(request, user, home, now)  # FastAPI would take a thread to call the class itself


Page = Annotated[Frame, Depends(_frame)]


def satellite_url(satellite_id: str) -> str:
    return f"/satellites/{quote(satellite_id, safe='')}"
