"""Keep a checkpoint to go on from."""

import time
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint

from twincaps.errors import Stopped
from twincaps.training.callbacks.pacing import may_read_device, validates_now
from twincaps.training.callbacks.stopping import StopSignal

SAVE_EVERY_SECONDS = 120


class LastCheckpoint(Checkpoint):
    """Saves at each validation, every two minutes, and when a signal asks for a stop."""

    def __init__(self, path: Path, stop: StopSignal) -> None:
        self.path, self._stop = path, stop
        self._signal, self._ended_early = 0, False

    def state_dict(self) -> dict[str, Any]:
        return {"ended_early": self._ended_early}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._ended_early = state_dict["ended_early"]

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.should_stop |= self._ended_early
        self._saved_at = time.monotonic()

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        # The loggers' count of steps would resume one short from a checkpoint saved at validation.
        trainer.fit_loop.epoch_loop._batches_that_stepped = trainer.global_step

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        flags = [self._stop.received, time.monotonic() - self._saved_at > SAVE_EVERY_SECONDS]
        if trainer.world_size > 1:
            if module.device.type != "cpu" and not may_read_device(trainer):
                return
            shared = torch.tensor(flags, device=module.device)
            flags = trainer.strategy.reduce(shared, reduce_op="max").tolist()
        self._signal = flags[0]
        if any(flags) and not validates_now(trainer):
            self._save(trainer)

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if not trainer.sanity_checking:
            self._ended_early = trainer.should_stop
            self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)
        self._saved_at = time.monotonic()
        if self._signal:
            raise Stopped(self._signal)
