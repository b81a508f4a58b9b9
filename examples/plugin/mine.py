"""A loss, a callback and a few-shot classifier from outside twincaps."""

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor, nn


class Hinge(nn.Module):
    """`logits`, and the masks `similar` and `different`, are all (groups, left, right)."""

    def __init__(self, margin: float) -> None:
        super().__init__()
        self.margin = margin

    def forward(self, logits: Tensor, similar: Tensor, different: Tensor) -> Tensor:
        pull, push = (self.margin - logits).relu(), (self.margin + logits).relu()
        return (pull * similar).sum() / similar.sum() + (push * different).sum() / different.sum()


class Records(Callback):
    """Says when validation sets a record. Its state goes into the checkpoint, so it resumes."""

    def __init__(self) -> None:
        self.best = 0.0

    def state_dict(self) -> dict[str, float]:
        return {"best": self.best}

    def load_state_dict(self, state_dict: dict[str, float]) -> None:
        self.best = state_dict["best"]

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        score = float(trainer.callback_metrics["validation/accuracy"])
        if score > self.best:
            self.best = score
            trainer.print(f"A record at step {trainer.global_step}: {score:.1%}")


def nearest_median(references: Tensor, queries: Tensor) -> Tensor:
    """A few-shot classifier. One odd reference hardly moves its class's median."""
    return -torch.cdist(queries, references.median(2).values)
