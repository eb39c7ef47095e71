"""Learns from the operating system which files were renamed into the inbox, as those are whole at once."""

import logging
import os
import sys
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

logger = logging.getLogger(__name__)

REMEMBERED_FOR_S = 600
WATCH_AGAIN_AFTER_S = 5
CHECK_EVERY_MS = 500


class Stamp(NamedTuple):
    changed_at_s: float  # ctime, which unlike mtime a copy can't set to the past
    size_bytes: int


def stamp_of(path: str) -> Stamp | None:
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116 (a Path for each of 100,000 files costs more than the call)
        return Stamp(status.st_ctime, status.st_size)
    return None


class Renames:
    """Watches a folder, on Linux. Where no events come, as on a network drive, files are found later and must settle.

    The portable libraries won't do: they report a rename and a new file that is being written alike.
    """

    def __init__(self) -> None:
        self.whole: OrderedDict[str, Stamp] = OrderedDict()
        self.heard_at_s = 0.0  # of the last whole file, on the monotonic clock

    def watch(self, folder: Path, stopping: threading.Event) -> None:
        while sys.platform == "linux" and not stopping.is_set():
            try:
                self._follow(folder, stopping)
            except OSError as error:  # the folder is missing, or the system has no watches left
                logger.debug("The inbox can't be watched: %s", error)
                stopping.wait(WATCH_AGAIN_AFTER_S)

    def _follow(self, inbox: Path, stopping: threading.Event) -> None:
        from inotify_simple import INotify, flags

        inode, folders = inbox.stat().st_ino, dict[int, str]()

        def watch_tree(top: str) -> None:
            for folder, _, _ in os.walk(top):
                with suppress(OSError):
                    folders[inotify.add_watch(folder, flags.MOVED_TO | flags.CREATE)] = folder

        with INotify() as inotify:
            watch_tree(str(inbox))
            while not stopping.is_set() and inbox.stat().st_ino == inode:
                for event in inotify.read(timeout=CHECK_EVERY_MS):
                    if event.mask & flags.IGNORED:
                        folders.pop(event.wd, None)
                    elif folder := folders.get(event.wd):
                        path = f"{folder}/{event.name}"
                        if event.mask & flags.ISDIR:
                            watch_tree(path)
                        else:
                            self._note(path, was_renamed=bool(event.mask & flags.MOVED_TO))
                self._forget_old()

    def _note(self, path: str, was_renamed: bool) -> None:
        """A new hard link is as whole as a renamed file."""
        with suppress(OSError):
            status = os.stat(path)  # noqa: PTH116
            if status.st_size and (was_renamed or status.st_nlink > 1):
                self.whole.pop(path, None)
                self.whole[path] = Stamp(status.st_ctime, status.st_size)
                self.heard_at_s = time.monotonic()

    def _forget_old(self) -> None:
        while self.whole and time.time() - next(iter(self.whole.values())).changed_at_s > REMEMBERED_FOR_S:
            self.whole.popitem(last=False)
