"""Tell a form's box, rules and squares from a symbol that is itself a box, a bar or a grid."""

import numpy as np
from scipy import ndimage

from twincaps.images.planes import (
    NEIGHBOURS,
    Mask,
    Plane,
    bounds,
    dilated,
    edge,
    full_strength,
    noise,
    pen_width,
    reach,
)
from twincaps.images.rules import Rule, find_rules, rubbed_out

FINE = 0.025  # of its length: a symbol's own strokes are wider
FILLS = 0.85  # of the picture or the box, as the rest of a tightly cropped symbol does
MIN_BOX = 32
ALIKE = 1.4  # times: by which one pen's strokes may differ
SQUARE, OFF_CENTRE = 6, 0.03  # no circle spans a sixth of its height; a share of half the box
MIN_SIDE_FOR_SHADE = 64  # in a smaller picture, a letter's hairlines are faint too


def without_ruling(contrast: Plane, paper: Mask, version: int) -> Plane:
    """Lines go only if they leave a drawing behind, which they are no part of."""
    marked = _marked(contrast)
    if (rest := _without_box(contrast, marked, version)) is not None:
        return rest
    if (rest := _without_rules(contrast, marked, paper)) is None:
        return contrast
    unboxed = _without_box(rest, _marked(rest), version)
    return rest if unboxed is None else unboxed


def _marked(contrast: Plane) -> Mask:
    least = max(0.12 * full_strength(contrast), 4 * noise(contrast))
    return np.asarray(contrast > min(least, contrast.max() / 2))


def _without_box(contrast: Plane, marked: Mask, version: int) -> Plane | None:
    marks = ndimage.label(marked, NEIGHBOURS)[0]
    box = max(ndimage.find_objects(marks), key=lambda box: marks[box].size)
    marked, inner = marked[box], contrast[box]
    if min(marked.shape) < MIN_BOX or marked.mean() > 0.5:
        return None
    if not all(_runs_along(np.rot90(marked, k)) for k in range(4)):
        return None
    lines = find_rules(inner, marked, np.ones_like(marked), share=0.8, gap=0)
    if not 2 <= sum(line.upright for line in lines) <= len(lines) - 2:
        return None
    if any(line.width > 2 * FINE * line.length for line in lines):
        return None
    if (drawing := _drawing_among(lines, inner, is_box=True)) is None:
        return None
    if version > 3 and _is_one_symbol(inner, drawing):
        return None
    rest = np.zeros_like(contrast)  # what is outside, such as a caption, goes too
    rest[box] = drawing
    return rest


def _is_one_symbol(whole: Plane, drawing: Plane) -> bool:
    """Whether the box and what it holds are in one pen, and that is a box too, or lies dead centre.

    Writing in a form may happen to have its box's width and shade, but seldom the rest as well.
    """
    if not 1 / ALIKE < _ink_for_its_length(whole - drawing) / _ink_for_its_length(drawing) < ALIKE:
        return False
    inked = drawing > 0.4 * full_strength(drawing)
    own = bounds(inked)
    aside = np.array([side.start + side.stop for side in own]) / inked.shape - 1
    is_box = all(_runs_along(np.rot90(inked[own], k), SQUARE) for k in range(4))
    return is_box or bool(np.abs(aside).max() < OFF_CENTRE)


def _ink_for_its_length(marks: Plane) -> float:
    """Unlike its width or its shade, this is the same wherever a hairline falls on the pixels."""
    from skimage.morphology import skeletonize  # slow to import, and seldom needed

    strokes = marks > 0.3 * full_strength(marks)
    return float(marks[ndimage.binary_dilation(strokes)].sum() / skeletonize(strokes).sum())


def _runs_along(marked: Mask, depth: int = 4) -> bool:
    """Whether marks span the first of `depth` bands."""
    return bool(marked[: len(marked) // depth].any(0).mean() > 0.8)


def _without_rules(contrast: Plane, marked: Mask, paper: Mask) -> Plane | None:
    if reach(marked, paper) < FILLS:
        return None
    lines = find_rules(contrast, marked, paper, share=0.92, gap=0.03)
    faint = [line for line in lines if _is_faint(line, full_strength(contrast))]
    for chosen in (lines, faint):
        if chosen and (drawing := _drawing_among(chosen, contrast, is_box=False)) is not None:
            return drawing
    return None


def _drawing_among(lines: list[Rule], contrast: Plane, is_box: bool) -> Plane | None:
    rest = rubbed_out(contrast, lines)
    if rest.max() <= max(7 * noise(contrast), 0.1 * contrast.max()):
        return None
    rest = _without_crumbs(rest, lines)
    strength = full_strength(rest)
    drawing = rest > 0.4 * strength
    size, widest = max(drawing[bounds(drawing)].shape), max(line.width for line in lines)
    pen = pen_width(np.clip(rest / strength, 0, 1) * ndimage.binary_dilation(drawing))
    if size < max(3 * widest, 8):
        return None
    other_pen = not 0.7 * pen < widest < 2 * pen or lines[0].contrast > 1.5 * strength
    if all(_is_faint(line, strength) for line in lines) or (is_box and other_pen):
        return rest
    fineness = max(line.width / line.length for line in lines)
    is_apart = reach(drawing, np.ones_like(drawing)) < FILLS and (other_pen or size > 3 * pen)
    # At the picture's edge, the drawing may be the rest of a tightly cropped symbol.
    return rest if is_apart and fineness < FINE / (2 if edge(drawing, 1).any() else 1) else None


def _is_faint(line: Rule, strength: float) -> bool:
    return line.contrast < 0.6 * strength and line.length >= MIN_SIDE_FOR_SHADE


def _without_crumbs(rest: Plane, lines: list[Rule]) -> Plane:
    """Small, thin marks beside a line: its frayed edges, its crossings, a rounded corner."""
    bands = np.logical_or.reduce([line.turned(line.band) for line in lines])
    marked = _marked(rest)
    marks, count = ndimage.label(marked, NEIGHBOURS)
    area = np.bincount(marks[marked], minlength=count + 1)
    thick = ndimage.minimum_filter(marked, max(line.clearance for line in lines), mode="constant")
    crumbs = np.zeros(count + 1, dtype=bool)
    crumbs[marks[dilated(bands)]] = True
    crumbs[marks[thick]] = crumbs[0] = False
    crumbs &= area < 0.15 * area.max()
    return np.asarray(rest * ~dilated(crumbs[marks]))
