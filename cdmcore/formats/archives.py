"""Unpacks zip, gzip and tar archives, one member at a time and within the limits."""

import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import IO

from cdmcore.formats.limits import (
    MAX_ARCHIVE_DEPTH,
    MAX_ARCHIVE_MEMBERS,
    MAX_FILE_BYTES,
    MAX_UNPACKED_BYTES,
    UnreadableError,
)
from cdmcore.formats.results import Refusal

_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "@eadir", "$recycle.bin"}
# zipfile raises RuntimeError for a password, and NotImplementedError, a kind of it, for an unknown compression.
_DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
)
_CHUNK_BYTES = 1 << 16

Opener = Callable[[], IO[bytes]]


class _OverBudgetError(Exception):
    """The archive as a whole is past a limit, so no more of it is read."""


@dataclass
class _Budget:
    bytes_left: int
    members_left: int

    def spend(self, byte_count: int, member_count: int = 0) -> None:
        self.bytes_left -= byte_count
        self.members_left -= member_count
        if self.bytes_left < 0 or self.members_left < 0:
            raise _OverBudgetError


def is_litter(name: str) -> bool:
    """Whether a file or folder is hidden, or left by an operating system or an editor."""
    return name.startswith((".", "~$")) or name.endswith("~") or name.lower() in _LITTER


def unpack(source: str, open_stream: Opener) -> Iterator[tuple[str, io.BytesIO] | Refusal]:
    """Give the name and content of a plain file, or of each file in an archive."""
    try:
        yield from _unpack(source, open_stream, 0, _Budget(MAX_UNPACKED_BYTES, MAX_ARCHIVE_MEMBERS))
    except _OverBudgetError:
        limits = f"{MAX_UNPACKED_BYTES / 1e9:g} GB or {MAX_ARCHIVE_MEMBERS:,} files"
        yield Refusal(source, None, f"the archive unpacks to over {limits}; split it", None)


def _unpack(
    source: str, open_stream: Opener, depth: int, budget: _Budget
) -> Iterator[tuple[str, io.BytesIO] | Refusal]:
    try:
        with open_stream() as stream:
            start = stream.read(_CHUNK_BYTES)
            if not (list_members := _archive_kind(start)):
                yield source, _read_rest(start, stream, budget)
                return
            if depth >= MAX_ARCHIVE_DEPTH:
                raise UnreadableError(f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep")
            # Seeking back in a compressed stream unpacks it again, so an inner archive is held in memory.
            seekable = _read_rest(start, stream, budget) if depth else stream
            seekable.seek(0)
            for name, open_member in list_members(seekable):
                budget.spend(0, member_count=1)
                if not any(is_litter(part) for part in PurePosixPath(name).parts if part != ".."):
                    yield from _unpack(f"{source}/{name}" if name else source, open_member, depth + 1, budget)
    except UnreadableError as error:
        yield Refusal(source, None, str(error), None)
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"it is damaged, cut off or locked ({error})"
        yield Refusal(source, None, f"it can't be read: {cause}", None)


def _read_rest(start: bytes, stream: IO[bytes], budget: _Budget) -> io.BytesIO:
    """Count what really comes out, as an archive's own sizes can be wrong."""
    data, chunk = io.BytesIO(), start
    while chunk:
        data.write(chunk)
        budget.spend(len(chunk))
        if data.tell() > MAX_FILE_BYTES:
            raise UnreadableError(f"it is over the limit of {MAX_FILE_BYTES / 1e6:g} MB for one file; split it")
        chunk = stream.read(_CHUNK_BYTES)
    data.seek(0)
    return data


def _archive_kind(start: bytes) -> Callable[[IO[bytes]], Iterator[tuple[str, Opener]]] | None:
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _zip_members
    if start.startswith(b"\x1f\x8b"):
        return _gzip_members
    return _tar_members if start[257:262] == b"ustar" else None


def _zip_members(stream: IO[bytes]) -> Iterator[tuple[str, Opener]]:
    with zipfile.ZipFile(stream) as archive:
        members = sorted((member for member in archive.infolist() if not member.is_dir()), key=lambda m: m.filename)
        if len(members) > MAX_ARCHIVE_MEMBERS or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise _OverBudgetError
        if any(member.filename in ("[Content_Types].xml", "content.xml") for member in members):
            raise UnreadableError("it is a spreadsheet or office document; save the table as CSV")
        yield from ((member.filename, partial(archive.open, member)) for member in members)


def _gzip_members(stream: IO[bytes]) -> Iterator[tuple[str, Opener]]:
    yield "", partial(gzip.GzipFile, fileobj=stream, mode="rb")  # type: ignore[misc]


def _tar_members(stream: IO[bytes]) -> Iterator[tuple[str, Opener]]:
    with tarfile.open(fileobj=stream, mode="r:", errors="replace") as archive:
        for member in archive:
            if member.isfile():
                yield member.name.removeprefix("./"), partial(archive.extractfile, member)  # type: ignore[misc]
