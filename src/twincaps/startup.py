"""Load the code of a command, only once it is needed."""

import gc
from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name


@cache
def loaded(function: str) -> Callable[..., None]:
    # What torch and Lightning make on import lasts. Searching it for garbage slows start and exit.
    gc.disable()
    try:
        found: Callable[..., None] = resolve_name(function)
    finally:
        gc.freeze()
        gc.enable()
    return found


def job_runner() -> Callable[..., None]:
    return loaded("twincaps.jobs.job:run_job")
