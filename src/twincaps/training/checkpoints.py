"""Stop and resume a job's training, and keep its best weights.

A signal only sets a flag. The ranks agree on it at the end of the step, and then save.
"""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from twincaps.errors import Stopped
from twincaps.formats.checkpoint import read_checkpoint, saved_step, write_checkpoint
from twincaps.formats.run_folder import BEST, LAST
from twincaps.progress import log
from twincaps.training.callbacks import Monitor, ends_a_step, may_read_device, validates_now

SAVE_EVERY_SECONDS = 120
SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Checkpoints:
    """The two of a run's folder.

    With `start_competes` the starting weights may stay the best. With `keep_last` nothing competes.
    """

    def __init__(
        self, folder: Path, monitor: Monitor, keep_last: bool = False, start_competes: bool = False
    ) -> None:
        self.folder, self.monitor, self.start_competes = folder, monitor, start_competes
        self.first_step = saved_step(folder)
        self.best, self.last = (
            BestCheckpoint(folder / BEST, monitor, keep_last),
            LastCheckpoint(folder / LAST),
        )
        self.callbacks = self.best, self.last

    @contextmanager
    def resuming(self, trainer: Trainer, module: LightningModule) -> Iterator[Path | None]:
        """Around `fit`, which gets the path. On rank 0, the module ends with its best weights."""
        if self.first_step:
            log.info("Resuming from step %d.", self.first_step)
        handlers = {number: signal.getsignal(number) for number in SIGNALS}
        try:
            yield self.last.path if self.first_step else None
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
        if trainer.world_size > 1:
            torch.distributed.destroy_process_group()
        if self.last.received:  # it came during the last validation
            raise Stopped(self.last.received)
        if trainer.is_global_zero:
            module.load_state_dict(read_checkpoint(self.best.path)["state_dict"])
        if trainer.global_step and not self.best.step:
            log.info("The starting weights validated best, so they are kept.")


class LastCheckpoint(Checkpoint):
    """Saves at each validation, every two minutes, and when a signal asks for a stop."""

    def __init__(self, path: Path) -> None:
        self.path, self.received = path, 0
        self._signal, self._ended_early = 0, False

    def state_dict(self) -> dict[str, Any]:
        return {"ended_early": self._ended_early}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._ended_early = state_dict["ended_early"]

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        for number in SIGNALS:
            signal.signal(number, lambda number, _: setattr(self, "received", number))
        # Lightning shares a flag of its own at every step, and waits for the device to read it.
        trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor = lambda: None  # type: ignore[method-assign]
        trainer.should_stop |= self._ended_early
        self._saved_at = time.monotonic()

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        # The loggers' count of steps would resume one short from a checkpoint saved at validation.
        trainer.fit_loop.epoch_loop._batches_that_stepped = trainer.global_step

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *others: Any) -> None:
        if not ends_a_step(trainer, others[-1]):
            return
        flags = [self.received, time.monotonic() - self._saved_at > SAVE_EVERY_SECONDS]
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


class BestCheckpoint(Checkpoint):
    state_key = "Checkpoints"  # as in format 1

    def __init__(self, path: Path, monitor: Monitor, keep_last: bool) -> None:
        self.path, self._monitor, self.keep_last = path, monitor, keep_last
        self.score, self.step = -math.inf, 0

    def state_dict(self) -> dict[str, Any]:
        return {"best_score": self.score, "best_step": self.step}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.score, self.step = state_dict["best_score"], state_dict["best_step"]

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        score = self._monitor.score(trainer)
        if score >= self.score or self.keep_last or self.score == -math.inf:
            self.score, self.step = max(-math.inf, score), trainer.global_step  # and never NaN
            trainer.save_checkpoint(self.path, weights_only=False)


class WholeCheckpointIO(TorchCheckpointIO):
    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        # `save_hyperparameters` would keep a data source, say, which only running code can rebuild.
        for key in checkpoint.keys() & {"hyper_parameters", "datamodule_hyper_parameters"}:
            checkpoint[key] = {k: v for k, v in checkpoint[key].items() if _is_plain(v)}
        write_checkpoint(Path(path), checkpoint)

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return read_checkpoint(Path(path))


def _is_plain(value: object) -> bool:
    if isinstance(value, dict | list | tuple):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, str | int | float | torch.Tensor)
