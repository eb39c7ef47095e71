"""The keywords that cdmwatch uses, and the section of a message that each belongs to."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from cdmcore.formats.limits import UnreadableError
from cdmcore.formats.values import normal_key, quoted, read_flag

Entry = tuple[str, str]  # a keyword in its standard spelling, and its value as written

# Each vector or matrix, with the unit of each term.
POSITION = dict.fromkeys(("X", "Y", "Z"), "km")
VELOCITY = dict.fromkeys(("X_DOT", "Y_DOT", "Z_DOT"), "km/s")
COVARIANCE = dict.fromkeys(("CR_R", "CT_R", "CT_T", "CN_R", "CN_T", "CN_N"), "m**2")
VELOCITY_COVARIANCE = {
    f"C{row}_{column}": "m**2/s**2" if column.endswith("DOT") else "m**2/s"
    for count, row in enumerate(("RDOT", "TDOT", "NDOT"), 4)
    for column in ("R", "T", "N", "RDOT", "TDOT", "NDOT")[:count]
}
RELATIVE_POSITION = dict.fromkeys(("RELATIVE_POSITION_R", "RELATIVE_POSITION_T", "RELATIVE_POSITION_N"), "m")
CONTACTS = {
    "contact_position": "OPERATOR_CONTACT_POSITION",
    "operator": "OPERATOR_ORGANIZATION",
    "phone": "OPERATOR_PHONE",
    "email": "OPERATOR_EMAIL",
}

# What the standard has no keyword for, providers write as a comment, a user-defined keyword or a key of their own.
_EXTENSIONS = {
    "EMERGENCY": ("MEETS_EMERGENCY_CRITERIA", "EMERGENCY_REPORTABLE", "MEETS_ALERTABLE_CRITERIA"),
    "EFFECTIVE_HBR": ("EFFECTIVE_HBR", "EFFECTIVE_HARD_BODY_RADIUS"),
    "NORAD_ID": ("NORAD_ID", "NORAD_CAT_ID", "NORAD_CATALOG_NUMBER", "NORAD_NUMBER"),
    "OPERATOR_HBR": ("OPERATOR_HARD_BODY_RADIUS",),
    "EXCLUSION_RADIUS": ("EXCLUSION_VOLUME_RADIUS",),
}
_FRACTIONS = ("TCA_FRACTION", "CREATION_DATE_FRACTION")

MESSAGE_KEYWORDS = frozenset(
    {"MESSAGE_ID", "CDM_ID", "ORIGINATOR", "MESSAGE_FOR", "CREATION_DATE", "TCA", "MISS_DISTANCE", "RELATIVE_SPEED"}
    | {"COLLISION_PROBABILITY", "COLLISION_PERCENTILE", "COMMENT_SIMULATED", "EMERGENCY"}
    | {*RELATIVE_POSITION, *_FRACTIONS}
)
# A fault in one of these never refuses a message.
DISPENSABLE = frozenset(
    {*VELOCITY_COVARIANCE, *CONTACTS.values(), *_EXTENSIONS, *_FRACTIONS, "COMMENT_HBR", "COMMENT_SIMULATED"}
    | {"COVARIANCE_METHOD", "MANEUVERABLE", "REFERENCE_FRAME", "COMMENT"}
)
KEYWORDS = frozenset(
    {"OBJECT", "OBJECT_DESIGNATOR", "OBJECT_NAME", "OBJECT_TYPE", "EPHEMERIS_NAME", "REF_FRAME", "AREA_PC", "SEDR"}
    | {"TIME_LASTOB_END", "OBS_USED", "RESIDUALS_ACCEPTED", "WEIGHTED_RMS", "HBR", *POSITION, *VELOCITY, *COVARIANCE}
    | MESSAGE_KEYWORDS
    | DISPENSABLE
)
SPELLINGS = {keyword: keyword for keyword in KEYWORDS - set(_EXTENSIONS)} | {
    prefix + name: keyword
    for keyword, names in _EXTENSIONS.items()
    for name in names
    for prefix in ("", "COMMENT_", "USER_DEFINED_")
}

_OBJECT_COMMENTS = frozenset({"OPERATOR_HBR", "EXCLUSION_RADIUS", "NORAD_ID"})
_MEETS_CRITERIA = re.compile(r"\bMEETS (?:THE )?(?:EMERGENCY|ALERTABLE)\b|^EMERGENCY REPORTABLE$")
_DENIAL = re.compile(r"\b(?:NOT?|N|NEVER|NONE|FALSE|IF)\b")
_NAME_AND_NUMBER = re.compile(r"(\D{1,60})(\s)(\d[\d.]*+ *+\[?\w*+\]?\s*+)")


class Section(dict[str, str]):
    """The keywords of the message or of one object, with their values as written."""

    label = ""

    def put(self, keyword: str, value: str) -> None:
        earlier = self.setdefault(keyword, value)
        if earlier is value or earlier.split() == value.split():
            return
        if keyword not in DISPENSABLE:
            raise UnreadableError(f"{self.label}{keyword} is given twice, as {quoted(earlier)} and {quoted(value)}")
        if keyword in VELOCITY_COVARIANCE:
            self[keyword] = "NaN"
        elif not earlier.strip() or (keyword == "EMERGENCY" and marks_emergency(value)):
            self[keyword] = value


class Keywords:
    """A message's three sections: its own, and those of its two objects."""

    def __init__(self, message: Iterable[Entry] = (), first: Iterable[Entry] = (), second: Iterable[Entry] = ()):
        self.sections = self.message, self.object1, self.object2 = Section(message), Section(first), Section(second)
        self.object1.label, self.object2.label = "OBJECT1 ", "OBJECT2 "

    @classmethod
    def in_order(cls, entries: Sequence[Entry]) -> "Keywords":
        keywords = cls()
        for section, (keyword, value) in zip(sections_of(entries), entries, strict=True):
            keywords.sections[section].put(keyword, value)
        return keywords

    def check_whole(self) -> None:
        """For a form with no closing mark: object 2 must go as far as object 1 did."""
        if not self.object2:
            raise UnreadableError("the message is cut off, or has no OBJECT2")
        for keyword in ("Z_DOT", "CN_N") if "CN_N" not in self.object2 else ():
            if keyword in self.object1 and keyword not in self.object2:
                raise UnreadableError(f"the message is cut off, or OBJECT2 has no {keyword}")


