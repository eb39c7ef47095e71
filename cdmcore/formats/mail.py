"""Gives the parts of a saved mail or mailbox that may hold CDMs, with their encodings undone."""

import base64
import email.header
import email.message
import email.parser
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from email import errors
from functools import partial
from typing import IO, Any, NamedTuple

from cdmcore.formats.decoding import decode
from cdmcore.formats.limits import (
    MAX_MAIL_BYTES,
    MAX_MAIL_DEPTH,
    MAX_MAIL_HEADER_CHARACTERS,
    MAX_MAIL_PARTS,
    UnreadableError,
)
from cdmcore.formats.signs import count_signs
from cdmcore.formats.web_pages import shown_text

_BEFORE_HEADERS = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:\d++\s*\n)?")  # Apple Mail starts with the mail's length
_HEADER = rb"[A-Za-z][\w.-]*+:.*+\n(?:[ \t].*+\n)*+"
_MAILBOX_LINE = rb"From \S.*+\n"
_MIME_MAIL = re.compile(
    rb"(?:%b)?(?:%b)*?(?:MIME-Version|Content-Type|Content-Transfer-Encoding):|%b%b"
    % (_MAILBOX_LINE, _HEADER, _MAILBOX_LINE, _HEADER),
    re.IGNORECASE,
)
_NEXT_IN_MAILBOX = re.compile(rb"\n(?=%b%b)" % (_MAILBOX_LINE, _HEADER))
_PASTED_MAIL = re.compile(r"^Content-Type: *multipart/", re.IGNORECASE | re.MULTILINE)
_LATE_HEADER = re.compile(rb"[\r\n]Content-Type: *multipart/")  # below other text, or a damaged header
_MESSAGE_START = re.compile(rb"\s*+(?:[<{]|\w++\s*+=|COMMENT[ \t])")
_XML_MESSAGE = re.compile(r"<(?:cdm|TRACSS_CDM_VERS)[\s>]")
_CUT_OFF = (errors.CloseBoundaryNotFoundDefect, errors.StartBoundaryNotFoundDefect, errors.NoBoundaryInMultipartDefect)
_DECORATION = re.compile(r"image/|audio/|video/|.*-signature$|.*-keys$")
_IMAGE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8")
_LONGEST_NAME = 200


class _Part(NamedTuple):
    name: str
    content: bytes
    is_body: bool = False
    sign_count: int = 0


class _LimitedMessage(email.message.Message):
    """Stops the parser at a limit, as its time grows with the square of the nesting or of a header's length."""

    depth = 0

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.every_part = [self]

    def attach(self, part: Any) -> None:
        part.depth, part.every_part = self.depth + 1, self.every_part
        self.every_part.append(part)
        if part.depth > MAX_MAIL_DEPTH:
            raise UnreadableError(f"the mail's parts are nested more than {MAX_MAIL_DEPTH} deep")
        if len(self.every_part) > MAX_MAIL_PARTS:
            raise UnreadableError(f"the mail has over {MAX_MAIL_PARTS:,} parts")
        super().attach(part)

    def set_raw(self, name: str, value: str) -> None:
        if name.lower().startswith("content-"):  # the other headers are not used
            if len(value) > MAX_MAIL_HEADER_CHARACTERS:
                raise UnreadableError(f"a header of the mail is over {MAX_MAIL_HEADER_CHARACTERS:,} characters")
            super().set_raw(name, value.encode("ascii", "surrogateescape").decode(errors="replace"))


def is_mail(start: bytes) -> bool:
    """A mail with no MIME header is plain text, and is read as such."""
    if _MESSAGE_START.match(start):
        return False
    return bool(_MIME_MAIL.match(start, _first_header(start)) or _LATE_HEADER.search(start))


def _first_header(data: bytes) -> int:
    return before.end() if (before := _BEFORE_HEADERS.match(data)) else 0


