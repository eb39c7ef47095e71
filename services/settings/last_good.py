"""Keeps a copy of the last settings that could be read, so that a typing error stops no alert."""

import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from cdmcore.errors import InputError
from services.settings import SETTINGS_FILE_NAME, Settings, home_folder, load_settings

COPY_NAME = ".settings.last-good.toml"
SAVING_TAKES_S = 0.2  # an editor empties or removes the file first, and an empty file is valid


def working_settings() -> Settings:
    """Read the settings, or their last good copy if they are broken. With no such copy, raise."""
    copy = home_folder() / COPY_NAME
    kept = _content(copy) if copy.exists() else None
    content = settings_content()
    if kept is not None and content != kept:
        time.sleep(SAVING_TAKES_S)
        if content != settings_content():
            return working_settings()
    try:
        settings = load_settings()
    except InputError:
        if kept is None:
            raise
        return load_settings(COPY_NAME)
    if content != kept and content is not None and content == settings_content():
        with suppress(OSError):  # a full disk, or no home yet, must not stop the work
            _write_privately(copy, content)
    return settings


def settings_fault() -> str | None:
    """Say why the settings can't be read, if that is still so once an editor has had time to finish."""
    with suppress(InputError):
        load_settings()
        return None
    time.sleep(SAVING_TAKES_S)
    try:
        load_settings()
    except InputError as error:
        return str(error)
    return None


def settings_content() -> bytes | None:
    """Give what the file holds, as a cheap way to notice a change."""
    return _content(home_folder() / SETTINGS_FILE_NAME)


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError:
        return None


def _write_privately(path: Path, content: bytes) -> None:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=path.name)
    try:
        with os.fdopen(descriptor, "wb") as draft:
            draft.write(content)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
