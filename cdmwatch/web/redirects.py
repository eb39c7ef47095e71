"""Sends the browser on after a form, so that reloading the page repeats nothing."""

import re

from fastapi import status
from fastapi.responses import RedirectResponse

OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]{0,2000}")  # to a browser, //host and /\host are other servers


def see(address: str) -> RedirectResponse:
    """It never leads off this server."""
    return RedirectResponse(address if OWN_ADDRESS.fullmatch(address) else "/", status.HTTP_303_SEE_OTHER)