def mail_members(stream: IO[bytes]) -> Iterator[tuple[str, Callable[[], IO[bytes]]]]:
    data = stream.read(MAX_MAIL_BYTES + 1)
    if len(data) > MAX_MAIL_BYTES:
        raise UnreadableError(f"it is over the limit of {MAX_MAIL_BYTES / 1e6:g} MB for a mail or mailbox; split it")
    data = data[_first_header(data) :] if b"\n" in data else data.replace(b"\r", b"\n")
    if not _MIME_MAIL.match(data):
        data = b"\n" + data  # all of it is a body, in which the mail's source will be found
    if data.startswith(b"From "):
        mails = _NEXT_IN_MAILBOX.split(data)
        if len(mails) > 1:
            yield from ((f"mail {number}", partial(io.BytesIO, mail)) for number, mail in enumerate(mails, 1))
            return
    mail = email.parser.BytesParser(_LimitedMessage).parsebytes(data)
    parts = _without_reports(_parts(mail))
    yield from ((part.name, partial(io.BytesIO, part.content)) for part in parts)
    if any(isinstance(defect, _CUT_OFF) for part in mail.every_part for defect in part.defects):
        raise UnreadableError("the mail is damaged or cut off, so an attachment may be missing")
    if not parts:
        raise UnreadableError("the mail holds no CDM, in its text or attached")


def _without_reports(parts: list[_Part]) -> list[_Part]:
    """A PDF beside another attachment is taken for its report. Alone it may be the CDM, and so is refused."""
    others = [part for part in parts if not part.content.startswith(b"%PDF")]
    return others if any(not part.is_body for part in others) else parts


def _parts(message: Any) -> list[_Part]:
    if not message.is_multipart():
        return _leaf(message)
    children = message.get_payload()
    if message.get_content_maintype() == "message" and _transfer_encoding(message) == "base64":
        with suppress(ValueError, TypeError, IndexError):  # against the standard, so the parser does not undo it
            return [_Part(_name(message), base64.b64decode(children[0].get_payload()))]
    groups = list(map(_parts, children))
    if message.get_content_subtype() == "alternative" and groups:
        # The same body as text and as HTML: read the fuller, or else the first.
        fullest = max(groups, key=lambda group: sum(part.sign_count for part in group if part.is_body))
        groups = [[part for part in group if group is fullest or not part.is_body] for group in groups]
    around = "\n".join(filter(None, (message.preamble, message.epilogue))).encode("ascii", "surrogateescape")
    return _text_parts("body", decode(around), is_body=True) + [part for group in groups for part in group]


def _transfer_encoding(message: Any) -> str:
    return str(message.get("Content-Transfer-Encoding", "")).strip().lower()


def _leaf(message: Any) -> list[_Part]:
    kind = message.get_content_type()
    if encoding := _transfer_encoding(message):
        message.replace_header("Content-Transfer-Encoding", encoding)  # the library is misled by spaces around it
    content = message.get_payload(decode=True) or b""
    if _DECORATION.match(kind) or content.startswith(_IMAGE_STARTS):
        return []
    is_body = not message.get_filename() and kind in ("text/plain", "text/html")
    name = "body" if is_body else _name(message)
    text = decode(content, message.get_content_charset())
    # An archive may be labelled as text. Base64 that can't be undone is left as it is, and must be refused too.
    if any(isinstance(defect, errors.InvalidBase64LengthDefect) for defect in message.defects) or not (
        is_body or (kind.startswith("text/") and _is_text(content, text))
    ):
        return [_Part(name, content)]
    if kind == "text/html" and not _XML_MESSAGE.search(text):
        text = shown_text(text)
    elif str(message.get_param("format", "")).lower() == "flowed":  # RFC 3676: a space ends each wrapped line
        text = re.sub(r"(?<=[^\s>]) \n>* ?", "" if str(message.get_param("delsp")).lower() == "yes" else " ", text)
    parts = _text_parts(name, text, is_body)
    is_prose = kind in ("text/plain", "text/html", "text/calendar") or "vcard" in kind or kind.endswith("-headers")
    return parts if parts or is_prose else [_Part(name, content)]


def _is_text(content: bytes, text: str) -> bool:
    return not is_mail(content) and not re.search(r"[\x01-\x08]", text[:1000]) and content[257:262] != b"ustar"


def _text_parts(name: str, text: str, is_body: bool) -> list[_Part]:
    parts = []
    if pasted := _PASTED_MAIL.search(text):
        text, parts = text[: pasted.start()], [_Part(name, text[pasted.start() :].encode(errors="replace"))]
    if sign_count := count_signs(text):
        parts.insert(0, _Part(name, text.encode(errors="replace"), is_body, sign_count))
    return parts


def _name(message: Any) -> str:
    name = message.get_filename() or message.get_content_type()
    with suppress(errors.HeaderParseError, errors.CharsetError, LookupError, ValueError):
        name = str(email.header.make_header(email.header.decode_header(name)))
    return "".join(filter(str.isprintable, name)).replace("/", " ")[:_LONGEST_NAME]
