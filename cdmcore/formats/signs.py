"""Tells text that holds a CDM, readable or not, from the prose and summaries around one."""

import re

from cdmcore.formats.tables import find_layout

ENCODED_FILE = re.compile(r"Content-Transfer-Encoding: *(?i:base64)")  # a mail's attachment, which may be a CDM
# A summary gives TCA, the miss and the Pc, but none of these.
_SIGN = re.compile(
    r"CDM_VERS|<(?:[\w.-]{1,40}:)?cdm[\s>]|OBJECT\W{1,80}OBJECT ?2|CN_N\b|SAT_?[12]_(?:ID\b|OBJECT_DESIGNATOR)"
    rf"|TIME_TO_TCA|{ENCODED_FILE.pattern}",
    re.IGNORECASE,
)


def count_signs(text: str) -> int:
    """Count the keywords that only a CDM or a table of CDMs has. What has one is read or refused, never skipped."""
    return sum(1 for _ in _SIGN.finditer(text)) or has_signs(text)


def has_signs(text: str) -> bool:
    return bool(_SIGN.search(text) or find_layout(text))
