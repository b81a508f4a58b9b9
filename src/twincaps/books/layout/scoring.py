"""How well found lines match a page's true ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

SHARED_LENGTH = 0.7

Boxes = Sequence[Sequence[float]]  # in reading order, in a frame where the lines run across


@dataclass(frozen=True)
class LayoutScore:
    """`order` is the share of consecutive true lines whose matches are consecutive too."""

    f1: float
    order: float

    @classmethod
    def of(cls, found: Boxes, true: Boxes) -> "LayoutScore":
        matches = _matches(np.reshape(found, (-1, 4)), np.reshape(true, (-1, 4)))
        follows = [
            place in matches and matches.get(place + 1) == matches[place] + 1
            for place in range(len(true) - 1)
        ]
        total = len(found) + len(true)
        f1 = 2 * len(matches) / total if total else 1.0
        return cls(f1, float(np.mean(follows)) if follows else f1)

    @classmethod
    def mean(cls, scores: Iterable["LayoutScore"]) -> "LayoutScore":
        return cls(*np.mean([(each.f1, each.order) for each in scores], axis=0).tolist())


def _matches(found: np.ndarray, true: np.ndarray) -> dict[int, int]:
    """For each true line, a found one. They share most of their length, and each other's middle."""
    ours, theirs = found.T[:, None], true.T[:, :, None]
    shared = np.minimum(ours[2], theirs[2]) - np.maximum(ours[0], theirs[0])
    joint = np.maximum(ours[2], theirs[2]) - np.minimum(ours[0], theirs[0])
    apart = np.abs(ours[1] + ours[3] - theirs[1] - theirs[3]) / 2
    reach = np.minimum(ours[3] - ours[1], theirs[3] - theirs[1]) / 2
    fits = (shared >= SHARED_LENGTH * joint) & (apart <= reach)
    rows, columns = linear_sum_assignment(fits * (100 - apart / (reach + 1e-6)), maximize=True)
    return {int(i): int(j) for i, j in zip(rows, columns, strict=True) if fits[i, j]}
