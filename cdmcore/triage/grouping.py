"""Which CDMs belong to one event."""

import pandas as pd


def object_pair(cdms: pd.DataFrame) -> pd.Series:
    """Name each CDM's two objects in a way that does not depend on which is listed first."""
    ours, other = cdms["satellite_id"], cdms["other_id"]
    return (ours + "|" + other).where(ours <= other, other + "|" + ours)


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
