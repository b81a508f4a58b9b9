"""Tell a space from a gutter by the lines near it. Lengths are in line heights."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from twincaps.books.lines import TextLine

WIDEST_SPACE = 1.5
WIDEST_STEP = 0.5  # between the levels of two parts of a line
NEXT_LINE = 1.7  # the farthest that it lies


def between_gutters(lines: list[TextLine]) -> list[TextLine]:
    """The lines, joined over their spaces and parted at gutters."""
    joined = _joined(lines)
    return [part for line in joined for part in _parted(line, joined)]


def _joined(lines: list[TextLine]) -> list[TextLine]:
    """A wide space breaks a baseline. It is a gutter only if the lines near it break there too."""
    joined: list[TextLine] = []
    for line in sorted(lines, key=lambda each: each.left):
        before = [own for own in joined if _goes_on_as(own, line)]
        last = max(before, key=lambda each: each.right, default=None)
        if last and _is_a_space(last, line, lines):
            points = np.concatenate(
                [last.baseline, line.baseline[line.baseline[:, 0] > last.right]]
            )
            weights = last.length + 1, line.length + 1
            reaches = np.average([(own.ascent, own.descent) for own in (last, line)], 0, weights)
            joined[joined.index(last)] = TextLine(points, *reaches.tolist())
        else:
            joined.append(line)
    return joined


def _goes_on_as(first: TextLine, second: TextLine) -> bool:
    low, high = sorted([first.height, second.height])
    step = abs(first.baseline[-1, 1] - second.baseline[0, 1])
    return bool(second.left > first.right - low and step < WIDEST_STEP * low and high < 1.6 * low)


def _is_a_space(first: TextLine, second: TextLine, lines: list[TextLine]) -> bool:
    height, level = max(first.height, second.height), second.baseline[0, 1]
    x = (first.right + second.left) / 2
    others = (own for own in lines if abs(own.level(x) - level) > height / 2)
    if not (another := next(others, None)):  # a picture of one line
        return True
    if second.left - first.right > WIDEST_SPACE * height:
        return False
    near = [own for own in (another, *others) if abs(own.level(x) - level) < 4 * height]
    crossing = sum(own.left < first.right and own.right > second.left for own in near)
    aligned = sum(
        min(abs(own.left - second.left), abs(own.right - first.right)) < height / 2 for own in near
    )
    return aligned <= max(1, crossing)


def _parted(line: TextLine, lines: list[TextLine]) -> list[TextLine]:
    """A number or a blot can bridge a gutter, which the lines just above and below still show."""
    near = [own for own in lines if abs(_drop(line, own)) < NEXT_LINE and _overlap(line, own)]
    near.sort(key=lambda each: each.left)
    above, below = ([own for own in near if side * _drop(line, own) > 0.5] for side in (-1, 1))
    for (a, b), (c, d) in product(pairwise(above), pairwise(below)):
        start, end = max(a.right, c.right), min(b.left, d.left)
        ragged = abs(a.right - c.right), abs(b.left - d.left)
        is_heading = line.length < 0.8 * (min(b.right, d.right) - max(a.left, c.left))
        is_gutter = line.left < start < end < line.right and min(ragged) < line.height / 2
        if is_gutter and not is_heading:
            # Text may run further into the gutter on its ragged side.
            if max(ragged) > line.height / 2:
                start = end = start if ragged[0] < ragged[1] else end
            return [_part(line, line.left, start), *_parted(_part(line, end, line.right), near)]
    return [line]


def _overlap(line: TextLine, other: TextLine) -> bool:
    return min(line.right, other.right) - max(line.left, other.left) > line.height


def _drop(line: TextLine, other: TextLine) -> float:
    x = (other.left + other.right) / 2
    return float(other.level(x) - line.level(x)) / line.height


def _part(line: TextLine, left: float, right: float) -> TextLine:
    xs = np.unique(line.baseline[:, 0].clip(left, right))
    return replace(line, baseline=np.column_stack([xs, line.level(xs)]))
