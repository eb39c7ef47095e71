"""Gives the rows of a Kelvins table the quality flags that their columns allow."""

import numpy as np
import pandas as pd

from cdmcore.arrays import Floats
from cdmcore.cdm.kelvins_columns import CDM_COLUMN_OF
from cdmcore.formats.results import KelvinsTable
from cdmcore.risk.quality import ObjectQuality, judge_quality


def describe_table(table: KelvinsTable) -> pd.DataFrame:
    """Give the table's rows with `flags` and `needs_review`, as `describe` does for messages."""
    by_esa_name = table.cdms.rename(columns={ours: esa for esa, ours in CDM_COLUMN_OF.items()}).join(table.extra)
    flags, needs_review = judge_quality(table.cdms, _quality(by_esa_name, "t"), _quality(by_esa_name, "c"))
    return table.cdms.assign(flags=flags, needs_review=needs_review)


def _quality(table: pd.DataFrame, side: str) -> ObjectQuality:
    def column(name: str) -> Floats:
        return table[f"{side}_{name}"].to_numpy() if f"{side}_{name}" in table else np.full(len(table), np.nan)

    object_type = "PAYLOAD" if side == "t" else table.get("c_object_type")
    return ObjectQuality(
        type=pd.Series(object_type, index=table.index, dtype="str"),
        sigmas_m=np.column_stack([column(f"sigma_{axis}") for axis in "rtn"]),
        weighted_rms=column("weighted_rms"),
        residuals_accepted_percent=column("residuals_accepted"),
        tracking_age_days=column("time_lastob_end"),
        sedr_w_kg=column("sedr"),
    )
