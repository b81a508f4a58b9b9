"""Find the symbols of an alphabet table, among its rules, its captions and its title.

Lengths are in sizes of the chart's usual symbol.
"""

from itertools import pairwise

import numpy as np
from PIL import Image
from scipy import ndimage

from twincaps.images.planes import Mask
from twincaps.pages.cutout import Cutout, cut_out
from twincaps.pages.lines import MIN_HEIGHT
from twincaps.pages.marks import Mark, find_marks, side_by_side, usual
from twincaps.pages.scan import scan

SMALL = 0.55  # a caption's letter is lower, and so is a dot or an accent
ACCENT_GAP, MAX_INNER_GAP, MAX_SIZE = 0.4, 0.6, 4
MIN_TITLE_MARKS, MIN_TITLE_WIDTH = 5, 3


def cut_chart(picture: Image.Image) -> list[list[Cutout]]:
    """Its rows from the top, each from the left."""
    scanned = scan(picture)
    found = find_marks(scanned.strength, has_cells=True)
    if not found.marks or (size := _usual_size(found.marks)) < MIN_HEIGHT:
        return []
    marks = [mark for mark in found.marks if _size(mark) < MAX_SIZE * size]
    rows = [_without_side_captions(row, size) for row in _rows(marks, size)]
    gap = _least_gap(rows, size)
    cutouts = []
    for row in rows:
        cells = _cells(row, found.upright_rules)
        is_ruled = len(cells) > 1 and len(cells) >= len(side_by_side(row, MAX_INNER_GAP * size))
        groups = cells if is_ruled else [g for cell in cells for g in side_by_side(cell, gap)]
        if groups and not any(_is_title(group, size) for group in groups):
            symbols = [Mark.joined(group) for group in groups]
            middle = float(np.median([symbol.centre[1] for symbol in symbols]))
            cutouts.append([cut_out(symbol, scanned, middle, size) for symbol in symbols])
    return cutouts


def _size(mark: Mark) -> int:
    return max(mark.width, mark.height)


def _usual_size(marks: list[Mark]) -> float:
    """Captions have more marks than the symbols, and may have more ink, so size counts again."""
    sizes = np.array([_size(mark) for mark in marks])
    weights = sizes.astype(float) * [mark.height for mark in marks] * [mark.area for mark in marks]
    second = np.sort(weights)[-min(len(marks), 4)]  # lest one ornament outweigh them all
    return usual(sizes, weights.clip(max=second), 0.4)


def _rows(marks: list[Mark], size: float) -> list[list[Mark]]:
    """A low band of marks is captions, unless it is a few accents close to a row."""
    is_inked = np.zeros(max(mark.bottom for mark in marks), dtype=bool)
    for mark in marks:
        is_inked[mark.top : mark.bottom] = True
    numbers, count = ndimage.label(is_inked)
    bands: list[list[Mark]] = [[] for _ in range(count)]
    for mark in marks:
        bands[numbers[mark.top] - 1].append(mark)
    rows = [
        band for band in bands if max(map(_height_of_stack, side_by_side(band, 0))) > SMALL * size
    ]
    spans = [Mark.joined(row) for row in rows]
    counts = [len(side_by_side(row, ACCENT_GAP * size)) for row in rows]
    for band in (band for band in bands if rows and band not in rows):
        own = Mark.joined(band)
        gaps = [max(own.top - span.bottom, span.top - own.bottom) for span in spans]
        nearest = int(np.argmin(gaps))
        are_few = len(side_by_side(band, ACCENT_GAP * size)) < 0.7 * counts[nearest]
        if gaps[nearest] < ACCENT_GAP * size and (are_few or all(map(_is_dot, band))):
            rows[nearest] += band
    return rows


def _height_of_stack(marks: list[Mark]) -> int:
    return max(mark.bottom for mark in marks) - min(mark.top for mark in marks)


def _is_dot(mark: Mark) -> bool:
    return mark.area > 0.65 * _size(mark) ** 2


def _without_side_captions(row: list[Mark], size: float) -> list[Mark]:
    """Small writing that stands clear of the symbols, if most of them have some."""
    groups = side_by_side(row, ACCENT_GAP * size / 2)
    small = [
        g
        for g in groups
        if max(_height_of_stack(g), *map(_size, g)) < SMALL * size and not all(map(_is_dot, g))
    ]
    if len(small) < max(2, 0.7 * (len(groups) - len(small))):
        return row
    return [mark for group in groups if group not in small for mark in group]


def _least_gap(rows: list[list[Mark]], size: float) -> float:
    """Between two symbols: well under the usual one, which most are near."""
    gaps = [
        min(mark.left for mark in after) - max(mark.right for mark in before)
        for row in rows
        for before, after in pairwise(side_by_side(row, 1))
    ]
    return min(MAX_INNER_GAP * size, 0.5 * usual(gaps, gaps)) if gaps else 1


def _cells(row: list[Mark], upright_rules: Mask) -> list[list[Mark]]:
    if not row:
        return []
    whole = Mark.joined(row)
    numbers = np.cumsum(upright_rules[whole.top : whole.bottom].mean(0) > 0.3)
    cells: dict[int, list[Mark]] = {}
    for mark in sorted(row, key=lambda mark: mark.centre):
        cells.setdefault(numbers[int(mark.centre[0])], []).append(mark)
    return list(cells.values())


def _is_title(group: list[Mark], size: float) -> bool:
    return len(group) >= MIN_TITLE_MARKS and Mark.joined(group).width > MIN_TITLE_WIDTH * size
