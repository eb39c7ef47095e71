"""Unpacks archives, mail and workbooks, one member at a time and within the limits."""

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
    MAX_MAIL_DEPTH,
    MAX_UNPACKED_BYTES,
    UnreadableError,
)
from cdmcore.formats.mail import is_mail, mail_members
from cdmcore.formats.results import Refusal
from cdmcore.formats.workbooks import sheets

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
_Lister = Callable[[IO[bytes]], Iterator[tuple[str, Opener]]]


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
    """Give the name and content of a plain file, or of each file, part or sheet that it holds."""
    try:
        yield from _unpack(source, open_stream, (), _Budget(MAX_UNPACKED_BYTES, MAX_ARCHIVE_MEMBERS))
    except _OverBudgetError:
        limits = f"{MAX_UNPACKED_BYTES / 1e9:g} GB or {MAX_ARCHIVE_MEMBERS:,} files"
        yield Refusal(source, None, f"the archive unpacks to over {limits}; split it", None)


def _unpack(
    source: str, open_stream: Opener, within: tuple[_Lister, ...], budget: _Budget
) -> Iterator[tuple[str, io.BytesIO] | Refusal]:
    try:
        with open_stream() as stream:
            start = stream.read(_CHUNK_BYTES)
            if not (list_members := _archive_kind(start)):
                yield source, _read_rest(start, stream, budget)
                return
            _check_depth((*within, list_members))
            # Seeking back in a compressed stream unpacks it again, so an inner archive is held in memory.
            seekable = _read_rest(start, stream, budget) if within else stream
            seekable.seek(0)
            for name, open_member in list_members(seekable):
                budget.spend(0, member_count=1)
                if not (list_members in (_zip_members, _tar_members) and _is_in_litter(name)):
                    member = f"{source}/{name}" if name else source
                    yield from _unpack(member, open_member, (*within, list_members), budget)
    except UnreadableError as error:
        yield Refusal(source, None, str(error), None)
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"it is damaged, cut off or locked ({error})"
        yield Refusal(source, None, f"it can't be read: {cause}", None)


def _is_in_litter(name: str) -> bool:
    return any(is_litter(part) for part in PurePosixPath(name).parts if part != "..")


def _check_depth(within: tuple[_Lister, ...]) -> None:
    mails = within.count(mail_members)
    if mails > MAX_MAIL_DEPTH:
        raise UnreadableError(f"mails are nested more than {MAX_MAIL_DEPTH} deep")
    if len(within) - mails > MAX_ARCHIVE_DEPTH:
        raise UnreadableError(f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep")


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


def _archive_kind(start: bytes) -> _Lister | None:
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _zip_members
    if start.startswith(b"\x1f\x8b"):
        return _gzip_members
    if start[257:262] == b"ustar":
        return _tar_members
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnreadableError(
            "it is an .xls, .msg or locked Office file; save a table as xlsx or CSV, and a mail as .eml"
        )
    return mail_members if is_mail(start) else None


def _zip_members(stream: IO[bytes]) -> Iterator[tuple[str, Opener]]:
    with zipfile.ZipFile(stream) as archive:
        members = sorted(
            (member for member in archive.infolist() if not member.filename.endswith("/")), key=lambda m: m.filename
        )
        unpacked_bytes = sum(member.file_size for member in members)
        if len(members) > MAX_ARCHIVE_MEMBERS or unpacked_bytes > MAX_UNPACKED_BYTES:
            raise _OverBudgetError
        names = {member.filename for member in members}
        if "xl/workbook.xml" in names:
            yield from sheets(stream, unpacked_bytes)
        elif names & {"[Content_Types].xml", "content.xml"}:
            raise UnreadableError("it is an office document other than xlsx; save the table as CSV or xlsx")
        else:
            yield from ((member.filename, partial(archive.open, member)) for member in members)


def _gzip_members(stream: IO[bytes]) -> Iterator[tuple[str, Opener]]:
    yield "", partial(gzip.GzipFile, fileobj=stream, mode="rb")  # type: ignore[misc]


def _tar_members(stream: IO[bytes]) -> Iterator[tuple[str, Opener]]:
    with tarfile.open(fileobj=stream, mode="r:", errors="replace") as archive:
        for member in archive:
            if member.isfile():
                yield member.name.removeprefix("./"), partial(archive.extractfile, member)  # type: ignore[misc]
