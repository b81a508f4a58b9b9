"""A task is what a job trains: any LightningModule, on any DataModule."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

import torch
from lightning import LightningDataModule, LightningModule
from lightning.pytorch.utilities.model_helpers import is_overridden
from safetensors.torch import save

from twincaps.data import DataSource
from twincaps.errors import UsageError
from twincaps.files import write_whole
from twincaps.formats.metrics import Findings
from twincaps.formats.run_folder import MODEL, Config, run_name, typed_keys
from twincaps.formats.tensors import stored_weights
from twincaps.jobs.evaluation import data_source
from twincaps.jobs.instantiate import factory, instantiate, open_arguments, settings_of
from twincaps.training.scheduled import make_schedule
from twincaps.training.trainer import TrainerSettings, scoring_trainer

TASK_KEYS = ("name", "module", "datamodule", "monitor", "mode", "steps", "pretrained")
# The groups that a task may have no use for.
OPTIONAL = (
    *("model", "data", "couples", "evaluation"),
    *("loss", "miner", "scheduler", "init", "fine_tuning"),
)


class Task:
    """The constructors of its module and its DataModule get each of `parts` that they name."""

    # Each is an attribute, with the keys that it is made from.
    parts: ClassVar[dict[str, tuple[str, ...]]] = {
        "seed": (),
        "source": ("data",),
        "optimizer": ("model.optimizer",),
        "scheduler": ("scheduler",),
    }
    always_reads: ClassVar[tuple[str, ...]] = ("evaluation.splits",)

    def __init__(self, config: Config, folder: Path, settings: TrainerSettings) -> None:
        self.config, self.folder, self.settings = config, folder, settings
        self.name, self.seed = run_name(config), config["seed"]
        if type(self.seed) is not int or not 0 <= self.seed < 2**63:
            raise UsageError(f"seed is {self.seed}. Give a whole number from 0 up.")
        with settings_of("task"):
            self.named = {key: config["task"][key] for key in ("module", "datamodule")}
        self._refuse_idle_keys()
        torch.manual_seed(self.seed)

    @staticmethod
    def of(config: Config, folder: Path, settings: TrainerSettings) -> "Task":
        task: Task = factory(config["task"], "task", TASK_KEYS)(config, folder, settings)
        return task

    def build(self) -> tuple[LightningModule, LightningDataModule]:
        self.datamodule: Any = self._built("datamodule", LightningDataModule)
        self.module: Any = self._built("module", LightningModule)
        if not is_overridden("validation_step", self.module) or not is_overridden(
            "val_dataloader", self.datamodule
        ):
            raise UsageError(
                "A job keeps the weights that validate best. Give the module a `validation_step`, "
                "and the DataModule a `val_dataloader`."
            )
        return self.module, self.datamodule

    @cached_property
    def source(self) -> DataSource:
        return data_source(self.config)

    @cached_property
    def optimizer(self) -> partial[Any]:
        """It is tried now, as the schedule is, so that a fault is named by its group."""
        made = factory(self.config["model"]["optimizer"], "model.optimizer")
        with settings_of("model.optimizer"):
            made([torch.nn.Parameter(torch.zeros(2, 2))])
        return made

    @cached_property
    def scheduler(self) -> partial[Any]:
        made = factory(self.config["scheduler"], "scheduler")
        tried = self.optimizer([torch.nn.Parameter(torch.zeros(2, 2))])
        with settings_of("scheduler"):
            make_schedule(made, tried, max(1, self.settings.max_steps))
        return made

    @property
    def keeps_last(self) -> bool:
        """Whether the last weights are kept, whatever they validate at."""
        return False

    @property
    def is_fine_tuning(self) -> bool:
        return self.config["init"] is not None

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.module.parameters())

    @property
    def description(self) -> str:
        data = getattr(self.datamodule, "description", type(self.datamodule).__name__)
        return f"{self.name} ({self.parameter_count:,} parameters) on {data}"

    @property
    def as_used(self) -> Config:
        """The groups in which a default or a small data set had the last word, for W&B."""
        used = self.settings.lightning_arguments()
        chosen = {key: used[key] for key in ("accelerator", "devices", "precision")}
        return {"trainer": self.config["trainer"] | chosen}

    @property
    def follow_up(self) -> str:
        """What to print when the run has finished."""
        return f"The weights: {self.folder / MODEL}"

    def save(self, path: Path) -> None:
        write_whole(path, save(stored_weights(self.module, half=False)))

    def evaluate(self) -> Findings:
        """What `validation_step` logs for the kept weights, and `test_step` if there is one."""
        trainer = scoring_trainer(self.settings)
        scores = trainer.validate(self.module, self.datamodule, verbose=False)
        if (
            "test" in self.config["evaluation"]["splits"]
            and is_overridden("test_step", self.module)
            and is_overridden("test_dataloader", self.datamodule)
        ):
            scores += trainer.test(self.module, self.datamodule, verbose=False)
        has_source = "source" in self._wanted("datamodule")
        about = {
            "model": self.name,
            "data": self.config["data"]["name"] if has_source else type(self.datamodule).__name__,
            "parameters": self.parameter_count,
            "scores": {name: score for each in scores for name, score in each.items()},
        }
        return Findings(about)

    def _wanted(self, key: str) -> list[str]:
        names = open_arguments(self.named[key], f"task.{key}")
        return [name for name in self.parts if name in names]

    def _built(self, key: str, kind: type) -> Any:
        parts = {name: getattr(self, name) for name in self._wanted(key)}
        if not isinstance(made := instantiate(self.named[key], f"task.{key}", **parts), kind):
            raise UsageError(f"task.{key} is not a lightning.{kind.__name__}. Subclass that.")
        return made

    def _refuse_idle_keys(self) -> None:
        parts = (name for key in self.named for name in self._wanted(key))
        read = [*self.always_reads, *(key for name in parts for key in self.parts[name])]
        for key in sorted(typed_keys(self.config)):
            is_read = any(f"{key}.".startswith(f"{x}.") or x.startswith(f"{key}.") for x in read)
            if key.partition(".")[0] in OPTIONAL and not is_read:
                raise UsageError(f"{key} has no effect on {self.name}. Leave it out.")
