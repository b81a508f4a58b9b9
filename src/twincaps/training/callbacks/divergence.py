"""End a run whose weights are no longer numbers, before they are validated or saved."""

from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from twincaps.errors import TwincapsError
from twincaps.training.callbacks.pacing import may_read_device


class Divergence(Callback):
    """A NaN loss on any rank reaches every rank's weights through the gradient."""

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        if may_read_device(trainer):
            _check(module)

    def on_save_checkpoint(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        _check(module)


def _check(module: LightningModule) -> None:
    sums = torch.stack([parameter.detach().sum() for parameter in module.parameters()])
    if not sums.isfinite().all():
        raise TwincapsError(
            f"The loss went to NaN by step {module.global_step}. Train again with a lower "
            "model.optimizer.lr, or with trainer.precision=32-true."
        )
