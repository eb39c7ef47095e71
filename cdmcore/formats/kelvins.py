"""Reads tables in the layout of ESA's Kelvins challenge, validating whole columns at a time."""

import math
from collections.abc import Collection, Generator, Iterator
from hashlib import blake2b
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from cdmcore.arrays import Floats
from cdmcore.cdm.columns import RISK_FLOOR
from cdmcore.cdm.kelvins_columns import CDM_COLUMN_OF, EXTRA_COLUMNS
from cdmcore.formats.limits import UnreadableError
from cdmcore.formats.results import KelvinsTable, Refusal
from cdmcore.formats.tables import Layout, rows
from cdmcore.formats.values import quoted, read_id, read_number, read_object_type

REQUIRED_COLUMNS = ("event_id", "time_to_tca", "risk")

_COLUMNS = (*CDM_COLUMN_OF, *EXTRA_COLUMNS, "true_risk")
_TEXT_COLUMNS = ("event_id", "c_object_type")
_NEVER_EMPTY = ("event_id", "time_to_tca")
_LOG10_PC = (-math.inf, 0.0, "log10 of a probability, so at most 0")
_RANGES = {
    "risk": _LOG10_PC,
    "true_risk": _LOG10_PC,
    "time_to_tca": (-366.0, 366.0, "a number of days within a year"),
    "miss_distance": (0.0, math.inf, "a distance"),
    "relative_speed": (0.0, math.inf, "a speed"),
}
_BLOCK_CELLS = 2_000_000
_PARSER_BLOCK_BYTES = 1 << 21  # pyarrow parses such blocks side by side

Hashes = NDArray[np.uint64]


def read_kelvins_table(source: str, text: str, layout: Layout) -> Iterator[KelvinsTable | Refusal]:
    table = yield from read_columns(source, text, layout, REQUIRED_COLUMNS)
    if table.empty:
        return
    shared = table[[name for name in CDM_COLUMN_OF if name in table]].rename(columns=CDM_COLUMN_OF)
    cdms = shared.assign(
        digest=_digests(table), series="", simulated=False, listed_second=False, pc_reported=10.0 ** table["risk"]
    )
    if "t_span" in table and "c_span" in table:
        cdms = cdms.assign(hbr_m=(table["t_span"] + table["c_span"]) / 2, hbr_source="spans")
    extra = table[[name for name in table if name not in CDM_COLUMN_OF]]
    yield KelvinsTable(source, cdms, extra)


def read_columns(
    source: str, text: str, layout: Layout, required: Collection[str]
) -> Generator[Refusal, None, pd.DataFrame]:
    """Yield a refusal for each bad row, and return ESA's columns of the others."""
    names = [name.lower() for name in layout.names]
    if missing := [name for name in required if name not in names]:
        raise UnreadableError(f"the table has no column {' or '.join(missing)}")
    if doubled := [name for name in _COLUMNS if names.count(name) > 1]:
        raise UnreadableError(f"the table has two columns named {doubled[0]}")

    positions = {name: names.index(name) for name in _COLUMNS if name in names}
    remaining, blocks = rows(text, layout), []
    while block := list(islice(remaining, _BLOCK_CELLS // len(names))):
        columns, causes = _read_block([row for _, row in block], layout, positions)
        yield from (Refusal(source, block[index][0], causes[index], None) for index in sorted(causes))
        blocks.append(columns.drop(index=list(causes)) if causes else columns)
    return pd.concat(blocks, ignore_index=True)


def _read_block(block: list[str], layout: Layout, positions: dict[str, int]) -> tuple[pd.DataFrame, dict[int, str]]:
    causes: dict[int, str] = {}
    cells = _split_block(block, layout, positions.values(), causes)
    columns = {}
    for name, position in positions.items():
        written = cells[str(position)].combine_chunks()
        columns[name] = _texts(written, name) if name in _TEXT_COLUMNS else _numbers(written, name, layout, causes)
        if name in _NEVER_EMPTY:
            for index in np.flatnonzero(pd.isna(columns[name])).tolist():
                causes.setdefault(index, f"{name} is empty in the row {quoted(block[index])}")
    return pd.DataFrame(columns, copy=False), causes


def _split_block(block: list[str], layout: Layout, positions: Collection[int], causes: dict[int, str]) -> pa.Table:
    """Hand pyarrow only well-formed rows, with an empty one in the place of each that is not."""
    separator, width = layout.separator, len(layout.names)
    regular = block.copy()
    for index, row in enumerate(block):
        if row.count(separator) != width - 1 or '"' in row:
            try:
                regular[index] = separator.join('"' + cell.replace('"', '""') + '"' for cell in layout.cells(row))
            except UnreadableError as error:
                regular[index], causes[index] = separator * (width - 1), f"{error}: {quoted(row)}"
    data = "\n".join([*regular, ""]).encode()
    block_bytes = max(_PARSER_BLOCK_BYTES, 4 * max(map(len, regular)) + 1)  # a block must hold a whole row
    wanted = [str(position) for position in positions]
    return pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=[str(position) for position in range(width)], block_size=block_bytes),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(wanted, pa.string()),
            include_columns=wanted,
            null_values=[""],
            strings_can_be_null=True,
        ),
    )


