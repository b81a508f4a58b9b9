"""One training job, from its folder's config.yaml to its report."""

import logging
import os
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path

import torch

from twincaps.data.shrinking import Limits
from twincaps.errors import Stopped
from twincaps.formats.model_file import save_model
from twincaps.formats.run_folder import FAILURE, MODEL, Config, read_config, typed_keys
from twincaps.jobs import assembly, kept_split, training_parts
from twincaps.jobs.failures import holding, recording_failure
from twincaps.jobs.finish import describe, finish
from twincaps.jobs.follow_up import shell_command
from twincaps.jobs.loggers import other_loggers, tracking
from twincaps.models import Siamese
from twincaps.models.devices import check_gpu
from twincaps.progress import log
from twincaps.training import CouplesDataModule
from twincaps.training.allocator import keep_freed_memory
from twincaps.training.fitting import fit
from twincaps.training.settings import TrainerSettings


def run_job(folder: Path, alone: bool = False) -> None:
    """`alone` means that no parent watches over this process."""
    config = read_config(folder)
    leads = alone or _leads(config)
    if not leads:
        log.setLevel(logging.ERROR)
    try:
        with holding(folder) if leads else nullcontext():
            if alone:
                (folder / FAILURE).unlink(missing_ok=True)
            with recording_failure(folder):
                _train(folder, config, leads)
    except Stopped:
        log.info("Stopped. To go on: %s", shell_command("train", resume=folder))
        raise


def _leads(config: Config) -> bool:
    """Whether this process will be rank 0, which is needed before Lightning can say."""
    node = os.environ.get("SLURM_NODEID") or os.environ.get("NODE_RANK") or "0"
    on_first_node = node == "0" or config["trainer"]["num_nodes"] == 1
    return on_first_node and os.environ.get("LOCAL_RANK", "0") == "0"


def _train(folder: Path, config: Config, leads: bool) -> None:
    settings = training_parts.trainer_settings(config)
    _ready_hardware(settings)
    model, source = assembly.new_model(config), assembly.data_source(config)
    couples, augmentation = assembly.couples(config), assembly.augmentation(config)
    loss = training_parts.chosen_loss(config, model, couples)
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
        before = deepcopy(model) if is_fine_tuning else None
        module = training_parts.module(config, model, loss, data)
        if leads:
            kept_split.store(source, folder)
        if tracker:
            tracker.update_config(_as_used(config, model, loss, data, settings))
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
        findings.about |= asdict(fitted) | {"loss": loss}
        finish(findings, folder, tracker, loggers)
    trust = {"trust": "true"} if model.needs_trust else {}
    print("Next:", shell_command("evaluate", **trust, model_path=folder / MODEL, evaluation="full"))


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
    model: Siamese,
    loss: str | Config,
    data: CouplesDataModule,
    settings: TrainerSettings,
) -> Config:
    """The groups in which a default, a model file or a small data set had the last word."""
    preparation = model.preparation
    return {
        "loss": loss,
        "model": config["model"]
        | {"name": model.name, "height": preparation.height, "width": preparation.width}
        | model.blueprints,
        "data": config["data"] | assembly.preparation_keys(preparation),
        "couples": config["couples"] | vars(data.couples),
        "trainer": config["trainer"]
        | {k: settings.lightning_arguments()[k] for k in ("accelerator", "devices", "precision")},
    }
