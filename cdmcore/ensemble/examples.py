"""Training events: their classes, their identity, their folds and their copies at other satellite sizes.

A table of events has the features at the cutoff and `final_risk`, which is NaN where no CDM followed.
"""

import hashlib

import numpy as np
import pandas as pd

from cdmcore.cdm.columns import RISK_FLOOR
from cdmcore.ensemble.recipe import Recipe
from cdmcore.errors import InputError
from cdmcore.fleet import Policy
from cdmcore.risk.outlook import GEOMETRY_COLUMNS, chance_high
from cdmcore.triage.features import FEATURES, OUTLOOK_FEATURES, features_at_cutoff, outcomes

SHIFTS_IN_DEVIATIONS = np.arange(-1.5, 2.6, 0.25)  # more above zero, where more events become anomalies
# Copying every event of a long history would take gigabytes, and a network draws fewer than this in all its training.
MOST_COPIED_PER_CLASS = 12_000
ROWS_PER_HASH = 20_000


def training_events(cdms: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """Describe every event with a known risk at the cutoff, and label those that had a later CDM."""
    return features_at_cutoff(cdms, policy).dropna(subset="risk").join(outcomes(cdms, policy))


def is_low(events: pd.DataFrame, policy: Policy) -> pd.Series:
    return events["risk"] < policy.high_risk


def ends_high(events: pd.DataFrame, policy: Policy) -> pd.Series:
    return events["final_risk"] >= policy.high_risk


def is_anomaly(events: pd.DataFrame, policy: Policy) -> pd.Series:
    """Mark the events that were low at the cutoff and ended high."""
    return is_low(events, policy) & ends_high(events, policy)


def labelled(events: pd.DataFrame) -> pd.DataFrame:
    return events[events["final_risk"].notna()]


def require_anomalies(events: pd.DataFrame, policy: Policy, least: int) -> None:
    """Refuse events with too few anomalies, or too few others, to learn the difference. Twins count once."""
    known = labelled(events)
    low = known[is_low(known, policy)]
    rose = ends_high(low, policy)
    anomalies, normals = (len(np.unique(encounter_keys(part))) for part in (low[rose], low[~rose]))
    if anomalies < least:
        raise InputError(
            f"too few anomalies to train on: {anomalies} of the {len(known):,} events with a CDM on both sides of the "
            f"cutoff rose from low to high, and {least} are needed. About one event in 370 does, so pool yours with "
            "ESA's: run `cdmwatch download-esa`"
        )
    if normals < least:
        raise InputError(f"too few events that stayed low to train on: {normals}, and {least} are needed")


def encounter_keys(events: pd.DataFrame) -> np.ndarray:
    """Key events by their geometry at the cutoff, which twins share, as do copies from a file and a database."""
    geometry = events[["miss_distance_m", "relative_speed_m_s"]].round()
    timing = events[["risk", "time_to_tca_days"]].round(3)
    parts = np.where(geometry.notna().all(axis=1).to_numpy()[:, None], geometry, timing).astype("<f8")
    digests = b"".join(hashlib.blake2b(row.tobytes(), digest_size=5).digest() + bytes(3) for row in parts)
    return np.frombuffer(digests, "<i8")


def in_content_order(events: pd.DataFrame) -> pd.DataFrame:
    """Sort events by what they hold, so that neither their ids nor the order of loading can change a model."""
    return events.sort_values([*FEATURES, "final_risk"], kind="stable")


def fingerprint(events: pd.DataFrame) -> str:
    """Hash what training reads of these events."""
    geometry = GEOMETRY_COLUMNS if events["chance_high"].notna().any() else ()
    content, digest = in_content_order(events[[*FEATURES, "final_risk", *geometry]]), hashlib.sha256()
    for start in range(0, len(content) or 1, ROWS_PER_HASH):
        rows = content[start : start + ROWS_PER_HASH]
        digest.update(rows.to_csv(index=False, header=not start, float_format="%.8g").encode())
    return digest.hexdigest()[:16]


def stratified_folds(events: pd.DataFrame, policy: Policy, count: int, rng: np.random.Generator) -> np.ndarray:
    """Deal events into folds, class by class, with twins in one fold.

    scikit-learn's StratifiedGroupKFold does this too, but takes seconds for ten thousand groups.
    """
    keys = encounter_keys(events)
    classes = 1 * events["final_risk"].notna() + ~is_low(events, policy) + 2 * ends_high(events, policy)
    classes = classes.mask(is_anomaly(events, policy), classes.max() + 1)
    dealt = classes.groupby(keys).max().sample(frac=1, random_state=rng).sort_values(kind="stable").index
    return dealt.get_indexer(keys) % count


def size_shifted(events: pd.DataFrame, shifts: np.ndarray) -> pd.DataFrame:
    """Copy each event for bigger and smaller satellites: Pc grows with the square of the hard-body radius."""
    copies = events.iloc[np.tile(np.arange(len(events)), len(shifts))].reset_index(drop=True)
    shift = pd.Series(np.repeat(shifts, len(events)))
    for name in ("risk", "risk_mean", "max_risk_estimate", "final_risk"):
        copies[name] += shift.where(copies[name] > RISK_FLOOR, 0)
    # The outlook does not shift with the risks, so whoever needs it computes it again.
    return copies.drop(columns="chance_high").assign(hbr_m=copies["hbr_m"] * 10 ** (shift / 2))


def sample_to_copy(events: pd.DataFrame, is_rare: pd.Series) -> pd.DataFrame:
    """Thin each class to evenly spaced events, whose `weight` stands for those left out. Take events in order."""
    by_class = events.groupby(is_rare.to_numpy())
    step = np.ceil(by_class["risk"].transform("size") / MOST_COPIED_PER_CLASS)
    weighted = events[[*FEATURES, *OUTLOOK_FEATURES, "final_risk", "fold"]].assign(weight=step)
    return weighted[by_class.cumcount() % step == 0]


def network_examples(events: pd.DataFrame, policy: Policy, recipe: Recipe) -> pd.DataFrame:
    """Give the low copies of labelled events, each with the `weight` by which it is drawn for training."""
    deviations = SHIFTS_IN_DEVIATIONS if recipe.size_shift else np.zeros(1)
    shifts = deviations * recipe.size_shift
    can_rise = (events["final_risk"] > events["risk"]) & (events["final_risk"] >= policy.high_risk - shifts.max())
    sample = sample_to_copy(events, can_rise)
    copies = size_shifted(sample, shifts)
    copies["weight"] *= np.repeat(np.exp(-(deviations**2) / 2), len(sample))
    copies = copies[is_low(copies, policy)]
    return copies.assign(chance_high=chance_high(copies, policy))
