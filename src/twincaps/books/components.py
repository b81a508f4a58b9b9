"""Connected components of ink, less the ruled lines and the dust."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from twincaps.errors import ImageError
from twincaps.images.planes import NEIGHBOURS, Mask, Plane, pen_width
from twincaps.images.rules import rubbed_out, rules_along

Coordinates = NDArray[np.intp]

MAX_COMPONENTS = 20_000
INKED, CORE = 0.6, 0.72  # the strength of a component's every pixel, and of its strongest
DUST = 0.35  # of a square with the pen's side
RULE_IN_PENS = 50
APART = 0.15  # of a line's usual component: with such gaps, its symbols seldom touch


@dataclass(frozen=True, eq=False)
class Component:
    """Some pixels of a picture: a connected component, a piece of one, or several together."""

    rows: Coordinates
    columns: Coordinates

    @classmethod
    def joined(cls, components: Sequence["Component"]) -> "Component":
        rows, columns = (
            [component.rows for component in components],
            [component.columns for component in components],
        )
        return (
            components[0]
            if len(components) == 1
            else cls(np.concatenate(rows), np.concatenate(columns))
        )

    @classmethod
    def several(
        cls, rows: Coordinates, columns: Coordinates, areas: Coordinates
    ) -> list["Component"]:
        """Of so many of these pixels each. Their boxes are found all at once, which is faster."""
        starts = areas.cumsum() - areas
        lows, highs = (x.reduceat([columns, rows], starts, 1) for x in (np.minimum, np.maximum))
        found = []
        for start, area, *box in np.c_[starts, areas, lows.T, highs.T + 1].tolist():
            found.append(cls(rows[start : start + area], columns[start : start + area]))
            vars(found[-1]).update(zip(("left", "top", "right", "bottom"), box, strict=True))
        return found

    def part(self, chosen: Mask) -> "Component":
        return Component(self.rows[chosen], self.columns[chosen])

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


def find_components(strength: Plane, across: Mask, upright: Mask) -> tuple[list[Component], float]:
    """Less these rules and the dust. Also the width of the pen."""
    inked = (strength > INKED) & ~across & ~upright
    pen = pen_of(inked)
    labels, count = ndimage.label(inked, NEIGHBOURS)
    pixels = np.flatnonzero(inked)
    areas = np.bincount(owners := labels.take(pixels), minlength=count + 1)
    kept = areas > DUST * pen**2
    kept &= np.bincount(owners[strength.take(pixels) > CORE], minlength=count + 1) > 0
    reach = int(RULE_IN_PENS * pen)
    for crumbs in (beside(across, reach), beside(upright.T, reach).T):
        kept &= np.bincount(labels[crumbs], minlength=count + 1) <= 0.8 * areas
    check_count(int(kept.sum()))
    order = np.argsort(owners, kind="stable")
    rows, columns = np.divmod(pixels[order[kept[owners[order]]]], inked.shape[1])
    return Component.several(rows, columns, areas[kept]), pen


def check_count(components: int) -> None:
    if components > MAX_COMPONENTS:
        raise ImageError(
            f"it has {components:,} marks, over the limit of {MAX_COMPONENTS:,}. If it is writing, "
            "cut it into smaller pages"
        )


def usual_height(components: Sequence[Component]) -> float:
    """A blot or a picture counts no more than a large symbol."""
    areas = np.array([each.area for each in components])
    return usual([each.height for each in components], areas.clip(max=np.quantile(areas, 0.9)), 0.6)


def side_by_side(components: Sequence[Component], least_gap: float) -> list[list[Component]]:
    """From the left: components stay together if one stands over the other, or nearer than that."""
    groups: list[list[Component]] = []
    left = right = 0
    for component in sorted(components, key=lambda component: component.left):
        overlap = min(right, component.right) - component.left
        is_over = overlap > min(component.width, right - left) / 2
        if groups and (is_over or (least_gap > 0 and -overlap < least_gap)):
            groups[-1].append(component)
            right = max(right, component.right)
        else:
            groups.append([component])
            left, right = component.left, component.right
    return groups


def usual(values: ArrayLike, weights: ArrayLike, share: float = 0.5) -> float:
    """The quantile in which each value counts by its weight, so that dots hardly count."""
    return float(
        np.quantile(np.asarray(values), share, weights=np.asarray(weights), method="inverted_cdf")
    )


def pen_of(inked: Mask) -> float:
    return max(1.0, pen_width(inked))


def rule_pixels(inked: Mask, length: int) -> Mask:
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
    found = np.zeros_like(inked)
    for rows, columns in ndimage.find_objects(ndimage.label(rules)[0]) if rules.any() else ():
        margin = 2 * (rows.stop - rows.start)  # to see the strokes that cross it
        near = slice(max(0, rows.start - margin), rows.stop + margin), columns
        ink = inked[near].astype(np.float32)
        found[near] |= ink > rubbed_out(ink, [*rules_along(rules[near], ink, inked[near])])
    return found


def beside(rules: Mask, reach: int) -> Mask:
    """Where the frayed edges, ends and crossings of rules that run across are left."""
    if not rules.any():
        return rules
    return np.asarray(ndimage.maximum_filter(rules, (int(2 * pen_of(rules)) + 3, reach)))


def spread(values: np.ndarray) -> float:
    """A standard deviation that wrong readings hardly move."""
    return 1.48 * float(np.median(np.abs(values - np.median(values))))
