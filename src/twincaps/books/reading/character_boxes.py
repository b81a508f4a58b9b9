"""Give each symbol that a reader found its share of the line's ink."""

from itertools import compress, pairwise

import numpy as np

from twincaps.books.components import Component, side_by_side
from twincaps.books.reading.scaling import ScaledLine
from twincaps.books.writing.glyphs import BODY

OVERHANG = 0.25  # a piece under this share of a symbol's own ink is its neighbour's
APART = 0.75  # of the usual distance between two centres
REACH = 1.3 * BODY  # pixels from its centre, past which a symbol has no separate part


def symbol_inks(line: ScaledLine, centres: np.ndarray) -> list[Component]:
    """A component is cut only between two centres that it spans, where the ink is thin."""
    if not len(centres):
        return []
    cuts = np.array([_cut(line.profile, *pair) for pair in pairwise(centres)]) / line.across
    centres = centres / line.across
    owned: list[list[Component]] = [[] for _ in centres]
    shared = []
    for each in line.picture.components:
        first, last = np.searchsorted(centres, [each.left, each.right])
        if last - first > 1:
            shared.append((each, first, last))
            continue
        owner = first if last > first else np.searchsorted(cuts, each.centre[0])
        if max(each.left - centres[owner], centres[owner] - each.right) < REACH / line.across:
            owned[owner].append(each)
    for each, first, last in shared:
        owners = np.searchsorted(cuts, each.columns + 0.5).clip(first, last - 1)
        areas = np.bincount(owners - first, minlength=last - first)
        others = [sum(own.area for own in owned[place]) for place in range(first, last)]
        owners[(areas < OVERHANG * np.array(others))[owners - first]] = first + areas.argmax()
        for owner in np.flatnonzero(np.bincount(owners)):
            owned[owner].append(each.part(owners == owner))
    return [
        Component.joined(own) if own else _faint(line, centre)
        for own, centre in zip(owned, centres, strict=True)
    ]


def unread_inks(line: ScaledLine, centres: np.ndarray) -> list[Component]:
    """What stands apart from all of these symbols and their ink, and is as large as one."""
    reach = APART * np.median(np.diff(centres)) if len(centres) > 2 else REACH
    groups = side_by_side(line.picture.components, 1)
    ends = [(own[0].left, max(x.right for x in own)) for own in groups]
    spans = np.reshape(ends, (-1, 2, 1)) * line.across
    is_read = np.abs(spans.mean(1) - centres) < np.maximum(reach, np.diff(spans, axis=1)[:, 0] / 2)
    apart = map(Component.joined, compress(groups, ~is_read.any(1)))
    return [ink for ink in apart if min(ink.height, 2 * ink.width) > 0.7 * line.picture.height]


def _cut(profile: np.ndarray, left: float, right: float) -> float:
    pixels = np.arange(int(left), min(len(profile), int(right) + 1))
    away = (pixels + 0.5 - (left + right) / 2) / max(1, right - left)
    return (
        float(pixels[(profile[pixels] + 4 * BODY * away**2).argmin()] + 0.5)
        if len(pixels)
        else left
    )


def _faint(line: ScaledLine, centre: float) -> Component:
    """A symbol too faint to have a component: the corners of where it should be."""
    sides = np.array([-0.5, 0.5]) * line.picture.height
    rows, columns = line.middle + sides, centre + sides / 2
    limits = np.subtract(line.picture.strength.shape, 1)
    return Component(rows.clip(0, limits[0]).astype(int), columns.clip(0, limits[1]).astype(int))
