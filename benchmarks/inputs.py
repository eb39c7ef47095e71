"""Large inputs, made by varying real ones. They measure speed, and say nothing of accuracy."""

import re
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from tests.support.real_data import CDMS, ESA_EXTRACT, ESA_FINAL_CDMS

CDMS_PER_EVENT = 10
UPDATE_EVERY = timedelta(hours=8)
ESA_ROWS, ESA_EVENTS = 162_634, 13_154  # the size of ESA's full training set


def write_cdm_files(
    folder: Path, count: int, tca: datetime, newest_at: datetime, first_event: int = 0, per_event: int = CDMS_PER_EVENT
) -> Path:
    """Write NASA's 40 real 9 kB CDMs over and over, as updates of events against ever new objects."""
    if folder.exists():
        return folder
    folder.mkdir()
    templates = [_template(path.read_text()) for path in sorted((CDMS / "nasa_real").iterdir())]
    for number in range(count):
        event, update = divmod(number, per_event)
        event += first_event
        text = templates[event % len(templates)].format(
            created=f"{newest_at - update * UPDATE_EVERY:%Y-%m-%dT%H:%M:%S.000}",
            tca=f"{tca + timedelta(seconds=event % 3600):%Y-%m-%dT%H:%M:%S.000}",
            other=100_000 + event,
            message=f"SIMULATED_{event}_{update}",
        )
        (folder / f"{event:07}-{update}.cdm").write_text(text)
    return folder


def _template(text: str) -> str:
    for keyword, field in (("CREATION_DATE", "created"), ("TCA", "tca"), ("MESSAGE_ID", "message")):
        text = re.sub(rf"(?m)^({keyword} +=).*", rf"\1 {{{field}}}", text)
    text = re.sub(r"(OBJECT2\s+OBJECT_DESIGNATOR +=).*", r"\1 {other}", text)
    return text.replace("\n", "\nCOMMENT SIMULATED = YES\n", 1)


def write_wide_kelvins(path: Path) -> Path:
    """Write a table of the shape and about the size of ESA's full set, from its 93 real rows of all columns."""
    if path.exists():
        return path
    random = np.random.default_rng(0)
    table = pd.read_csv(ESA_FINAL_CDMS).sample(ESA_ROWS, replace=True, random_state=0, ignore_index=True).copy()
    table = table.assign(mission_id=1, c_rcs_estimate=0.1)
    numbers = table.select_dtypes(float).columns
    long_numbers = numbers[np.arange(len(numbers)) % 5 < 2]  # at full precision, as many of ESA's are
    table[long_numbers] *= random.uniform(0.9, 1, (ESA_ROWS, len(long_numbers)))
    table = table.copy()
    table["event_id"] = np.arange(ESA_ROWS) * ESA_EVENTS // ESA_ROWS
    table["time_to_tca"] = 7 - table.groupby("event_id").cumcount() * 0.52 - random.uniform(0, 0.3, ESA_ROWS)
    return _write_csv(table, path)


def write_repeated_extract(path: Path, times: int) -> Path:
    """Write ESA's extract several times over, moved slightly so that no event is another's twin."""
    extract = pd.read_csv(ESA_EXTRACT)
    copies = [
        extract.assign(
            event_id=extract["event_id"] + copy * 100_000,
            time_to_tca=extract["time_to_tca"] + copy * 1e-4,
            miss_distance=extract["miss_distance"] + copy,
        )
        for copy in range(times)
    ]
    return _write_csv(pd.concat(copies), path)


def _write_csv(table: pd.DataFrame, path: Path) -> Path:
    options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path, options)
    return path
