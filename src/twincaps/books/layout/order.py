"""Put lines in reading order, and group them into regions.

Lengths are in heights of the page's usual line.
"""

from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np

from twincaps.books.formats.layout_file import MAX_LINES
from twincaps.books.lines import TextLine, usual_line_height
from twincaps.errors import ImageError

GRAZE = 1.0  # lines that overlap by less may be of two columns
REGION_GAP = 3.0


WIDEST_SPACE = 1.5
WIDEST_STEP = 0.5  # between the levels of two parts of a line
CELL = 5.0  # a shorter line may be a table's
NEXT_LINE = 1.7  # the farthest that it lies


@dataclass(frozen=True)
class _Spans:
    """Of each line, on the page turned level: its ends, and the y of its middle."""

    left: np.ndarray
    right: np.ndarray
    level: np.ndarray

    @classmethod
    def of(cls, lines: list[TextLine], direction: str) -> "_Spans":
        """Mirrored, so that reading goes to the right and down."""
        ends = np.array([own.baseline[[0, -1]] - (0, own.ascent / 3) for own in lines])
        run, rise = np.sum(ends[:, 1] - ends[:, 0], axis=0)
        level = np.array([[run, -rise], [rise, run]]) / max(1e-6, np.hypot(run, rise))
        xs, ys = np.moveaxis(ends @ level / usual_line_height(lines), -1, 0)
        xs = -xs[:, ::-1] if direction == "rtl" else xs
        return cls(xs[:, 0], xs[:, 1], ys.mean(1) * (-1 if direction == "ttb" else 1))

    def __getitem__(self, chosen: np.ndarray) -> "_Spans":
        return _Spans(self.left[chosen], self.right[chosen], self.level[chosen])

    @property
    def length(self) -> np.ndarray:
        return np.asarray(self.right - self.left)

    @property
    def overlaps(self) -> np.ndarray:
        """Whether one stands over the other: (lines, lines)."""
        shared = np.minimum.outer(self.right, self.right) - np.maximum.outer(self.left, self.left)
        return np.asarray(shared > np.minimum(GRAZE, np.minimum.outer(*[self.length] * 2) / 2))


def in_reading_order(lines: list[TextLine], direction: str) -> list[TextLine]:
    """Column by column, under whatever spans the columns. Notes in the margin come last."""
    if len(lines) > MAX_LINES:
        raise ImageError(
            f"it has {len(lines):,} lines, over the limit of {MAX_LINES:,}. If it is writing, cut "
            "it into smaller pages"
        )
    if not (lines := between_gutters(lines)):
        return []
    spans = _Spans.of(lines, direction)
    is_note = _in_the_margin(spans)
    parts = np.flatnonzero(~is_note), np.flatnonzero(is_note)
    order = np.concatenate([own[_sorted(spans[own])] for own in parts])
    regions = _regions(spans[order])
    return [replace(lines[i], region=int(own)) for i, own in zip(order, regions, strict=True)]


def has_a_table(lines: list[TextLine]) -> bool:
    """Whether many lines are short, and stand in rows with others."""
    spans = _Spans.of(lines, "ltr")
    is_beside = (np.abs(np.subtract.outer(spans.level, spans.level)) < 0.4) & ~spans.overlaps
    cells = np.count_nonzero(is_beside.any(1) & (spans.length < CELL))
    return bool(cells >= max(3, len(lines) / 4))


def _sorted(spans: _Spans) -> np.ndarray:
    """By Breuel's (2003) two rules.

    A line comes before those under it. It also comes before those to its right, unless a third
    line lies between the two and spans both.
    """
    overlaps = spans.overlaps
    is_over = overlaps & np.less.outer(spans.level, spans.level)
    is_parted = is_over.astype(np.float32) @ is_over.astype(np.float32) > 0
    middles = spans.left + spans.right
    precedes = is_over | (~overlaps & np.less.outer(middles, middles) & ~is_parted & ~is_parted.T)
    waiting, order = precedes.sum(0).astype(float), []
    for _ in spans.level:
        # The fewest, and not none, since the rules can form a ring. Of those, the highest.
        free = np.flatnonzero(waiting == waiting.min())
        order.append(first := free[spans.level[free].argmin()])
        waiting -= precedes[first]
        waiting[first] = np.inf
    return np.array(order, int)


def _in_the_margin(spans: _Spans) -> np.ndarray:
    """Short lines beside the text, and outside the span of its long ones."""
    usual = np.quantile(spans.length, 0.5, weights=spans.length + 1e-6, method="inverted_cdf")
    is_long = spans.length > usual / 3
    if is_long.sum() < 3:
        return np.zeros_like(is_long)
    text, middles = spans[is_long], (spans.left + spans.right) / 2
    is_outside = middles < np.quantile(text.left, 0.1)
    is_outside |= middles > np.quantile(text.right, 0.9)
    is_beside = np.abs(spans.level[:, None] - text.level).min(1) < 1
    return np.asarray(~is_long & is_outside & is_beside & (spans.level > text.level.min() - 0.5))


def _regions(spans: _Spans) -> np.ndarray:
    """A region goes on while each line lies just under the one before, or along from it."""
    drops = np.diff(spans.level)
    is_under = spans.overlaps.diagonal(1) & (drops > 0)
    pitch = np.median(drops[is_under]) if is_under.any() else 1
    goes_on = (drops > -0.5) & (drops < max(REGION_GAP, 1.6 * pitch))
    # A line over two columns is a region apart from both, and so is one under them.
    below = -np.subtract.outer(spans.level, spans.level)
    is_just_over = spans.overlaps & (below > 0) & (below < 2.5 * pitch)
    is_over_a_later_column = np.triu(is_just_over, 5)
    heads, feet = is_over_a_later_column.any(1), is_over_a_later_column.any(0)
    goes_on &= ~(heads[:-1] & ~heads[1:]) & ~(feet[1:] & ~feet[:-1])
    return np.concatenate([[0], np.cumsum(~goes_on)])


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
