"""Under submitit, a job that Slurm is about to end saves its step and goes back in the queue."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from twincaps.errors import Stopped
from twincaps.jobs.processes import noting_signals

SECONDS_FOR_THE_REQUEUE = 120


@contextmanager
def requeued_when_stopped(sweep_stopped: Callable[[], int]) -> Iterator[Callable[[], int]]:
    """Yield a function that says which signal to stop the job with, if any.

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
