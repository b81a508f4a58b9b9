"""One training job, from its folder's config.yaml to its report."""

import logging
import os
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path

import torch

from twincaps.data.shrinking import Limits
from twincaps.files import clear_partials
from twincaps.formats.run_folder import (
    FAILURE,
    LAST,
    METRICS,
    MODEL,
    Config,
    is_for_pages,
    read_config,
    typed_keys,
)
from twincaps.jobs import assembly, kept_split, training_parts
from twincaps.jobs.failures import holding, recording_failure
from twincaps.jobs.finish import describe, finish, logging_results
from twincaps.jobs.follow_up import shell_command
from twincaps.jobs.loggers import other_loggers, tracking
from twincaps.jobs.page_networks import train_page_network
from twincaps.jobs.sources import source_digests
from twincaps.models.allocator import keep_freed_memory
from twincaps.models.denormals import flushing_denormals
from twincaps.models.devices import check_gpu
from twincaps.models.model_file import save_model
from twincaps.privacy import without_folders
from twincaps.progress import log, warn_of
from twincaps.training import CouplesDataModule
from twincaps.training.fitting import fit
from twincaps.training.settings import TrainerSettings


def run_job(folder: Path, alone: bool = False) -> None:
    """`alone` means that no parent watches over this process."""
    config = read_config(folder)
    leads = alone or _leads(config)
    if not leads:
        log.setLevel(logging.ERROR)
    with holding(folder) if leads else nullcontext():
        if alone:
            (folder / FAILURE).unlink(missing_ok=True)
        for own in (folder, folder / LAST.parent) if leads else ():
            clear_partials(own)
        with recording_failure(folder), flushing_denormals():
            if not (folder / METRICS).exists():
                _train(folder, config, leads)
            elif leads:
                _log_again(folder, config)


def _log_again(folder: Path, config: Config) -> None:
    with (
        tracking(config, folder, config["model"]["name"]) as tracker,
        logging_results(folder, tracker, other_loggers(config, folder)),
    ):
        log.info("%s has finished. Logging its results.", folder.name)


def _leads(config: Config) -> bool:
    """Whether this process will be rank 0, which is needed before Lightning can say."""
    node = os.environ.get("SLURM_NODEID") or os.environ.get("NODE_RANK") or "0"
    on_first_node = node == "0" or config["trainer"]["num_nodes"] == 1
    return on_first_node and os.environ.get("LOCAL_RANK", "0") == "0"


def _train(folder: Path, config: Config, leads: bool) -> None:
    settings = training_parts.trainer_settings(config)
    _ready_hardware(settings)
    if is_for_pages(config):
        callbacks, loggers = training_parts.callbacks(config), other_loggers(config, folder)
        with (
            tracking(config, folder, config["model"]["name"]) if leads else nullcontext() as tracker
        ):
            train_page_network(folder, config, settings, tracker, loggers, callbacks, leads)
        return
    if lost := config.get("lost_init"):
        said = "Note: this run began from %s, which is gone, so it leaves out its `before` rows."
        log.info(said, lost)
    model = assembly.new_model(config)
    source = assembly.data_source(config)
    couples, augmentation = assembly.couples(config), assembly.augmentation(config)
    loss = training_parts.chosen_loss(config, model, couples)
    sources = _sources(config)
    callbacks, loggers = training_parts.callbacks(config), other_loggers(config, folder)

    with tracking(config, folder, model.name) if leads else nullcontext() as tracker:
        kept_split.restore(source, folder)
        suite = assembly.suite(config, source, model)
        data = CouplesDataModule(
            source,
            model.preparation,
            couples,
            augmentation,
            config["seed"],
            validation=suite.validation,
            limits=Limits(typed_keys(config)),
        )
        data.check_ranks(settings.ranks)
        is_fine_tuning = config["init"] is not None and settings.max_steps > 0
        before = deepcopy(model) if is_fine_tuning and not lost else None
        module = training_parts.module(config, model, loss, data)
        data.augmentation = training_parts.augmentation_for(module, augmentation, config)
        if leads:
            kept_split.store(source, folder)
        if tracker:
            tracker.update_config(_as_used(config, loss, data, settings))
        fitted = fit(
            module,
            data,
            settings,
            folder,
            loggers=[tracker.lightning_logger(), *loggers] if tracker else loggers,
            callbacks=callbacks,
            keep_last=source.keeps_last_checkpoint,
            validate_first=is_fine_tuning,
        )
        if not leads:
            return
        data.calibrate(model.to(settings.device))
        save_model(model, folder / MODEL)
        findings = suite.run(model, before.to(settings.device) if before else None)
        findings.about = describe(config, model, source, suite, settings.device)
        findings.about |= asdict(fitted) | {"loss": without_folders(loss), "sources": sources}
        findings.about["augmentation"] = vars(data.augmentation)
        finish(findings, folder, tracker, loggers)
    trust = {"trust": "true"} if model.needs_trust else {}
    print("Next:", shell_command("evaluate", **trust, model_path=folder / MODEL, evaluation="full"))


def _sources(config: Config) -> dict[str, str]:
    """Taken before training, since the files may be edited while it runs."""
    now = source_digests(config)
    changed = [
        name for name, then in config.get("sources", {}).items() if now.get(name, then) != then
    ]
    warn_of("These have changed since the run began, so it gets a row of its own", changed)
    return now


def _ready_hardware(settings: TrainerSettings) -> None:
    if settings.device.type == "cuda":
        rank = int(os.environ.get("LOCAL_RANK", "0")) if settings.ranks > 1 else 0
        check_gpu(torch.device("cuda", rank))
        return
    keep_freed_memory()
    if settings.processes > 1:
        torch.set_num_threads(max(1, torch.get_num_threads() // settings.processes))


def _as_used(
    config: Config,
    loss: str | Config,
    data: CouplesDataModule,
    settings: TrainerSettings,
) -> Config:
    """The groups in which a default, the loss or a small data set had the last word."""
    return {
        "loss": loss,
        "data": config["data"] | {"augmentation": vars(data.augmentation)},
        "couples": config["couples"] | vars(data.couples),
        "trainer": config["trainer"]
        | {k: settings.lightning_arguments()[k] for k in ("accelerator", "devices", "precision")},
    }
