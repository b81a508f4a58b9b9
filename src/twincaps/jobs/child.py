"""Run a job in a process with no Hydra state.

Lightning starts further ranks by running the same command again. Under Hydra, each of them would
run the whole sweep.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from twincaps.errors import Stopped, TwincapsError
from twincaps.files import write_whole
from twincaps.formats.run_folder import FAILURE

SIGNALS = (signal.SIGINT, signal.SIGTERM)


class JobFailed(TwincapsError):
    """The child has already printed why."""


def run_in_child(
    folder: Path,
    environment: Mapping[str, str] | None = None,
    stop_requested: Callable[[], int] = lambda: 0,
) -> None:
    """Pass on the first signal that this process gets, or that `stop_requested` returns."""
    received: list[int] = []

    def remember(number: int, frame: object) -> None:
        received.append(number)

    handlers = {number: signal.signal(number, remember) for number in SIGNALS}
    try:
        # In a session of its own, so that a Ctrl-C arrives once, and only at rank 0.
        child = subprocess.Popen(
            [sys.executable, "-m", "twincaps.cli.rank", str(folder)],
            env={**os.environ, **(environment or {})},
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        sent = 0
        while child.poll() is None:
            if not sent and (sent := received[0] if received else stop_requested()):
                child.send_signal(sent)
            time.sleep(0.1)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)  # a rank that was left waiting for the others
    if sent or child.returncode - 128 in SIGNALS:
        raise Stopped(sent or child.returncode - 128)
    if child.returncode:
        if not (folder / FAILURE).exists():
            write_whole(folder / FAILURE, f"The process ended with code {child.returncode}.\n")
        failure = JobFailed(f"The job in {folder} failed.")
        failure.exit_code = max(1, child.returncode)
        raise failure
