"""When each CDM counts as created. The rules, replay and training all date CDMs here."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from cdmcore.arrays import Floats

CLOCKS_MAY_DIFFER_BY = timedelta(minutes=10)
LONGEST_SCREENING_DAYS = 60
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
    counted_days = days - (counted_at - created_at) / timedelta(days=1)
    # An old CDM in an archive keeps its date, as news that comes after TCA is not the event's last word.
    is_moved = is_ahead | (is_too_old & (counted_days > 0))
    return cdms.assign(
        misdated=is_ahead | is_too_old,
        created_at=created_at.mask(is_moved, counted_at),
        time_to_tca_days=days.mask(is_moved, counted_days),
    )


def flag_misdated(cdms: pd.DataFrame, received_at: "pd.Series | datetime") -> pd.DataFrame:
    """Add the quality flag that tells the engineer."""
    is_misdated = dated(cdms[["created_at", "time_to_tca_days"]].assign(received_at=received_at))["misdated"]
    return cdms.assign(flags=cdms["flags"].mask(is_misdated, (cdms["flags"] + ",misdated").str.lstrip(",")))


def created_seconds(cdms: pd.DataFrame) -> Floats:
    """Give creation times as seconds since 1970. Kelvins rows have no dates, so theirs count from TCA."""
    from_tca_s = -SECONDS_PER_DAY * cdms["time_to_tca_days"].to_numpy(float)
    if "created_at" not in cdms:
        return from_tca_s
    since_1970_s = epoch_seconds(cdms["created_at"])
    return np.where(np.isnan(since_1970_s), from_tca_s, since_1970_s)


def epoch_seconds(times: pd.Series) -> Floats:
    return (pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float)
