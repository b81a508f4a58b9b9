"""Measures of a picture with one channel."""

import math

import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]
Mask = NDArray[np.bool_]
Box = tuple[slice, slice]
Corners = tuple[int, int, int, int]  # left, top, right, bottom

NEIGHBOURS = np.ones((3, 3), dtype=bool)


def moments(ink: Plane) -> tuple[NDArray[np.float64], float]:
    """The centroid (row, column), and the standard deviation along an axis."""
    centre, variance, total = np.zeros(2), 0.0, ink.sum(dtype=np.float64)
    for axis in (0, 1):
        weights = ink.sum(1 - axis, dtype=np.float64) / total
        positions = np.arange(0.5, len(weights))
        centre[axis] = weights @ positions
        variance += weights @ (positions - centre[axis]) ** 2 / 2
    return centre, math.sqrt(variance + 1 / 12)  # a lone pixel has a width too


def pen_width(ink: Plane | Mask) -> float:
    """A stroke's area over its length, which is half of its outline."""
    if ink.dtype == bool:  # a staircase is 4/π as long as its slope, and counting suits whole pages
        steps = sum(np.count_nonzero(own[1:] != own[:-1]) for own in (ink, ink.T))
        return 8 / np.pi * np.count_nonzero(ink) / max(1, steps)
    wide = padded(ink, 3)
    slopes = np.hypot(wide[2:, 1:-1] - wide[:-2, 1:-1], wide[1:-1, 2:] - wide[1:-1, :-2])
    return float(4 * ink.sum() / slopes.sum())


def bounds(ink: Plane | Mask) -> Box:
    rows, columns = np.flatnonzero(ink.any(1)), np.flatnonzero(ink.any(0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def reach(marked: Mask, paper: Mask) -> float:
    """The greater of the shares of the paper's height and width that the marks span."""
    return float(np.divide(marked[bounds(marked)].shape, paper[bounds(paper)].shape).max())


def full_strength(contrast: Plane) -> float:
    """The contrast in the middle of a stroke."""
    return float(quantile(contrast[contrast > contrast.max() / 2], 0.75))


def noise(grey: Plane, lag: int = 1) -> float:
    """The paper's standard deviation, from the median difference of nearby pixels."""
    flat = grey.ravel()
    return float(median(np.abs(flat[lag:] - flat[:-lag]))) if flat.size > lag else 0.0


def edge(plane: np.ndarray, depth: int) -> np.ndarray:
    sides = plane[:depth], plane[-depth:], plane[:, :depth], plane[:, -depth:]
    return np.concatenate([side.ravel() for side in sides])


def widened(plane: np.ndarray, window: int, *axes: int) -> np.ndarray:
    """The largest value in an odd window along each axis. SciPy's filter is slower."""
    for axis in axes:
        margins = [(window // 2 * (own == axis),) * 2 for own in range(plane.ndim)]
        plane, covered = np.pad(plane, margins, "edge").swapaxes(0, axis), 1
        while step := min(covered, window - covered):
            plane, covered = np.maximum(plane[:-step], plane[step:]), covered + step
        plane = plane.swapaxes(0, axis)
    return plane


# These give the results of NumPy's and SciPy's own, which are several times slower on a symbol.


def quantile(values: np.ndarray, share: float) -> np.floating:
    ordered = np.sort(values, axis=None)
    place, beyond = divmod((len(ordered) - 1) * share, 1)
    low, high = ordered[int(place)], ordered[int(place) + (beyond > 0)]
    found: np.floating = (
        low + (high - low) * beyond if beyond < 0.5 else high - (high - low) * (1 - beyond)
    )
    return found


def median(values: np.ndarray) -> np.floating:
    ordered = np.sort(values, axis=None)
    found: np.floating = (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
    return found


def padded(plane: np.ndarray, margin: int) -> np.ndarray:
    height, width = plane.shape
    wide = np.zeros((height + 2 * margin, width + 2 * margin), plane.dtype)
    wide[margin : margin + height, margin : margin + width] = plane
    return wide


def dilated(mask: Mask) -> Mask:
    """With each pixel's eight neighbours."""
    wide = padded(mask, 1)
    rows = wide[:-2] | wide[1:-1] | wide[2:]
    return np.asarray(rows[:, :-2] | rows[:, 1:-1] | rows[:, 2:])
