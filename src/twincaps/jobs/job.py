"""One training job, from its folder's config.yaml to its report."""

import logging
from contextlib import nullcontext
from dataclasses import fields
from pathlib import Path

from lightning import Callback

from twincaps.files import clear_partials
from twincaps.formats.run_folder import FAILURE, LAST, METRICS, MODEL, Config, read_config, run_name
from twincaps.jobs.code_digest import source_digests
from twincaps.jobs.failures import holding, recording_failure
from twincaps.jobs.finish import finish
from twincaps.jobs.instantiate import built, instantiate, settings_of
from twincaps.jobs.loggers import opened_loggers
from twincaps.jobs.task import Task
from twincaps.models.devices import flushing_denormals
from twincaps.progress import log, warn_of
from twincaps.reporting.runs import Run
from twincaps.training.callbacks import Monitor, check_callback
from twincaps.training.checkpoints import Checkpoints
from twincaps.training.trainer import TrainerSettings, is_first_rank, new_trainer, training_record


def train(config: Config, folder: Path) -> None:
    """Each rank runs this. It goes on from the folder's last checkpoint, if there is one."""
    settings = _trainer_settings(config)
    settings.ready_hardware()
    task, callbacks = Task.of(config, folder, settings), _callbacks(config)
    sources = _sources(config)
    with opened_loggers(config, folder, task.name, settings.leads) as loggers:
        module, data = task.build()
        monitor = Monitor(config["task"]["monitor"], config["task"]["mode"])
        checkpoints = Checkpoints(folder, monitor, task.keeps_last, task.is_fine_tuning)
        trainer = new_trainer(
            settings, task.seed, checkpoints, callbacks, loggers.for_lightning(task.as_used)
        )
        if steps := settings.max_steps:
            log.info(f"Training {task.description}, for {steps:,} steps on {settings.device}.")
        with checkpoints.resuming(trainer, module) as last:
            trainer.fit(module, data, ckpt_path=last, weights_only=True)
        if settings.leads:
            record = training_record(trainer, checkpoints)
            task.save(folder / MODEL)
            findings = task.evaluate()
            findings.about |= record | {"sources": sources}
            finish(findings, config, folder, settings.device, loggers)
    if settings.leads:
        print(task.follow_up)


def run_job(folder: Path, alone: bool = False) -> None:
    """`alone` means that no parent watches over this process."""
    config = read_config(folder)
    leads = alone or is_first_rank(config["trainer"]["num_nodes"])
    if not leads:
        log.setLevel(logging.ERROR)
    with holding(folder) if leads else nullcontext():
        if alone:
            (folder / FAILURE).unlink(missing_ok=True)
        for own in (folder, folder / LAST.parent) if leads else ():
            clear_partials(own)
        with recording_failure(folder), flushing_denormals():
            if not (folder / METRICS).exists():
                train(config, folder)
            elif leads:
                log.info("%s has finished. Logging its results.", folder.name)
                with opened_loggers(config, folder, run_name(config)) as loggers:
                    loggers.log_results(Run.load(folder))


def _trainer_settings(config: Config) -> TrainerSettings:
    own = {each.name for each in fields(TrainerSettings)} - {"flags"}
    with settings_of("trainer"):
        given = config["trainer"].items()
        flags = {key: built(value, f"trainer.{key}") for key, value in given if key not in own}
        return TrainerSettings(**{key: value for key, value in given if key in own}, flags=flags)


def _callbacks(config: Config) -> list[Callback]:
    with settings_of("callbacks"):
        named = {f"callbacks.{key}": own for key, own in (config.get("callbacks") or {}).items()}
    return [
        check_callback(instantiate(own, key), key) for key, own in named.items() if own is not None
    ]


def _sources(config: Config) -> dict[str, str]:
    """Taken before training, since the files may be edited while it runs."""
    now = source_digests(config)
    changed = [
        name for name, then in config.get("sources", {}).items() if now.get(name, then) != then
    ]
    warn_of("These have changed since the run began, so it gets a row of its own", changed)
    return now
