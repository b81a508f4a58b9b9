"""A LightningModule's optimiser, and a schedule that moves at every step."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor
from torch.optim import AdamW, Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from twincaps.errors import UsageError
from twincaps.training.saved_arguments import described, restored

SCORE = "validation/accuracy"

# A mapping is how a checkpoint describes one.
OptimizerFactory = Callable[..., Optimizer] | Mapping[str, Any]
SchedulerFactory = Callable[..., LRScheduler] | Mapping[str, Any]
DEFAULT_OPTIMIZER = partial(AdamW, lr=3e-3, weight_decay=0.05)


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
    """`model` has a `name`, a `parameter_count`, and an `architecture` in plain values."""

    def __init__(
        self, model: Any, optimizer: OptimizerFactory, scheduler: SchedulerFactory
    ) -> None:
        super().__init__()
        self.model, self._optimizer, self._scheduler = model.train(), optimizer, scheduler
        self.validation_metrics: dict[str, float] = {}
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
