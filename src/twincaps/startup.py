"""Load code only once it is needed, so that `twincaps --help` does not wait for torch."""

import gc
from collections.abc import Callable, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any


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


def lazy_names(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A package's `__getattr__`. `homes` has the names that each of its modules gives it."""
    modules = {name: module for module, names in homes.items() for name in names.split()}

    def fetched(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return resolve_name(f"{package}.{modules[name]}:{name}")

    return fetched
