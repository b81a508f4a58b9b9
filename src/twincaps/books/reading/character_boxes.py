"""Give each symbol that a reader found its share of the line's ink."""

import numpy as np

from twincaps.books.components import Component
from twincaps.books.reading.scaling import ScaledLine

OVERHANG = 0.25  # a piece under this share of a symbol's own ink is its neighbour's
ASTRAY = 6  # pixels beyond a symbol's usual width, where a speck is no part of it


def symbol_inks(line: ScaledLine, centres: np.ndarray, widths: np.ndarray) -> list[Component]:
    """A component is cut only between two centres that it spans. `widths` are their classes'."""
    if not len(centres):
        return []
    centres, halves = centres / line.across, widths / 2 / line.across
    cuts = centres[:-1] + np.diff(centres) * halves[:-1] / (halves[:-1] + halves[1:])
    owned: list[list[Component]] = [[] for _ in centres]
    shared = []
    for each in line.picture.components:
        first, last = np.searchsorted(centres, [each.left, each.right])
        if last - first > 1:
            shared.append((each, first, last))
            continue
        x = each.centre[0]
        owner = first if last > first else np.searchsorted(cuts, x)
        if last > first or abs(x - centres[owner]) < halves[owner] + ASTRAY / line.across:
            owned[owner].append(each)
    for each, first, last in shared:
        owners = np.searchsorted(cuts, each.columns + 0.5).clip(first, last - 1)
        areas = np.bincount(owners - first, minlength=last - first)
        others = [sum(own.area for own in owned[place]) for place in range(first, last)]
        owners[(areas < OVERHANG * np.array(others))[owners - first]] = first + areas.argmax()
        for owner in np.unique(owners):
            owned[owner].append(each.part(owners == owner))
    return [
        Component.joined(own) if own else _faint(line, centre, half)
        for own, centre, half in zip(owned, centres, halves, strict=True)
    ]


def _faint(line: ScaledLine, centre: float, half: float) -> Component:
    """A symbol too faint to have a component: the corners of where it should be."""
    rows = line.middle + np.array([-0.5, 0.5]) * line.picture.height
    columns = centre + np.array([-half, half])
    limits = np.subtract(line.picture.strength.shape, 1)
    return Component(rows.clip(0, limits[0]).astype(int), columns.clip(0, limits[1]).astype(int))
