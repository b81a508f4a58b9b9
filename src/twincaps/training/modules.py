"""LightningModules that train a Siamese model on couples, or as a classifier."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor
from torch.optim import AdamW, Optimizer
from torch.optim.lr_scheduler import LambdaLR
from torchmetrics.functional.classification import (
    binary_accuracy,
    binary_auroc,
    multiclass_accuracy,
)

from twincaps.data.batches.batch import Batch, sides
from twincaps.errors import UsageError
from twincaps.evaluation.held_out import HeldOut, one_shot_scores
from twincaps.evaluation.scoring import model_scorer, outcomes, score_trials
from twincaps.evaluation.verification import fit_logistic
from twincaps.models import losses
from twincaps.models.heads import Head
from twincaps.models.siamese import Siamese

WARM_UP = 0.1
SCORE = "validation/accuracy"

OptimizerFactory = Callable[..., Optimizer]
DEFAULT_OPTIMIZER = partial(AdamW, lr=3e-3, weight_decay=0.05)


def one_cycle(step: int, steps: int) -> float:
    """Up in a straight line for a tenth of the steps, then down to zero."""
    return max(
        0.0, min((step + 1) / (WARM_UP * steps), (steps - step) / ((1 - WARM_UP) * steps), 1.0)
    )


class _Module(LightningModule):
    """The schedule, and a validation in which each image counts once on any number of ranks."""

    def __init__(self, model: Siamese, optimizer: OptimizerFactory) -> None:
        super().__init__()
        self.model, self.make_optimizer = model.train(), optimizer
        self.validation_metrics: dict[str, float] = {}

    def batch_loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def judge(self, embeddings: Tensor) -> dict[str, float]:
        raise NotImplementedError

    @property
    def held_out(self) -> HeldOut:
        validation: HeldOut = self.trainer.datamodule.validation  # type: ignore[attr-defined]
        return validation

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        loss = self.batch_loss(batch)
        self.log("train/loss", loss, prog_bar=True, batch_size=len(batch.images))
        return loss

    def on_validation_epoch_start(self) -> None:
        shape = len(self.held_out.images), self.model.embedding_size
        self._embeddings = torch.zeros(shape, device=self.device)

    def validation_step(self, indices: Tensor, batch_idx: int) -> None:
        self._embeddings[indices] = self.model.embed([self.held_out.images.pixels(indices.numpy())])

    def on_validation_epoch_end(self) -> None:
        # Each rank filled its own rows, so the sum is the whole set, the same on every rank.
        embeddings = self.trainer.strategy.reduce(self._embeddings, reduce_op="sum")
        self.validation_metrics = self.judge(embeddings)
        self.log_dict(self.validation_metrics)

    def configure_optimizers(self) -> Any:
        steps = self.trainer.max_steps
        if steps < 1:
            raise UsageError("Steps are drawn without end, so give the Trainer a max_steps.")
        trained = [p for p in self.parameters() if p.requires_grad]
        optimizer = self.make_optimizer(
            [
                {"params": [p for p in trained if p.ndim > 1]},
                {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0},
            ]
        )
        schedule = LambdaLR(optimizer, lambda step: one_cycle(step, steps))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


class SiameseModule(_Module):
    """`loss` is `softmax`, `bce` or `contrastive`. `optimizer` makes one from parameter groups."""

    def __init__(
        self, model: Siamese, loss: str = "softmax", optimizer: OptimizerFactory = DEFAULT_OPTIMIZER
    ) -> None:
        super().__init__(model, optimizer)
        if loss not in losses.COUPLE_LOSSES:
            raise UsageError(
                f"Unknown loss {loss!r}. Use one of {', '.join(losses.COUPLE_LOSSES)}."
            )
        self.couple_loss = losses.COUPLE_LOSSES[loss]
        model.classes = []

    def batch_loss(self, batch: Batch) -> Tensor:
        left, right = sides(self.model(batch.images).unflatten(0, batch.labels.shape))
        head, similar, different = self.model.head, batch.similar, batch.different
        parts = head.parts(left, right) if isinstance(head, Head) else [head(left, right)]
        return torch.stack(
            [self.couple_loss(part.float(), similar, different) for part in parts]
        ).sum()

    def judge(self, embeddings: Tensor) -> dict[str, float]:
        scorer = model_scorer(self.model, [embeddings])
        scores = one_shot_scores(scorer, self.held_out.verification)
        scale, offset = fit_logistic(scores)
        probabilities = torch.from_numpy(scale * scores + offset).sigmoid()
        similar = torch.tensor([1, 0]).expand(probabilities.shape)
        return {
            SCORE: float(outcomes(score_trials(scorer, self.held_out.within)).mean()),
            "validation/verification": float(binary_accuracy(probabilities, similar)),
            "validation/auroc": float(binary_auroc(probabilities.flatten(), similar.flatten())),
        }


class ClassifierModule(_Module):
    """One output capsule for each class, with the margin loss. Length is confidence."""

    def __init__(
        self, model: Siamese, classes: list[str], optimizer: OptimizerFactory = DEFAULT_OPTIMIZER
    ) -> None:
        super().__init__(model, optimizer)
        if model.embedding_size != 16 * len(classes):
            raise UsageError(
                f"The margin loss needs a 16-number capsule for each of {len(classes)} classes, "
                f"but the encoder gives {model.embedding_size} numbers. "
                f"Use model=stacked model.encoder.capsules={len(classes)}."
            )
        model.classes = classes
        model.head.requires_grad_(False)

    def batch_loss(self, batch: Batch) -> Tensor:
        return losses.margin(
            self.model.confidences(self.model(batch.images)), batch.labels.flatten()
        )

    def judge(self, embeddings: Tensor) -> dict[str, float]:
        classes = self.model.classes
        truth = torch.tensor(
            np.searchsorted(np.array(classes, object), self.held_out.images.classes)
        )
        guesses = self.model.confidences(embeddings).argmax(1).cpu()
        return {SCORE: float(multiclass_accuracy(guesses, truth, len(classes), average="micro"))}
