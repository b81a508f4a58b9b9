"""LightningModules that train a Siamese model on couples, or as a classifier."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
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
from twincaps.training.datamodule import CouplesDataModule
from twincaps.training.loaders import Share
from twincaps.training.objectives import (
    Loss,
    Miner,
    keeps_classes,
    mined,
    needs_groups,
    objective_of,
    on_couples,
    on_embeddings,
)
from twincaps.training.scheduled import (
    DEFAULT_OPTIMIZER,
    OptimizerFactory,
    ScheduledModule,
    SchedulerFactory,
    name_of,
    not_stored,
)
from twincaps.training.schedules import one_cycle

CoupleBatch = Batch | Sequence[Tensor]  # ours, or a DataLoader's (left, right, target)


class _Module(ScheduledModule):
    """In its validation, each image counts once on any number of ranks."""

    model: Siamese
    keeps_classes = False  # whether its loss knows the data's classes by their numbers

    def __init__(
        self,
        model: Siamese | Mapping[str, Any],
        optimizer: OptimizerFactory,
        scheduler: SchedulerFactory,
        trust: bool,
    ) -> None:
        model = Siamese.from_architecture(model, trust) if isinstance(model, Mapping) else model
        super().__init__(model, optimizer, scheduler)

    def forward(self, images: Tensor, others: Tensor | None = None) -> Tensor:
        """Embeddings, or with `others`, a logit for each couple."""
        return self.model(images, others)

    def on_fit_start(self) -> None:
        data = getattr(self.trainer, "datamodule", None)
        if self.keeps_classes and isinstance(data, CouplesDataModule):
            if data.new_classes:
                raise UsageError(
                    f"This loss has a weight for each class, and the augmentation's "
                    f"{data.new_classes[0]} makes new classes at every step. Switch that off."
                )
            classes = len(data.images.members)
            if (held := getattr(getattr(self, "loss", None), "num_classes", classes)) < classes:
                raise UsageError(
                    f"The loss has num_classes={held}, for {classes} training classes."
                )

    def judge(self, embeddings: Tensor, held_out: HeldOut) -> dict[str, float]:
        raise NotImplementedError

    def training_step(self, batch: CoupleBatch, batch_idx: int) -> Tensor:
        batch = self._as_batch(batch)
        return self.logged(self.batch_loss(batch), len(batch.images))

    def validation_step(self, batch: Share | CoupleBatch, batch_idx: int) -> None:
        if isinstance(batch, Share):
            self._judged(batch, "validation")
        else:
            self._verified(self._as_batch(batch), "validation")

    def test_step(self, batch: Share | CoupleBatch, batch_idx: int) -> None:
        if isinstance(batch, Share):
            self._judged(batch, "test")
        else:
            self._verified(self._as_batch(batch), "test")

    def predict_step(
        self, batch: Tensor | CoupleBatch, batch_idx: int, dataloader_idx: int = 0
    ) -> Tensor:
        """Logits for couples, and embeddings for images. Targets and labels are passed over."""
        parts = batch.couples() if isinstance(batch, Batch) else batch
        parts = [parts] if isinstance(parts, Tensor) else parts
        return self(*(part for part in parts[:2] if getattr(part, "ndim", 0) == parts[0].ndim))

    def _as_batch(self, batch: CoupleBatch) -> Batch:
        if isinstance(batch, Batch):
            return batch
        if not isinstance(batch, Sequence) or len(batch) != 3:
            raise UsageError("Each item of the DataLoader must be (left, right, target).")
        wanted, left = self.model.preparation.shape, batch[0]
        if left.shape[1:] != wanted or not left.is_floating_point():
            raise UsageError(
                f"The model takes float images of the shape {wanted}, in [0, 1], but these are "
                f"{left.dtype} of {tuple(left.shape[1:])}. `model.preparation(image) / 255` "
                "makes one."
            )
        return Batch.of_couples(*batch)

    def _verified(self, batch: Batch, split: str) -> None:
        left, right, target = batch.couples()
        logits = self(left, right)
        metrics = {
            f"{split}/loss": binary_cross_entropy_with_logits(logits, target),
            f"{split}/verification": ((logits > 0) == target).float().mean(),
        }
        self.log_dict(metrics, batch_size=len(target), sync_dist=True)

    def _judged(self, share: Share, split: str) -> None:
        images, own = share.held_out.images, slice(share.rank, None, share.ranks)
        embeddings = torch.zeros(len(images), self.model.embedding_size, device=self.device)
        embeddings[own] = self.model.embed(images.subset(np.arange(len(images))[own]).chunks(256))
        # Each rank filled its own rows, so the sum is the whole set, the same on every rank.
        embeddings = self.trainer.strategy.reduce(embeddings, reduce_op="sum")
        with torch.autocast(self.device.type, enabled=False):
            found = self.judge(embeddings, share.held_out)
        self.log_dict({f"{split}/{name}": value for name, value in found.items()}, batch_size=1)


class SiameseModule(_Module):
    """`loss` is `softmax`, `bce`, `contrastive`, `prototype`, or a function or module of your own.

    With none, it is `softmax`, or `bce` for couples that stand alone, as a DataLoader's do.
    `optimizer` makes one from parameter groups, and `scheduler` makes one from the optimiser.
    `miner` picks the couples that a loss on embeddings counts.
    `trust` lets `load_from_checkpoint` build classes from outside twincaps.
    """

    def __init__(
        self,
        model: Siamese | Mapping[str, Any],
        loss: Loss | Mapping[str, str] | None = None,
        optimizer: OptimizerFactory = DEFAULT_OPTIMIZER,
        scheduler: SchedulerFactory = one_cycle,
        trust: bool = False,
        miner: Miner | Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(model, optimizer, scheduler, trust)
        if isinstance(loss, Mapping):
            raise not_stored("loss", loss["name"])
        if isinstance(miner, Mapping):
            raise not_stored("miner", miner["name"])
        self.loss, self._objective = objective_of("softmax" if loss is None else loss)
        self._is_default_loss, self._needs_groups = loss is None, needs_groups(loss or "softmax")
        self.model.classes, self.keeps_classes = [], keeps_classes(loss or "softmax")
        self.saved_arguments["loss"] = {"name": name_of(loss)} if callable(loss) else loss
        self.miner = miner
        if miner is not None:
            self.saved_arguments["miner"] = {"name": name_of(miner)}
            if self._objective is not on_embeddings:
                raise UsageError(
                    "A miner picks from embeddings and labels, and this loss takes logits. Use a "
                    "loss of pytorch-metric-learning, such as TripletMarginLoss."
                )
        if self._objective is on_embeddings:
            if isinstance(self.model.head, AbsoluteDifference | VectorDifference):
                raise UsageError(
                    "A loss on embeddings leaves the head untrained, and this model's head has to "
                    "be learned. Use a model with a cosine head, or a loss on logits."
                )
            self.model.head.requires_grad_(False)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        # Earlier releases left a user's loss out, with no word of it.
        saved = checkpoint.get(self.CHECKPOINT_HYPER_PARAMS_KEY)
        if saved and "loss" not in saved and self._is_default_loss:
            raise not_stored("loss", "a loss of your own")

    def batch_loss(self, batch: Batch) -> Tensor:
        embeddings = self.model(batch.images).unflatten(0, batch.labels.shape)
        if batch.is_listed and self._needs_groups:
            if not self._is_default_loss:
                raise UsageError(
                    "This loss ranks each couple against its group's others, and these couples "
                    'stand alone. Use loss="bce", or Dense couples.'
                )
            return on_couples(losses.binary_cross_entropy, self.model.head, embeddings, batch)
        loss = self.loss if self.miner is None else mined(self.loss, self.miner)
        return self._objective(loss, self.model.head, embeddings, batch)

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

    keeps_classes = True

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

    def _as_batch(self, batch: CoupleBatch) -> Batch:
        if not isinstance(batch, Batch):
            raise UsageError("A classifier learns from classes. Give it a CouplesDataModule.")
        return batch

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
