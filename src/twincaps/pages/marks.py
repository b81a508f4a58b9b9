"""The connected marks of a page, less its rules and its dust."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from twincaps.errors import ImageError
from twincaps.images.planes import NEIGHBOURS, Mask, Plane

Coordinates = NDArray[np.intp]

MAX_MARKS = 20_000
INKED, CORE = 0.6, 0.72  # the strength of a mark's every pixel, and of its strongest
DUST = 0.35  # of a square with the pen's side
RULE_IN_PENS, RULE_OF_PAGE = 50, 0.2  # a rule is longer than both
CELL_IN_PENS = 15


@dataclass(frozen=True, eq=False)
class Mark:
    """Some pixels of a scan: a connected mark, a piece of one, or several together."""

    rows: Coordinates
    columns: Coordinates

    @classmethod
    def joined(cls, marks: Sequence["Mark"]) -> "Mark":
        rows, columns = ([mark.rows for mark in marks], [mark.columns for mark in marks])
        return marks[0] if len(marks) == 1 else cls(np.concatenate(rows), np.concatenate(columns))

    def part(self, chosen: Mask) -> "Mark":
        return Mark(self.rows[chosen], self.columns[chosen])

    @cached_property
    def left(self) -> int:
        return int(self.columns.min())

    @cached_property
    def right(self) -> int:
        return int(self.columns.max()) + 1

    @cached_property
    def top(self) -> int:
        return int(self.rows.min())

    @cached_property
    def bottom(self) -> int:
        return int(self.rows.max()) + 1

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return len(self.rows)

    @property
    def centre(self) -> tuple[float, float]:
        """Of its box: x and y."""
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def coverage(self, strength: Plane) -> Plane:
        """Its ink with its soft fringe and its hairlines, and a pixel of margin."""
        own = np.zeros((self.height + 2, self.width + 2), dtype=bool)
        own[self.rows - self.top + 1, self.columns - self.left + 1] = True
        rows = np.arange(self.top - 1, self.bottom + 1).clip(0, len(strength) - 1)
        columns = np.arange(self.left - 1, self.right + 1).clip(0, strength.shape[1] - 1)
        around = strength[rows[:, None], columns]
        others = (around > INKED) & ~own
        kept = ~others & (ndimage.maximum_filter(own, 3) | ~ndimage.maximum_filter(others, 3))
        return np.asarray((2 * around - 0.5).clip(0, 1) * kept, np.float32)


@dataclass(frozen=True)
class Marks:
    marks: list[Mark]
    pen: float
    upright_rules: Mask


def find_marks(strength: Plane, has_cells: bool = False) -> Marks:
    inked = strength > INKED
    if not inked.any():
        return Marks([], 1, inked)
    ruled_pen = _pen(inked)
    length = int(max(RULE_IN_PENS * ruled_pen, RULE_OF_PAGE * max(inked.shape)))
    across, upright = _rules(inked, length), _rules(inked.T, length).T
    if has_cells:  # a side of a lone cell is short, but it joins the table
        side = int(CELL_IN_PENS * ruled_pen)
        shorter = _rules(inked, side), _rules(inked.T, side).T
        lattice = ndimage.maximum_filter(shorter[0] | shorter[1], 7)
        joined = ndimage.binary_propagation((across | upright) & lattice, mask=lattice)
        across, upright = across | (shorter[0] & joined), upright | (shorter[1] & joined)
    inked &= ~(across | upright)
    pen = _pen(inked)
    labels, count = ndimage.label(inked, NEIGHBOURS)
    areas = np.bincount(labels[inked], minlength=count + 1)
    kept = areas > DUST * pen**2
    kept &= np.bincount(labels[inked & (strength > CORE)], minlength=count + 1) > 0
    for turned in ((labels, across), (labels.T, upright.T)):
        kept &= ~_are_crumbs(*turned, areas, pen)
    if kept.sum() > MAX_MARKS:
        raise ImageError(
            f"it has {kept.sum():,} marks, over the limit of {MAX_MARKS:,}. If it is writing, cut "
            "it into smaller pages"
        )
    found = ndimage.value_indices(labels * kept[labels], ignore_value=0)
    return Marks([Mark(*pixels) for pixels in found.values()], pen, upright)


def side_by_side(marks: Sequence[Mark], least_gap: float) -> list[list[Mark]]:
    """From the left: marks stay together if one stands over the other, or nearer than that."""
    groups: list[list[Mark]] = []
    left = right = 0
    for mark in sorted(marks, key=lambda mark: mark.left):
        overlap = min(right, mark.right) - mark.left
        is_over = overlap > min(mark.width, right - left) / 2
        if groups and (is_over or (least_gap > 0 and -overlap < least_gap)):
            groups[-1].append(mark)
            right = max(right, mark.right)
        else:
            groups.append([mark])
            left, right = mark.left, mark.right
    return groups


def usual(values: ArrayLike, weights: ArrayLike, share: float = 0.5) -> float:
    """The quantile in which each value counts by its weight, so that dots hardly count."""
    return float(
        np.quantile(np.asarray(values), share, weights=np.asarray(weights), method="inverted_cdf")
    )


def _pen(inked: Mask) -> float:
    """A stroke's area over its length, which is a quarter of its outline's steps times π/2."""
    steps = sum(np.count_nonzero(own[1:] != own[:-1]) for own in (inked, inked.T))
    return max(1.0, 8 / np.pi * np.count_nonzero(inked) / max(1, steps))


def _are_crumbs(labels: np.ndarray, rules: Mask, areas: np.ndarray, pen: float) -> Mask:
    """What is left of rules that run across: frayed edges, ends and crossings."""
    if not rules.any():
        return np.zeros(len(areas), dtype=bool)
    thickness = _pen(rules)
    beside = ndimage.maximum_filter(rules, (int(2 * thickness) + 3, int(RULE_IN_PENS * pen)))
    return np.asarray(np.bincount(labels[beside], minlength=len(areas)) > 0.8 * areas)


def _rules(inked: Mask, length: int) -> Mask:
    """Long lines that run across, but not where a stroke crosses them."""
    if length > inked.shape[1]:
        return np.zeros_like(inked)
    loose = inked.copy()  # a rule may waver, and have small breaks
    loose[1:] |= inked[:-1]
    loose[:-1] |= inked[1:]
    rules = np.zeros_like(inked)
    busy = np.flatnonzero(loose.sum(1) >= 0.9 * length)
    nearly = (
        ndimage.uniform_filter1d(loose[busy].astype(np.float32), length, mode="constant") > 0.98
    )
    rules[busy] = ndimage.maximum_filter1d(nearly, length + length // 10)
    if not rules.any():
        return rules
    # Where a stroke crosses or touches, the ink is thicker than the rule's usual.
    runs = ndimage.label(inked, [[0, 1, 0]] * 3)[0]
    thickness, on_rule = np.bincount(runs[inked], minlength=1), rules & inked
    numbers, count = ndimage.label(rules)
    owners, own = numbers[on_rule], runs[on_rule]
    usuals = np.r_[0, ndimage.median(thickness[own], owners, np.arange(1, count + 1))]
    is_rule = np.zeros(len(thickness), dtype=bool)
    is_rule[own[thickness[own] <= 1.4 * usuals[owners] + 0.7]] = True
    return np.asarray(is_rule[runs])
