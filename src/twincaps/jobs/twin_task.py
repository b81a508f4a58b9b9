"""The default task: train a Siamese model on couples, calibrate it, and run the protocols."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import ClassVar

from lightning import LightningDataModule, LightningModule

from twincaps.data import Augmentation, Listed, Preparation
from twincaps.data.batches.couples import Couples
from twincaps.errors import UsageError
from twincaps.evaluation.held_out import HeldOut
from twincaps.evaluation.suite import Suite
from twincaps.formats.metrics import Findings
from twincaps.formats.run_folder import MODEL, TWIN_TASK, Config, run_name, typed_keys
from twincaps.formats.shipped import SHIPPED
from twincaps.formats.split import restore_split, store_split
from twincaps.images.preparation import VERSION
from twincaps.jobs.evaluation import new_suite
from twincaps.jobs.follow_up import shell_command
from twincaps.jobs.instantiate import (
    NOT_ARGUMENTS,
    filled,
    function_or_object,
    instantiate,
    open_arguments,
    settings_of,
)
from twincaps.jobs.task import Task
from twincaps.keys import Limits, refuse_unknown_arguments
from twincaps.models import Siamese, load_model, save_model
from twincaps.models.initial_weights import initialise
from twincaps.models.siamese import Pooling
from twincaps.privacy import without_folders
from twincaps.progress import log
from twincaps.training import CouplesDataModule
from twincaps.training.objectives import Loss, needs_groups
from twincaps.training.trainer import TrainerSettings


class TwinTask(Task):
    parts: ClassVar = Task.parts | {
        **dict.fromkeys(["model", "preparation", "augmentation", "validation", "limits"], ()),
        "couples": ("couples",),
        "loss": ("loss",),
        "classes": ("loss",),
        "miner": ("miner",),
    }
    always_reads = ("model", "data", "evaluation", "init", "fine_tuning")

    def __init__(self, config: Config, folder: Path, settings: TrainerSettings) -> None:
        super().__init__(config, folder, settings)
        if lost := config.get("lost_init"):
            said = (
                "Note: this run began from %s, which is gone, so it leaves out its `before` rows."
            )
            log.info(said, lost)
        self.model = new_model(config)
        self.preparation, self.limits = self.model.preparation, Limits(typed_keys(config))
        restore_split(self.source, folder)
        self.couples: Couples = instantiate(config["couples"], "couples")
        self.augmentation = filled(
            Augmentation, config["data"]["augmentation"], "data.augmentation"
        )
        self._loss = self._chosen_loss()
        if self._loss == "margin" and self.named["module"] == TWIN_TASK["module"]:
            self.named["module"] = {"_target_": "twincaps.training.ClassifierModule"}
        is_compared = self.is_fine_tuning and settings.max_steps and not lost
        self._before = deepcopy(self.model) if is_compared else None

    def build(self) -> tuple[LightningModule, LightningDataModule]:
        suite = self.suite  # which checks the held-out data before any training
        module, data = super().build()
        if isinstance(data, CouplesDataModule):
            data.check_shares(self.settings.ranks, self.settings.accumulate_grad_batches)
            if getattr(module, "keeps_classes", False) and suite.preparation.kind != "photo":
                data.augmentation = self.augmentation = self._without_new_classes()
        if self.settings.leads:
            store_split(self.source, self.folder)
        return module, data

    @cached_property
    def suite(self) -> Suite:
        return new_suite(self.config, self.source, self.model)

    @property
    def validation(self) -> HeldOut:
        return self.suite.validation

    @property
    def loss(self) -> Loss:
        built: Loss = str(self._loss)
        if isinstance(self._loss, dict):
            classes = len(self.source.listed("train", self.preparation).members)
            sizes = {"num_classes": classes, "embedding_size": self.model.embedding_size}
            wanted = open_arguments(self._loss, "loss")
            given = {name: size for name, size in sizes.items() if name in wanted}
            built = function_or_object(self._loss | given, "loss")
        if needs_groups(built) and isinstance(self.couples, Listed):
            raise UsageError(
                "This loss ranks each couple against its group's others, so it needs "
                "couples=dense. Use that, or loss=bce."
            )
        return built

    @property
    def miner(self) -> object:
        return (settings := self.config.get("miner")) and function_or_object(settings, "miner")

    @property
    def classes(self) -> list[str]:
        names: list[str] = self.datamodule.images.class_names
        if not set(self.validation.listed.class_names) <= set(names):
            raise UsageError(
                "A classifier cannot validate on classes that it never saw. Use data=mnist, "
                "or another loss."
            )
        return names

    @property
    def keeps_last(self) -> bool:
        return self.source.keeps_last_checkpoint

    @property
    def parameter_count(self) -> int:
        return self.model.parameter_count

    @property
    def as_used(self) -> Config:
        couples = getattr(self.datamodule, "couples", self.couples)
        return super().as_used | {
            "loss": self._loss,
            "data": self.config["data"] | {"augmentation": vars(self.augmentation)},
            "couples": self.config["couples"] | vars(couples),
        }

    @property
    def follow_up(self) -> str:
        trust = {"trust": "true"} if self.model.needs_trust else {}
        command = shell_command(
            "evaluate", **trust, model_path=self.folder / MODEL, evaluation="full"
        )
        return f"Next: {command}"

    def save(self, path: Path) -> None:
        self.validation.calibrate(self.model.to(self.settings.device))
        save_model(self.model, path)

    def evaluate(self) -> Findings:
        before = self._before.to(self.settings.device) if self._before else None
        findings = self.suite.run(self.model, before)
        findings.about["loss"] = without_folders(self._loss)
        findings.about["augmentation"] = vars(self.augmentation)
        return findings

    def _chosen_loss(self) -> str | Config:
        asked: str | Config | None = self.config["loss"]
        own = self.model.default_loss
        if isinstance(self.couples, Listed) and not asked and own != "margin" and needs_groups(own):
            said = "Note: the %s loss needs dense couples, so this run uses binary cross-entropy."
            log.info(said, own)
            return "bce"
        return asked or own

    def _without_new_classes(self) -> Augmentation:
        """A loss that knows each class by its number cannot learn from those that last a step."""
        wanted, typed = self.augmentation, typed_keys(self.config)
        # The module refuses those that were typed.
        dropped = [name for name in wanted.new_classes if f"data.augmentation.{name}" not in typed]
        if dropped:
            said = (
                "Note: this loss has a weight for each class, so the augmentation makes no new ones"
            )
            log.info("%s: it leaves out %s.", said, " and ".join(dropped))
        return replace(wanted, **{name: type(getattr(wanted, name))() for name in dropped})


def new_model(config: Config) -> Siamese:
    """From torch's random numbers as they stand, or from `init`."""
    if config["init"] is not None:
        model = load_model(str(config["init"]), config["trust"])
        model.name = run_name(config)
        if config["init"] == SHIPPED:  # whose version may have moved on since the run began
            version = config["data"]["preparation_version"]
            model.preparation = replace(model.preparation, version=version)
        model.pooling = Pooling.NEAREST  # the run writes a new file, with no old scores to keep
        return model
    with settings_of("model"):
        settings, data = config["model"], config["data"]
        for part in ("encoder", "head"):
            given = [key for key in settings[part] if key not in NOT_ARGUMENTS]
            with suppress(ImportError, AttributeError):  # building says so in better words
                target = resolve_name(settings[part]["_target_"])
                refuse_unknown_arguments(f"model.{part}", given, target)
        version = data.get("preparation_version", VERSION)
        preparation = Preparation(
            data["preparation"], settings["height"], settings["width"], version
        )
        parts = settings["encoder"], settings["head"], settings["default_loss"]
        model = Siamese(run_name(config), preparation, *parts)
        initialise(model, settings.get("initial_weights", "own"))
        return model
