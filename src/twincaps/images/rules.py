"""Ruled lines: find those that cross a whole picture, measure any, and rub them out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from twincaps.images.planes import Mask, Plane

MAX_SLOPE = 0.2
SAMPLES = 48  # along each line that is tried
DOWN = np.array([[0, 1, 0]] * 3, dtype=bool)


@dataclass(frozen=True)
class Rule:
    """`band` covers it. If it is `upright`, the band is of the transposed picture."""

    upright: bool
    band: Mask
    contrast: float
    width: float

    @property
    def length(self) -> int:
        return int(self.band.shape[1])

    @property
    def clearance(self) -> int:
        """What is this wide is more than the line."""
        return round(self.width + 1.9)

    def turned(self, plane: np.ndarray) -> np.ndarray:
        return plane.T if self.upright else plane


def find_rules(contrast: Plane, marked: Mask, paper: Mask, share: float, gap: float) -> list[Rule]:
    """Those that are marked along `share` of the paper, if gaps of `gap` of it are bridged."""
    return [
        *rules_along(_bands(marked, paper, share, gap), contrast, marked),
        *rules_along(_bands(marked.T, paper.T, share, gap), contrast.T, marked.T, upright=True),
    ]


def rubbed_out(contrast: Plane, lines: list[Rule]) -> Plane:
    """A stroke that crosses a line, or runs along it, is wider or darker there, and stays."""
    rest = contrast.copy()
    for line in lines:
        rows = np.flatnonzero(line.band.any(1))
        near = slice(max(0, rows[0] - line.clearance), rows[-1] + line.clearance + 1)
        strip, band = line.turned(rest)[near], line.band[near]
        wider = ndimage.grey_opening(strip, (line.clearance, 1), mode="constant")
        kept = np.where(strip > 1.6 * line.contrast, strip, wider * (wider > line.contrast / 4))
        strip[band] = kept[band]
    return rest


def rules_along(
    along: Mask, contrast: Plane, marked: Mask, upright: bool = False
) -> Iterator[Rule]:
    """One for each connected band that runs across."""
    bands, count = ndimage.label(along)
    if not count:
        return
    runs = ndimage.label(marked, DOWN)[0]
    sums = np.bincount(runs[marked], contrast[marked])
    peaks = np.zeros(len(sums))
    np.maximum.at(peaks, runs[marked], contrast[marked])
    for band in (bands == number for number in range(1, count + 1)):
        # The band's usual cross-section, which a stroke along it must not widen.
        if len(own := np.unique(runs[band & marked])):
            width = np.quantile(sums[own] / peaks[own], 0.3)
            yield Rule(upright, band, float(np.median(peaks[own])), float(width))


def _bands(marked: Mask, paper: Mask, share: float, gap: float) -> Mask:
    height, width = marked.shape
    steps = int(MAX_SLOPE * width / 2)
    slopes = np.arange(-steps, steps + 1) * 2 / width  # each moves a line's ends by a pixel
    drops = np.rint(slopes[:, None] * (np.arange(width) - width / 2)).astype(int) + steps + 1
    padding = ((2 * steps + 2,) * 2, (0, 0))
    near = ndimage.maximum_filter(marked, (3, 1 + int(gap * width))) & paper
    columns = np.linspace(0, width - 1, SAMPLES).astype(int)

    def along_each_line(mask: Mask) -> np.ndarray:
        """(slopes, starts)"""
        sampled = np.pad(mask[:, columns], padding).T.copy()
        shifted = sliding_window_view(sampled, height + 2 * steps + 2, axis=1)
        return np.asarray(shifted[np.arange(SAMPLES), drops[:, columns]].sum(1, dtype=np.uint8))

    hits, tries = along_each_line(near), along_each_line(paper)
    whole = hits >= share * tries
    found = whole & (tries > tries.max() / 2)
    # A slanting rule may only cut a corner. It is known by running with the others.
    found |= whole & (tries > 2) & found.any(1, keepdims=True) & (found.sum(1, keepdims=True) > 5)
    bands = np.pad(np.zeros_like(marked), padding)
    slope, start = np.nonzero(found)
    bands[start[:, None] + drops[slope], np.arange(width)] = True
    return np.asarray(ndimage.maximum_filter(bands[padding[0][0] :][:height], (3, 1)))
