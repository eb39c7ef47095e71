"""What all requests to one server share: the home, the clock, and the counts that limit them."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from starlette.requests import Request

from cdmcore.errors import InputError
from cdmwatch.web.limits import FailedSignIns, RequestCounts
from services.home import Home, open_home
from services.settings import SETTINGS_FILE_NAME, Settings
from services.settings.last_good import working_settings

Clock = Callable[[], datetime]


class Site:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.requests, self.failed_sign_ins = RequestCounts(), FailedSignIns()
        self._settings = working_settings()
        self._saved_as: tuple[int, int] | None = None

    @property
    def settings(self) -> Settings:
        """Follow changes to the file. A mistake in it must not take the console from whoever is on call."""
        path = self._settings.home / SETTINGS_FILE_NAME
        saved_as = ((saved := path.stat()).st_mtime_ns, saved.st_size) if path.exists() else (0, 0)
        if saved_as != self._saved_as:
            self._saved_as = saved_as
            with suppress(InputError):  # the health checks name the mistake
                self._settings = working_settings()
        return self._settings

    def open_home(self) -> Home:
        return open_home(self.settings)


def site_of(request: Request) -> Site:
    return request.app.state.site
