"""Trains an ensemble: every network of the recipe on each of three stratified folds, then the vote's threshold."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from cdmcore.ensemble.examples import (
    encounter_keys,
    ends_high,
    fingerprint,
    in_content_order,
    is_low,
    labelled,
    network_examples,
    require_anomalies,
    stratified_folds,
)
from cdmcore.ensemble.inputs import Scaler, supported_inputs
from cdmcore.ensemble.member import Member, Rarity
from cdmcore.ensemble.metrics import top_share
from cdmcore.ensemble.model import Calibration, Card, Ensemble, Parts, PastEvent, majority_score
from cdmcore.ensemble.network import Examples, train_epochs
from cdmcore.ensemble.recipe import Recipe
from cdmcore.ensemble.regressions import Regressions
from cdmcore.fleet import Policy

FOLDS = 3
REFERENCES_PER_CLASS = 96
PAST_EVENTS_PER_CLASS = 250
MIN_CALIBRATION_SLOPE = 0.05  # a negative one, fitted to noise, would turn every vote round


@dataclass(frozen=True)
class Epoch:
    """A member part-way through training, with the events of the fold that it does not train on."""

    number: int
    member: Member
    loss: float
    held_out_inputs: np.ndarray
    held_out_rose: np.ndarray


def train_ensemble(
    events: pd.DataFrame,
    policy: Policy,
    recipe: Recipe,
    *,
    simulated: bool = False,
    on_epoch: Callable[[Epoch], None] | None = None,
) -> Ensemble:
    """Train on the labelled events. The others count only towards the alert budget."""
    require_anomalies(events, policy, least=FOLDS)
    if recipe.preset == "chosen":
        # Each candidate is judged on its own three folds, so the choice sees no event but these.
        candidates = (train_ensemble(events, policy, each, simulated=simulated) for each in recipe.candidates())
        best = max(candidates, key=lambda ensemble: ensemble.card.scores["roc_auc"])
        if on_epoch is None:
            return best
        recipe = Recipe(**best.card.recipe)  # trained once more, to be watched
    rng = np.random.default_rng(recipe.seed)
    events = in_content_order(events)
    events = events.assign(fold=stratified_folds(events, policy, FOLDS, rng))
    known = labelled(events)
    low = events[is_low(events, policy)]
    has_label, rose = low["final_risk"].notna().to_numpy(), ends_high(low, policy).to_numpy()

    copies = network_examples(known, policy, recipe)
    scaler = Scaler.fit(copies, supported_inputs(known, policy), policy, logs=recipe.log_inputs)
    inputs = scaler(low, policy)
    members = []
    for fold in range(FOLDS):
        taught = copies[copies["fold"] != fold]
        examples = Examples(scaler(taught, policy), ends_high(taught, policy).to_numpy(), taught["weight"].to_numpy())
        held_out = has_label & (low["fold"] == fold).to_numpy()
        for network in recipe.networks:
            anomalies, normals = (examples.draw(kind, (REFERENCES_PER_CLASS,), rng) for kind in (True, False))
            for number, (weights, loss) in enumerate(train_epochs(examples, network, recipe, rng), start=1):
                member = Member(weights=weights, anomalies=anomalies, normals=normals)
                if on_epoch:
                    on_epoch(Epoch(number, member, loss, inputs[held_out], rose[held_out]))
            members.append(member)

    likeness = [member.likeness(inputs) for member in members]
    rarities = [Rarity.fit(values[has_label]) for values in likeness]
    rarity = np.column_stack([scale(values) for scale, values in zip(rarities, likeness, strict=True)])
    by_fold = rarity.reshape(len(low), FOLDS, -1)
    out_of_fold = majority_score(by_fold[np.arange(len(low)), low["fold"]])[has_label]
    calibration = _calibrate(out_of_fold, rose[has_label])
    regressions = Regressions.fit(events, policy)
    probability = calibration(majority_score(rarity)) * regressions.chance_of_another_cdm(low, policy)
    past = _past_events(low[has_label], policy, rng)
    card = Card(
        high_pc=policy.high_pc,
        cutoff_days=policy.cutoff_days,
        recipe=recipe.model_dump(mode="json"),
        features=scaler.names,
        data_fingerprint=fingerprint(events),
        events=len(known),
        anomalies=rose.sum(),
        simulated=simulated,
        scores=_scores(out_of_fold, low[has_label], policy, recipe),
    )
    return Ensemble.of(
        Parts(
            card=card,
            scaler=scaler,
            members=members,
            rarities=rarities,
            calibration=calibration,
            threshold=_budget_threshold(probability, recipe.alert_budget),
            regressions=regressions,
            past_events=[PastEvent(**event) for event in past[list(PastEvent.model_fields)].to_dict("records")],
            past_inputs=scaler(past, policy),
            trained_on=np.unique(encounter_keys(events)).tolist(),
        )
    )


def _calibrate(rarity: np.ndarray, rose: np.ndarray) -> Calibration:
    fitted = LogisticRegression().fit(rarity[:, None], rose)
    slope = max(fitted.coef_.item(), MIN_CALIBRATION_SLOPE)
    return Calibration(slope=slope, intercept=fitted.intercept_.item() - (slope - fitted.coef_.item()) * rarity.mean())


def _budget_threshold(probability: np.ndarray, budget: float) -> float:
    """Place the threshold midway between two events, so that rounding can't move either across it."""
    highest_unflagged = np.quantile(probability, 1 - budget, method="higher")
    return float((highest_unflagged + probability[probability > highest_unflagged].min(initial=1)) / 2)


def _past_events(low: pd.DataFrame, policy: Policy, rng: np.random.Generator) -> pd.DataFrame:
    """Choose the events that explain a vote: some of each class, mostly near the threshold, where votes are cast."""
    low = low[~pd.Index(encounter_keys(low)).duplicated()]
    low = low.assign(label=low.get("label", "event " + low.index.astype(str)), ended_high=ends_high(low, policy))
    depth = policy.high_risk - low["risk"].to_numpy()
    queued = low.iloc[np.argsort(rng.exponential((1 + depth) ** 2))]
    return queued.groupby("ended_high").head(PAST_EVENTS_PER_CLASS)


def _scores(score: np.ndarray, low: pd.DataFrame, policy: Policy, recipe: Recipe) -> dict[str, float]:
    rose, risk = ends_high(low, policy).to_numpy(), low["risk"].to_numpy()
    return {
        "caught_at_budget": rose[top_share(score, recipe.alert_budget)].sum(),
        "roc_auc": round(roc_auc_score(rose, score), 4),
        "latest_risk_caught_at_budget": rose[top_share(risk, recipe.alert_budget)].sum(),
        "latest_risk_roc_auc": round(roc_auc_score(rose, risk), 4),
    }
