"""Scorers that learn nothing. They see the raw frames, as in Lake et al. (2015)."""

from functools import cache

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from twincaps.data.image_set import ImageSet
from twincaps.evaluation.scoring import Scorer

INK_LEVEL = 128


def chance(queries: Tensor, references: Tensor) -> Tensor:
    return torch.zeros(references.shape)


def nearest_pixels(images: ImageSet) -> Scorer:
    pixels = torch.tensor(images.pixels()).flatten(1)

    def score(queries: Tensor, references: Tensor) -> Tensor:
        # Whole numbers, so that equal distances tie exactly.
        differences = pixels[references].int().sub_(pixels[queries, None])
        return -differences.square_().sum(-1).double().div(255**2).float()

    return score


def modified_hausdorff(images: ImageSet) -> Scorer:
    """Dubuisson and Jain's distance, between ink coordinates centred on their mean."""

    @cache
    def ink(index: int) -> KDTree:
        picture = images.pixels(slice(index, index + 1))[0].max(0)
        points = np.argwhere(picture >= min(INK_LEVEL, picture.max()))
        return KDTree(points - points.mean(0))

    def distance(one: KDTree, other: KDTree) -> float:
        return float(max(one.query(other.data)[0].mean(), other.query(one.data)[0].mean()))

    def score(queries: Tensor, references: Tensor) -> Tensor:
        rows = zip(queries.tolist(), references.tolist(), strict=True)
        return -torch.tensor([[distance(ink(q), ink(r)) for r in row] for q, row in rows])

    return score
