"""LightningModules that train a Siamese model on couples, or as a classifier."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor
from torch.optim import AdamW, Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau
from torchmetrics.functional.classification import (
    binary_accuracy,
    binary_auroc,
    multiclass_accuracy,
)

from twincaps.data.batches.batch import Batch
from twincaps.errors import UsageError
from twincaps.evaluation.held_out import HeldOut, one_shot_scores
from twincaps.evaluation.scoring import ModelScorer, outcomes, score_trials
from twincaps.evaluation.verification import fit_logistic
from twincaps.models import losses
from twincaps.models.heads import AbsoluteDifference, VectorDifference
from twincaps.models.siamese import Siamese
from twincaps.training.datamodule import Share
from twincaps.training.objectives import Loss, objective_of, on_embeddings
from twincaps.training.schedules import one_cycle

SCORE = "validation/accuracy"

OptimizerFactory = Callable[..., Optimizer]
SchedulerFactory = Callable[..., LRScheduler]
DEFAULT_OPTIMIZER = partial(AdamW, lr=3e-3, weight_decay=0.05)


def make_schedule(scheduler: SchedulerFactory, optimizer: Optimizer, steps: int) -> LRScheduler:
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


class _Module(LightningModule):
    """The schedule, and a validation in which each image counts once on any number of ranks."""

    def __init__(
        self,
        model: Siamese | Mapping[str, Any],
        optimizer: OptimizerFactory,
        scheduler: SchedulerFactory,
        trust: bool,
    ) -> None:
        super().__init__()
        model = Siamese.from_architecture(model, trust) if isinstance(model, Mapping) else model
        self.model, self.make_optimizer, self.scheduler = model.train(), optimizer, scheduler
        self.validation_metrics: dict[str, float] = {}
        self.saved_arguments: dict[str, Any] = {"model": model.architecture}

    def batch_loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def judge(self, embeddings: Tensor, held_out: HeldOut) -> dict[str, float]:
        raise NotImplementedError

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[self.CHECKPOINT_HYPER_PARAMS_KEY] = self.saved_arguments

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        loss = self.batch_loss(batch)
        rate = torch.tensor(float(self.trainer.optimizers[0].param_groups[0]["lr"]))
        self.log_dict({"train/loss": loss, "train/lr": rate}, batch_size=len(batch.images))
        return loss

    def validation_step(self, share: Share, batch_idx: int) -> None:
        self.validation_metrics = self._judged(share, "validation")

    def test_step(self, share: Share, batch_idx: int) -> None:
        self._judged(share, "test")

    def _judged(self, share: Share, split: str) -> dict[str, float]:
        images, own = share.held_out.images, slice(share.rank, None, share.ranks)
        embeddings = torch.zeros(len(images), self.model.embedding_size, device=self.device)
        embeddings[own] = self.model.embed(images.subset(np.arange(len(images))[own]).chunks(256))
        # Each rank filled its own rows, so the sum is the whole set, the same on every rank.
        embeddings = self.trainer.strategy.reduce(embeddings, reduce_op="sum")
        with torch.autocast(self.device.type, enabled=False):
            found = self.judge(embeddings, share.held_out)
        metrics = {f"{split}/{name}": value for name, value in found.items()}
        self.log_dict(metrics, batch_size=1)
        return metrics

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
        schedule = make_schedule(self.scheduler, optimizer, max(1, steps))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


class SiameseModule(_Module):
    """`loss` is `softmax`, `bce`, `contrastive`, `prototype`, or a function or module of your own.

    `optimizer` makes one from parameter groups, and `scheduler` makes one from the optimiser.
    `trust` lets `load_from_checkpoint` build classes from outside twincaps.
    """

    def __init__(
        self,
        model: Siamese | Mapping[str, Any],
        loss: Loss = "softmax",
        optimizer: OptimizerFactory = DEFAULT_OPTIMIZER,
        scheduler: SchedulerFactory = one_cycle,
        trust: bool = False,
    ) -> None:
        super().__init__(model, optimizer, scheduler, trust)
        self.loss, self._objective = objective_of(loss)
        self.model.classes = []
        if isinstance(loss, str):
            self.saved_arguments["loss"] = loss
        if self._objective is on_embeddings:
            if isinstance(self.model.head, AbsoluteDifference | VectorDifference):
                raise UsageError(
                    "A loss on embeddings leaves the head untrained, and this model's head has to "
                    "be learned. Use a model with a cosine head, or a loss on logits."
                )
            self.model.head.requires_grad_(False)

    def batch_loss(self, batch: Batch) -> Tensor:
        embeddings = self.model(batch.images).unflatten(0, batch.labels.shape)
        return self._objective(self.loss, self.model.head, embeddings, batch)

    def judge(self, embeddings: Tensor, held_out: HeldOut) -> dict[str, float]:
        scorer = ModelScorer(self.model, [embeddings])
        scores = one_shot_scores(scorer, held_out.verification)
        scale, offset = fit_logistic(scores)
        probabilities = torch.from_numpy(scale * scores + offset).sigmoid()
        similar = torch.tensor([1, 0]).expand(probabilities.shape)
        return {
            "accuracy": float(outcomes(score_trials(scorer, held_out.within)).mean()),
            "verification": float(binary_accuracy(probabilities, similar)),
            "auroc": float(binary_auroc(probabilities.flatten(), similar.flatten())),
        }


class ClassifierModule(_Module):
    """One output capsule for each class, with the margin loss. Length is confidence."""

    def __init__(
        self,
        model: Siamese | Mapping[str, Any],
        classes: list[str],
        optimizer: OptimizerFactory = DEFAULT_OPTIMIZER,
        scheduler: SchedulerFactory = one_cycle,
        trust: bool = False,
    ) -> None:
        super().__init__(model, optimizer, scheduler, trust)
        if self.model.embedding_size != 16 * len(classes):
            raise UsageError(
                f"The margin loss needs a 16-number capsule for each of {len(classes)} classes, "
                f"but the encoder gives {self.model.embedding_size} numbers. "
                f"Use model=stacked model.encoder.capsules={len(classes)}."
            )
        self.model.classes = self.saved_arguments["classes"] = classes
        self.model.head.requires_grad_(False)

    def batch_loss(self, batch: Batch) -> Tensor:
        return losses.margin(
            self.model.confidences(self.model(batch.images)), batch.labels.flatten()
        )

    def judge(self, embeddings: Tensor, held_out: HeldOut) -> dict[str, float]:
        classes = self.model.classes
        truth = torch.tensor(np.searchsorted(np.array(classes, object), held_out.images.classes))
        guesses = self.model.confidences(embeddings).argmax(1).cpu()
        accuracy = multiclass_accuracy(guesses, truth, len(classes), average="micro")
        return {"accuracy": float(accuracy)}
