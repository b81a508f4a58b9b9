"""Say how far training has got."""

import time
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from twincaps.progress import log, progress_bar
from twincaps.training.callbacks.pacing import may_read_device
from twincaps.training.scheduled import SCORE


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
        if may_read_device(trainer):
            self._bar.set_postfix_str(f"loss {float(outputs['loss']):.3f}", refresh=False)
        self._bar.update()

    def on_validation_start(self, trainer: Trainer, module: LightningModule) -> None:
        if module.device.type == "cuda":
            torch.cuda.synchronize(module.device)
        self.seconds, self._since = self.state_dict()["seconds"], None
        if not trainer.sanity_checking:
            self._bar.clear()

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        score = module.validation_metrics[SCORE]  # type: ignore[index]
        log.info("Step %d: validation accuracy %.1f%%", trainer.global_step, 100 * score)

    def on_train_end(self, *_: Any) -> None:
        self._bar.close()
