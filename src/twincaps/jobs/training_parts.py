"""Turn a run's config into the parts that Lightning trains with."""

import inspect
from dataclasses import fields
from functools import partial
from typing import Any

import torch
from lightning import Callback

from twincaps.data import Listed
from twincaps.data.batches.couples import Couples
from twincaps.errors import UsageError
from twincaps.formats.run_folder import Config
from twincaps.jobs import assembly
from twincaps.jobs.assembly import factory, instance, settings_of
from twincaps.models import Siamese
from twincaps.progress import log
from twincaps.training import ClassifierModule, CouplesDataModule, SiameseModule
from twincaps.training.objectives import Loss, needs_groups
from twincaps.training.scheduled import make_schedule
from twincaps.training.settings import TrainerSettings


def trainer_settings(config: Config) -> TrainerSettings:
    own = {each.name for each in fields(TrainerSettings)} - {"flags"}
    with settings_of("trainer"):
        flags = {key: value for key, value in config["trainer"].items() if key not in own}
        built = {key: assembly.built(value, f"trainer.{key}") for key, value in flags.items()}
        return TrainerSettings(
            **{k: v for k, v in config["trainer"].items() if k in own}, flags=built
        )


def chosen_loss(config: Config, model: Siamese, couples: Couples) -> str | Config:
    asked: str | Config | None = config["loss"]
    is_of_couples = model.default_loss != "margin"
    if (
        isinstance(couples, Listed)
        and not asked
        and is_of_couples
        and needs_groups(model.default_loss)
    ):
        log.info(
            "Note: the %s loss needs dense couples, so this run uses binary cross-entropy.",
            model.default_loss,
        )
        return "bce"
    return asked or model.default_loss


def optimizer_and_scheduler(config: Config) -> tuple[partial[Any], partial[Any]]:
    """Both are tried now, so that a fault is named by its group before training starts."""
    optimizer = assembly.optimizer(config)
    with settings_of("model.optimizer"):
        tried = optimizer([torch.nn.Parameter(torch.zeros(2, 2))])
    with settings_of("scheduler"):
        scheduler = factory(config["scheduler"], "scheduler")
        make_schedule(scheduler, tried, max(1, config["trainer"]["max_steps"]))
    return optimizer, scheduler


def module(
    config: Config, model: Siamese, loss: str | Config, data: CouplesDataModule
) -> SiameseModule | ClassifierModule:
    optimizer, scheduler = optimizer_and_scheduler(config)
    if loss != "margin":
        return SiameseModule(model, _built_loss(loss, data.couples), optimizer, scheduler)
    if not set(data.validation.whole.class_names) <= set(data.images.class_names):
        raise UsageError(
            "A classifier cannot validate on classes that it never saw. Use data=mnist, "
            "or another loss."
        )
    return ClassifierModule(model, data.images.class_names, optimizer, scheduler)


def callbacks(config: Config) -> list[Callback]:
    with settings_of("callbacks"):
        chosen = {key: own for key, own in (config["callbacks"] or {}).items() if own is not None}
    built = {key: instance(own, f"callbacks.{key}") for key, own in chosen.items()}
    for key, callback in built.items():
        if not isinstance(callback, Callback):
            raise UsageError(f"callbacks.{key} is not a lightning.Callback. Subclass that.")
    return list(built.values())


def _built_loss(loss: str | Config, couples: Couples) -> Loss:
    built: Loss = str(loss)
    if isinstance(loss, dict):
        with settings_of("loss"):
            made = factory(loss, "loss")
            built = made() if inspect.isclass(made.func) else made
    if needs_groups(built) and isinstance(couples, Listed):
        raise UsageError(
            "This loss ranks each couple against its group's others, so it needs "
            "couples=dense. Use that, or loss=bce."
        )
    return built
