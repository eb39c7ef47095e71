from dataclasses import replace
from datetime import UTC, datetime

import pytest
from sqlalchemy import select

from cdmcore.ensemble.examples import labelled
from cdmcore.ensemble.inputs import NETWORK_INPUTS
from cdmcore.ensemble.model import shipped_ensemble
from cdmcore.errors import InputError
from cdmcore.fleet import Policy
from cdmcore.formats.writing import to_kvn
from cdmcore.scoring.trial import hold_trial, set_aside
from cdmcore.simulation.events import simulate_events
from db import tables
from db.dialect import exclusively
from services.assessment.assess import assess
from services.decisions.log import acknowledge
from services.intake.ingest import ingest_files
from services.learning import retrain as service
from services.learning.models import list_models, live_ensemble, promote, roll_back
from services.learning.retrain import retrain, retrain_if_due
from services.learning.training_data import data_from_database, pooled
from services.settings import load_settings
from tests.support.kelvins import (
    POLICY,
    QUICK,
    made_up_data,
    made_up_table,
    with_shuffled_labels,
    write_table,
)

NOW = datetime(2030, 1, 1, tzinfo=UTC)
on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


@pytest.fixture
def settings(settings):
    return settings.model_copy(update={"training": QUICK})


@pytest.fixture
def load(engine, settings):
    def load_and_close(path):
        ingest_files(engine, settings, [path], NOW)
        assess(engine, settings, NOW)

    return load_and_close


def live_version(engine):
    with engine.connect() as connection:
        return live_ensemble(connection).version


def retrain_on(engine, seed, recipe=QUICK):
    return retrain(engine, made_up_data(seed), POLICY, recipe, NOW)


def test_a_better_candidate_goes_live_and_keeps_its_fingerprint_seed_and_scores(engine):
    outcome = retrain_on(engine, 0)
    shipped, stored = list_models(engine)
    assert outcome.promoted
    assert (shipped.live, stored.live, live_version(engine)) == (False, True, outcome.candidate.version)
    assert (stored.seed, stored.data_fingerprint) == (0, outcome.candidate.card.data_fingerprint)
    assert stored.scores["trial_caught"] > stored.scores["trial_live_caught"]


@on_sqlite
def test_a_worse_candidate_is_stored_but_not_promoted(engine, monkeypatch):
    good = retrain_on(engine, 0).candidate
    fit = service._fit
    monkeypatch.setattr(
        service, "_fit", lambda data, *rest: fit(replace(data, events=with_shuffled_labels(data.events)), *rest)
    )
    outcome = retrain_on(engine, 1)
    assert outcome.reason.startswith("worse than the live model")
    assert (outcome.promoted, live_version(engine), len(list_models(engine))) == (False, good.version, 3)


def test_a_candidate_that_floods_fails_its_trial_however_much_it_catches():
    flooding = service.train(made_up_data(), POLICY, QUICK.model_copy(update={"alert_budget": 0.2}))
    events = labelled(made_up_data(1).events)
    assert hold_trial(flooding, None, events, budget=0.2).passed
    assert not hold_trial(flooding, None, events, budget=0.03).passed


@on_sqlite
def test_the_trial_has_only_events_that_neither_model_trained_on(engine):
    live = retrain_on(engine, 0).candidate
    both = pooled(made_up_data(0), made_up_data(1))
    _, for_trial = set_aside(both.events, live, POLICY, QUICK.seed)
    outcome = retrain(engine, both, POLICY, QUICK, NOW)
    assert f"on {len(for_trial):,} events that neither" in outcome.reason
    assert not (live.has_seen(for_trial) | outcome.candidate.has_seen(for_trial)).any()


@on_sqlite
def test_without_new_anomalies_there_is_no_trial_and_no_promotion(engine):
    for _ in range(4):  # each trial leaves half of the new events new
        outcome = retrain_on(engine, 0)
        promote(engine, outcome.candidate.version, POLICY, NOW)
    assert (outcome.promoted, outcome.candidate.card.anomalies) == (False, 30)
    assert "no trial" in outcome.reason


@on_sqlite
def test_a_rollback_during_training_is_neither_blocked_nor_overruled(engine, monkeypatch):
    promote(
        engine, retrain_on(engine, 0, QUICK.model_copy(update={"alert_budget": 0.001})).candidate.version, POLICY, NOW
    )
    fit = service._fit
    monkeypatch.setattr(service, "_fit", lambda *arguments: roll_back(engine, NOW) and fit(*arguments))
    assert retrain_on(engine, 1).reason == "the live model was changed during its trial"
    assert live_version(engine) == shipped_ensemble().version


