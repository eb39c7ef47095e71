"""The training report: one HTML page of an evaluation's tables and charts."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.stats import binomtest
from sklearn.manifold import TSNE
from sklearn.metrics import confusion_matrix, precision_recall_curve, roc_curve

from cdmcore.ensemble.examples import ends_high, is_low
from cdmcore.scoring import systems
from cdmcore.scoring.comparison import FIGURES, MAIN_FIGURES
from cdmcore.scoring.cross_validation import CrossValidation
from services.learning.evaluate import Evaluation
from services.pages.page import COLOURS, chart_style, inline_svg, render

# The band rule ranks events as the latest risk does, so one line stands for both.
DRAWN = (systems.ENSEMBLE, systems.LATEST_RISK, systems.LOGISTIC, systems.DENSE, systems.PLAIN_DENSE)
COLOUR_OF = dict(zip(DRAWN, COLOURS, strict=False))
CALIBRATION_EDGES = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1)
MAPPED_EVENTS_PER_CLASS = 600

Chart = tuple[Markup, str]


def training_report(evaluation: Evaluation) -> str:
    folds = evaluation.folds
    if folds is None:
        raise ValueError("a training report needs an out-of-fold evaluation")
    policy = folds.ensembles[0].policy
    high = ends_high(folds.events, policy)
    low = is_low(folds.events, policy)
    forecast = folds.forecasts[systems.ENSEMBLE][0]
    scores = {name: folds.forecasts[name][0]["score"][low] for name in DRAWN if name in folds.forecasts}
    with chart_style():
        ranking = [
            _chart(
                partial(_roc, scores, high[low], evaluation.alert_budget), "ROC curves. The dotted line is the budget."
            ),
            _chart(partial(_precision_recall, scores, high[low]), "Precision against recall."),
            _chart(
                partial(_calibration, forecast["score"][low], high[low]),
                "Calibration of the ensemble's probability, with 95% intervals.",
            ),
            _chart(
                partial(_map, folds), "t-SNE of one fold's members' states, for the anomalies and other low events."
            ),
        ]
        learning = [
            _chart(partial(_loss, folds, [systems.ENSEMBLE]), "The members' mean squared error on pairs."),
            _chart(partial(_loss, folds, [systems.DENSE, systems.PLAIN_DENSE]), "The dense classifier's log loss."),
            _chart(partial(_by_epoch, folds, "auc", "ROC AUC"), "ROC AUC on held-out events."),
            _chart(partial(_by_epoch, folds, "precision", "Precision"), "Precision at the budget, on held-out events."),
            _chart(partial(_by_epoch, folds, "recall", "Recall"), "Recall at the budget, on held-out events."),
        ]
    alerted = {"Stage one": ~low, "Both stages": forecast["predicted_risk"] >= policy.high_risk}
    return render(
        "training.html",
        evaluation=evaluation,
        card=folds.ensembles[0].card,
        figures=FIGURES,
        main_figures=MAIN_FIGURES,
        confusion={name: confusion_matrix(high, alerts, labels=[False, True]) for name, alerts in alerted.items()},
        ranking=ranking,
        learning=learning,
    )


def _chart(draw: Callable[[Axes], None], caption: str) -> Chart:
    figure = Figure(figsize=(4.4, 3.3), layout="constrained")
    axes = figure.subplots()
    draw(axes)
    axes.legend(frameon=True, framealpha=0.8, edgecolor="none")
    return inline_svg(figure, caption), caption


def _roc(scores: dict[str, pd.Series], rose: pd.Series, budget: float, axes: Axes) -> None:
    for name, score in scores.items():
        axes.plot(*roc_curve(rose, score)[:2], label=name, color=COLOUR_OF[name])
    axes.axvline(budget, color="grey", linestyle=":")
    axes.set(xscale="log", xlim=(1e-3, 1), xlabel="Share of normal events flagged", ylabel="Share of anomalies caught")
    axes.xaxis.set_major_formatter(_percent)


def _precision_recall(scores: dict[str, pd.Series], rose: pd.Series, axes: Axes) -> None:
    for name, score in scores.items():
        precision, recall, _ = precision_recall_curve(rose, score, drop_intermediate=True)
        shown = recall > 0
        axes.step(recall[shown], precision[shown], where="post", label=name, color=COLOUR_OF[name])
    axes.set(yscale="log", xlabel="Recall of anomalies", ylabel="Precision")
    axes.yaxis.set_major_formatter(_percent)


def _calibration(probability: pd.Series, rose: pd.Series, axes: Axes) -> None:
    bins = pd.cut(probability, CALIBRATION_EDGES, include_lowest=True)
    expected = probability.groupby(bins, observed=True).mean()
    counts = rose.groupby(bins, observed=True).agg(["sum", "size"]).to_numpy()
    lows, highs = zip(*(binomtest(risen, size).proportion_ci() for risen, size in counts), strict=True)
    axes.vlines(expected, lows, highs)
    axes.plot(expected, counts[:, 0] / counts[:, 1], "o", label="Events grouped by probability")
    axes.plot([1e-4, 1], [1e-4, 1], ":", color="grey", label="Perfect calibration")
    axes.set(xscale="log", yscale="log", xlim=(1e-4, 1), ylim=(1e-4, 1))
    axes.set(xlabel="Probability given", ylabel="Share that ended high")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(_percent)


def _map(folds: CrossValidation, axes: Axes) -> None:
    ensemble = folds.ensembles[0]
    low = folds.events[is_low(folds.events, ensemble.policy)].sample(frac=1, random_state=0)
    events = low.groupby(ends_high(low, ensemble.policy)).head(MAPPED_EVENTS_PER_CLASS)
    tsne = TSNE(metric="manhattan", perplexity=min(30, len(events) / 4), random_state=0)
    x, y = tsne.fit_transform(ensemble.states(events)).T
    rose, seen = ends_high(events, ensemble.policy).to_numpy(), ensemble.has_seen(events)
    axes.scatter(x[~rose], y[~rose], s=5, color="#aab2bb", label="Stayed low")
    axes.scatter(x[rose & seen], y[rose & seen], s=22, color=COLOURS[1], label="Anomaly, trained on")
    axes.scatter(x[rose & ~seen], y[rose & ~seen], s=34, color="black", marker="x", label="Anomaly, held out")
    axes.set(xticks=[], yticks=[])


def _loss(folds: CrossValidation, names: list[str], axes: Axes) -> None:
    for name in filter(folds.curves.__contains__, names):
        means = _epoch_means(folds, name)
        axes.plot(means["loss"], "--", color=COLOUR_OF[name], label=f"{name}: training")
        axes.plot(means["held_out_loss"], color=COLOUR_OF[name], label=f"{name}: held out")
    axes.set(xlabel="Epoch", ylabel="Loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _by_epoch(folds: CrossValidation, column: str, title: str, axes: Axes) -> None:
    for name in folds.curves:
        label = "Ensemble members" if name == systems.ENSEMBLE else name
        axes.plot(_epoch_means(folds, name)[column], ".-", color=COLOUR_OF[name], label=label)
    axes.set(xlabel="Epoch", ylabel=title)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _epoch_means(folds: CrossValidation, name: str) -> pd.DataFrame:
    """Average over folds, up to the first early stop: after it, the mean would be of other folds."""
    last = np.min([curve["epoch"].max() for curve in folds.curves[name]])
    return pd.concat(folds.curves[name]).groupby("epoch").mean().loc[:last]


def _percent(share: float, _position: float) -> str:
    return f"{100 * share:g}%"
