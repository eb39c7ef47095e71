"""Learns how a provider lays out its messages, so that the next one is read without a look at each line.

A message is cut into pieces: lines of KVN, or XML from one `<` to the next. A template holds how each piece starts
and where its value goes. It is used only on a message whose every piece starts the same way.
"""

from collections.abc import Callable, Sequence
from operator import add, itemgetter
from typing import NamedTuple

from cdmcore.formats.keywords import Entry, Keywords, sections_of

_LONGEST_LEARNT_CHARACTERS = 30_000
_MOST_LENGTHS = 200
_MOST_OF_ONE_LENGTH = 8

_Unescape = Callable[[str], str] | None


class Slot(NamedTuple):
    """How a piece starts, and what the rest of it is."""

    start: str
    keyword: str | None  # the rest is this keyword's value
    unit: str = ""  # added to the value, where the start holds the unit
    read: Callable[[str], Entry | None] | None = None  # or the rest decides the keyword, as in a comment


class _Template:
    def __init__(self, pieces: Sequence[str], slots: Sequence[Slot], unescape: _Unescape) -> None:
        self._unescape = unescape
        self._starts = [slot.start for slot in slots]
        self._fixed_length = sum(map(len, self._starts)) + len(pieces) - 1

        self._read_each_time = []
        entries = {}
        for at, slot in enumerate(slots):
            if slot.read:
                rest = pieces[at].removeprefix(slot.start)
                entry = slot.read(unescape(rest) if unescape else rest)
                self._read_each_time.append((at, slot.read, rest, entry))
            else:
                entry = (slot.keyword, "") if slot.keyword else None
            if entry:
                entries[at] = entry

        places: list[dict[str, int]] = [{}, {}, {}]
        repeats = {}
        for (at, (keyword, _)), section in zip(entries.items(), sections_of(list(entries.values())), strict=True):
            if places[section].setdefault(keyword, at) != at:
                repeats[at] = section, keyword
        self._keywords, self._repeats = list(map(tuple, places)), list(repeats.values())
        wanted = [*places[0].values(), *places[1].values(), *places[2].values(), *repeats, 0, 0]  # never just one
        self._pick = itemgetter(*wanted)
        self._units = units if any(units := [slots[at].unit for at in wanted]) else None

    def read(self, pieces: list[str], length: int) -> Keywords | None:
        rests = list(map(str.removeprefix, pieces, self._starts))
        if len("".join(rests)) + self._fixed_length != length:  # a piece starts otherwise
            return None
        unescape = self._unescape
        for at, read, learnt_rest, learnt in self._read_each_time:
            entry = learnt if (rest := rests[at]) == learnt_rest else read(unescape(rest) if unescape else rest)
            if entry != learnt and not (entry and learnt and entry[0] == learnt[0] != "OBJECT"):
                return None
            if entry:
                rests[at] = entry[1].replace("&", "&amp;") if unescape else entry[1]
        picked = self._pick(rests)
        if unescape and "&" in "".join(picked):
            picked = [unescape(value) if "&" in value else value for value in picked]
        values = map(add, picked, self._units) if self._units else iter(picked)
        keywords = Keywords(*[zip(names, values, strict=False) for names in self._keywords])
        for (section, keyword), value in zip(self._repeats, values, strict=False):
            keywords.sections[section].put(keyword, value)
        return keywords


class Templates:
    """The layouts lately seen in one form. Threads may share it."""

    def __init__(self, separator: str, slot_of: Callable[[str], Slot | None], unescape: _Unescape = None) -> None:
        """`slot_of` gives None for a piece that makes its message unfit to learn from."""
        self._separator, self._slot_of, self._unescape = separator, slot_of, unescape
        self._by_piece_count: dict[int, list[_Template]] = {}

    def read(self, text: str) -> Keywords | None:
        """Read a message whose layout is known."""
        pieces = text.split(self._separator)
        for template in self._by_piece_count.get(len(pieces), ()):
            if keywords := template.read(pieces, len(text)):
                return keywords
        return None

    def learn(self, text: str, keywords: Keywords) -> None:
        """Keep a message's layout, provided that it gives the keywords that the form's own parser gave."""
        if len(text) > _LONGEST_LEARNT_CHARACTERS:
            return
        pieces = text.split(self._separator)
        slots = list(filter(None, map(self._slot_of, pieces)))
        if len(slots) < len(pieces):
            return
        template = _Template(pieces, slots, self._unescape)
        if (again := template.read(pieces, len(text))) and again.sections == keywords.sections:
            if len(self._by_piece_count) >= _MOST_LENGTHS:
                self.forget()
            known = self._by_piece_count.get(len(pieces), [])
            self._by_piece_count[len(pieces)] = [template, *known][:_MOST_OF_ONE_LENGTH]

    def forget(self) -> None:
        self._by_piece_count.clear()
