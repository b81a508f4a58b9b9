"""Load the training code, only once a command needs it."""

import gc
from collections.abc import Callable
from functools import cache


@cache
def job_runner() -> Callable[..., None]:
    # What torch and Lightning make on import lasts. Searching it for garbage slows start and exit.
    gc.disable()
    try:
        from twincaps.jobs.job import run_job
    finally:
        gc.freeze()
        gc.enable()
    return run_job
