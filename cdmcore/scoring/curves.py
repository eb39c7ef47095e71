"""Figures by epoch, on events that the network being trained does not see."""

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

from cdmcore.ensemble.metrics import top_share
from cdmcore.ensemble.network import Examples
from cdmcore.ensemble.training import Epoch

VALIDATION_PAIRS = 10_000  # as published


def event_figures(score: np.ndarray, rose: np.ndarray, budget: float) -> dict[str, float]:
    """Give ROC AUC, and precision and recall when the budget's share of these low events is flagged."""
    flagged = rose[top_share(score, budget)]
    return {
        "auc": roc_auc_score(rose, score),
        "precision": flagged.sum() / max(len(flagged), 1),
        "recall": flagged.sum() / rose.sum(),
    }


def member_figures(epoch: Epoch, budget: float) -> dict[str, float]:
    """Give a member's figures per event and, as published, on pairs of which half are of one class."""
    states, likeness = epoch.member.compare(epoch.held_out_inputs)
    rng = np.random.default_rng(0)
    held_out = Examples(states, epoch.held_out_rose, np.ones(len(states)))
    classes = np.array([(True, True), (False, False), (True, False), (False, True)])
    per_kind = VALIDATION_PAIRS // len(classes)
    left, right = (np.vstack([held_out.draw(rose, (per_kind,), rng) for rose in side]) for side in classes.T)
    same_class = np.repeat(classes[:, 0] == classes[:, 1], per_kind)
    similarity = np.exp(-np.abs(left - right).sum(axis=1))
    return {
        "epoch": epoch.number,
        "loss": epoch.loss,
        "held_out_loss": np.mean((similarity - same_class) ** 2),
        "pair_f1": f1_score(same_class, similarity >= 0.5),
        **event_figures(likeness, epoch.held_out_rose, budget),
    }
