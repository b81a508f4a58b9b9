"""The ink that is in no line: symbols beyond a line's end, drop capitals, and what stays missed."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from twincaps.books.binarization import ink_strength
from twincaps.books.lines import LINE_HEIGHT, TextLine
from twincaps.images.planes import NEIGHBOURS

MOST_PIXELS = 2_000_000
INKED = 0.5
FOLLOWS = 0.5  # line heights


def leftovers(
    grey: Image.Image, lines: list[TextLine], height: float, from_the_right: bool
) -> tuple[list[TextLine], dict[int, TextLine], float]:
    """The lines, with what the network left at their ends; the drop capitals; the share missed."""
    scale = min(1, LINE_HEIGHT / height, math.sqrt(MOST_PIXELS / (grey.width * grey.height)))
    size = [max(1, round(side * scale)) for side in grey.size]
    small = np.asarray(grey.resize(size, Image.Resampling.BILINEAR, reducing_gap=3), np.float32)
    inked = ink_strength(small, max(9, round(1.5 * height * scale)) | 1) > INKED
    labels, count = ndimage.label(inked, NEIGHBOURS)
    covered = Image.new("1", size)
    for line in lines:
        ImageDraw.Draw(covered).polygon((scale * line.outline).ravel().tolist(), 1)
    areas = np.bincount(labels[inked], minlength=count + 1)[1:]
    inside = np.bincount(labels[inked & np.asarray(covered)], minlength=count + 1)[1:]
    boxes = [(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(labels)]
    corners = np.reshape(boxes, (-1, 4)) / scale
    sides = (corners[:, 2:] - corners[:, :2]) / height

    lines = list(lines)
    initials: dict[TextLine, TextLine] = {}
    may_be_initial = (sides[:, 1] > 1.3) & (sides[:, 1] < 8) & (sides[:, 0] > 0.25 * sides[:, 1])
    for place in np.flatnonzero(may_be_initial & (sides[:, 0] < 1.6 * sides[:, 1])):
        left, top, right, bottom = corners[place]
        if first := _first_beside(corners[place], lines, from_the_right):
            baseline = np.array([[left, bottom], [right, bottom]])
            initial = TextLine(baseline, 1.2 * (bottom - top), 0.4 * (bottom - top), first.region)
            initials[first], inside[place] = initial, areas[place]
            lines = [own for own in lines if own in initials or not _is_in(own, corners[place])]
    is_symbol = (inside < 0.3 * areas) & (sides.max(1, initial=0) < 2) & (sides[:, 1] > 0.3)
    for number, line in enumerate(lines):
        lines[number], taken = _drawn_out(line, corners, is_symbol, height)
        is_symbol[taken], inside[taken] = False, areas[taken]
        if line in initials:
            initials[lines[number]] = initials.pop(line)
    # A rule, a frame or the sheet's edge is no writing, and neither is dust.
    counts = (sides.max(1, initial=0) > 0.2) & (sides.min(1, initial=9) > 0.1)
    counts &= (sides.max(1, initial=0) < 8) & (sides.min(1, initial=9) < 4)
    missed = (areas * (inside < 0.3 * areas))[counts].sum() / max(1, areas[counts].sum())
    return lines, {lines.index(first): own for first, own in initials.items()}, float(missed)


def _drawn_out(
    line: TextLine, corners: np.ndarray, is_free: np.ndarray, height: float
) -> tuple[TextLine, list[int]]:
    """The line with the symbols that follow on from its ends, and their numbers."""
    taken = []
    for end, step in ((0, -1), (-1, 1)):
        x, level = line.baseline[end]
        middle = level - line.ascent / 3
        is_level = (corners[:, 1] < middle) & (middle < corners[:, 3])
        is_level &= corners[:, 3] - corners[:, 1] < 1.3 * line.height
        near, far = np.sort(step * (corners[:, ::2] - x), axis=1).T
        reached = 0.0
        for place in sorted(np.flatnonzero(is_free & is_level & (far > 0)), key=near.__getitem__):
            if near[place] < reached + FOLLOWS * height:
                reached = max(reached, far[place])
                taken.append(int(place))
        if reached:
            points = [line.baseline, np.array([[x + step * reached, level]])][::step]
            line = replace(line, baseline=np.concatenate(points))
    return line, taken


def _first_beside(box: np.ndarray, lines: list[TextLine], from_the_right: bool) -> TextLine | None:
    """Of two or more lines that begin just after the box, the one that is level with its top."""
    left, top, right, bottom = box
    beside = []
    for line in lines:
        x = line.right if from_the_right else line.left
        gap = left - x if from_the_right else x - right
        is_near = -0.3 * (right - left) < gap < 1.5 * line.height and line.length > line.height
        if is_near and top < line.level(x) - line.ascent / 3 < bottom:
            beside.append((float(line.level(x)), line))
    if len(beside) < 2:
        return None
    level, first = min(beside, key=lambda each: each[0])
    return first if level - top < 1.5 * first.height else None


def _is_in(line: TextLine, box: np.ndarray) -> bool:
    slack = line.height / 2
    return bool(((line.baseline > box[:2] - slack) & (line.baseline < box[2:] + slack)).all())
