"""The `trainer` group: where a job runs, in what precision, and with which of Lightning's flags."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment

from twincaps.errors import UsageError
from twincaps.keys import refuse_unknown_arguments
from twincaps.models.devices import has_fast_bfloat16
from twincaps.training.callbacks.pacing import LOG_EVERY_STEPS

CHOICES = {
    "accelerator": ("auto", "cpu", "gpu", "cuda"),
    "strategy": ("single", "ddp", "ddp_find_unused_parameters_true"),
    "precision": ("auto", "32-true", "bf16-mixed", "16-mixed", "32"),
}
FEWEST_LOGS = 10  # so that a short run has a curve
REFUSED = {
    key: reason
    for keys, reason in {
        "max_epochs min_epochs limit_train_batches "
        "reload_dataloaders_every_n_epochs": "a batch depends on its step alone, so there are no "
        "epochs. Set trainer.max_steps",
        "fast_dev_run": "it would leave out the checkpoints and the evaluation. Use debug=fast",
        "accumulate_grad_batches use_distributed_sampler": "`couples` defines a step's batch, the "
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
        for key in ("max_steps", "validations", "num_nodes", "devices"):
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
