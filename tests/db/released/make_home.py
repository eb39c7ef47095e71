"""Makes the stored homes that `test_upgrade.py` opens, with a released version's own commands.

    python -m tests.db.released.make_home CHECKOUT_OF_THE_RELEASE FOLDER

Every CDM in them is made up. A stored home stands for what users have, so never make one again.
"""

import gzip
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from tests.support import command
from tests.support.cdms import CRITICAL, HIGH, LOW, kvn, write
from tests.support.command import wait_until
from tests.support.kelvins import made_up_table, write_table
from tests.support.mocks import Webhook
from tests.support.postgres import Postgres, free_port
from tests.support.serving import Serve
from tests.support.spacetrack import IDENTITY, PASSWORD, running_site

# A forked process would run today's code, and not the release's.
cdmwatch, cdmwatch_json = (partial(run, stdin=subprocess.DEVNULL) for run in (command.cdmwatch, command.cdmwatch_json))

SETTINGS = """
notify = "{webhook}"
event_tolerance_s = 60

[policy]
critical_pc = 1e-4
high_pc = 1e-6
cutoff_days = 2.0

[satellites.90001]
name = "OURSAT"
radius_m = 6.0

[satellites.90002]
critical_pc = 5e-5
high_pc = 5e-7
cutoff_days = 3.0

[routes.pager]
url = "{webhook}"
satellites = ["90001"]
min_level = "critical"
health = false

[alerts]
reminder_hours = 2
digest_over = 3
stale_hours = 24

[health]
feed_quiet_hours = 24
overdue_minutes = 10
feeds = {{ CSpOC = 12 }}
heartbeat_url = "http://127.0.0.1:9/ping"

[schedules]
ingest_seconds = 10
assess_seconds = 10
notify_seconds = 10
retrain_cron = "0 3 * * 0"

[spacetrack]
identity = "{identity}"
password = "{password}"
request_class = "cdm"
base_url = "{site}"

[training]
preset = "default"
alert_budget = 0.03
seed = 0
min_anomalies = 6
networks = [{{ units = 4, learning_rate = 5e-3, dropout = 0.05 }}]
epochs = 1
steps_per_epoch = 5
batch_anomalies = 8
batch_normals = 8
log_inputs = true
size_shift = 1.0
"""


def use(home, now, webhook):
    def load(*histories):
        texts = [
            kvn(days, pc, now + timedelta(days=days_left), second=other, **{"originator": "CSpOC"} | options)
            for other, days_left, steps, options in histories
            for days, pc in steps
        ]
        cdmwatch("ingest", write(home / "files", *texts))
        cdmwatch("assess")

    def newest_alert(other):
        return max(alert["alert_id"] for alert in cdmwatch_json("alerts") if alert["other_id"] == other)

    load(
        ("1", 4, [(4.5, CRITICAL)], {}),  # stays unacknowledged
        ("2", 1.5, [(2.5, HIGH), (1.8, CRITICAL)], {}),  # is acknowledged twice
        ("3", 1.5, [(2.5, HIGH)], {}),  # is acknowledged
        ("4", 1.2, [(1.9, CRITICAL)], {}),  # is cleared
        ("5", 1.2, [(1.9, CRITICAL)], {}),  # awaits a second low
        ("6", 1.5, [(2.2, 9e-7)], {}),  # is voted on
        ("7", 1.5, [(2.2, None)], {}),
        ("8", 5, [(5.1, HIGH)], {}),  # is not announced yet
        ("9", 2.5, [(3.2, 6e-7)], {"first": "90002"}),
        ("10", -3, [(3, HIGH), (1, CRITICAL)], {}),  # is past
        ("11", 4, [(4.2, CRITICAL)], {"originator": "cdm_public"}),
    )
    load(("4", 1.2, [(1.6, LOW), (1.3, LOW)], {}), ("5", 1.2, [(1.3, LOW)], {}))
    cdmwatch("ack", newest_alert("2"), "--by", "ana", "--note", "Burn at 06:10", "--manoeuvred")
    cdmwatch("ack", newest_alert("2"), "--by", "ben", "--note", "Seen")
    cdmwatch("ack", newest_alert("3"), "--by", "ana")

    cdmwatch("simulate", "--events", 3, "--seed", 1, "--out", home / "simulated", "--start", now.isoformat())
    for path in (home / "simulated").iterdir():
        if re.search("CREATION_DATE = (.*)", path.read_text())[1] > now.isoformat():
            path.unlink()
    cdmwatch("simulate", "--events", 1, "--seed", 2, "--out", home / "simulated")
    (home / "kelvins.csv").write_text("event_id,time_to_tca,risk\n7,3,-5\n7,1,-5\n8,3,-20\n")
    cdmwatch("ingest", home / "simulated", home / "kelvins.csv")
    cdmwatch("ingest", write(home / "files", kvn(5, LOW).replace("TCA = 2031", "TCA = soon")), exits=1)
    cdmwatch("train", write_table(home / "training.csv", made_up_table()))
    cdmwatch("models", "promote", cdmwatch_json("models")[-1]["version"], "--force")

    with Serve(home / "serve.log", "serve", "--port", free_port()) as serve:
        serve.wait_until_serving()
        wait_until(lambda: "HEALTH ALARM" in webhook.text, 300)  # for the quarantine
    webhook.status = 503
    load(("12", 1, [(1.1, CRITICAL)], {}))  # its message waits


def main(release, folder):
    folder.mkdir(exist_ok=True)
    now = datetime.now(UTC).replace(microsecond=0)
    os.environ["PYTHONPATH"] = str(release)
    with Postgres() as postgres, running_site() as site, tempfile.TemporaryDirectory(prefix="home-") as scratch:
        os.chdir(scratch)
        for database in ("sqlite", "postgresql"):
            home, url = Path(scratch) / database, postgres.new_database() if database == "postgresql" else ""
            home.mkdir()
            os.environ.update(CDMWATCH_HOME=str(home), CDMWATCH_DATABASE_URL=url)
            with Webhook() as webhook:
                settings = SETTINGS.format(webhook=webhook.url, site=site.url, identity=IDENTITY, password=PASSWORD)
                (home / "settings.toml").write_text(settings)
                use(home, now, webhook)
            if url:
                dumping = [postgres.binaries / "pg_dump", "--no-owner", "--inserts", url]
                dump = re.sub(r"(?m)^\\(un)?restrict .*", "", subprocess.check_output(dumping, text=True))
            else:
                with closing(sqlite3.connect(home / "cdmwatch.db")) as connection:
                    dump = "\n".join(connection.iterdump())
            (folder / f"{database}.sql.gz").write_bytes(gzip.compress(dump.encode(), mtime=0))
    (folder / "settings.toml").write_text(re.sub(r"127\.0\.0\.1:\d+", "127.0.0.1:9", settings).lstrip())


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
