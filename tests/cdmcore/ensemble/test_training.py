import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from cdmcore.ensemble import examples, member, recipe
from cdmcore.ensemble.backend import tf
from cdmcore.ensemble.inputs import NETWORK_INPUTS, supported_inputs
from cdmcore.ensemble.network import pair_loss
from cdmcore.ensemble.recipe import Recipe
from cdmcore.ensemble.training import train_ensemble
from cdmcore.errors import InputError
from cdmcore.risk.outlook import outlook
from cdmcore.triage.features import FEATURES, HISTORY_FEATURES, OUTLOOK_FEATURES
from tests.support.kelvins import POLICY, QUICK, made_up_data, quick_ensemble, with_shuffled_labels

EVENTS = made_up_data().events


def low_events(seed):
    events = made_up_data(seed).events
    return events[examples.is_low(events, POLICY)]


def test_a_signal_is_learned_and_holds_on_new_events():
    new = examples.labelled(low_events(1))
    watch, rose = quick_ensemble().vote(new).events["watch"], examples.ends_high(new, POLICY)
    assert watch[rose].mean() > 0.8
    assert watch[~rose].mean() < 0.02


def test_shuffled_labels_score_at_chance():
    aucs = []
    for seed in range(4):
        ensemble = train_ensemble(with_shuffled_labels(EVENTS, seed), POLICY, QUICK)
        new = examples.labelled(with_shuffled_labels(low_events(1), seed + 10))
        on_new = roc_auc_score(examples.ends_high(new, POLICY), ensemble.vote(new).events["probability"])
        aucs.append((ensemble.card.scores["roc_auc"], on_new))
    # One AUC on 30 anomalies has a standard error of 0.05.
    assert np.mean(aucs, axis=0) == pytest.approx([0.5, 0.5], abs=0.09)
    assert quick_ensemble().card.scores["roc_auc"] > 0.95


def test_a_seed_repeats_its_model_whatever_the_order_of_events_and_another_seed_does_not():
    other = train_ensemble(EVENTS, POLICY, QUICK.model_copy(update={"seed": 1}))
    again = train_ensemble(EVENTS.sample(frac=1, random_state=0), POLICY, QUICK)
    assert again.to_bytes() == quick_ensemble().to_bytes()
    assert other.parts.members[0].weights[0].tolist() != again.parts.members[0].weights[0].tolist()
    assert other.card.data_fingerprint == again.card.data_fingerprint


@pytest.mark.parametrize("budget", [0.01, 0.1])
def test_the_budget_is_a_share_of_all_low_events_labelled_or_not(budget):
    ensemble = train_ensemble(EVENTS, POLICY, QUICK.model_copy(update={"alert_budget": budget}))
    assert ensemble.vote(low_events(0)).events["watch"].mean() == pytest.approx(budget, abs=0.002)


def test_the_batch_loss_is_that_of_explicit_pairs():
    states, classes = np.random.default_rng(0).normal(size=(6, 3)), np.array([1, 1, 0, 0, 0, 0])
    errors = [
        np.exp(-np.abs(states[i] - states[j]).sum()) - (classes[i] == classes[j]) for i in range(6) for j in range(i)
    ]
    same_class = (classes[:, None] == classes).astype(float)
    assert float(pair_loss(tf.constant(states), same_class)) == pytest.approx(np.mean(np.square(errors)))


def test_folds_share_out_the_anomalies_and_keep_twins_together():
    twice = pd.concat([EVENTS, EVENTS], ignore_index=True)
    folds = examples.stratified_folds(twice, POLICY, 3, np.random.default_rng(0))
    assert (folds[: len(EVENTS)] == folds[len(EVENTS) :]).all()
    assert np.bincount(folds[examples.is_anomaly(twice, POLICY)]).tolist() == [20, 20, 20]


def test_a_size_shift_moves_every_risk_but_the_floor():
    event = EVENTS[:1].assign(risk=-8.0, risk_mean=-9.0, max_risk_estimate=-5.0, final_risk=-30.0)
    copy = examples.size_shifted(event, np.array([1.5])).iloc[0]
    assert copy[["risk", "risk_mean", "max_risk_estimate", "final_risk"]].tolist() == [-6.5, -7.5, -3.5, -30]
    assert copy["miss_distance_m"] == event["miss_distance_m"].item()


