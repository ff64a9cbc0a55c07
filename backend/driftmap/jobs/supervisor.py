"""The embedded worker, which starts, restarts and stops with the server."""

import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from threading import Event, Thread
from time import monotonic

from driftmap.store.folders import Folders
from driftmap.store.settings import Settings

LOOK_EVERY_SECONDS = 0.5
STOP_SECONDS = 5
# A first start on a slow disk can take this long to load its libraries.
LONGEST_SILENCE_SECONDS = 60
# glibc gives each thread a heap that keeps what it frees, so a worker would grow with every large job.
FEW_HEAPS = {"MALLOC_ARENA_MAX": "2"}

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, settings: Settings) -> None:
        self._environment = FEW_HEAPS | dict(os.environ) | {"DRIFTMAP_DATA_DIR": str(settings.data_dir)}
        self._broker = Folders(settings.data_dir).broker()
        self._stopping = Event()
        self._thread = Thread(target=self._supervise, name="supervisor", daemon=True)
        self.is_beating: Callable[[], bool] = lambda: True

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            shutil.rmtree(self._broker, ignore_errors=True)  # a crash may have spoilt it
            # -P: a folder named driftmap in the current directory must not stand in for the package.
            command = [sys.executable, "-P", "-m", "driftmap", "worker", "--embedded"]
            worker = subprocess.Popen(command, stdin=subprocess.PIPE, env=self._environment, process_group=0)
            self._watch(worker)
            try:
                worker.communicate(timeout=STOP_SECONDS)  # closing its input asks it to stop
            except subprocess.TimeoutExpired:
                worker.kill()
                worker.wait()
            if not self._stopping.is_set():
                log.warning("The worker ended with code %s. Starting another.", worker.returncode)

    def _watch(self, worker: subprocess.Popen[bytes]) -> None:
        """Return when the worker has ended or hangs, or the server stops."""
        heard = monotonic()
        while not self._stopping.wait(LOOK_EVERY_SECONDS) and worker.poll() is None:
            try:
                if monotonic() - heard > STOP_SECONDS and self.is_beating():
                    heard = monotonic()
            except Exception:  # the database is down, which a new worker would not cure
                heard = monotonic()
            if monotonic() - heard > LONGEST_SILENCE_SECONDS:
                return
