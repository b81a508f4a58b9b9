"""How large the line reader is shown a book's lines, and each reference's size and level in them.

References may be of several scales, and may not show where in the line they stand. A first reading
tells both, for the classes that it finds.
"""

from collections.abc import Sequence

import numpy as np

from twincaps.books.components import INKED, spread
from twincaps.books.reading.scaling import ADVANCE, ScaledLine
from twincaps.books.writing.glyphs import BODY, Glyph, body_of_glyphs
from twincaps.images.planes import Plane, bounds
from twincaps.models.references import References

SIZE_NOISE, DROP_NOISE = 0.12, 2.0  # of one symbol in a first reading: a logarithm, and pixels
LARGEST = 12 * BODY, 5 * BODY


STROKES = 1.65  # that a column of Latin print crosses, on average
ROOM = 44  # rows that nearly all the ink should fit in
SMALLEST_ZOOM, LARGEST_ZOOM = 0.75, 1.25
NARROWEST, WIDEST = 0.55, 1.8


def sized_glyphs(
    references: References,
    classes: np.ndarray,
    is_transposed: bool,
    found: np.ndarray,
    zoom: tuple[float, float],
) -> list[list[Glyph]]:
    """A list for each reference. `found` has rows of a class, a width, a height and a drop."""
    inks = [_ink(pixels[0].T if is_transposed else pixels[0]) for pixels in references.pixels]
    places = references.places[:, [1, 0, 3, 2, 5, 4]] if is_transposed else references.places
    left, top, right, bottom, _, frames = places.T.astype(float)
    shapes = np.array([ink.shape[::-1] for ink in inks], float)
    sides = np.where(right[:, None] > 0, np.c_[right - left, bottom - top], shapes).clip(1)
    offsets = (top + bottom - frames) / 2

    owns = [found[found[:, 0] == number] for number in classes]
    counts = np.array([len(own) for own in owns])
    seen = np.array([np.median(own[:, 1:], 0) if len(own) else np.ones(3) for own in owns])
    is_seen = counts > 0
    if len(set(classes[is_seen])) < min(3, len(set(classes))):
        scale, level = _as_in_a_line(inks, sides, offsets)
        counts, is_seen = 0 * counts, np.ones(len(inks), bool)
        seen = np.c_[sides * scale, offsets * scale - level]

    # All of a hand's symbols may be squatter than a font's.
    wider = _median(np.diff(np.log(sides / seen[:, :2]))[is_seen, 0], counts[is_seen])
    sides[:, 0] *= np.exp(wider)
    ratios = np.log(np.hypot(*seen[:, :2].T) / np.hypot(*sides.T))
    usual = _median(ratios[is_seen], counts[is_seen])
    scatter = spread(ratios[counts >= min(2, counts.max())])
    logs, size_doubts = _shrunk(usual, scatter, ratios, counts, SIZE_NOISE)
    sides, offsets = sides * np.exp(logs)[:, None], offsets * np.exp(logs)

    # A close crop does not show its level. Most symbols stand on the baseline.
    baseline = _median((seen[:, 2] + seen[:, 1] / 2)[is_seen], counts[is_seen])
    standing = baseline - sides[:, 1] / 2
    framed = offsets + _median((seen[:, 2] - offsets)[is_seen], counts[is_seen])
    misses = [np.abs(own - seen[:, 2])[is_seen].mean() for own in (standing, framed)]
    is_framed = misses[1] < misses[0] and offsets.std() > 0.04 * np.median(sides[:, 1])
    guess, scatter = (framed, 1.25 * misses[1]) if is_framed else (standing, 0.35 * BODY)
    drops, drop_doubts = _shrunk(guess, scatter, seen[:, 2], counts, DROP_NOISE)

    glyphs = []
    for ink, size, doubt, drop, wander in zip(
        inks, sides, size_doubts, drops, drop_doubts, strict=True
    ):
        factors = np.exp(doubt * np.array([0, -1, 1] if doubt > 0.08 else [0]))
        sizes = (own / max(1, *(own / LARGEST)) * zoom for own in np.outer(factors, size))
        place = drop * zoom[1], wander * zoom[1]
        glyphs.append([Glyph.of_ink(ink, (width, height), *place) for width, height in sizes])
    return glyphs


def _ink(pixels: np.ndarray) -> Plane:
    ink = pixels.astype(np.float32) / max(1, pixels.max())
    return np.asarray(ink[bounds(ink >= 0.3 * ink.max())])


def _as_in_a_line(inks: list[Plane], sides: np.ndarray, offsets: np.ndarray) -> tuple[float, float]:
    """The scale that gives a line of them its body, and where its middle then is."""
    rough = 2 * BODY / np.median(sides.max(1))
    each = zip(inks, sides * rough, offsets * rough, strict=True)
    middle, body = body_of_glyphs(Glyph.of_ink(ink, tuple(size), drop) for ink, size, drop in each)
    return rough * BODY / body, middle * BODY / body


def _median(values: np.ndarray, counts: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=np.sqrt(counts + 0.1), method="inverted_cdf"))


def _shrunk(
    guess: float | np.ndarray, scatter: float, seen: np.ndarray, counts: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """Between a guess and what was seen, and the doubt that is left. One sighting may be wrong."""
    weights = np.maximum(counts - 0.7, 0) / noise**2
    precision = weights + 1 / max(scatter, 1e-3) ** 2
    return guess + (seen - guess) * weights / precision, precision**-0.5


def fitting_zoom(lines: Sequence[ScaledLine], advances: np.ndarray) -> tuple[float, float]:
    """Across and down. Intricate symbols are enlarged, and narrow ones widened.

    `advances` are distances from one symbol's centre to the next in `lines`.
    """
    strokes, spans = [], []
    for line in [each for each in lines if each.profile.any()][:40]:
        inked = line.ink[:, line.profile > 0] > INKED
        strokes.append((inked[1:] & ~inked[:-1]).sum(0).mean())
        rows = np.concatenate([each.rows for each in line.picture.components])
        spans.append(np.ptp(np.quantile(rows, [0.01, 0.99])) * line.down + 1)
    if not strokes:
        return 1, 1
    size = min((np.median(strokes) / STROKES) ** 0.6, ROOM / np.median(spans))
    size = float(np.clip(size, SMALLEST_ZOOM, LARGEST_ZOOM))
    advance = np.median(advances) if len(advances) else ADVANCE
    wanted = ADVANCE * max(size, 1) ** 4 / max(advance, 1)  # the rows limit only its height
    return float(np.clip(wanted, NARROWEST * size, WIDEST * size)), size
