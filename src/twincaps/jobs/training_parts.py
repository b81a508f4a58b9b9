"""Turn a run's config into the parts that Lightning trains with."""

import inspect
from dataclasses import fields, replace
from functools import partial
from typing import Any

import torch
from lightning import Callback
from lightning.pytorch.callbacks import (
    BatchSizeFinder,
    GradientAccumulationScheduler,
    LearningRateFinder,
    StochasticWeightAveraging,
)

from twincaps.data import Augmentation, Listed
from twincaps.data.batches.couples import Couples
from twincaps.errors import UsageError
from twincaps.formats.run_folder import Config, typed_keys
from twincaps.jobs import assembly
from twincaps.jobs.assembly import factory, instance, settings_of
from twincaps.models import Siamese
from twincaps.progress import log
from twincaps.training import ClassifierModule, CouplesDataModule, SiameseModule
from twincaps.training.objectives import Loss, needs_groups
from twincaps.training.scheduled import make_schedule
from twincaps.training.settings import TrainerSettings

REFUSED_CALLBACKS = {
    LearningRateFinder: "a run trains at the rate that its config gives. To find one, use "
    "search=optuna, or sweep model.optimizer.lr",
    BatchSizeFinder: "`couples` defines a step's batch. Set couples.groups or couples.batch_size",
    GradientAccumulationScheduler: "`couples` defines a step's batch. Set couples.groups",
    StochasticWeightAveraging: "it counts epochs, and there are none. Use WeightAveraging",
}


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
    if not set(data.validation.listed.class_names) <= set(data.images.class_names):
        raise UsageError(
            "A classifier cannot validate on classes that it never saw. Use data=mnist, "
            "or another loss."
        )
    return ClassifierModule(model, data.images.class_names, optimizer, scheduler)


def augmentation_for(
    module: SiameseModule | ClassifierModule, wanted: Augmentation, config: Config
) -> Augmentation:
    """A loss that knows each class by its number cannot learn from classes that last one step."""
    if not module.keeps_classes or module.model.preparation.kind == "photo":
        return wanted
    typed = typed_keys(config)
    # The module refuses those that were typed.
    dropped = [name for name in wanted.new_classes if f"data.augmentation.{name}" not in typed]
    if dropped:
        said = "Note: this loss has a weight for each class, so the augmentation makes no new ones"
        log.info("%s: it leaves out %s.", said, " and ".join(dropped))
    return replace(wanted, **{name: type(getattr(wanted, name))() for name in dropped})


def callbacks(config: Config) -> list[Callback]:
    with settings_of("callbacks"):
        chosen = {
            key: own for key, own in (config.get("callbacks") or {}).items() if own is not None
        }
    built = {key: instance(own, f"callbacks.{key}") for key, own in chosen.items()}
    for key, callback in built.items():
        if not isinstance(callback, Callback):
            raise UsageError(f"callbacks.{key} is not a lightning.Callback. Subclass that.")
        for kind, reason in REFUSED_CALLBACKS.items():
            if isinstance(callback, kind):
                raise UsageError(f"callbacks.{key} cannot be a {kind.__name__}: {reason}.")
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
