"""Sets outlooks against how their events ended, beside the latest Pc, with intervals from resampling whole objects."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from cdmcore.ensemble.metrics import Ranking, average_precision
from cdmcore.fleet import Policy
from cdmcore.risk.outlook import LAST_DAY, outlook
from cdmcore.scoring.comparison import INTERVAL, Estimate, estimates, resamples
from cdmcore.triage.dating import dated
from cdmcore.triage.features import endings
from cdmcore.triage.timeline import build_timeline

# Later than this the answer is nearly known, and earlier no decision waits on it.
SCORED_DAYS = (1.0, 5.0)
LEAST_SCORED_RISK = -14.0
RELIABILITY_EDGES = (0.003, 0.01, 0.03, 0.1, 0.2, 0.4)
LEVELS = ("high", "critical")
# Each figure's heading and number format, in the order shown.
FIGURES = {
    "average_precision": ("Average precision", ".3f"),
    "latest_pc_average_precision": ("That of the latest Pc", ".3f"),
    "precision_ratio": ("Their ratio", ".2f"),
    "mean_chance": ("Mean chance", ".1%"),
    "share_happened": ("What happened", ".1%"),
    "chance_ratio": ("Their ratio", ".2f"),
}


@dataclass(frozen=True)
class ReliabilityBin:
    """The updates that were given about the same chance."""

    updates: int
    events: int
    mean_chance: float
    share_happened: Estimate


@dataclass(frozen=True)
class LevelScore:
    events: int  # that ended at this level or above
    figures: dict[str, Estimate]
    reliability: list[ReliabilityBin]


@dataclass(frozen=True)
class OutlookScore:
    updates: int
    events: int
    levels: dict[str, LevelScore]
    mean_chance_updates_stop: float
    share_stopped: float
    share_over_range: float | None  # of the updates whose event had a CDM in its last day
    share_under_range: float | None


def with_endings(updates: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """Add whether each update's event ended high, and critical. With no `final_risk`, it did neither."""
    final_risk = updates["final_risk"]
    return updates.assign(ended_high=final_risk >= policy.high_risk, ended_critical=final_risk >= policy.critical_risk)


def past_outlooks(cdms: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """Give the outlook of each update worth scoring among finished events' CDMs, with how its event ended."""
    cdms = dated(cdms)
    cdms = cdms[cdms["time_to_tca_days"] > 0]
    timeline = build_timeline(cdms, policy)
    final = endings(cdms, timeline)
    was_followed = final["final_time_to_tca_days"] < LAST_DAY
    updates = cdms.iloc[timeline.row[timeline.worst[~timeline.is_candidate[timeline.worst]]]]
    is_scored = updates["time_to_tca_days"].between(*SCORED_DAYS) & (updates["risk"] > LEAST_SCORED_RISK)
    updates = updates[is_scored & ~updates["event_id"].isin(final.index[was_followed & final["risk"].isna()])]
    known = updates[["event_id", "risk"]].assign(final_risk=updates["event_id"].map(final["risk"].where(was_followed)))
    return with_endings(known.join(outlook(updates, policy)), policy)


def score_outlooks(updates: pd.DataFrame) -> OutlookScore | None:
    """Take updates with their outlooks, their endings, `event_id` and `other_id`. Give None if none can be scored."""
    updates = updates.dropna(subset="chance_high")
    if updates.empty:
        return None
    followed = updates.dropna(subset="final_risk")
    over, under = (
        followed["final_risk"] > followed["final_risk_high"],
        followed["final_risk"] < followed["final_risk_low"],
    )
    return OutlookScore(
        updates=len(updates),
        events=updates["event_id"].nunique(),
        levels={level: _score_level(updates, level) for level in LEVELS},
        mean_chance_updates_stop=float(updates["chance_updates_stop"].mean()),
        share_stopped=1 - len(followed) / len(updates),
        share_over_range=float(over.mean()) if len(followed) else None,
        share_under_range=float(under.mean()) if len(followed) else None,
    )


def _score_level(updates: pd.DataFrame, level: str) -> LevelScore:
    chance, happened = updates[f"chance_{level}"].to_numpy(float), updates[f"ended_{level}"].to_numpy(bool)
    rankings = Ranking(chance, happened), Ranking(updates["risk"].to_numpy(float), happened)
    figures = []
    with np.errstate(divide="ignore", invalid="ignore"):  # a resample may hold no event that ended so
        for counts in resamples(pd.factorize(updates["other_id"])[0]):
            ours, latest = (average_precision(*ranking.curve(counts)) for ranking in rankings)
            said, seen = counts @ chance / counts.sum(), counts @ happened / counts.sum()
            figures.append([ours, latest, ours / latest, said, seen, said / seen])
    return LevelScore(
        events=updates.loc[happened, "event_id"].nunique(),
        figures=estimates(pd.DataFrame(figures, columns=list(FIGURES))),
        reliability=[_bin(members, level) for _, members in updates.groupby(np.digitize(chance, RELIABILITY_EDGES))],
    )


def _bin(updates: pd.DataFrame, level: str) -> ReliabilityBin:
    """Resampling a bin in which nothing happened would show no doubt, so this is Jeffreys's interval, by events."""
    share, events = float(updates[f"ended_{level}"].mean()), updates["event_id"].nunique()
    low, high = betaincinv(share * events + 0.5, (1 - share) * events + 0.5, INTERVAL).tolist()
    happened = Estimate(share, min(low, share), max(high, share))
    return ReliabilityBin(len(updates), events, float(updates[f"chance_{level}"].mean()), happened)
