"""Find the symbols of an alphabet table, among its rules, its captions and its title.

Lengths are in sizes of the chart's usual symbol.
"""

from contextlib import suppress
from itertools import pairwise

import numpy as np
from PIL import Image
from scipy import ndimage

from twincaps.books.alphabets.cutout import cut_out
from twincaps.books.alphabets.sheet import Sheet
from twincaps.books.components import Component, side_by_side, usual
from twincaps.books.lines import grey_page
from twincaps.errors import ImageError
from twincaps.images.planes import Mask

SMALL = 0.55  # a caption's letter is lower, and so is a dot or an accent
ACCENT_GAP, MAX_INNER_GAP, MAX_SIZE = 0.4, 0.6, 4
MIN_TITLE_MARKS, MIN_TITLE_WIDTH = 5, 3
MIN_SIZE = 6  # pixels: smaller ones are specks
MANY_SYMBOLS = 8  # in one row or two: more than one symbol has parts


def cut_chart(picture: Image.Image) -> list[list[Image.Image]]:
    """Its rows from the top, each from the left."""
    found = Sheet.of(picture)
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
        components = Sheet.of(small).components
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
