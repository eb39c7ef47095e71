"""Starts and ends `cdmwatch serve`, and asks its Prefect server about runs."""

import os
import signal
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psutil

from services.assessment.assess import is_forecast_due
from services.views.reading import count_due_events
from tests.support.cdms import write
from tests.support.command import CDMWATCH, wait_until


class Serve:
    def __init__(self, log_path, *arguments, environment=None):
        self.log_path, self.arguments, self.environment = log_path, arguments, os.environ | (environment or {})
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                [*CDMWATCH, *map(str, self.arguments)], stdout=log, stderr=log, env=self.environment, process_group=0
            )

    def wait_until_serving(self):
        wait_until(lambda: "Serving" in self.log or self.process.poll() is not None, 180)
        assert self.process.poll() is None, self.log

    @property
    def log(self):
        return self.log_path.read_text()

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True) if self.process.poll() is None else []

    def child(self, role):
        """Give the running process that has this part in the service, if there is one."""
        for process in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                if role in process.cmdline():
                    return process
        return None

    def kill(self):
        descendants = self.descendants()
        self.process.send_signal(signal.SIGKILL)
        for process in descendants:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


def still_running(processes):
    running = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                running.append(process)
    return running


class PrefectApi(httpx.Client):
    """Signed in, and patient with the 503 that a busy server gives."""

    def __init__(self, port, auth=None):
        super().__init__(base_url=f"http://127.0.0.1:{port}/api", auth=auth or prefect_login(), timeout=60)

    def send(self, request, **options):
        send = super().send
        return wait_until(lambda: (answer := send(request, **options)).status_code != 503 and [answer])[0]


def ask_prefect(port, path, query=None, auth=None):
    with PrefectApi(port, auth) as api:
        return api.post(f"/{path}/filter", json=query or {}).raise_for_status().json()


def prefect_login(home=None):
    return tuple((Path(home or os.environ["CDMWATCH_HOME"]) / "prefect-password").read_text().strip().split(":"))


def rename_into(inbox, text):
    """Deliver a file as a careful uploader does."""
    draft = write(inbox.parent / "drafts", text)
    return draft.rename(inbox / draft.name)


def is_assessed(engine):
    return not count_due_events(engine, datetime.now(UTC)) and not is_forecast_due(engine, datetime.now(UTC))
