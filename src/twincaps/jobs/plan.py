"""What a sweep has left to do, said before it starts."""

import logging
from contextlib import suppress
from pathlib import Path

import hydra
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from twincaps.errors import TwincapsError, UsageError
from twincaps.formats.run_folder import METRICS, Config
from twincaps.jobs.config_keys import check_keys
from twincaps.jobs.processes import start
from twincaps.jobs.resolving import job_name, training_config
from twincaps.progress import log

WORTH_TIMING = 50  # steps; a shorter job is nearly all start-up
SECONDS_TO_START_AND_REPORT = 15


def announce_sweep(config: DictConfig, sweep: Path) -> list[str]:
    """Returns the names of its jobs, finished or not, in the order that they were asked for."""
    check_keys(config)
    if "search" in config and "test" in config.evaluation.splits:
        raise UsageError("A search never sees test data. Leave evaluation.splits at [validation].")
    names: list[str] = []
    jobs: list[tuple[Config, Path]] = []
    # Hydra or the job itself will say what is wrong with one that cannot be planned.
    with suppress(HydraException, OmegaConfBaseException, TwincapsError):
        for overrides in _job_overrides(config):
            composed = hydra.compose(primary := config.hydra.job.config_name, overrides)
            names.append(job_name(composed, sweep))
            folder = sweep / names[-1]
            if not (folder / METRICS).exists():
                jobs.append((training_config(composed, overrides, primary), folder))
    if any(_worth_timing(job) for job, _ in jobs):
        # In a process of its own, which gives back the GPU's memory when it ends.
        start(_time_and_say, jobs, environment={}).join()
    elif jobs:
        _say(len(jobs), 0)
    return names


def _job_overrides(config: DictConfig) -> list[list[str]]:
    """A search cannot say what it will try, so each trial is taken to be like the defaults."""
    sweeper = config.hydra.sweeper
    given = [f"{key}={value}" for key, value in (sweeper.get("params") or {}).items()]
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    parsed = parser.parse_overrides([*given, *config.hydra.overrides.task])
    if "n_trials" in sweeper:
        return [[str(o.input_line) for o in parsed if not o.is_sweep_override()]] * int(
            sweeper.n_trials
        )
    return BasicSweeper.split_arguments(parsed, None)[0]


def _worth_timing(job: Config) -> bool:
    steps = job["trainer"]["max_steps"]
    return type(steps) is int and steps >= WORTH_TIMING


def _time_and_say(jobs: list[tuple[Config, Path]]) -> None:
    from twincaps.jobs.estimate import seconds_left

    log.setLevel(logging.ERROR)  # each job will print its own notes
    seconds = seconds_left([(job, folder) for job, folder in jobs if _worth_timing(job)])
    log.setLevel(logging.INFO)
    _say(len(jobs), seconds)


def _say(jobs: int, seconds: float) -> None:
    seconds += jobs * SECONDS_TO_START_AND_REPORT
    length = f"{seconds:.0f} seconds" if seconds < 90 else f"{seconds / 60:.0f} minutes"
    log.info(
        "The sweep has %s to run. Expect about %s on this machine, one job after another.",
        "1 job" if jobs == 1 else f"{jobs:,} jobs",
        length if seconds < 5400 else f"{seconds / 3600:.1f} hours",
    )