def _texts(written: pa.Array, name: str) -> pd.Series:
    distinct = written.fill_null("").dictionary_encode()
    values = [read_id(text) if name == "event_id" else read_object_type(text) for text in distinct.dictionary.tolist()]
    return pd.Series(pa.array(values, pa.string()).take(distinct.indices), dtype="str")


def _numbers(written: pa.Array, name: str, layout: Layout, causes: dict[int, str]) -> Floats:
    try:
        # With a decimal comma a point marks thousands, so make the cast fail on one.
        standard = written
        if layout.decimal_mark == ",":
            standard = pc.replace_substring(pc.replace_substring(written, ".", "?"), ",", ".")
        numbers = pc.utf8_trim(standard, " ").cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        # A mission may have a name instead of a number, and nothing depends on it.
        numbers = _numbers_one_by_one(written, name, layout, {} if name == "mission_id" else causes)
    if name in _RANGES:
        lowest, highest, meaning = _RANGES[name]
        for index in np.flatnonzero((numbers < lowest) | (numbers > highest)).tolist():
            causes.setdefault(index, f"{name} is {quoted(written[index].as_py())}, but should be {meaning}")
    if name in ("risk", "true_risk"):
        return np.maximum(numbers, RISK_FLOOR)
    numbers[np.isinf(numbers)] = np.nan
    return numbers


def _numbers_one_by_one(written: pa.Array, name: str, layout: Layout, causes: dict[int, str]) -> Floats:
    numbers = np.full(len(written), np.nan)
    for index, cell in enumerate(written.fill_null("").tolist()):
        try:
            is_infinite = cell.strip().lower().lstrip("+-") in ("inf", "infinity")
            unit = {"miss_distance": "m", "relative_speed": "m/s"}.get(name, "")
            numbers[index] = float(cell) if is_infinite else read_number(layout.standard_number(cell), unit)
        except ValueError as error:
            causes.setdefault(index, f"{name}: {error}")
    return numbers


def _digests(table: pd.DataFrame) -> NDArray[np.int64]:
    """Sum a hash of each known value and its column's name. Digests are stored, so this must never change."""
    total = np.zeros(len(table), np.uint64)
    for name, column in table.items():
        if name in _TEXT_COLUMNS:
            codes, distinct = pd.factorize(column)
            bits = np.array([*map(_hash_text, distinct), 0], np.uint64)[codes]
        else:
            bits = (column.to_numpy() + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
        total += _mix(bits ^ np.uint64(_hash_text(name))) * column.notna().to_numpy()
    occurrence = pd.Series(total).groupby(total, sort=False).cumcount().to_numpy(np.uint64)
    return _mix(_mix(total) + occurrence).view(np.int64)


def _hash_text(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())


def _mix(bits: Hashes) -> Hashes:
    """The SplitMix64 finaliser (Steele, Lea and Flood, 2014); pandas' own hash may differ between releases."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
