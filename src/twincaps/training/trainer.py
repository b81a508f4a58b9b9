"""The `trainer` group: where a job runs, in what precision, and with which of Lightning's flags."""

import logging
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment

from twincaps.errors import UsageError
from twincaps.keys import refuse_unknown_arguments
from twincaps.models.devices import check_gpu, has_fast_bfloat16, keep_freed_memory
from twincaps.progress import log
from twincaps.training.callbacks import (
    LOG_EVERY_STEPS,
    Compiling,
    Divergence,
    Progress,
    Seeding,
    Validations,
)
from twincaps.training.checkpoints import Checkpoints, WholeCheckpointIO
from twincaps.training.history import History

CHOICES = {
    "accelerator": ("auto", "cpu", "gpu", "cuda"),
    "strategy": ("single", "ddp", "ddp_find_unused_parameters_true"),
    "precision": ("auto", "32-true", "bf16-mixed", "16-mixed", "32"),
}
PROFILE_LINES = 20
FEWEST_LOGS = 10  # so that a short run has a curve
REFUSED = {
    key: reason
    for keys, reason in {
        "max_epochs min_epochs limit_train_batches "
        "reload_dataloaders_every_n_epochs": "a batch depends on its step alone, so there are no "
        "epochs. Set trainer.max_steps",
        "fast_dev_run": "it would leave out the checkpoints and the evaluation. Use debug=fast",
        "use_distributed_sampler": "`couples` defines a step's batch, the "
        "same on any number of devices. Set couples.groups or couples.batch_size",
        "val_check_interval check_val_every_n_epoch limit_val_batches num_sanity_val_steps": "a "
        "resumed run must validate at the same steps, on the same images. Set "
        "trainer.validations or evaluation.images_per_class",
        "limit_test_batches limit_predict_batches": "the Trainer runs neither loop here. Set "
        "evaluation.trials",
        "enable_checkpointing barebones": "resuming and the best weights need the checkpoints",
        "default_root_dir": "a run keeps its files in its own folder. Set hydra.run.dir",
        "logger callbacks": "it is a group of its own, at the top of the config",
    }.items()
    for key in keys.split()
}

# Lightning's warnings that are about this loop, or about Lightning itself, and never a user's part.
NOISE = (
    r"`isinstance\(treespec, LeafSpec\)` is deprecated",
    r"It is recommended to use `self\.log\('validation/(accuracy|verification|auroc)'",
    r"The number of training batches \(1\) is smaller than the logging interval",
    r"You're resuming from a checkpoint that ended before the epoch ended",
    r"GPU available but not used",  # as the config asked
    r"The `srun` command is available",  # one task on each node starts its ranks
)


