"""How many jobs a sweep has, in what order, and how long it has left to run.

A launcher may run the jobs in other processes, so each adds lines to a file in the sweep's folder.
"""

import math
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import DictConfig

from twincaps.errors import UsageError
from twincaps.files import write_whole
from twincaps.jobs.config_keys import check_keys
from twincaps.progress import log

PROGRESS = ".progress"


def announce_sweep(config: DictConfig, sweep: Path) -> None:
    check_keys(config)
    if "search" in config and "test" in config.evaluation.splits:
        raise UsageError("A search never sees test data. Leave evaluation.splits at [validation].")
    count = 0
    with suppress(HydraException):  # the sweeper will say what is wrong with it
        count = _job_count(config)
        log.info("The sweep has %s.", "1 job" if count == 1 else f"{count:,} jobs")
    write_whole(sweep / PROGRESS, f"jobs {count}\n")


def note_place(sweep: Path, number: int, name: str) -> None:
    _note(sweep, f"place {number} {name}")


def in_order(sweep: Path) -> list[str]:
    """The names of its jobs, finished before or not, in the order that they were asked for."""
    places = (line.split(" ", 1) for line in _noted(sweep, "place"))
    return [name for _, name in sorted(places, key=lambda place: int(place[0]))]


@contextmanager
def timed(sweep: Path) -> Iterator[None]:
    """Around a job. One that fails says nothing of how long the others will take."""
    _note(sweep, "began job")
    start = time.monotonic()
    try:
        yield
    except BaseException:
        _note(sweep, "ended early")
        raise
    _note(sweep, f"ended {time.monotonic() - start}")
    ended = _noted(sweep, "ended")
    running = len(_noted(sweep, "began")) - len(ended)
    count = sum(map(int, _noted(sweep, "jobs")))
    if (left := count - len(_noted(sweep, "place")) + running) > 0:
        each = statistics.mean(float(seconds) for seconds in ended if seconds != "early")
        length = _in_words(each * math.ceil(left / (1 + running)))
        log.info("Jobs left: %d of %d. At this pace, that is about %s.", left, count, length)


def _job_count(config: DictConfig) -> int:
    sweeper = config.hydra.sweeper
    if "n_trials" in sweeper:
        return int(sweeper.n_trials)
    given = [f"{key}={value}" for key, value in (sweeper.get("params") or {}).items()]
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    parsed = parser.parse_overrides([*given, *config.hydra.overrides.task])
    last = {each.get_key_element(): each for each in parsed}.values()
    return math.prod(len([*x.sweep_string_iterator()]) for x in last if x.is_discrete_sweep())


def _note(sweep: Path, line: str) -> None:
    with (sweep / PROGRESS).open("a", encoding="utf-8") as file:
        file.write(line + "\n")


def _noted(sweep: Path, kind: str) -> list[str]:
    lines = (sweep / PROGRESS).read_text("utf-8").splitlines()
    return [line.partition(" ")[2] for line in lines if line.startswith(f"{kind} ")]


def _in_words(seconds: float) -> str:
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} hours"
    return f"{seconds:.0f} seconds" if seconds < 90 else f"{seconds / 60:.0f} minutes"
