"""What reading a file gives: messages, Kelvins tables, and refusals of whatever could not be read."""

from dataclasses import dataclass

import pandas as pd

from cdmcore.cdm.record import Cdm


@dataclass(frozen=True, slots=True)
class Message:
    """A CDM, with the place it was found and its text in a form that can be read again by itself."""

    source: str
    line: int
    text: str
    cdm: Cdm


@dataclass(frozen=True)
class Refusal:
    """A message or row that was not read, or a whole file when there is no line."""

    source: str
    line: int | None
    cause: str
    text: str | None

    def __str__(self) -> str:
        place = self.source if self.line is None else f"{self.source}, line {self.line}"
        return f"{place}: {self.cause}"


@dataclass(frozen=True, eq=False)
class KelvinsTable:
    """The good rows of a Kelvins file: the columns that any batch of CDMs has, and beside them ESA's others."""

    source: str
    cdms: pd.DataFrame
    extra: pd.DataFrame


@dataclass(frozen=True)
class OtherText:
    """What a reader found beside its own messages, or inside them as a string. It may hold CDMs in another form."""

    line: int
    text: str
    is_string: bool = False  # all of it stands on that one line of the file
