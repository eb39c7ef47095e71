"""Turns a file's bytes into text."""

import json
import re
from contextlib import suppress

_XML_DECLARATION = re.compile(rb"""\s*+<\?xml[^>]{1,80}?encoding\s*=\s*["']([\w.-]{1,40})""")
# Python also has codecs that are no character set, such as `punycode`.
_CHARACTER_SET = re.compile(r"iso|windows|cp|latin|koi|shift|euc|gb|big5|mac|ks_c|utf-?(?:16|32)", re.IGNORECASE)
_WINDOWS_SPACE = re.compile(rb"(?<![\x80-\x9f\xa1-\xff])\xa0++")


def decode(content: bytes, declared: str | None = None) -> str:
    """Give the text with plain line ends. What a mail or XML declares counts only where the bytes are not Unicode.

    Editors save as UTF-8 and leave the declaration as it was.
    """
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        text = _decode_other(content, declared)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")  # PostgreSQL's text can't hold a NUL


def _decode_other(content: bytes, declared: str | None) -> str:
    if declaration := _XML_DECLARATION.match(content):
        declared = None if declaration[1].upper().startswith(b"UTF") else declaration[1].decode()
    if declared and _CHARACTER_SET.match(declared):
        with suppress(LookupError, ValueError):
            return content.decode(declared, errors="replace")
    if (encoding := json.detect_encoding(content)).startswith("utf-8"):
        content = _WINDOWS_SPACE.sub(b" ", content)  # a no-break space beside a number would spoil it
    return content.decode(encoding, errors="replace")
