"""A module's optimiser and its schedule, which a checkpoint remembers in plain values."""

import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor, optim
from torch.optim import AdamW, Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from twincaps.errors import UsageError
from twincaps.models.muon import Muon
from twincaps.training.schedules import constant, cosine, one_cycle

SCORE = "validation/accuracy"

# A mapping is how a checkpoint describes one.
OptimizerFactory = Callable[..., Optimizer] | Mapping[str, Any]
SchedulerFactory = Callable[..., LRScheduler] | Mapping[str, Any]
DEFAULT_OPTIMIZER = partial(AdamW, lr=3e-3, weight_decay=0.05)


Factory = Callable[..., Any]


def make_schedule(
    scheduler: Callable[..., LRScheduler], optimizer: Optimizer, steps: int
) -> LRScheduler:
    """A scheduler that names `steps` or `total_steps`, and has no value for it, gets the run's."""
    wanted = inspect.signature(scheduler).parameters
    names = [n for n in ("steps", "total_steps") if n in wanted]
    length = {n: steps for n in names if wanted[n].default in (None, inspect.Parameter.empty)}
    schedule = scheduler(optimizer, **length)
    if isinstance(schedule, ReduceLROnPlateau):
        raise UsageError(
            "The schedule moves at every step, when there is no validation score for "
            "ReduceLROnPlateau to read. Use callbacks=early_stopping, or another scheduler."
        )
    return schedule


class ScheduledModule(LightningModule):
    """`model` has an `architecture`, in plain values."""

    def __init__(
        self, model: Any, optimizer: OptimizerFactory, scheduler: SchedulerFactory
    ) -> None:
        super().__init__()
        self.model, self._optimizer, self._scheduler = model.train(), optimizer, scheduler
        self.saved_arguments: dict[str, Any] = {
            "model": model.architecture,
            "optimizer": described(optimizer),
            "scheduler": described(scheduler),
        }

    @property
    def make_optimizer(self) -> Callable[..., Optimizer]:
        return restored("optimizer", self._optimizer)

    def batch_loss(self, batch: Any) -> Tensor:
        raise NotImplementedError

    def logged(self, loss: Tensor, batch_size: int) -> Tensor:
        rate = torch.tensor(float(self.trainer.optimizers[0].param_groups[0]["lr"]))
        self.log_dict({"train/loss": loss, "train/lr": rate}, batch_size=batch_size)
        return loss

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[self.CHECKPOINT_HYPER_PARAMS_KEY] = self.saved_arguments

    def configure_optimizers(self) -> Any:
        steps = self.trainer.max_steps
        steps = steps if steps >= 0 else self.trainer.estimated_stepping_batches  # type: ignore[assignment]
        if not 0 <= steps < float("inf"):
            raise UsageError("The schedule needs an end. Give the Trainer max_steps or max_epochs.")
        trained = [p for p in self.parameters() if p.requires_grad]
        optimizer = self.make_optimizer(
            [
                {"params": [p for p in trained if p.ndim > 1]},
                {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0},
            ]
        )
        if self.trainer.gradient_clip_val:
            # A fused optimiser unscales as it steps, which is too late for clipping.
            optimizer._step_supports_amp_scaling = False  # type: ignore[attr-defined]
        schedule = make_schedule(restored("scheduler", self._scheduler), optimizer, max(1, steps))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def name_of(part: object) -> str:
    part = part.func if isinstance(part, partial) else part
    named: Any = part if hasattr(part, "__qualname__") else type(part)
    return f"{named.__module__}.{named.__qualname__}"


_TORCHS_OWN = [
    part
    for part in (*vars(optim).values(), *vars(optim.lr_scheduler).values())
    if isinstance(part, type) and issubclass(part, optim.Optimizer | optim.lr_scheduler.LRScheduler)
]
KNOWN: dict[str, Any] = {
    name_of(part): part for part in (Muon, constant, cosine, one_cycle, *_TORCHS_OWN)
}


def described(factory: Factory | Mapping[str, Any]) -> dict[str, Any]:
    """Its `name`, and its `arguments` if those are enough to make it again."""
    if isinstance(factory, Mapping):
        return dict(factory)
    name, bound = name_of(factory), partial(factory)
    if name in KNOWN and not bound.args:
        with suppress(TypeError):
            return {"name": name, "arguments": json.loads(json.dumps(bound.keywords))}
    return {"name": name}


def restored(role: str, factory: Factory | Mapping[str, Any]) -> Factory:
    if not isinstance(factory, Mapping):
        return factory
    if "arguments" not in factory or factory["name"] not in KNOWN:
        raise not_stored(role, factory["name"])
    return partial(KNOWN[factory["name"]], **factory["arguments"])


def not_stored(role: str, name: str) -> UsageError:
    return UsageError(
        f"This checkpoint was trained with {name}, which it cannot store. "
        f"Pass it again: load_from_checkpoint(path, {role}=...)."
    )
