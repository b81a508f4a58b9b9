"""One training job, from its folder's config.yaml to its report."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import asdict
from functools import partial
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from twincaps.data import Augmentation, Listed
from twincaps.data.shrinking import Limits
from twincaps.errors import Stopped, TwincapsError, UsageError
from twincaps.files import write_whole
from twincaps.formats.run_folder import FAILURE, MODEL, Config, read_config, typed_keys
from twincaps.jobs import assembly
from twincaps.jobs.assembly import instance, settings_of
from twincaps.jobs.finish import describe, finish, tracking
from twincaps.jobs.follow_up import shell_command
from twincaps.models import Siamese, save_model
from twincaps.progress import log
from twincaps.training import ClassifierModule, CouplesDataModule, SiameseModule
from twincaps.training.allocator import keep_freed_memory
from twincaps.training.fitting import fit
from twincaps.training.modules import OptimizerFactory
from twincaps.training.settings import TrainerSettings


def run_job(folder: Path) -> None:
    config = read_config(folder)
    if _leads(config):
        with _recording_failure(folder):
            _train(folder, config, leads=True)
    else:
        log.setLevel(logging.ERROR)
        # Rank 0 meets the same error and reports it. Lightning would kill it if this rank failed.
        with suppress(TwincapsError):
            _train(folder, config, leads=False)


def _leads(config: Config) -> bool:
    """Whether this process will be rank 0, which is needed before Lightning can say."""
    node = os.environ.get("NODE_RANK") or os.environ.get("SLURM_NODEID") or "0"
    on_first_node = node == "0" or config["trainer"]["num_nodes"] == 1
    return on_first_node and os.environ.get("LOCAL_RANK", "0") == "0"


def _train(folder: Path, config: Config, leads: bool) -> None:
    with settings_of("trainer"):
        settings = TrainerSettings(**config["trainer"])
    if settings.device.type == "cpu" and settings.processes > 1:
        torch.set_num_threads(max(1, torch.get_num_threads() // settings.processes))
    if settings.device.type == "cpu":
        keep_freed_memory()
    model, source = assembly.new_model(config), assembly.data_source(config)
    with settings_of("couples"):
        couples = instance(config["couples"])
    with settings_of("data.augmentation"):
        augmentation = Augmentation(**config["data"]["augmentation"])
    loss = _loss(config["loss"], model, isinstance(couples, Listed))
    optimizer = partial(instance, config["model"]["optimizer"])
    with settings_of("model.optimizer"):
        optimizer(model.parameters())

    with tracking(config if leads else None, folder, model) as tracker:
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
        before = deepcopy(model) if config["init"] is not None else None
        fitted = fit(
            _module(model, loss, optimizer, data),
            data,
            settings,
            folder,
            loggers=[tracker.lightning_logger()] if tracker else [],
            keep_last=source.keeps_last_checkpoint,
            validate_first=before is not None,
        )
        if not leads:
            return
        data.calibrate(model.to(settings.device))
        save_model(model, folder / MODEL)
        findings = suite.run(model, before.to(settings.device) if before else None)
        findings.about = describe(config, model, source, suite, settings.device)
        findings.about |= asdict(fitted) | {"loss": loss}
        finish(findings, folder, tracker)
    print("Next:", shell_command("evaluate", model_path=folder / MODEL, evaluation="full"))


def _loss(asked: str | None, model: Siamese, listed: bool) -> str:
    if listed and asked == "softmax":
        raise UsageError(
            "The softmax loss ranks each couple against its group's others, so it needs "
            "couples=dense. Use that, or loss=bce."
        )
    if listed and not asked and model.default_loss == "softmax":
        log.info(
            "Note: the softmax loss needs dense couples, so this run uses binary cross-entropy."
        )
        return "bce"
    return asked or model.default_loss


def _module(
    model: Siamese, loss: str, optimizer: OptimizerFactory, data: CouplesDataModule
) -> SiameseModule | ClassifierModule:
    if loss != "margin":
        return SiameseModule(model, loss, optimizer)
    if not set(data.validation.whole.class_names) <= set(data.images.class_names):
        raise UsageError(
            "A classifier cannot validate on classes that it never saw. Use data=mnist, "
            "or another loss."
        )
    return ClassifierModule(model, data.images.class_names, optimizer)


@contextmanager
def _recording_failure(folder: Path) -> Iterator[None]:
    """Hold the folder, and leave in it why the job failed, for the sweep's table."""
    try:
        with FileLock(folder / ".lock", timeout=20):
            (folder / FAILURE).unlink(missing_ok=True)
            yield
    except Timeout as error:
        raise TwincapsError(f"Another process is training in {folder}. Stop it first.") from error
    except Stopped:
        log.info("Stopped. To go on: %s", shell_command("train", resume=folder))
        raise
    except Exception as error:
        reason = str(error) if isinstance(error, TwincapsError) else repr(error)
        with suppress(TwincapsError):
            write_whole(folder / FAILURE, reason.strip() + "\n")
        raise
