"""The `trainer` group: where a job runs, and in what precision."""

import os
from dataclasses import dataclass
from typing import Any

import torch
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment

from twincaps.errors import UsageError
from twincaps.models.devices import has_fast_bfloat16

CHOICES = {
    "accelerator": ("auto", "cpu", "gpu"),
    "strategy": ("single", "ddp"),
    "precision": ("auto", "32-true", "bf16-mixed", "16-mixed"),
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

    def __post_init__(self) -> None:
        for key, allowed in CHOICES.items():
            if getattr(self, key) not in allowed:
                raise UsageError(
                    f"trainer.{key} is {getattr(self, key)}. Use one of {', '.join(allowed)}."
                )
        for key in ("max_steps", "validations", "num_nodes", "devices"):
            value = getattr(self, key)
            if (key, value) != ("devices", "auto") and (type(value) is not int or value < 1):
                raise UsageError(f"trainer.{key} is {value}. Give a whole number from 1 up.")
        gpus = torch.cuda.device_count()
        if self.device.type == "cuda" and not 0 < self.processes <= gpus:
            raise UsageError(
                f"This trainer needs {max(1, self.processes)} GPU(s), and torch finds {gpus}. "
                "Use trainer=cpu or trainer=ddp_cpu, or check the driver and that torch "
                "is a CUDA build."
            )
        if self.ranks > 1 and self.strategy != "ddp":
            raise UsageError("Several devices need trainer=ddp, or trainer=ddp_cpu.")

    @property
    def device(self) -> torch.device:
        on_gpu = self.accelerator == "gpu" or (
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
        return {
            "accelerator": self.device.type,
            "devices": self.processes,
            "num_nodes": self.num_nodes,
            "strategy": "ddp" if self.ranks > 1 else "auto",
            "sync_batchnorm": self.ranks > 1 and self.device.type == "cuda",
            "precision": fastest if self.precision == "auto" else self.precision,
            "max_steps": self.max_steps,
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
