"""What a recognizer has learnt from unlabelled pictures, in memory and in a model file."""

from collections.abc import Collection
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from twincaps.formats.tensors import stored_weights
from twincaps.models.siamese import Siamese

PREFIX, WEIGHTS = "adaptation.", "encoder."
COLUMNS = ("embeddings", "shares", "hubs")


@dataclass(frozen=True)
class Adaptation:
    """The pictures that joined a class, without their pixels.

    `tuned` embedded them, or the model itself if there is none. `shares` says how sure each label
    is, and `hubs` is each one's hubness, in the head's own units.
    """

    tuned: Siamese | None
    labels: list[str]
    embeddings: Tensor
    shares: Tensor
    hubs: Tensor

    def among(self, labels: Collection[str]) -> "Adaptation":
        kept = [place for place, own in enumerate(self.labels) if own in labels]
        columns: dict[str, Any] = {name: getattr(self, name)[kept] for name in COLUMNS}
        return replace(self, labels=[self.labels[place] for place in kept], **columns)

    def stored(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """Its share of a model file's metadata, and of its tensors."""
        weights = stored_weights(self.tuned.encoder, half=False) if self.tuned else {}
        tensors = {WEIGHTS + name: weight for name, weight in weights.items()}
        tensors |= {name: getattr(self, name).cpu().contiguous() for name in COLUMNS}
        return {"labels": self.labels}, {PREFIX + name: own for name, own in tensors.items()}

    @classmethod
    def from_stored(
        cls, description: dict[str, Any], tensors: dict[str, Tensor], model: Siamese
    ) -> "Adaptation":
        labels, tuned = [str(label) for label in description["labels"]], None
        embeddings, shares, hubs = (tensors.pop(PREFIX + name) for name in COLUMNS)
        if embeddings.shape != (len(labels), model.embedding_size) or not (
            shares.shape == hubs.shape == torch.Size([len(labels)])
        ):
            raise ValueError("its adaptation does not match its labels")
        if tensors:
            tuned = deepcopy(model)
            weights = {name.removeprefix(PREFIX + WEIGHTS): x for name, x in tensors.items()}
            tuned.encoder.load_state_dict(weights)
        return cls(tuned, labels, embeddings, shares, hubs)
