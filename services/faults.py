"""How the service words and sorts what goes wrong."""

from cdmcore.errors import InputError
from db import outages

INBOX_FAULTS = "inbox faults"  # in the service's state, once for each size of file
LONGEST_CAUSE = 300


def cause_of(error: BaseException) -> str:
    """Give one line. For a database error it is the driver's, without the statement."""
    error = getattr(error, "orig", None) or error
    text = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return " ".join(text.encode(errors="replace").decode().split())[:LONGEST_CAUSE]


def is_outage(error: Exception) -> bool:
    """Say whether the database or the disk failed, so that the same work may succeed later."""
    return isinstance(error, OSError) or outages.is_outage(error)
