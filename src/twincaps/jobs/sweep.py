"""A sweep: finished jobs are skipped, a failed one spares the rest, and reports come last."""

import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from filelock import FileLock, Timeout
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf, read_write

from twincaps.console import command
from twincaps.errors import Stopped, StoppedAlone, UsageError
from twincaps.files import expanded, write_whole
from twincaps.formats.outputs import Outputs
from twincaps.formats.run_folder import (
    CONFIG,
    LAST,
    METRICS,
    SWEEP_FILES,
    SWEEP_JOBS,
    Config,
    files_among,
    is_done,
    note_job,
    report_source,
    write_config,
)
from twincaps.jobs.follow_up import override, sweep_again
from twincaps.jobs.plan import PROGRESS, announce_sweep, in_order, note_place, timed
from twincaps.jobs.processes import JobFailed, run_ranks, visible_gpus
from twincaps.jobs.resolving import changed_sources
from twincaps.jobs.stopping import (
    SIGNALS,
    STOP,
    requeued_when_stopped,
    stop_sweep,
    sweep_stop_signal,
)
from twincaps.progress import log, show_notes


class Sweep(Callback):
    """Hydra tells this callback where the sweep is. `finish` is called however it ends."""

    folder: ClassVar[Path | None] = None
    command: ClassVar[str] = "train"

    def on_run_start(self, config: DictConfig, **kwargs: Any) -> None:
        _expand_home(config, "hydra.run.dir")

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        _expand_home(config, "hydra.sweep.dir")
        folder = Path(config.hydra.sweep.dir).resolve()
        if not (folder / "multirun.yaml").exists() and not (folder / SWEEP_JOBS).exists():
            with command():
                outputs = Outputs(folder, remedy="Choose another hydra.sweep.dir.")
                outputs.check(files_among(SWEEP_FILES, folder), report_source([folder]))
        Sweep.folder = folder
        (folder / STOP).unlink(missing_ok=True)
        Sweep.command = "evaluate" if "model_path" in config else "train"
        if Sweep.command == "train":  # evaluations run in this process, and just stop
            for number in SIGNALS:
                signal.signal(number, lambda number, _: stop_sweep(folder, number))
            with command():  # Hydra would turn an error into a warning, and go on
                announce_sweep(config, folder)

    @classmethod
    @contextmanager
    def ending_quietly(cls) -> Iterator[None]:
        """Hydra announces any Exception of a job as an error, and goes on to the next job."""
        try:
            yield
        except StoppedAlone:
            log.info("This job was stopped. The others go on.")
        except Stopped as stop:
            if not cls.folder:  # this process does not lead the sweep
                raise
            stop_sweep(cls.folder, stop.exit_code - 128)
            sys.exit(stop.exit_code)

    @classmethod
    def finish(cls) -> None:
        folder, cls.folder = cls.folder, None
        if folder is None:
            return
        if number := sweep_stop_signal(folder):
            log.info("Stopped. To go on: %s", sweep_again(cls.command, folder))
            raise Stopped(number)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if (folder / PROGRESS).exists() and (folder / SWEEP_JOBS).exists():
            _put_in_order(folder / SWEEP_JOBS, in_order(folder))
        if any(folder.rglob(CONFIG)):
            from twincaps.jobs.aggregate import report_sweep

            report_sweep(folder)


def run_sweep_job(folder: Path, config: Config, sweep: Path, launcher: str, number: int) -> None:
    show_notes()
    note_place(sweep, number, str(folder.resolve().relative_to(sweep)))
    if is_done(folder):
        log.info("%s has already finished.", folder.name)
        return
    earlier = folder.with_name(folder.name.rpartition("-")[0])
    if changed := changed_sources(earlier, config["sources"]):
        said = "The source of %s has changed since %s ran, so it runs again, in a row of its own."
        log.info(said, ", ".join(changed), earlier.name)
    # A stopped job goes on with the config that it began with.
    if not (folder / LAST).exists() and not (folder / METRICS).exists():
        write_config(folder, config)
    note_job(sweep, folder)
    stopped = partial(sweep_stop_signal, sweep)
    with (
        nullcontext({}) if "Slurm" in launcher else _device(config, sweep) as environment,
        requeued_when_stopped(stopped)
        if "submitit" in launcher
        else nullcontext(stopped) as stop_requested,
    ):
        if sweep_stop_signal(sweep):
            return
        log.info("Job %s: %s", folder.name, " ".join(config["overrides"]))
        try:
            with timed(sweep):
                run_ranks(folder, config, environment, stop_requested)
        except JobFailed as failure:
            failure.exit_code = 1
            raise
        except StoppedAlone:
            log.info("%s was stopped. Running the sweep again goes on with it.", folder.name)
        except Stopped:
            # Hydra would call it an error. The process that leads the sweep has the last word.
            if not sweep_stop_signal(sweep):
                raise


def _expand_home(config: DictConfig, key: str) -> None:
    """Hydra would make a folder named ~. It composes each job again, from the overrides."""
    if (folder := str(OmegaConf.select(config, key))) != expanded(folder):
        with read_write(config.hydra):
            OmegaConf.update(config, key, expanded(folder))
            config.hydra.overrides.hydra.append(override(key, expanded(folder)))


def _put_in_order(jobs: Path, planned: list[str]) -> None:
    """Jobs side by side begin in any order, and a report's rows and colours follow this list."""
    listed, ours = dict.fromkeys(jobs.read_text("utf-8").splitlines()), dict.fromkeys(planned)
    in_turn = (name for name in ours if name in listed)
    write_whole(jobs, "".join(f"{next(in_turn) if name in ours else name}\n" for name in listed))


def _device(config: Config, sweep: Path) -> AbstractContextManager[dict[str, str]]:
    trainer, each = config["trainer"], config["jobs_per_gpu"]
    if type(each) is not int or each < 1:
        raise UsageError(f"jobs_per_gpu is {each}. Give a whole number from 1 up.")
    alone_on_a_gpu = trainer["strategy"] == "single" and trainer["accelerator"] != "cpu"
    gpus = visible_gpus() if alone_on_a_gpu else []
    return gpu_slot(sweep / ".slots", gpus, each) if gpus else nullcontext({})


@contextmanager
def gpu_slot(folder: Path, gpus: list[str], jobs_per_gpu: int) -> Iterator[dict[str, str]]:
    """Wait for a free slot, and yield the environment that confines a job to its GPU."""
    folder.mkdir(exist_ok=True)
    while True:
        # Every GPU gets a first job before any gets a second.
        for slot in range(jobs_per_gpu):
            for place, gpu in enumerate(gpus):
                lock = FileLock(folder / f"{socket.gethostname()}-{place}-{slot}.lock")
                with suppress(Timeout):
                    lock.acquire(blocking=False)
                if lock.is_locked:
                    try:
                        yield {"CUDA_VISIBLE_DEVICES": gpu}
                    finally:
                        lock.release()
                    return
        time.sleep(0.2)
