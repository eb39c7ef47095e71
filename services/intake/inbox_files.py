"""Finds the files in the inbox. A folder that can't be read stops no other."""

import os
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import psutil

from cdmcore.formats.archives import is_litter
from cdmcore.formats.files import is_notes
from services.intake.renames import Stamp

UNFINISHED_SUFFIXES = (".part", ".partial", ".filepart", ".crdownload", ".tmp")
PACKED_SUFFIXES = (".zip", ".gz", ".tgz", ".bz2", ".xz", ".xlsx")
PACKING_RATIO = 20  # CDMs are much alike, so archives of them shrink up to this much
SMALL_UP_TO_BYTES, LARGE_UP_TO_BYTES = 4_000_000, 100_000_000  # read in about 0.3 s and 5 s


class Size(StrEnum):
    """Files of each size are loaded apart, so that none waits behind a far larger one."""

    SMALL = "small"
    LARGE = "large"
    HUGE = "huge"


class InboxFile(NamedTuple):
    path: str
    stamp: Stamp
    top_folder: str  # the folder in the inbox that it is under, if any

    @property
    def unpacked_bytes(self) -> int:
        """An estimate, from the name."""
        return self.stamp.size_bytes * (PACKING_RATIO if self.path.lower().endswith(PACKED_SUFFIXES) else 1)

    @property
    def size(self) -> Size:
        if (unpacked := self.unpacked_bytes) <= SMALL_UP_TO_BYTES:
            return Size.SMALL
        return Size.LARGE if unpacked <= LARGE_UP_TO_BYTES else Size.HUGE

    @property
    def is_notes(self) -> bool:
        return is_notes(Path(self.path))


def walk(inbox: Path, faults: set[str]) -> Iterator[InboxFile]:
    """Give every file that may hold CDMs, and add to `faults` whatever could not be looked into."""
    folders, visited = [(str(inbox), "")], set[tuple[int, int]]()
    while folders:
        folder, top_folder = folders.pop()
        for entry in _entries(folder, visited, faults):
            try:
                if entry.is_dir():
                    folders.append((entry.path, top_folder or entry.name))
                elif entry.is_file() and not entry.name.lower().endswith(UNFINISHED_SUFFIXES):
                    status = entry.stat()
                    yield InboxFile(entry.path, Stamp(status.st_ctime, status.st_size), top_folder)
            except FileNotFoundError:  # another run has just moved it
                pass
            except OSError as error:
                faults.add(f"part of {printable(folder)} can't be read ({error.strerror})")


def open_for_writing() -> set[str]:
    """List the files that this machine's processes, as far as we may see them, are writing."""
    return {
        file.path
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        if getattr(file, "mode", "w") != "r"  # only Linux tells the mode
    }


def printable(path: str | Path) -> str:
    """A name need not be Unicode, but what is stored must be."""
    return str(path).encode(errors="replace").decode()


def _entries(folder: str, visited: set[tuple[int, int]], faults: set[str]) -> list[os.DirEntry[str]]:
    try:
        with suppress(FileNotFoundError):
            status = Path(folder).stat()
            if (identity := (status.st_dev, status.st_ino)) not in visited:  # a link may lead back up the tree
                visited.add(identity)
                with os.scandir(folder) as entries:
                    return [entry for entry in entries if not is_litter(entry.name)]
    except OSError as error:
        faults.add(f"{printable(folder)} can't be read ({error.strerror})")
    return []
