"""The worker runs in a process of their own, so that the page stays quick.

    python -m twincaps.books.workspace.background.process SETTINGS

It prints each `Status` as a line of JSON, and ends when nobody reads that any more.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from twincaps.books.layout.network import LineFinder
from twincaps.books.learning.learner import Learner
from twincaps.books.network import load_network
from twincaps.books.workspace.background.worker import Status, Worker
from twincaps.books.workspace.readings import Readings
from twincaps.books.workspace.storage.database import Database
from twincaps.books.workspace.storage.folder import WorkspaceFolder
from twincaps.books.workspace.storage.records import Contents
from twincaps.models.devices import keep_freed_memory, pick_device
from twincaps.models.model_file import load_model

PAUSE, SETTLED = 0.3, 2.0  # seconds: between two looks, and with no change before it learns
MOST_DEATHS = 3  # with no result in between
SECONDS_TO_WAIT = 10**6  # for a database that a backup or an erasing has locked
STOPPED = "Learning has stopped. See the terminal, and run `twincaps serve` again."


@dataclass(frozen=True)
class Settings:
    """As `serve` was given them."""

    folder: str
    model: str | None = None
    trust: bool = False
    device: str | None = None
    line_finder: str | None = None
    line_reader: str | None = None
    steps: int | None = None


class Background:
    def __init__(self, settings: Settings) -> None:
        self._settings, self.status = settings, Status()
        self._process: subprocess.Popen[bytes] | None = None
        self._turn, self._deaths = threading.RLock(), 0

    def start(self) -> None:
        self._process = process = subprocess.Popen(
            [sys.executable, "-m", __name__, json.dumps(asdict(self._settings))],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is the server's
            # Its idle threads must not spin on the cores that the page needs.
            env={"OMP_WAIT_POLICY": "PASSIVE", **os.environ, "PYTHONSAFEPATH": "1"},
        )
        threading.Thread(target=self._listen, args=[process], daemon=True).start()

    def stop(self) -> None:
        """At once. It writes each file whole or not at all."""
        with self._turn:
            process, self._process = self._process, None
        if process:
            process.kill()
            process.wait()

    @contextmanager
    def paused(self) -> Iterator[None]:
        was_running = bool(self._process)
        self.stop()
        try:
            yield
        finally:
            if was_running:
                self.start()

    def _listen(self, process: "subprocess.Popen[bytes]") -> None:
        with process:
            for line in process.stdout or ():
                with suppress(ValueError, TypeError):  # a user's own model may print too
                    self.status = Status(**json.loads(line))
                    self._deaths *= not self.status.results
        with self._turn:
            if process is self._process and self._deaths < MOST_DEATHS:
                self._deaths += 1
                self.start()
            elif process is self._process:
                self.status = replace(self.status, doing="", faults=[STOPPED])


def _work(settings: Settings) -> None:
    folder, device = WorkspaceFolder(Path(settings.folder)), pick_device(settings.device)
    database, last, changed_at = Database(folder.path, SECONDS_TO_WAIT), Contents(), 0.0
    model = load_model(settings.model, settings.trust).to(device)
    finder = load_network(LineFinder, settings.line_finder).to(device)

    def contents() -> Contents:
        nonlocal last, changed_at
        if database.revision() != last.revision:
            last, changed_at = database.contents(), time.monotonic()
        return last

    def tell(status: Status) -> None:
        os.write(sys.stdout.fileno(), f"{json.dumps(asdict(status))}\n".encode())

    learner = Learner(finder, None, settings.steps, settings.line_reader)
    worker = Worker(Readings(folder, database.picture, model, finder), contents, learner, tell)
    while True:
        contents()
        if not worker.do_next(may_learn=time.monotonic() > changed_at + SETTLED):
            time.sleep(PAUSE)


def _end_with_the_server() -> None:
    """By writing, since on Windows a thread that waits to read keeps SciPy from loading."""
    with suppress(OSError):
        while os.write(sys.stdout.fileno(), b"\n"):
            time.sleep(PAUSE)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)
    keep_freed_memory()
    _work(Settings(**json.loads(sys.argv[1])))
