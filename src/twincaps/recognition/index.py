"""A model's references, embedded and ready to be ranked. It works on prepared pixels."""

import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn import functional

from twincaps.errors import TwincapsError, UsageError
from twincaps.formats.model_file import References
from twincaps.images.preparation import Pixels, Preparation
from twincaps.models.siamese import Siamese, class_scores
from twincaps.progress import log


class Match(NamedTuple):
    """A class, its score (a logit), and the nearest of its references."""

    label: str
    score: float
    probability: float
    reference: str


@dataclass(frozen=True)
class Prediction:
    """The best class. `known` is false if even its nearest reference is below the threshold."""

    label: str
    score: float
    probability: float
    known: bool
    reference: str
    ranked: list[Match]


class Index:
    """Threads may share it: each reader works on the references as they were when it began."""

    def __init__(self, model: Siamese, references: References | None = None) -> None:
        self.model = model.eval()
        self._lock = threading.RLock()
        # Joined only when they are read, so that adding one at a time takes linear time.
        self._parts = [(References([], [], model.preparation.stacked([])), model.embed([]))]
        if references:
            self.extend(references)

    @property
    def references(self) -> References:
        return self._joined()[0]

    def extend(self, new: References) -> None:
        embeddings = self.model.embed([new.pixels])
        with self._lock:
            self._parts.append((new, embeddings))

    def remove(self, label: str) -> None:
        with self._lock:
            old, embeddings = self._joined()
            if label not in old.labels:
                raise TwincapsError(f"There is no class {label!r}. `labels` lists the classes.")
            kept = [place for place, own in enumerate(old.labels) if own != label]
            labels, names = ([each[place] for place in kept] for each in (old.labels, old.names))
            self._parts = [(References(labels, names, old.pixels[kept]), embeddings[kept])]

    def _joined(self) -> tuple[References, Tensor]:
        with self._lock:
            if len(self._parts) > 1:
                parts, embeddings = zip(*self._parts, strict=True)
                references = References(
                    [label for part in parts for label in part.labels],
                    [name for part in parts for name in part.names],
                    np.concatenate([part.pixels for part in parts]),
                )
                self._parts = [(references, torch.cat(embeddings))]
            return self._parts[0]

    def predict(self, queries: Pixels, top: int | None, false_accept: float) -> list[Prediction]:
        references, embeddings = self._joined()
        labels, names = references.labels, references.names
        if not labels:
            raise TwincapsError("There are no references. Call `add` or `add_folder` first.")
        if top is not None and top < 1:
            raise UsageError(f"top is {top}. Give a whole number from 1 up.")
        threshold = self.model.calibration.threshold(len(labels), false_accept)
        scores = self.model.scores(self.model.embed([queries]), embeddings).cpu()
        classes = np.unique(np.array(labels, dtype=object), return_inverse=True)[1]
        totals = class_scores(scores, torch.from_numpy(classes), int(classes.max()) + 1)
        predictions = []
        for by_reference, by_class in zip(scores.numpy(), totals.numpy(), strict=True):
            descending = np.argsort(-by_reference, kind="stable")
            nearest = descending[np.unique(classes[descending], return_index=True)[1]]
            order = np.argsort(-by_class, kind="stable")[:top]
            ranked = [
                Match(
                    labels[nearest[c]],
                    float(by_class[c]),
                    float(expit(by_class[c])),
                    names[nearest[c]],
                )
                for c in order
            ]
            best, known = ranked[0], bool(by_reference[nearest[order[0]]] > threshold)
            predictions.append(
                Prediction(best.label, best.score, best.probability, known, best.reference, ranked)
            )
        return predictions


def converted(references: References, old: Preparation, new: Preparation) -> References:
    """References that were saved for one model, resampled for another."""
    if old.kind != new.kind or old.height * new.width != new.height * old.width:
        raise TwincapsError(
            f"The references were prepared as `{old.kind}` at {old.height}×{old.width}, and this "
            f"model needs `{new.kind}` at {new.height}×{new.width}. "
            "Enroll the original images with this model."
        )
    if old.version != new.version:
        log.warning(
            "The references were prepared by version %d, and this model has version %d. They will "
            "work, but it is better to enroll the original images with this model.",
            *(old.version, new.version),
        )
    pixels = functional.interpolate(
        torch.tensor(references.pixels), new.shape[1:], mode="bilinear", antialias=True
    )
    return References(references.labels, references.names, pixels.contiguous().numpy())
