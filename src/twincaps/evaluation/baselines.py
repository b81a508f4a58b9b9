"""Scorers that learn nothing. They see the raw frames, as in Lake et al. (2015)."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch import Tensor

from twincaps.data.cache import identity, kept_array, prepared
from twincaps.data.image_set import ImageSet, Indices
from twincaps.images.preparation import Preparation

RAW_FRAME = Preparation("raw", 105, 105)
VERSION = 1  # of the kept scores
INK_LEVEL = 128
NOWHERE = 10_000


def among(wanted: Collection[str], preparation: Preparation) -> list[str]:
    """A photograph has no ink to take distances between."""
    names = ("chance", "pixels", *["hausdorff"] * (preparation.kind != "photo"))
    return [name for name in names if name in wanted]


@dataclass(frozen=True)
class Baseline:
    """Its scores depend on no model, so they are kept for each set of pictures and trials."""

    name: str
    images: ImageSet
    preparation: Preparation
    drawings: Preparation = RAW_FRAME  # photographs stay as they are

    takes_all_trials = True

    def __call__(self, queries: Tensor, references: Tensor) -> Tensor:
        if self.name == "chance":
            return torch.zeros(references.shape)
        asked, given = queries.numpy(), references.numpy()
        trials = hashlib.sha256(asked.tobytes() + given.tobytes()).hexdigest()
        key = [self.name, VERSION, repr(self._frame), identity(self.images), trials]
        distances = pixel_distances if self.name == "pixels" else hausdorff_distances
        found, _ = kept_array(
            key, given.shape, np.float32, lambda _: distances(self._raw, asked, given)
        )
        return -torch.tensor(found)

    @property
    def _frame(self) -> Preparation:
        return self.preparation if self.preparation.kind == "photo" else self.drawings

    @cached_property
    def _raw(self) -> ImageSet:
        is_raw = self._frame == self.preparation
        return self.images if is_raw else prepared(self.images, self._frame)[0]


def pixel_distances(images: ImageSet, queries: Indices, references: Indices) -> np.ndarray:
    """Squared, as |a|² + |b|² − 2ab. It is all whole numbers, so equal distances tie exactly."""
    pixels = images.pixels().reshape(len(images), -1)
    squares = np.array([np.square(row, dtype=np.uint16).sum(dtype=float) for row in pixels])
    distances = squares[queries, None] + squares[references]
    for query, theirs, found in zip(queries, references, distances, strict=True):
        inked = np.flatnonzero(pixels[query] > 0)  # the rest adds nothing to a product
        found -= 2 * (pixels[theirs].take(inked, 1).astype(float) @ pixels[query, inked])
    return (distances / 255**2).astype(np.float32)


def hausdorff_distances(images: ImageSet, queries: Indices, references: Indices) -> np.ndarray:
    """Dubuisson and Jain's modified distance, between ink coordinates centred on their mean."""

    @lru_cache(4096)
    def ink(index: int) -> _Ink:
        return _Ink(images.pixels(slice(index, index + 1))[0].max(0))

    def distance(one: _Ink, other: _Ink) -> float:
        return max(one.mean_distance_to(other), other.mean_distance_to(one))

    rows = zip(queries.tolist(), references.tolist(), strict=True)
    return np.array([[distance(ink(q), ink(r)) for r in row] for q, row in rows], np.float32)


class _Ink:
    """A point's nearest ink is the nearest of each row's nearest, and those are looked up."""

    def __init__(self, picture: np.ndarray) -> None:
        inked = picture >= min(INK_LEVEL, picture.max())
        ys, xs = np.nonzero(inked)
        self.centre = ys.mean(), xs.mean()
        self.rows, self.row_of = np.unique(ys, return_inverse=True)
        self.columns, self.column_of = np.unique(xs, return_inverse=True)
        # For each gap between its columns, and each row: the ink just before and just after it.
        inked = np.pad(inked[self.rows][:, self.columns].T, ((1, 1), (0, 0)))
        places = np.pad(self.columns, 1).astype(np.int16)[:, None]
        self.before = np.maximum.accumulate(np.where(inked, places, -NOWHERE)[:-1])
        self.after = np.minimum.accumulate(np.where(inked, places, NOWHERE)[:0:-1])[::-1]

    def mean_distance_to(self, other: "_Ink") -> float:
        ys = self.rows + (other.centre[0] - self.centre[0])
        xs = self.columns + (other.centre[1] - self.centre[1])
        gaps = other.columns.searchsorted(xs)
        across = np.minimum(xs[:, None] - other.before[gaps], other.after[gaps] - xs[:, None])
        down = ys - other.rows[:, None]
        squared = np.square(across.T, dtype=np.float32).take(self.column_of, 1)
        squared += np.square(down, dtype=np.float32).take(self.row_of, 1)
        return float(np.sqrt(squared.min(0)).mean(dtype=float))
