"""How a wish to stop reaches a job's processes, and how a stopped run is taken up again.

Within a job, `training/checkpoints.py` then saves the step, and resumes from it.
"""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from twincaps.errors import Stopped, UsageError
from twincaps.files import write_whole
from twincaps.formats.run_folder import (
    Config,
    read_config,
)
from twincaps.jobs.resolving import FINE_TUNING

SIGNALS = (signal.SIGINT, signal.SIGTERM)


SECONDS_FOR_THE_REQUEUE = 120

# A launcher may run jobs in other processes or on other machines, and a file reaches them all.
STOP = ".stop"


@contextmanager
def noting_signals(*numbers: int) -> Iterator[list[int]]:
    received: list[int] = []
    handlers = {n: signal.signal(n, lambda number, _: received.append(number)) for n in numbers}
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def requeued_when_stopped(sweep_stopped: Callable[[], int]) -> Iterator[Callable[[], int]]:
    """Yield a function that says which signal to stop the job with, if any.

    Under submitit, a job that Slurm is about to end saves its step and goes back in the queue.
    submitit's own handler requeues at once on SIGUSR2, before the job has saved, and it ignores
    the SIGTERM that comes before a pre-emption.
    """
    requeue = signal.getsignal(signal.SIGUSR2)
    try:
        with noting_signals(signal.SIGUSR2) as warned:
            yield lambda: sweep_stopped() or (signal.SIGTERM if warned else 0)
    except Stopped as stop:
        if stop.exit_code == 128 + signal.SIGTERM and not sweep_stopped() and callable(requeue):
            requeue(signal.SIGUSR2, None)
            # It returns only on a further node, whose ending first would fail the whole job.
            time.sleep(SECONDS_FOR_THE_REQUEUE)
        raise


def stop_sweep(sweep: Path, number: int) -> None:
    write_whole(sweep / STOP, str(number))


def sweep_stop_signal(sweep: Path) -> int:
    return int((sweep / STOP).read_bytes()) if (sweep / STOP).exists() else 0


def resumed_run(request: Config) -> tuple[Path, Config]:
    folder = Path(str(request["resume"])).resolve()
    config = read_config(folder)
    new = [
        o
        for o in request["overrides"]
        if o not in config["overrides"] and not o.startswith(("resume=", FINE_TUNING))
    ]
    if new:
        raise UsageError(
            f"A resumed run keeps its own config, so {' '.join(new)} would have no effect. Leave "
            "that out. To train on with other settings, begin a new run with `init`."
        )
    return folder, config