def test_rollbacks_walk_back_through_the_promotions(engine):
    first, second = retrain_on(engine, 0).candidate, retrain_on(engine, 1).candidate
    promote(engine, second.version[:8], POLICY, NOW)
    assert live_version(engine) == second.version
    assert [roll_back(engine, NOW), roll_back(engine, NOW)] == [first.version, shipped_ensemble().version]
    with pytest.raises(InputError, match="nothing to roll back to"):
        roll_back(engine, NOW)
    with pytest.raises(InputError, match="'zz' names no models"):
        promote(engine, "zz", POLICY, NOW)
    with pytest.raises(InputError, match="would not vote"):
        promote(engine, first.version, Policy(cutoff_days=3), NOW)


@on_sqlite
def test_a_damaged_live_model_is_named_listed_and_can_be_replaced(engine):
    damaged = retrain_on(engine, 0).candidate
    with engine.begin() as connection:
        connection.execute(tables.learning.models.update().values(content=b"damaged"))
    with pytest.raises(InputError, match=f"model {damaged.version}: .*damaged"):
        live_version(engine)
    assert list_models(engine)[1].card is None
    assert retrain_on(engine, 1).reason.startswith("no worse than stage one alone")


def test_the_schedule_refuses_with_a_reason_then_trains_once_on_the_same_events(engine, settings, load, tmp_path):
    assert "too few anomalies" in retrain_if_due(engine, settings, NOW).reason
    load(write_table(tmp_path / "events.csv", made_up_table()))
    with exclusively(engine, "retrain"):
        assert retrain_if_due(engine, settings, NOW).reason == "another retraining is running"
    assert retrain_if_due(engine, settings, NOW).promoted
    roll_back(engine, NOW)
    assert "no event has closed" in retrain_if_due(engine, settings, NOW).reason
    assert live_version(engine) == shipped_ensemble().version


@on_sqlite
def test_manoeuvred_events_and_lesser_copies_are_left_out_and_pooling_counts_each_once(engine, load, tmp_path):
    table = made_up_table()
    load(write_table(tmp_path / "full.csv", table))
    assert len(pooled(data_from_database(engine, POLICY), made_up_data()).events) == 1200
    with engine.begin() as connection:
        alert = connection.execute(select(tables.assessment.alerts)).first()
    acknowledge(engine, load_settings(), [alert.alert_id], "Ada", NOW, manoeuvred=True)
    events = data_from_database(engine, POLICY).events
    assert (len(events), alert.event_id in events.index) == (1199, False)
    load(write_table(tmp_path / "extract.csv", table.drop(columns="mahalanobis_distance")))
    assert data_from_database(engine, POLICY).events["mahalanobis_distance"].count() == 1199
    assert len(data_from_database(engine, POLICY).events) <= 1200


@on_sqlite
def test_a_long_history_gives_only_its_newest_events_and_says_so(engine, load, tmp_path, monkeypatch):
    monkeypatch.setattr("services.learning.training_data.MOST_EVENTS", 500)
    load(write_table(tmp_path / "events.csv", made_up_table()))
    data = data_from_database(engine, POLICY)
    assert sorted(data.events.index) == list(range(701, 1201))
    assert data.source == "the newest 500 of the database's closed events"


@on_sqlite
def test_simulated_cdms_train_on_every_input_but_never_go_live_or_mix_with_real_events(
    engine, settings, load, tmp_path
):
    simulated = tmp_path / "simulated.kvn"
    simulated.write_text("".join(to_kvn(cdm) for cdms in simulate_events(200, 1, surprise_share=0.2) for cdm in cdms))
    load(simulated)
    outcome = retrain_if_due(engine, settings, NOW)
    assert outcome.candidate.card.features == list(NETWORK_INPUTS)
    assert (outcome.candidate.card.simulated, outcome.promoted) == (True, False)
    with pytest.raises(InputError, match="trained on simulated events"):
        promote(engine, outcome.candidate.version, POLICY, NOW)
    assert promote(engine, outcome.candidate.version, POLICY, NOW, force=True) == live_version(engine)

    load(write_table(tmp_path / "real.csv", made_up_table()))
    data = data_from_database(engine, POLICY)
    assert (len(data.events), data.simulated) == (1200, False)
