"""Find the symbols of an alphabet table, among its rules, its captions and its title.

Lengths are in sizes of the chart's usual symbol.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PIL import Image
from scipy import ndimage

from twincaps.books.binarization import ink_strength
from twincaps.books.components import (
    INKED,
    RULE_IN_PENS,
    Component,
    find_components,
    pen_of,
    rule_pixels,
    side_by_side,
    usual,
)
from twincaps.books.layout.symbols import cut_out
from twincaps.books.lines import grey_page
from twincaps.errors import ImageError
from twincaps.images.planes import Mask, Plane

WORKING_PIXELS = 12_000_000  # a larger picture is read at a half, or a third, of its size
MAX_SKEW, MIN_SKEW = 10.0, 0.25  # degrees
RULE_OF_CHART = 0.2  # a rule is longer than this too
CELL_IN_PENS = 15


SMALL = 0.55  # a caption's letter is lower, and so is a dot or an accent
ACCENT_GAP, MAX_INNER_GAP, MAX_SIZE = 0.4, 0.6, 4
MIN_TITLE_MARKS, MIN_TITLE_WIDTH = 5, 3
MIN_SIZE = 6  # pixels: smaller ones are specks
MANY_SYMBOLS = 8  # in one row or two: more than one symbol has parts


@dataclass(frozen=True)
class ChartInk:
    """Deskewed, and less its rules."""

    strength: Plane
    components: list[Component]
    upright_rules: Mask

    @classmethod
    def of(cls, picture: Image.Image) -> "ChartInk":
        factor = math.ceil(math.sqrt(picture.width * picture.height / WORKING_PIXELS))
        grey = np.asarray(grey_page(picture).reduce(factor), np.float32)
        strength = ink_strength(grey, max(25, max(grey.shape) // 33) | 1)
        if abs(angle := _skew(strength)) >= MIN_SKEW:
            turned = Image.fromarray(strength).rotate(angle, Image.Resampling.BILINEAR, expand=True)
            strength = np.asarray(turned)
        across, upright = _table_rules(strength > INKED)
        return cls(strength, find_components(strength, across, upright)[0], upright)


def _table_rules(inked: Mask) -> tuple[Mask, Mask]:
    """A side of a lone cell is short, but it joins the table."""
    pen = pen_of(inked)
    length = int(max(RULE_IN_PENS * pen, RULE_OF_CHART * max(inked.shape)))
    (across, upright), shorter = (
        (rule_pixels(inked, own), rule_pixels(inked.T, own).T)
        for own in (length, int(CELL_IN_PENS * pen))
    )
    lattice = ndimage.maximum_filter(shorter[0] | shorter[1], 7)
    joined = ndimage.binary_propagation((across | upright) & lattice, mask=lattice)
    return across | (shorter[0] & joined), upright | (shorter[1] & joined)


def _skew(strength: Plane) -> float:
    """The angle along which the ink piles up most sharply (Postl 1986)."""
    rows, columns = np.nonzero(strength > 0.5)
    if not len(rows):
        return 0
    kept = np.random.default_rng(0).integers(len(rows), size=40_000)
    rows, columns = rows[kept], columns[kept]
    step = max(2, np.ptp(columns) / 400)

    def sharpness(angle: float) -> float:
        turned = (rows - columns * math.tan(math.radians(angle))) / step
        counts = np.bincount((turned - turned.min()).astype(int)).astype(float)
        return float(np.square(ndimage.gaussian_filter1d(counts, 1, mode="constant")).sum())

    coarse = max(np.arange(-MAX_SKEW, MAX_SKEW + 0.1, 0.5), key=sharpness)
    best = max(coarse + np.arange(-0.4, 0.41, 0.1), key=sharpness)
    # A few symbols pile up best at some angle by chance.
    return float(best) if sharpness(best) > 1.03 * sharpness(0) else 0


def cut_chart(picture: Image.Image) -> list[list[Image.Image]]:
    """Its rows from the top, each from the left."""
    found = ChartInk.of(picture)
    if not found.components or (size := _usual_size(found.components)) < MIN_SIZE:
        return []
    components = [component for component in found.components if _size(component) < MAX_SIZE * size]
    rows = [_without_side_captions(row, size) for row in _rows(components, size)]
    gap = _least_gap(rows, size)
    cutouts = []
    for row in rows:
        cells = _cells(row, found.upright_rules)
        is_ruled = len(cells) > 1 and len(cells) >= len(side_by_side(row, MAX_INNER_GAP * size))
        groups = cells if is_ruled else [g for cell in cells for g in side_by_side(cell, gap)]
        if groups and not any(_is_title(group, size) for group in groups):
            symbols = [Component.joined(group) for group in groups]
            middle = float(np.median([symbol.centre[1] for symbol in symbols]))
            cutouts.append([cut_out(symbol, found.strength, middle, size) for symbol in symbols])
    return cutouts


def has_many_symbols(picture: Image.Image) -> bool:
    """A quick look at a small copy."""
    small = grey_page(picture).reduce(-(-max(picture.size) // 800))
    with suppress(ImageError):
        components = ChartInk.of(small).components
        if components and (size := _usual_size(components)) >= MIN_SIZE:
            rows = _rows(
                [each for each in components if SMALL < _size(each) / size < MAX_SIZE], size
            )
            return sum(sorted(len(side_by_side(row, 0)) for row in rows)[-2:]) >= MANY_SYMBOLS
    return False


def _size(component: Component) -> int:
    return max(component.width, component.height)


def _usual_size(components: list[Component]) -> float:
    """Captions have more parts than the symbols, and may have more ink, so size counts again."""
    sizes = np.array([_size(component) for component in components])
    weights = (
        sizes.astype(float)
        * [component.height for component in components]
        * [component.area for component in components]
    )
    second = np.sort(weights)[-min(len(components), 4)]  # lest one ornament outweigh them all
    return usual(sizes, weights.clip(max=second), 0.4)


def _rows(components: list[Component], size: float) -> list[list[Component]]:
    """A low band of components is captions, unless it is a few accents close to a row."""
    is_inked = np.zeros(max(component.bottom for component in components), dtype=bool)
    for component in components:
        is_inked[component.top : component.bottom] = True
    numbers, count = ndimage.label(is_inked)
    bands: list[list[Component]] = [[] for _ in range(count)]
    for component in components:
        bands[numbers[component.top] - 1].append(component)
    rows = [
        band for band in bands if max(map(_height_of_stack, side_by_side(band, 0))) > SMALL * size
    ]
    spans = [Component.joined(row) for row in rows]
    counts = [len(side_by_side(row, ACCENT_GAP * size)) for row in rows]
    for band in (band for band in bands if rows and band not in rows):
        own = Component.joined(band)
        gaps = [max(own.top - span.bottom, span.top - own.bottom) for span in spans]
        nearest = int(np.argmin(gaps))
        are_few = len(side_by_side(band, ACCENT_GAP * size)) < 0.7 * counts[nearest]
        if gaps[nearest] < ACCENT_GAP * size and (are_few or all(map(_is_dot, band))):
            rows[nearest] += band
    return rows


def _height_of_stack(components: list[Component]) -> int:
    return max(component.bottom for component in components) - min(
        component.top for component in components
    )


def _is_dot(component: Component) -> bool:
    return component.area > 0.65 * _size(component) ** 2


def _without_side_captions(row: list[Component], size: float) -> list[Component]:
    """Small writing that stands clear of the symbols, if most of them have some."""
    groups = side_by_side(row, ACCENT_GAP * size / 2)
    small = [
        g
        for g in groups
        if max(_height_of_stack(g), *map(_size, g)) < SMALL * size and not all(map(_is_dot, g))
    ]
    if len(small) < max(2, 0.7 * (len(groups) - len(small))):
        return row
    return [component for group in groups if group not in small for component in group]


def _least_gap(rows: list[list[Component]], size: float) -> float:
    """Between two symbols: well under the usual one, which most are near."""
    gaps = [
        min(component.left for component in after) - max(component.right for component in before)
        for row in rows
        for before, after in pairwise(side_by_side(row, 1))
    ]
    return min(MAX_INNER_GAP * size, 0.5 * usual(gaps, gaps)) if gaps else 1


def _cells(row: list[Component], upright_rules: Mask) -> list[list[Component]]:
    if not row:
        return []
    whole = Component.joined(row)
    numbers = np.cumsum(upright_rules[whole.top : whole.bottom].mean(0) > 0.3)
    cells: dict[int, list[Component]] = {}
    for component in sorted(row, key=lambda component: component.centre):
        cells.setdefault(numbers[int(component.centre[0])], []).append(component)
    return list(cells.values())


def _is_title(group: list[Component], size: float) -> bool:
    return len(group) >= MIN_TITLE_MARKS and Component.joined(group).width > MIN_TITLE_WIDTH * size