def test_inputs_that_many_events_lack_are_left_out():
    complete = EVENTS.fillna(dict.fromkeys(FEATURES + OUTLOOK_FEATURES, 1.0)).assign(cdm_count=5.0)
    assert supported_inputs(complete, POLICY) == list(NETWORK_INPUTS)
    complete.loc[complete.index[:480], ["cdm_count", "other_obs_used"]] = 1, np.nan
    assert set(NETWORK_INPUTS) - set(supported_inputs(complete, POLICY)) == {*HISTORY_FEATURES, "other_obs_used"}


def test_twins_do_not_make_up_for_too_few_anomalies():
    with pytest.raises(InputError, match=r"too few anomalies to train on: 5 of .* 12 are needed"):
        examples.require_anomalies(pd.concat([EVENTS[EVENTS.index.astype(int) < 200]] * 3), POLICY, 12)


def test_the_published_preset_fills_in_only_what_is_not_given():
    short = Recipe(preset="published", epochs=2)
    assert (short.networks[0].units, short.networks[0].learning_rate, short.epochs) == (32, 2e-5, 2)
    assert Recipe(**short.model_dump()) == short


def test_the_chosen_preset_keeps_the_candidate_that_is_best_out_of_fold(monkeypatch):
    # One step at a rate of next to nothing learns nothing.
    idle = (QUICK.networks[0].model_copy(update={"learning_rate": 1e-9}),)
    monkeypatch.setattr(recipe, "CHOICES", {"networks": (idle, QUICK.networks, idle)})
    epochs = []
    chosen = train_ensemble(EVENTS, POLICY, QUICK.model_copy(update={"preset": "chosen"}), on_epoch=epochs.append)
    assert chosen.to_bytes() == quick_ensemble().to_bytes()
    assert len(epochs) == 3 * QUICK.epochs


def with_geometry(events):
    plane = {"plane_sigma_major_m": 3000.0, "plane_sigma_minor_m": 60.0, "plane_miss_minor_m": 250.0, "hbr_m": 10.0}
    events = events.assign(**plane, plane_miss_major_m=events["miss_distance_m"])
    return events.assign(chance_high=outlook(events, POLICY)["chance_high"])


def test_the_outlook_is_an_input_where_there_is_geometry_and_is_found_again_for_each_size():
    events = with_geometry(EVENTS)
    assert set(supported_inputs(events, POLICY)) - set(supported_inputs(EVENTS, POLICY)) == {"chance_high"}
    assert examples.fingerprint(events) != examples.fingerprint(events.assign(hbr_m=11.0))
    copies = examples.network_examples(events.loc[["41"]].assign(fold=0), POLICY, QUICK)
    assert copies["chance_high"].is_monotonic_increasing
    assert copies["chance_high"].is_unique
    assert copies.loc[copies["hbr_m"] == 10, "chance_high"].item() == pytest.approx(events.loc["41", "chance_high"])


def test_a_long_history_is_thinned_for_copying_but_keeps_its_rare_events_and_its_weight(monkeypatch):
    known = examples.labelled(EVENTS).assign(fold=0)
    whole = examples.network_examples(known, POLICY, QUICK)
    monkeypatch.setattr(examples, "MOST_COPIED_PER_CLASS", 100)
    thinned = examples.network_examples(known, POLICY, QUICK)
    assert len(thinned) < len(whole) / 5
    assert thinned["weight"].sum() == pytest.approx(whole["weight"].sum(), rel=0.05)
    assert examples.ends_high(thinned, POLICY).sum() == examples.ends_high(whole, POLICY).sum()


def test_batches_change_neither_a_fingerprint_nor_a_likeness(monkeypatch):
    first, inputs = quick_ensemble().parts.members[0], quick_ensemble().parts.scaler(EVENTS, POLICY)
    monkeypatch.setattr(examples, "ROWS_PER_HASH", 500)
    monkeypatch.setattr(member, "BATCH_EVENTS", 500)
    assert examples.fingerprint(EVENTS) == quick_ensemble().card.data_fingerprint
    assert first.likeness(inputs) == pytest.approx(first.compare(inputs)[1], abs=1e-5)
