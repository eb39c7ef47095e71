"""The dense classifier, a control: the usual recipe for an imbalanced table."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.preprocessing import OneHotEncoder

from cdmcore.ensemble.backend import keras, tf
from cdmcore.ensemble.examples import ends_high, stratified_folds
from cdmcore.ensemble.inputs import Scaler, supported_inputs
from cdmcore.ensemble.recipe import Recipe
from cdmcore.fleet import Policy
from cdmcore.scoring.curves import event_figures

LAYER_UNITS = (512, 256, 128)
DROPOUT = 0.3
BATCH_EVENTS = 256
MAX_EPOCHS = 30
STOPPING_PATIENCE = 6
HALVING_PATIENCE = 3
VALIDATION_FOLDS = 4  # one of them is held out


def dense_scores(
    low: pd.DataFrame, scored: pd.DataFrame, policy: Policy, recipe: Recipe, *, measures: bool = True
) -> tuple[np.ndarray, pd.DataFrame]:
    """Train on labelled low events, and give the scores of others and the figures by epoch.

    The measures are the output's starting bias, class weights, early stopping and a halved learning rate.
    """
    held_out = stratified_folds(low, policy, VALIDATION_FOLDS, np.random.default_rng(recipe.seed)) == 0
    scaler = Scaler.fit(low[~held_out], supported_inputs(low, policy), policy)
    # The object type is the only category, and has too few values to need an embedding.
    types = OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit(_object_types(low[~held_out]))
    inputs, scored_inputs = (
        np.hstack([scaler(events, policy), types.transform(_object_types(events))]).astype(np.float32)
        for events in (low, scored)
    )
    rose = ends_high(low, policy).to_numpy()
    share = rose[~held_out].mean()

    keras.utils.set_random_seed(recipe.seed)
    model = _model(inputs.shape[1], bias=np.log(share / (1 - share)) if measures else 0)
    score = tf.function(model, reduce_retracing=True)

    def validate(epoch: int, logs: dict[str, Any]) -> None:
        probability = score(inputs[held_out]).numpy().ravel()
        logs |= {"epoch": epoch + 1, "held_out_loss": log_loss(rose[held_out], probability)}
        logs |= event_figures(probability, rose[held_out], recipe.alert_budget)

    stopping = [
        keras.callbacks.EarlyStopping("auc", mode="max", patience=STOPPING_PATIENCE, restore_best_weights=True),
        keras.callbacks.ReduceLROnPlateau("auc", mode="max", factor=0.5, patience=HALVING_PATIENCE),
    ]
    history = model.fit(
        inputs[~held_out],
        rose[~held_out].astype(np.float32),
        batch_size=BATCH_EVENTS,
        epochs=MAX_EPOCHS,
        class_weight={0: 0.5 / (1 - share), 1: 0.5 / share} if measures else None,
        callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=validate), *(stopping if measures else [])],
        verbose=0,
    )
    return score(scored_inputs).numpy().ravel(), pd.DataFrame(history.history)


def _object_types(events: pd.DataFrame) -> np.ndarray:
    return events[["other_type"]].fillna("").to_numpy(str)


def _model(input_count: int, bias: float) -> keras.Model:
    model = keras.Sequential([keras.Input((input_count,))])
    for units in LAYER_UNITS:
        model.add(keras.layers.Dense(units, activation="relu"))
        # An epoch has few steps, too few for Keras's default momentum to settle before training stops.
        model.add(keras.layers.BatchNormalization(momentum=0.9))
        model.add(keras.layers.Dropout(DROPOUT))
    model.add(keras.layers.Dense(1, activation="sigmoid", bias_initializer=keras.initializers.Constant(bias)))
    model.compile(optimizer="adam", loss="binary_crossentropy", jit_compile=False)
    return model
