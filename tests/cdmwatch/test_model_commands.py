import hashlib
import io
import json
import threading
import zipfile
from datetime import UTC, datetime
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from typer.testing import CliRunner

from cdmcore.ensemble.model import Ensemble
from cdmcore.errors import InputError
from cdmwatch.cli.main import app
from cdmwatch.cli.options import open_home
from services.learning.retrain import retrain_if_due
from tests.support.kelvins import made_up_table, quick_ensemble, train_quickly, write_table


@pytest.fixture
def run(home, monkeypatch):
    """Runs commands in this process, where TensorFlow has been imported once for all."""
    train_quickly(monkeypatch)
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def mirror(tmp_path):
    """Serves made-up tables, packed as ESA packs its own, and gives the URL and the hash."""
    test = made_up_table(seed=1)
    labels = test[test["time_to_tca"] < 2].assign(true_risk=lambda rows: rows["risk"])
    archive = zipped(
        {
            "data/train_data.zip": zipped({"train_data.csv": made_up_table().to_csv(index=False)}),
            "data/test_data.csv": test[test["time_to_tca"] >= 2].to_csv(index=False),
            "data/test_data_private.csv": labels.to_csv(index=False),
        }
    )
    (tmp_path / "esa.zip").write_bytes(archive)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/esa.zip", hashlib.sha256(archive).hexdigest()
        server.shutdown()


def test_download_train_test_and_roll_back(run, mirror, home, tmp_path):
    url, sha256 = mirror
    assert "1,200 new events" in run("download-esa", "--url", url, "--sha256", sha256)
    (tmp_path / "esa.zip").unlink()
    assert "0 new" in run("download-esa", "--url", url, "--sha256", sha256)

    assert "is now live" in run("train", "--seed", 7)
    shipped, trained = json.loads(run("models", "--json"))
    assert (shipped["live"], trained["live"], trained["seed"], trained["simulated"]) == (False, True, 7, False)
    assert trained["version"] in run("models")

    test = ("evaluate", "--test", home / "esa/test_data.csv", "--labels", home / "esa/test_data_private.csv")
    assert json.loads(run(*test, "--json"))["figures"]["Ensemble"]["recall"]["value"] > 0.85
    assert f"Model {shipped['version']} on test_data.csv" in run(*test, "--model", "shipped")

    assert shipped["version"] in run("models", "rollback")
    assert trained["version"] in run("models", "promote", trained["version"][:6])


def test_a_home_with_no_fleet_trains_by_the_one_in_the_database(run, home, tmp_path):
    (home / "settings.toml").write_text("[policy]\ncutoff_days = 1.9\n")
    run("ingest", write_table(tmp_path / "events.csv", made_up_table()))
    run("assess")
    (home / "settings.toml").unlink()
    run("train", "--out", tmp_path / "model")
    by_command = Ensemble.from_bytes((tmp_path / "model").read_bytes())
    by_schedule = retrain_if_due(*open_home(), datetime.now(UTC)).candidate
    assert (by_command.card.cutoff_days, by_schedule.card.cutoff_days) == (1.9, 1.9)


def test_a_download_that_fails_or_has_another_hash_loads_nothing(run, mirror, home):
    url, _ = mirror
    with pytest.raises(InputError, match=r"nothing was loaded: SHA256 hash .* does not match"):
        run("download-esa", "--url", url)
    with pytest.raises(InputError, match="the download failed: 404"):
        run("download-esa", "--url", url + ".gone")
    assert not list((home / "esa").iterdir())


def test_training_to_a_file_uses_every_event_and_no_database(run, home, tmp_path):
    run("train", write_table(tmp_path / "events.csv", made_up_table()), "--out", tmp_path / "model.json.gz")
    assert (tmp_path / "model.json.gz").read_bytes() == quick_ensemble().to_bytes()
    assert not list(home.iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train"], "nothing to train on"),
        (["train", "--out", "no/such/model.gz"], "there is no folder no/such"),
        (["train", "events.csv", "--simulated"], "takes no FILE"),
        (["evaluate", "--model", "shipped"], "go with --test"),
        (["evaluate", "events.csv", "--test", "test.csv"], "takes no FILE"),
    ],
)
def test_a_mistake_is_named(run, arguments, cause):
    with pytest.raises(InputError, match=cause):
        run(*arguments)
