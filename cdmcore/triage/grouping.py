"""Which CDMs belong to one event."""

import pandas as pd


def object_pair(cdms: pd.DataFrame) -> pd.Series:
    """Name each CDM's two objects, whichever is listed first. Simulated objects are never taken for real ones."""
    ours, other = cdms["satellite_id"], cdms["other_id"]
    pair = (ours + "|" + other).where(ours <= other, other + "|" + ours)
    return pair.mask(cdms["simulated"], pair + "|simulated")


def chain_by_tca(spans: pd.DataFrame, tolerance_s: float) -> pd.Series:
    """Number the groups of rows that share a `pair` and whose `tca_earliest` to `tca_latest` spans nearly touch.

    Chaining, rather than matching against a first TCA, makes the groups independent of the order of arrival.
    """
    ordered = spans.sort_values(["pair", "tca_earliest"])
    reach = ordered.groupby("pair")["tca_latest"].cummax().shift()
    continues = (ordered["pair"] == ordered["pair"].shift()) & (
        ordered["tca_earliest"] - reach <= pd.Timedelta(seconds=tolerance_s)
    )
    return (~continues).cumsum().reindex(spans.index)
