"""One process of a job: `python -m twincaps.cli.rank FOLDER`. `jobs/child.py` starts it."""

import os
import signal
import sys
import threading
import time
from pathlib import Path

from twincaps.cli.console import command
from twincaps.jobs.startup import job_runner


def _stop_when_orphaned(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    with command():
        threading.Thread(target=_stop_when_orphaned, args=[os.getppid()], daemon=True).start()
        job_runner()(Path(sys.argv[1]))
