"""A Siamese model: an encoder, a head, and what is needed to use them."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from enum import StrEnum
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from twincaps.errors import TwincapsError, UsageError
from twincaps.images.preparation import Pixels, Preparation
from twincaps.models.blueprint import BUILT_IN, Blueprint, blueprint_of, build, named_files
from twincaps.models.calibration import Calibration
from twincaps.models.layers.capsules import lengths
from twincaps.models.layers.convolutions import output_shape

EMBEDDING_BATCH = 64
COUPLES_AT_ONCE = 512  # few enough for local matching to stay in the processor's cache
NUMBERS_AT_ONCE_ON_A_GPU = 2**25  # 128 MB of embeddings


class Pooling(StrEnum):
    NEAREST = "nearest"
    MEAN = "mean"  # of the probabilities, as the first release's files have it


class Siamese(nn.Module):
    """`encoder` and `head` are modules, or blueprints from which the model file rebuilds them.

    `classes` names the output capsules of a model that was trained as a classifier.
    `pooling` says how a user's references of one class make its score.
    """

    def __init__(
        self,
        name: str,
        preparation: Preparation,
        encoder: Blueprint | nn.Module,
        head: Blueprint | nn.Module,
        default_loss: str = "softmax",
        trust: bool = True,
    ) -> None:
        super().__init__()
        self.name, self.preparation, self.default_loss = name, preparation, default_loss
        self.calibration = Calibration()
        self.classes: list[str] = []
        self.pooling = Pooling.NEAREST
        channels, height, width = preparation.shape
        self.encoder = build(encoder, trust, channels=channels, height=height, width=width)
        self.embedding_size = output_shape(self.encoder, *preparation.shape).numel()
        grid = getattr(self.encoder, "cell_grid", (0, 0, 0))
        self.head = build(head, trust, embedding_size=self.embedding_size, cell_grid=grid)
        self.blueprints = {
            "encoder": blueprint_of(encoder, self.encoder),
            "head": blueprint_of(head, self.head),
        }
        self.files = {part: named_files(own) for part, own in self.blueprints.items()}
        for layer in self.encoder.modules() if isinstance(encoder, Mapping) else []:
            if isinstance(layer, nn.Conv2d):
                # `to` would leave a one-channel kernel's strides, and so its output, as they are.
                layout = torch.empty_like(layer.weight, memory_format=torch.channels_last)
                layer.weight.data = layout.copy_(layer.weight.data)

    @classmethod
    def from_architecture(cls, architecture: Mapping[str, Any], trust: bool) -> "Siamese":
        return cls(
            str(architecture["name"]),
            Preparation(**architecture["preparation"]),
            architecture["encoder"],
            architecture["head"],
            str(architecture["default_loss"]),
            trust,
        )

    @property
    def architecture(self) -> dict[str, Any]:
        """In plain values."""
        return {
            "name": self.name,
            **self.blueprints,
            "default_loss": self.default_loss,
            "preparation": asdict(self.preparation),
        }

    @property
    def needs_trust(self) -> bool:
        return any(own["_target_"] not in BUILT_IN for own in self.blueprints.values())

    def forward(self, images: Tensor, others: Tensor | None = None) -> Tensor:
        """(batch, channels, height, width) in [0, 1] -> embeddings (batch, embedding_size).

        With `others` of the same shape -> the logit that each couple is similar: (batch,).
        """
        if others is None:
            return self.encoder(images).flatten(1)
        if images.shape != others.shape:
            raise UsageError(
                f"The two sides have the shapes {tuple(images.shape)} and {tuple(others.shape)}. "
                "Give as many left images as right ones, all of one size."
            )
        left, right = self(torch.cat([images, others]))[:, None].chunk(2)
        return self.calibration.scores(self.head(left, right).flatten().float())

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    @property
    def couples_at_once(self) -> int:
        """The host waits after each block, and on a shared GPU it waits for the other jobs too."""
        if self.device.type == "cpu":
            return COUPLES_AT_ONCE
        widest = max(self.embedding_size, 1024)  # a head's layers may be wider than its input
        return max(COUPLES_AT_ONCE, NUMBERS_AT_ONCE_ON_A_GPU // widest)

    def as_input(self, pixels: Pixels) -> Tensor:
        return torch.tensor(pixels, device=self.device) / 255

    @torch.no_grad()
    def embed(self, chunks: Iterable[Pixels]) -> Tensor:
        embeddings = [torch.empty(0, self.embedding_size, device=self.device)]
        for chunk in chunks:
            for pixels in np.split(chunk, range(EMBEDDING_BATCH, len(chunk), EMBEDDING_BATCH)):
                if len(pixels):
                    embeddings.append(self(self.as_input(pixels)).float())
        return torch.cat(embeddings)

    @torch.no_grad()
    def scores(self, left: Tensor, right: Tensor) -> Tensor:
        """Calibrated logits (..., left, right), worked out in blocks of bounded size."""
        couples = self.couples_at_once
        columns = min(right.shape[-2], couples // max(1, min(8, left.shape[-2])))
        rows = max(1, couples // columns)
        logits = torch.cat(
            [
                torch.cat([self.head(ours, theirs) for theirs in right.split(columns, -2)], -1)
                for ours in left.split(rows, -2)
            ],
            -2,
        )
        if not logits.isfinite().all():
            raise TwincapsError(
                "The model's scores are NaN or infinite. Train it again with a lower "
                "model.optimizer.lr."
            )
        return self.calibration.scores(logits.float())

    @property
    def compares_with_prototypes(self) -> bool:
        """Whether its head takes the mean of several shots' embeddings."""
        return getattr(self.head, "compares_with_prototypes", False)

    def pooled(self, scores: Tensor) -> Tensor:
        """A class's score in a trial, from those of its shots: (..., shots) -> (...)."""
        if getattr(self.head, "attends_to_shots", False):
            return (scores / self.calibration.scale).logsumexp(-1)  # as sharp as it was trained
        return mean_probability(scores)

    def confidences(self, embeddings: Tensor) -> Tensor:
        """A classifier's confidence in each of `classes`: its capsules' lengths."""
        return lengths(embeddings.unflatten(-1, (len(self.classes), -1)))


def mean_probability(scores: Tensor) -> Tensor:
    """Its logit, over the last axis."""
    if scores.shape[-1] == 1:
        return scores[..., 0]
    return logsigmoid(scores).logsumexp(-1) - logsigmoid(-scores).logsumexp(-1)


def class_scores(scores: Tensor, classes: Tensor, count: int) -> Tensor:
    """The logit of the mean probability over each class's references.

    `classes` gives the class of each score on the last axis: (..., references) -> (..., count).
    """
    exact = scores.double().clamp(-700, 700)  # beyond which a probability underflows
    empty = exact.new_zeros(*scores.shape[:-1], count)
    same, other = (empty.index_add(-1, classes, side.sigmoid()) for side in (exact, -exact))
    return same.log() - other.log()
