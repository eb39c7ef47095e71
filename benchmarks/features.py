"""Features of a table the size of ESA's full set, beside a loop that filters it once for each event."""

import numpy as np
import pandas as pd

from benchmarks.inputs import ESA_EVENTS, write_wide_kelvins
from benchmarks.measuring import Bench, Comparison, best_seconds, print_comparisons
from cdmcore.cdm.kelvins_columns import CDM_COLUMN_OF
from cdmcore.fleet import Policy
from cdmcore.formats.files import read_kelvins
from cdmcore.risk.kelvins import describe_table
from cdmcore.triage.features import LATEST_CDM_FEATURES, features_at_cutoff

LATEST_COLUMNS = [esa for esa, ours in CDM_COLUMN_OF.items() if ours in LATEST_CDM_FEATURES]


def run(bench: Bench) -> None:
    path = write_wide_kelvins(bench.folder / "wide.csv")
    cdms, table = describe_table(read_kelvins(path)[0]), pd.read_csv(path)
    looped: list[dict[str, float]] = []
    loop_s = best_seconds(lambda: looped.extend(_features_of(table, event) for event in table["event_id"].unique()), 1)
    ours = features_at_cutoff(cdms, Policy())
    assert np.allclose(
        ours.loc[[str(event) for event in range(ESA_EVENTS)], "risk_std"], pd.DataFrame(looped)["risk_std"]
    )
    ours_s = best_seconds(lambda: features_at_cutoff(cdms, Policy()), repeats=7)
    print_comparisons(
        Comparison(f"Features of {ESA_EVENTS:,} events", ours_s, "a filter for each event", loop_s, "300x")
    )


def _features_of(table: pd.DataFrame, event_id: int) -> dict[str, float]:
    known = table[(table["event_id"] == event_id) & (table["time_to_tca"] >= 2)]
    latest = known.loc[known["time_to_tca"].idxmin(), LATEST_COLUMNS].to_dict()
    return latest | {"cdm_count": len(known), "risk_mean": known["risk"].mean(), "risk_std": known["risk"].std(ddof=0)}
