"""Candidates: ephemerides that were screened only to try a burn. Each is a series of its own."""

import re

import pandas as pd

from cdmcore.arrays import Mask

_IN_SERIES_NAME = " candidate "  # originators and ids are in upper case there, so neither can hold this


def name_candidates(cdms: pd.DataFrame, pattern: str) -> pd.DataFrame:
    """Rename the series of candidates, as in `CSPOC: 48911 candidate SAT_A_special.oem, 20923 catalogue`."""
    if not pattern:
        return cdms
    series = cdms["series"].tolist()
    for role in ("satellite", "other"):
        objects = zip(*(cdms[f"{role}_{part}"].tolist() for part in ("id", "name", "ephemeris")), strict=True)
        for row, (object_id, name, ephemeris) in enumerate(objects):
            if isinstance(ephemeris, str) and _is_candidate(ephemeris, name, pattern):
                source = f" {object_id}{_IN_SERIES_NAME}{ephemeris}"
                series[row] = series[row].replace(f" {object_id} ephemeris", source, 1)
    return cdms.assign(series=pd.Series(series, cdms.index, dtype="str"))


def are_candidates(series: pd.Series) -> Mask:
    return series.str.contains(_IN_SERIES_NAME, regex=False).to_numpy(bool)


def _is_candidate(ephemeris: str, object_name: object, pattern: str) -> bool:
    """Look past the object's own name, or every ephemeris of a satellite called SPECIALSAT would be a candidate."""
    if isinstance(object_name, str) and re.search(pattern, object_name, re.IGNORECASE):
        name_in_a_file = r"[\W_]*".join(re.findall(r"[^\W_]+", object_name))
        ephemeris = re.sub(name_in_a_file, "", ephemeris, count=1, flags=re.IGNORECASE)
    return bool(re.search(pattern, ephemeris, re.IGNORECASE))
