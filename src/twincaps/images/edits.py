"""Small edits to a prepared drawing. The frame stays where it was, and the pen is the drawing's."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from twincaps.images.planes import NEIGHBOURS, Plane, bounds, full_strength, pen_width

KINDS = ("stroke", "gap", "bend")
DIRECTIONS = 8  # that a new stroke may choose from


@dataclass(frozen=True)
class Drawing:
    """`ink` is in [0, 1]. Places are (row, column)."""

    ink: Plane
    points: np.ndarray
    corner: np.ndarray
    sides: np.ndarray

    @classmethod
    def of(cls, ink: Plane) -> "Drawing":
        points = np.argwhere(ink >= ink.max() / 2)
        return cls(ink, points, points.min(0), np.ptp(points, axis=0) + 1)

    @property
    def size(self) -> float:
        return float(self.sides.max())

    def nearest_ink(self, shares: np.ndarray) -> np.ndarray:
        """To a place that is given in shares of the ink's box."""
        away = np.square(self.points - (self.corner + shares * self.sides)).sum(1)
        return np.asarray(self.points[away.argmin()])

    def offsets(self, place: np.ndarray) -> np.ndarray:
        """Of every pixel: (height, width, 2)."""
        return np.asarray(
            np.moveaxis(np.indices(self.ink.shape, np.float32), 0, -1) - np.float32(place)
        )


def edited_alike(
    first: Plane, second: Plane, kind: str, share: float, random: np.random.Generator
) -> list[Plane]:
    """One edit, at the same place in two drawings. `share` is its length over the symbol's."""
    shares, turn = random.random(2), random.random()
    drawings = [Drawing.of(first), Drawing.of(second)]
    places = [drawings[0].nearest_ink(shares)]
    places.append(drawings[1].nearest_ink((places[0] - drawings[0].corner) / drawings[0].sides))
    each = [(x, place, share * x.size) for x, place in zip(drawings, places, strict=True)]
    if kind == "gap":
        return [_with_gap(*own) for own in each]
    angles = 2 * np.pi * (turn + np.arange(DIRECTIONS) / DIRECTIONS)
    ways = np.column_stack([np.sin(angles), np.cos(angles)]).astype(np.float32)
    # Across the strokes, and not along them, where it would not show.
    way = ways[np.min([_room(*own, ways) for own in each], axis=0).argmax()]
    return [(_with_stroke if kind == "stroke" else _bent)(*own, way) for own in each]


def _room(drawing: Drawing, place: np.ndarray, length: float, ways: np.ndarray) -> np.ndarray:
    """How much of a stroke in each direction would lie on paper, inside the frame."""
    path = place[:, None, None] + ways.T[:, :, None] * np.linspace(0, length, 9)
    return np.asarray(1 - ndimage.map_coordinates(drawing.ink, path, order=1, cval=1).mean(1))


def _with_stroke(drawing: Drawing, place: np.ndarray, length: float, way: np.ndarray) -> Plane:
    ink, offsets = drawing.ink, drawing.offsets(place)
    strength = full_strength(ink)
    pen = pen_width(np.minimum(ink[bounds(ink)] / strength, 1))
    along = (offsets @ way).clip(0, length)
    away = np.hypot(offsets[..., 0] - along * way[0], offsets[..., 1] - along * way[1])
    return np.maximum(ink, strength * (pen / 2 + 0.5 - away).clip(0, 1))


def _with_gap(drawing: Drawing, place: np.ndarray, length: float) -> Plane:
    offsets = drawing.offsets(place)
    rubbed = (length / 2 + 0.5 - np.hypot(offsets[..., 0], offsets[..., 1])).clip(0, 1)
    marks = ndimage.label(rubbed * drawing.ink > 0, NEIGHBOURS)[0]  # other strokes nearby stay
    return np.asarray(drawing.ink * (1 - rubbed * (marks == marks[tuple(place)])))


def _bent(drawing: Drawing, place: np.ndarray, length: float, way: np.ndarray) -> Plane:
    """The place moves by half of the length, and takes its surroundings with it."""
    shift = way * length / 2
    offsets = drawing.offsets(place + shift)
    pull = np.exp(-np.square(offsets).sum(-1) / (2 * (length / 2) ** 2))
    moved, ink = pull > 0.005, drawing.ink.copy()
    sources = np.argwhere(moved) - pull[moved, None] * shift
    # Cubic, since a blur would tell the edited drawings from the others.
    ink[moved] = ndimage.map_coordinates(drawing.ink, sources.T, order=3).clip(0, ink.max())
    return ink
