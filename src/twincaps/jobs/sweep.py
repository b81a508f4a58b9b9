"""A sweep: finished jobs are skipped, a failed one spares the rest, and reports come last."""

import shlex
import signal
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from twincaps.console import command
from twincaps.errors import Stopped, UsageError
from twincaps.files import write_whole
from twincaps.formats.run_folder import CONFIG, LAST, METRICS, SWEEP_JOBS, Config, write_config
from twincaps.jobs.follow_up import override
from twincaps.jobs.plan import announce_sweep
from twincaps.jobs.processes import SIGNALS, JobFailed, run_ranks
from twincaps.jobs.requeueing import requeued_when_stopped
from twincaps.jobs.slots import gpu_slot, visible_gpus
from twincaps.progress import log, show_notes

# A launcher may run jobs in other processes or on other machines, and a file reaches them all.
STOP = ".stop"


class Sweep(Callback):
    """Hydra tells this callback where the sweep is. `finish` is called however it ends."""

    folder: ClassVar[Path | None] = None

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        Sweep.folder = folder = Path(config.hydra.sweep.dir).resolve()
        (folder / STOP).unlink(missing_ok=True)
        if "model_path" not in config:  # evaluations run in this process, and just stop
            for number in SIGNALS:
                signal.signal(number, lambda number, _: write_whole(folder / STOP, str(number)))
            with command():  # Hydra would turn an error into a warning, and go on
                announce_sweep(config, folder)

    @classmethod
    def finish(cls) -> None:
        folder, cls.folder = cls.folder, None
        if folder is None:
            return
        if number := _stop_signal(folder):
            where = shlex.quote(override("hydra.sweep.dir", folder))
            log.info("Stopped. To go on, run the same command with %s", where)
            raise Stopped(number)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if any(folder.rglob(CONFIG)):
            from twincaps.jobs.gathering import report_sweep

            report_sweep(folder)


def run_sweep_job(folder: Path, config: Config, sweep: Path, launcher: str) -> None:
    show_notes()
    if (folder / METRICS).exists():
        log.info("%s has already finished.", folder.name)
        return
    if not (folder / LAST).exists():  # a stopped job goes on with the config that it began with
        write_config(folder, config)
    with (sweep / SWEEP_JOBS).open("a", encoding="utf-8") as jobs:
        jobs.write(f"{folder.resolve().relative_to(sweep)}\n")
    stopped = partial(_stop_signal, sweep)
    with (
        nullcontext({}) if "Slurm" in launcher else _device(config, sweep) as environment,
        requeued_when_stopped(stopped)
        if "submitit" in launcher
        else nullcontext(stopped) as stop_requested,
    ):
        if _stop_signal(sweep):
            return
        log.info("Job %s: %s", folder.name, " ".join(config["overrides"]))
        try:
            run_ranks(folder, config, environment, stop_requested)
        except JobFailed as failure:
            failure.exit_code = 1
            raise
        except Stopped as stop:
            if Sweep.folder:  # this process leads the sweep
                write_whole(sweep / STOP, str(stop.exit_code - 128))
            raise


def _device(config: Config, sweep: Path) -> AbstractContextManager[dict[str, str]]:
    trainer, each = config["trainer"], config["jobs_per_gpu"]
    if type(each) is not int or each < 1:
        raise UsageError(f"jobs_per_gpu is {each}. Give a whole number from 1 up.")
    alone_on_a_gpu = trainer["strategy"] == "single" and trainer["accelerator"] != "cpu"
    gpus = visible_gpus() if alone_on_a_gpu else []
    return gpu_slot(sweep / ".slots", gpus, each) if gpus else nullcontext({})


def _stop_signal(sweep: Path) -> int:
    return int((sweep / STOP).read_bytes()) if (sweep / STOP).exists() else 0