@dataclass(frozen=True)
class TrainerSettings:
    max_steps: int
    validations: int = 5
    accelerator: str = "auto"
    strategy: str = "single"
    devices: int | str = 1
    num_nodes: int = 1
    precision: str = "auto"
    compile: bool = False
    accumulate_grad_batches: int = 1
    flags: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        own = [each.name for each in fields(self) if each.name != "flags"]
        refuse_unknown_arguments("trainer", self.flags, Trainer, own)
        for key in self.flags.keys() & REFUSED.keys():
            raise UsageError(f"trainer.{key} cannot be set: {REFUSED[key]}.")
        for key, allowed in CHOICES.items():
            if str(getattr(self, key)) not in allowed:
                raise UsageError(
                    f"trainer.{key} is {getattr(self, key)}. Use one of {', '.join(allowed)}."
                )
        for key in ("max_steps", "validations", "num_nodes", "devices", "accumulate_grad_batches"):
            value, least = getattr(self, key), int(key != "max_steps")
            if (key, value) != ("devices", "auto") and (type(value) is not int or value < least):
                hint = " CUDA_VISIBLE_DEVICES chooses among GPUs." * (key == "devices")
                raise UsageError(
                    f"trainer.{key} is {value}. Give a whole number from {least} up.{hint}"
                )
        gpus = torch.cuda.device_count()
        if self.device.type == "cuda" and not 0 < self.processes <= gpus:
            raise UsageError(
                f"This trainer needs {max(1, self.processes)} GPU(s), and torch finds {gpus}. "
                "Use trainer=cpu or trainer=ddp_cpu, or check the driver and that torch "
                "is a CUDA build."
            )
        if self.precision == "16-mixed" and self.device.type == "cpu":
            raise UsageError("trainer.precision=16-mixed needs a GPU. On a CPU, use bf16-mixed.")
        if self.ranks > 1 and self.strategy == "single":
            raise UsageError("Several devices need trainer=ddp, or trainer=ddp_cpu.")

    @property
    def device(self) -> torch.device:
        on_gpu = self.accelerator in ("gpu", "cuda") or (
            self.accelerator == "auto" and torch.cuda.is_available()
        )
        return torch.device("cuda" if on_gpu else "cpu")

    @property
    def processes(self) -> int:
        if isinstance(self.devices, int):
            return self.devices
        return torch.cuda.device_count() if self.device.type == "cuda" else 1

    @property
    def ranks(self) -> int:
        return self.processes * self.num_nodes

    @property
    def leads(self) -> bool:
        return self.ranks == 1 or is_first_rank(self.num_nodes)

    def ready_hardware(self) -> None:
        if self.device.type == "cuda":
            rank = int(os.environ.get("LOCAL_RANK", "0")) if self.ranks > 1 else 0
            check_gpu(torch.device("cuda", rank))
            return
        keep_freed_memory()
        if self.processes > 1:
            torch.set_num_threads(max(1, torch.get_num_threads() // self.processes))

    def lightning_arguments(self) -> dict[str, Any]:
        fastest = "bf16-mixed" if has_fast_bfloat16(self.device) else "32-true"
        plugins = self.flags.get("plugins") or []
        plugins = plugins if isinstance(plugins, list) else [plugins]
        return {
            "accelerator": self.device.type,
            "devices": self.processes,
            "num_nodes": self.num_nodes,
            "strategy": self.strategy if self.ranks > 1 else "auto",
            "sync_batchnorm": self.ranks > 1 and self.device.type == "cuda",
            "precision": fastest if self.precision == "auto" else self.precision,
            "max_steps": self.max_steps,
            "accumulate_grad_batches": self.accumulate_grad_batches,
            "log_every_n_steps": max(1, min(LOG_EVERY_STEPS, self.max_steps // FEWEST_LOGS)),
            "enable_progress_bar": False,
            "enable_model_summary": False,
            **self.flags,
            "plugins": [*plugins, self.cluster()],
        }

    def cluster(self) -> LightningEnvironment:
        """One task on each node starts that node's ranks, on Slurm as anywhere else."""
        if self.num_nodes > 1 and "SLURM_NODEID" in os.environ:
            slurm = SLURMEnvironment()
            os.environ["NODE_RANK"] = os.environ["SLURM_NODEID"]
            os.environ["MASTER_ADDR"], os.environ["MASTER_PORT"] = (
                slurm.main_address,
                str(slurm.main_port),
            )
        if self.num_nodes > 1 and "MASTER_ADDR" not in os.environ:
            raise UsageError(
                "Several nodes need Slurm, or MASTER_ADDR, MASTER_PORT and NODE_RANK "
                "set on each node."
            )
        return LightningEnvironment()


def is_first_rank(nodes: int) -> bool:
    """Whether this process will be rank 0, which is needed before Lightning can say."""
    node = os.environ.get("SLURM_NODEID") or os.environ.get("NODE_RANK") or "0"
    return (node == "0" or nodes == 1) and os.environ.get("LOCAL_RANK", "0") == "0"


def new_trainer(
    settings: TrainerSettings,
    seed: int,
    checkpoints: Checkpoints,
    callbacks: Sequence[Callback] = (),
    loggers: Sequence[Logger] = (),
) -> Trainer:
    _quieten_lightning()
    folder, arguments = checkpoints.folder, settings.lightning_arguments()
    arguments["plugins"].append(WholeCheckpointIO())
    own = [
        Seeding(seed),
        Validations(settings.validations),
        Divergence(),
        Progress(checkpoints.monitor),
    ]
    start_competes = checkpoints.start_competes or not settings.max_steps
    try:
        return Trainer(
            **arguments,
            default_root_dir=folder,
            # The checkpoints come last, so that they hold the others' state after this step.
            callbacks=[*own, *[Compiling()] * settings.compile, *callbacks, *checkpoints.callbacks],
            logger=[History(folder / "metrics.csv", checkpoints.first_step), *loggers],
            num_sanity_val_steps=-1 if start_competes and not checkpoints.first_step else 0,
            val_check_interval=1,
            check_val_every_n_epoch=None,
        )
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise UsageError(f"The `trainer` settings do not work: {error}") from error


def scoring_trainer(settings: TrainerSettings) -> Trainer:
    """On one device, so that no sample counts twice, and in full precision."""
    return Trainer(
        accelerator=settings.device.type,
        devices=1,
        plugins=[LightningEnvironment()],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
    )


def training_record(trainer: Trainer, checkpoints: Checkpoints) -> dict[str, Any]:
    """What metrics.json says of the training. A DataModule may offer the last two."""
    for profile in sorted(checkpoints.folder.glob("fit-profile*.txt")):
        costliest = profile.read_text("utf-8").splitlines()[:PROFILE_LINES]
        log.info("%s\nThe whole profile is in %s.", "\n".join(costliest), profile)
    (progress,) = (each for each in trainer.callbacks if isinstance(each, Progress))  # type: ignore[attr-defined]
    data = trainer.datamodule  # type: ignore[attr-defined]
    images = getattr(data, "images_a_step", None)
    return {
        "train_seconds": progress.seconds,
        "steps": trainer.global_step,
        "best_step": checkpoints.best.step,
        "validation_score": checkpoints.best.score,
        "ranks": trainer.world_size,
        "precision": str(trainer.precision),
        "images_seen": images and images * trainer.global_step,
        "train_fingerprint": getattr(data, "fingerprint", ""),
    }


def _quieten_lightning() -> None:
    for name in ("lightning", "lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    logging.getLogger("lightning.pytorch.profilers").setLevel(logging.INFO)  # it was asked for
    for message in NOISE:
        warnings.filterwarnings("ignore", message)
