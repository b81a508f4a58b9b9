"""`twincaps train`: settle a run's folder and config, then run it here or in a child process."""

from contextlib import suppress
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from twincaps.cli import hydra_app
from twincaps.errors import UsageError
from twincaps.formats.run_folder import (
    METRICS,
    MODEL,
    Config,
    read_config,
    typed_keys,
    write_config,
)
from twincaps.jobs.child import run_in_child
from twincaps.jobs.startup import job_runner
from twincaps.jobs.sweep import run_sweep_job
from twincaps.progress import log


def main() -> None:
    hydra_app.launch("train", train)


def train(hydra_config: DictConfig) -> None:
    folder, config = hydra_app.output_folder(), _settled(hydra_app.resolved(hydra_config))
    if hydra_app.in_sweep():
        if config["resume"]:
            raise UsageError("To go on with a sweep, run it again with the same hydra.sweep.dir.")
        on_slurm = "Slurm" in HydraConfig.get().launcher._target_  # which hands out the GPUs
        sweep = Path(HydraConfig.get().sweep.dir).resolve()
        run_sweep_job(folder, config, sweep, share_gpus=not on_slurm)
        return
    if config["resume"]:
        with suppress(OSError):
            folder.rmdir()  # Hydra made it; it is empty unless it is the run's own
        folder, config = _resumed(config)
        if (folder / METRICS).exists():
            log.info("%s has already finished.", folder)
            return
    elif any((folder / name).exists() for name in (MODEL, METRICS, "checkpoints")):
        raise UsageError(
            f"{folder} already holds a run. Go on with it by resume=FOLDER, "
            "or choose another hydra.run.dir."
        )
    else:
        write_config(folder, config)
    if config["trainer"]["strategy"] == "ddp":
        run_in_child(folder)
    else:
        job_runner()(folder)


def _settled(config: Config) -> Config:
    """The config as the run keeps it: good from any working directory, with `init` taken in."""
    if config["data"].get("path") is not None:
        config["data"]["path"] = str(Path(str(config["data"]["path"])).expanduser().absolute())
    fine_tuning = config.pop("fine_tuning")
    if config["init"] is not None:
        if config["init"] != "pretrained":
            config["init"] = str(Path(str(config["init"])).expanduser().absolute())
        typed = typed_keys(config)
        if not typed & {"trainer.max_steps", "model.steps"}:
            config["trainer"]["max_steps"] = fine_tuning["steps"]
        if "model.optimizer.lr" not in typed:
            config["model"]["optimizer"]["lr"] = fine_tuning["lr"]
    return config


def _resumed(request: Config) -> tuple[Path, Config]:
    folder = Path(str(request["resume"])).resolve()
    config = read_config(folder)
    new = [
        o
        for o in request["overrides"]
        if o not in config["overrides"] and not o.startswith("resume=")
    ]
    if new:
        log.info("Note: a resumed run keeps its own config, so %s is ignored.", " ".join(new))
    return folder, config
