"""When each CDM counts as created. The rules, replay and training all date CDMs here."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from cdmcore.arrays import Floats
from cdmcore.cdm.record import Cdm

CLOCKS_MAY_DIFFER_BY = timedelta(minutes=10)
LONGEST_SCREENING_DAYS = 60
NEW_FOR = timedelta(days=7)
SECONDS_PER_DAY = 86_400


def dated(cdms: pd.DataFrame, as_of: datetime | None = None) -> pd.DataFrame:
    """Add `misdated`, and date each misdated CDM by its receipt, so that it counts as new.

    `as_of` is a made-up time of assessment. Times of receipt mean nothing beside it, so it takes their place.
    """
    if "misdated" in cdms:
        return cdms
    if "received_at" not in cdms:  # read from a file, and never stored
        return cdms.assign(misdated=False)
    created_at, received_at = cdms["created_at"], cdms["received_at"]
    days = cdms["time_to_tca_days"]
    is_too_old = (days > LONGEST_SCREENING_DAYS) & created_at.notna()
    is_ahead = (created_at > received_at + CLOCKS_MAY_DIFFER_BY) & (as_of is None)
    counted_at = pd.Series(as_of, cdms.index, dtype=created_at.dtype) if as_of else received_at
    if is_ahead.any() and "cdm_id" in cdms:
        counted_at = counted_at.mask(is_ahead, _after_earlier_loads(cdms, is_ahead))
    counted_days = days - (counted_at - created_at) / timedelta(days=1)
    # An old CDM in an archive keeps its date, as news that comes after TCA is not the event's last word.
    is_moved = is_ahead | (is_too_old & (counted_days > 0))
    return cdms.assign(
        misdated=is_ahead | is_too_old,
        created_at=created_at.mask(is_moved, counted_at),
        time_to_tca_days=days.mask(is_moved, counted_days),
    )


def _after_earlier_loads(cdms: pd.DataFrame, is_ahead: pd.Series) -> pd.Series:
    """It may be our own clock that is slow. A CDM must then still count as newer than those loaded before it."""
    counted_at = cdms["created_at"].mask(is_ahead, cdms["received_at"]).reset_index(drop=True)
    in_loading_order = counted_at.iloc[np.argsort(cdms["cdm_id"].to_numpy())]
    newest = in_loading_order.groupby(cdms["event_id"].reset_index(drop=True)).cummax()
    return newest.sort_index().set_axis(cdms.index)


def flag_misdated(cdms: pd.DataFrame, received_at: "pd.Series | datetime") -> pd.DataFrame:
    """Add the quality flag that tells the engineer."""
    is_misdated = dated(cdms[["created_at", "time_to_tca_days"]].assign(received_at=received_at))["misdated"]
    return cdms.assign(flags=cdms["flags"].mask(is_misdated, (cdms["flags"] + ",misdated").str.lstrip(",")))


def impossible_dates(cdm: Cdm, now: datetime) -> str | None:
    """A new CDM whose TCA is long past would be archived unseen, though it may be the TCA's year that is wrong."""
    days_after_tca = (cdm.created_at - cdm.tca).days
    if days_after_tca > LONGEST_SCREENING_DAYS and abs(now - cdm.created_at) < NEW_FOR:
        return f"it was just created, {days_after_tca:,} days after its TCA, so one of the two dates is wrong"
    return None


def created_seconds(cdms: pd.DataFrame) -> Floats:
    """Give creation times as seconds since 1970. Kelvins rows have no dates, so theirs count from TCA."""
    from_tca_s = -SECONDS_PER_DAY * cdms["time_to_tca_days"].to_numpy(float)
    if "created_at" not in cdms:
        return from_tca_s
    since_1970_s = epoch_seconds(cdms["created_at"])
    return np.where(np.isnan(since_1970_s), from_tca_s, since_1970_s)


def epoch_seconds(times: pd.Series) -> Floats:
    return (pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float)