def sections_of(entries: Sequence[Entry]) -> list[int]:
    """Give the section of each entry, in the order written: 0 for the message's own, else the object's number."""
    sections: list[int] = []
    comments: list[int] = []
    current = 0
    for position, (keyword, value) in enumerate(entries):
        if keyword == "OBJECT":
            current = object_number(value)
        if keyword in _OBJECT_COMMENTS:
            comments.append(position)
        elif comments:  # a comment heads what follows it, which may be the next object
            for comment in comments:
                sections[comment] = current
            comments.clear()
        sections.append(0 if keyword in MESSAGE_KEYWORDS else current)
    # Where comments close each object instead, object 1's has just been given to object 2.
    for keyword in _OBJECT_COMMENTS:
        found = [position for position, entry in enumerate(entries) if entry[0] == keyword]
        if [sections[position] for position in found] == [2, 2] and found[0] < _start_of_second(entries):
            sections[found[0]] = 1
    return sections


def _start_of_second(entries: Sequence[Entry]) -> int:
    return next(at for at, (keyword, value) in enumerate(entries) if keyword == "OBJECT" and object_number(value) == 2)


def object_number(value: str) -> int:
    name = "".join(value.split()).upper()
    if name not in ("OBJECT1", "OBJECT2"):
        raise UnreadableError(f"OBJECT is {quoted(value)}, not OBJECT1 or OBJECT2")
    return int(name[-1])


@lru_cache(maxsize=4096)
def keyword_of(written: str) -> str | None:
    """Give the standard spelling of a KVN keyword or an XML tag, or None if cdmwatch has no use for it."""
    return None if written.lstrip().startswith("#") else SPELLINGS.get(normal_key(written.rpartition("}")[2]))


def in_comment(text: str) -> Entry | None:
    """Give the keyword and value that a comment carries, if it is one that cdmwatch uses."""
    name, mark, value = text.partition("=" if "=" in text else ":")
    if not mark and (spaced := _NAME_AND_NUMBER.fullmatch(text)):
        name, mark, value = spaced.groups()
    if mark and (keyword := keyword_of("COMMENT " + name)) and keyword != "COMMENT":
        return keyword, value
    return ("EMERGENCY", "YES") if "=" not in text and _says_emergency(text) else None


def marks_emergency(value: str) -> bool:
    return bool(read_flag(value)) or _says_emergency(value)


def _says_emergency(text: str) -> bool:
    words = text.upper()
    if "EMERGENCY" not in words and "ALERTABLE" not in words:
        return False
    words = normal_key(words).replace("_", " ")
    return bool(_MEETS_CRITERIA.search(words)) and not _DENIAL.search(words)
