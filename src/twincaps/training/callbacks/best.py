"""Keep the weights that validated best."""

from pathlib import Path
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint

from twincaps.training.scheduled import SCORE


class BestCheckpoint(Checkpoint):
    """With `keep_last`, nothing competes, and the latest counts as the best."""

    state_key = "Checkpoints"  # as in format 1

    def __init__(self, path: Path, keep_last: bool) -> None:
        self.path, self.keep_last = path, keep_last
        self.score, self.step = -1.0, 0

    def state_dict(self) -> dict[str, Any]:
        return {"best_score": self.score, "best_step": self.step}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.score, self.step = state_dict["best_score"], state_dict["best_step"]

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        score = module.validation_metrics[SCORE]  # type: ignore[index]
        if score >= self.score or self.keep_last:
            self.score, self.step = float(score), trainer.global_step
            trainer.save_checkpoint(self.path, weights_only=False)
