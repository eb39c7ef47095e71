"""Checks what people type, before it is stored for good."""

from cdmcore.errors import InputError

LONGEST_NAME = 200
LONGEST_NOTE = 10_000


def checked(what: str, text: str | None, longest: int, required: bool = False) -> str | None:
    """Give the text trimmed, and without what a database can't hold. Empty text is None."""
    text = (text or "").replace("\0", " ").encode(errors="replace").decode().strip()
    if required and not text:
        raise InputError(f"{what} is empty")
    if len(text) > longest:
        raise InputError(f"{what} has {len(text):,} characters, and may have {longest:,}")
    return text or None
