"""References, as they are held in memory and in a model file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import torch
from torch import Tensor

from twincaps.images.preparation import PLACE_SIZE, Pixels, Places
from twincaps.models.siamese import Siamese

PREFIX = "references."

Meanings = dict[str, str | None]  # a label's text, or None if pages are to leave its class out


@dataclass(frozen=True)
class References:
    """One entry for each image. The pixels let another model embed them again.

    A place is all zeros if the file that it came from kept none.
    """

    labels: list[str]
    names: list[str]
    pixels: Pixels
    places: Places
    embeddings: Tensor
    meanings: Meanings

    @classmethod
    def joined(cls, parts: Sequence["References"]) -> "References":
        return cls(
            [label for part in parts for label in part.labels],
            [name for part in parts for name in part.names],
            np.concatenate([part.pixels for part in parts]),
            np.concatenate([part.places for part in parts]),
            torch.cat([part.embeddings for part in parts]),
            {label: text for part in parts for label, text in part.meanings.items()},
        )

    def without(self, label: str) -> "References":
        return self.taken([index for index, own in enumerate(self.labels) if own != label])

    def taken(self, kept: list[int]) -> "References":
        labels, names = ([each[index] for index in kept] for each in (self.labels, self.names))
        arrays = self.pixels[kept], self.places[kept], self.embeddings[kept]
        left = set(labels)
        meanings = {own: text for own, text in self.meanings.items() if own in left}
        return References(labels, names, *arrays, meanings)

    def renamed(self, new: Mapping[str, str | None]) -> "References":
        """Those whose label gets no new one are left out."""
        kept = self.taken([index for index, own in enumerate(self.labels) if new.get(own)])
        return replace(kept, labels=[str(new[own]) for own in kept.labels], meanings={})

    def stored(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """Their share of a model file's metadata, and of its tensors."""
        tensors = {
            "pixels": torch.tensor(self.pixels),
            "places": torch.tensor(self.places),
            "embeddings": self.embeddings.cpu(),
        }
        names = list(map(_stored_name, self.labels, self.names))
        return (
            {"labels": self.labels, "names": names, "meanings": self.meanings},
            {PREFIX + name: tensor.contiguous() for name, tensor in tensors.items()},
        )

    @classmethod
    def from_stored(
        cls, description: dict[str, Any], tensors: dict[str, Tensor], model: Siamese
    ) -> "References":
        labels, names = ([str(x) for x in description[key]] for key in ("labels", "names"))
        if len(names) != len(labels):
            raise ValueError("its references do not match their labels")
        layouts = {
            PREFIX + "pixels": (torch.uint8, (len(labels), *model.preparation.shape)),
            PREFIX + "places": (torch.int32, (len(labels), PLACE_SIZE)),
            PREFIX + "embeddings": (torch.float32, (len(labels), model.embedding_size)),
        }
        if any(layouts[name] != (own.dtype, own.shape) for name, own in tensors.items()):
            raise ValueError("its references do not match their labels")
        pixels = tensors[PREFIX + "pixels"].numpy()
        places = tensors.get(PREFIX + "places", torch.zeros(len(labels), PLACE_SIZE))
        embeddings = tensors.get(PREFIX + "embeddings")
        return cls(
            labels,
            names,
            pixels,
            np.array(places.numpy(), np.int32),
            model.embed([pixels]) if embeddings is None else embeddings,
            {label: text and str(text) for label, text in description.get("meanings", {}).items()},
        )


def _stored_name(label: str, name: str) -> str:
    """A picture's file, below its class's folder if it has one. No other folder is kept."""
    parts, own = PureWindowsPath(name).parts, tuple(label.split("/"))
    if name == label or not parts:
        return name
    return "/".join(parts[-1 - len(own) :] if parts[-1 - len(own) : -1] == own else parts[-1:])
