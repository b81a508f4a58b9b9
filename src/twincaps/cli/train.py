"""`twincaps train`: settle a run's folder and config, then run it here or in new processes."""

import os
import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from twincaps.cli import hydra_app
from twincaps.errors import AlreadyReported, Stopped, TwincapsError, UsageError
from twincaps.formats.output_record import Provenance
from twincaps.formats.outputs import Outputs
from twincaps.formats.run_folder import (
    METRICS,
    MODEL,
    RUN_FILES,
    SPLIT,
    files_among,
    is_done,
    read_config,
    typed_keys,
    validation_score,
    write_config,
)
from twincaps.jobs.follow_up import shell_command
from twincaps.jobs.processes import run_ranks
from twincaps.jobs.resolving import training_config, with_overlay
from twincaps.jobs.stopping import resumed_run
from twincaps.jobs.sweep import run_sweep_job
from twincaps.progress import log
from twincaps.startup import job_runner


def main() -> None:
    sys.argv[1:] = with_overlay(sys.argv[1:])
    hydra_app.launch("train", train)


def train(hydra_config: DictConfig) -> float:
    """The validation score is what a sweeper searches on."""
    _refuse_torchrun()
    folder, primary = hydra_app.output_folder(), str(HydraConfig.get().job.config_name)
    config = training_config(hydra_config, hydra_app.overrides(), primary)
    if hydra_app.in_sweep():
        if config["resume"]:
            raise UsageError("To go on with a sweep, run it again with the same hydra.sweep.dir.")
        sweep = HydraConfig.get()
        root = Path(sweep.sweep.dir).resolve()
        run_sweep_job(folder, config, root, sweep.launcher._target_, sweep.job.num)
        return validation_score(folder)
    if config["jobs_per_gpu"] != 1 and "jobs_per_gpu" in typed_keys(config):
        raise UsageError("jobs_per_gpu has no effect on a single run. Add -m, or leave it out.")
    if config["resume"]:
        with suppress(OSError):
            folder.rmdir()  # Hydra made it; it is empty unless it is the run's own
        folder, config = resumed_run(config)
        if is_done(folder):
            log.info("%s has already finished.", folder)
            return validation_score(folder)
        if "task" not in config:
            from twincaps.books.task import migrated

            write_config(folder, config := migrated(config))
    elif any((folder / name).exists() for name in (MODEL, METRICS, "checkpoints")):
        raise UsageError(
            f"{folder} already holds a run. Go on with it by resume=FOLDER, "
            "or choose another hydra.run.dir."
        )
    else:
        found = files_among(RUN_FILES, folder)  # first: another node may yet write the config
        if not _is_an_attempt(folder):
            outputs = Outputs(folder, remedy="Choose another hydra.run.dir.")
            outputs.check(found, Provenance("train"))
        (folder / SPLIT).unlink(missing_ok=True)  # of an attempt that never trained
        write_config(folder, config)
    try:
        if config["trainer"]["strategy"] == "single":
            job_runner()(folder, alone=True)
        else:
            run_ranks(folder, config)
    except Stopped:
        log.info("Stopped. To go on: %s", shell_command("train", resume=folder))
        raise
    return validation_score(folder)


def _is_an_attempt(folder: Path) -> bool:
    """Whether a run began here, and failed before it had trained. Or another node of this one."""
    with suppress(TwincapsError):
        return "overrides" in read_config(folder)
    return False


def _refuse_torchrun() -> None:
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return
    if os.environ.get("LOCAL_RANK", "0") != "0":
        time.sleep(10)  # torchrun ends every rank when one fails, and the first has yet to speak
        raise AlreadyReported
    devices, ranks = (int(os.environ.get(name, 1)) for name in ("LOCAL_WORLD_SIZE", "WORLD_SIZE"))
    kept = [each for each in hydra_app.overrides() if not each.startswith("trainer.devices=")]
    if not any(each.startswith("trainer=ddp") for each in kept):
        kept = [*(each for each in kept if not each.startswith("trainer=")), "trainer=ddp"]
    kept += [
        f"trainer.devices={devices}",
        *[f"trainer.num_nodes={ranks // devices}"] * (ranks > devices),
    ]
    raise UsageError(
        "twincaps starts its own processes, so leave out torchrun. Run this once on each node, "
        "with MASTER_ADDR, MASTER_PORT and NODE_RANK set if there are several:\n"
        + shlex.join(["python", "train.py", *kept])
    )
