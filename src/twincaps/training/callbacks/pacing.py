"""When to validate, and when the host may wait for the device."""

import sys
from typing import Any

from lightning import Callback, LightningModule, Trainer

LOG_EVERY_STEPS = 25


def may_read_device(trainer: Trainer) -> bool:
    """Reading a value makes the host wait, so it is left to the steps that log or validate."""
    return trainer.global_step % trainer.log_every_n_steps == 0 or validates_now(trainer)  # type: ignore[attr-defined]


def validates_now(trainer: Trainer) -> bool:
    return trainer.val_check_batch == 1


class Validations(Callback):
    """Validates `count` times, evenly spaced, the last step included."""

    def __init__(self, count: int) -> None:
        self.count = count

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.val_check_batch = sys.maxsize

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        # Lightning counts batches since the start, which misses the last step and shifts on resume.
        step, steps = trainer.global_step, trainer.max_steps
        is_due = step * self.count // steps > (step - 1) * self.count // steps
        trainer.val_check_batch = 1 if is_due else sys.maxsize
