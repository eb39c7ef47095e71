"""Starts and ends `cdmwatch serve`, and asks its Prefect server about runs."""

import os
import signal
import subprocess
from contextlib import suppress

import httpx
import psutil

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

    def kill(self):
        for process in self.descendants():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()


def still_running(processes):
    running = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                running.append(process)
    return running


def ask_prefect(port, path, query=None, auth=None):
    response = httpx.post(f"http://127.0.0.1:{port}/api/{path}/filter", json=query or {}, auth=auth, timeout=60)
    return response.raise_for_status().json()
