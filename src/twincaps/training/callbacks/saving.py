"""Callbacks that decide when to validate, save and stop, and that report progress."""

import signal
import sys
import time
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from torch import distributed

from twincaps.errors import Stopped, TwincapsError
from twincaps.formats.checkpoint import BEST, LAST
from twincaps.progress import log, progress_bar
from twincaps.training.modules import SCORE

SAVE_EVERY_SECONDS = 120
CHECK_EVERY_STEPS = 25  # looking at the weights waits for the device


class Checkpoints(Callback):
    """Validates `validations` times, keeps the best and last checkpoints, and stops on a signal."""

    def __init__(self, folder: Path, validations: int, keep_last: bool) -> None:
        self.folder, self.validations, self.keep_last = folder, validations, keep_last
        self.best_score, self.best_step = -1.0, 0
        self._signal = self._agreed_signal = 0

    def state_dict(self) -> dict[str, Any]:
        return {"best_score": self.best_score, "best_step": self.best_step}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best_score, self.best_step = state_dict["best_score"], state_dict["best_step"]

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        # The ranks agree over the host, so that a step never waits for the device.
        self._hosts = distributed.new_group(backend="gloo") if trainer.world_size > 1 else None
        self._saved_at = time.monotonic()

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: setattr(self, "_signal", number))
        trainer.val_check_batch = sys.maxsize

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        step, steps = trainer.global_step, trainer.max_steps
        flags = torch.tensor([self._signal, time.monotonic() - self._saved_at > SAVE_EVERY_SECONDS])
        if self._hosts:
            distributed.all_reduce(flags, distributed.ReduceOp.MAX, self._hosts)
        self._agreed_signal, overdue = flags.tolist()
        # Lightning counts batches since the start, which misses the last step and shifts on resume.
        validates = step * self.validations // steps > (step - 1) * self.validations // steps
        trainer.val_check_batch = 1 if validates else sys.maxsize
        saves = self._agreed_signal or overdue
        if validates or saves or step % CHECK_EVERY_STEPS == 0:
            _check_finite(module, step)
        if saves and not validates:
            self._save_last(trainer)

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        score = module.validation_metrics[SCORE]  # type: ignore[index]
        log.info("Step %d: validation accuracy %.1f%%", trainer.global_step, 100 * score)
        if score >= self.best_score or self.keep_last:
            self.best_score, self.best_step = float(score), trainer.global_step
            trainer.save_checkpoint(self.folder / BEST, weights_only=False)
        if not trainer.sanity_checking:
            self._save_last(trainer)

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self._signal and trainer.world_size == 1:  # it came during the last validation
            raise Stopped(self._signal)

    def _save_last(self, trainer: Trainer) -> None:
        trainer.save_checkpoint(self.folder / LAST, weights_only=False)
        self._saved_at = time.monotonic()
        if self._agreed_signal:
            raise Stopped(self._agreed_signal)


def _check_finite(module: LightningModule, step: int) -> None:
    """A NaN loss on any rank reaches every rank's weights through the gradient."""
    sums = torch.stack([parameter.detach().sum() for parameter in module.parameters()])
    if not sums.isfinite().all():
        raise TwincapsError(
            f"The loss went to NaN by step {step}. Train again with a lower model.optimizer.lr, "
            "or with trainer.precision=32-true."
        )


class Progress(Callback):
    """Shows the time left, and times the training steps, validation aside."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._since: float | None = None

    def state_dict(self) -> dict[str, Any]:
        running = time.perf_counter() - self._since if self._since else 0.0
        return {"seconds": self.seconds + running}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.seconds = state_dict["seconds"]

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._bar = progress_bar("Training", trainer.max_steps, done=trainer.global_step)

    def on_train_batch_start(self, *_: Any) -> None:
        self._since = self._since or time.perf_counter()

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, *_: Any
    ) -> None:
        if trainer.global_step % CHECK_EVERY_STEPS == 0:
            self._bar.set_postfix_str(f"loss {float(outputs['loss']):.3f}", refresh=False)
        self._bar.update()

    def on_validation_start(self, trainer: Trainer, module: LightningModule) -> None:
        if module.device.type == "cuda":
            torch.cuda.synchronize(module.device)
        self.seconds, self._since = self.state_dict()["seconds"], None
        if not trainer.sanity_checking:
            self._bar.clear()

    def on_train_end(self, *_: Any) -> None:
        self._bar.close()
