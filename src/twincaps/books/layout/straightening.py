"""Each line as a picture of its own: straightened along its curve, at one size, with its own ink.

Lengths in capitals are in line heights.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from torch.nn import functional

from twincaps.books.binarization import ink_strength
from twincaps.books.components import (
    INKED,
    Component,
    check_count,
    find_components,
    rule_pixels,
    usual_height,
)
from twincaps.books.layout.page import PageLayout
from twincaps.books.lines import Curve, TextLine
from twincaps.images.planes import Corners, Mask, Plane, median, widened

HEIGHT = 64  # pixels
ABOVE, BELOW, BEYOND = 1.35, 0.85, 1.0  # how far the picture reaches from the baseline and its ends
SAME_SIZE = 1.5  # lines within this factor of the usual one share its scale, so that sizes compare
SAME_HEIGHT = 1.2  # how far a line's usual component may be from the page's
PAST_THE_END, REACH = 0.45, 0.8  # how far from the line its ink may lie
RULE, UPRIGHT_RULE, UNDERLINE = 3.0, 1.5, 0.7
LONGEST = 1000
# Enlarged so many times, a hairline was thinner than a pixel. It is sharpened and darkened.
BLURRED_FROM, GAIN = 3.0, 1.5


@dataclass(frozen=True, eq=False)
class Strip:
    """The way between a line's picture and the page."""

    page: PageLayout
    line: TextLine
    scale: float

    @cached_property
    def _axes(self) -> np.ndarray:
        """Along the line and down from it, a row each."""
        run, rise = self.line.baseline[-1] - self.line.baseline[0] + (1e-6, 0)
        return np.array([[run, rise], [-rise, run]]) / np.hypot(run, rise)

    @cached_property
    def _curve(self) -> np.ndarray:
        """The baseline along those axes, from its start: (2, points)."""
        return np.asarray(self._axes @ (self.line.baseline - self.line.baseline[0]).T)

    @property
    def shape(self) -> tuple[int, int]:
        width = self._curve[0, -1] * self.scale + 2 * BEYOND * HEIGHT
        return round((ABOVE + BELOW) * HEIGHT), round(width)

    @property
    def baseline_row(self) -> float:
        return ABOVE * HEIGHT

    def to_page(self, xs: np.ndarray, ys: np.ndarray) -> Curve:
        along = (xs - BEYOND * HEIGHT) / self.scale
        down = (ys - ABOVE * HEIGHT) / self.scale + np.interp(along, *self._curve)
        each = zip(self.line.baseline[0], *self._axes, strict=True)
        return np.stack([start + along * run + down * drop for start, run, drop in each], -1)

    def from_page(self, points: Curve) -> tuple[np.ndarray, np.ndarray]:
        along, down = self._axes @ (points - self.line.baseline[0]).T
        down = down - np.interp(along, *self._curve)
        return along * self.scale + BEYOND * HEIGHT, down * self.scale + ABOVE * HEIGHT

    def shades(self) -> tuple[Plane, Mask]:
        """And where the page reaches."""
        (rows, columns), grey = self.shape, self.page.grey
        edges = self.to_page(np.arange(columns) + 0.5, np.array([[0.5], [rows - 0.5]]))
        rim = np.concatenate(edges)
        low = np.floor(rim.min(0) - 1).clip(0, np.subtract(grey.size, 1))
        high = np.ceil(rim.max(0) + 1).clip(low + 1, grey.size)
        size = np.maximum(1, np.rint((high - low) * self.scale)).astype(int).tolist()
        part = grey.resize(size, Image.Resampling.LANCZOS, (*low, *high))
        top, bottom = torch.from_numpy(2 * (edges - low) / (high - low) - 1).float()
        grid = torch.lerp(top, bottom, torch.linspace(0, 1, rows)[:, None, None])
        is_inside = np.abs(grid.numpy()) <= 1
        source = torch.from_numpy(np.asarray(part, np.float32))[None, None]
        shades = functional.grid_sample(source, grid[None], "bilinear", "border", False)
        return shades[0, 0].numpy(), is_inside[..., 0] & is_inside[..., 1]


@dataclass(frozen=True, eq=False)
class LinePicture:
    """`strength` is 0 on paper and about 1 in full ink, its neighbours' ink included.

    `axis` is the row through the middle of its symbols, and `height` that of its usual component.
    `rules` are the pixels of ruled lines and underlining, if it has any.
    """

    strip: Strip
    strength: Plane
    components: list[Component]
    axis: float
    height: float
    pen: float
    rules: Mask | None = None

    def upright(self, plane: Plane) -> Plane:
        return np.ascontiguousarray(plane.T) if self.strip.page.is_transposed else plane

    def points(self, ink: Component) -> Curve:
        """Its pixels' centres, in the page's picture."""
        return self.strip.page.to_picture(self.strip.to_page(ink.columns + 0.5, ink.rows + 0.5))

    def box(self, ink: Component) -> Corners:
        return self.boxes([ink])[0]

    def boxes(self, inks: list[Component]) -> list[Corners]:
        if not inks:
            return []
        every, starts = Component.joined(inks), np.cumsum([0, *(ink.area for ink in inks[:-1])])
        points, margin = (
            self.strip.to_page(every.columns + 0.5, every.rows + 0.5),
            0.5 / self.strip.scale,
        )
        low, high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
        return self.strip.page.boxes(np.stack([low - margin, high + margin], 1))


def page_pictures(page: PageLayout) -> list[LinePicture]:
    return line_pictures(page, [*page.lines, *page.initials.values()])


def line_pictures(page: PageLayout, lines: list[TextLine]) -> list[LinePicture]:
    """Of these lines, whose pen and usual component are then taken to be the page's."""
    pictures, count = [], 0
    for line in lines:
        pictures.append(line_picture(page, line))
        check_count(count := count + len(pictures[-1].components))
    if not (written := [each for each in pictures if each.components]):
        return pictures
    usual = usual_height([own for each in written for own in each.components])
    pen = float(np.median([each.pen for each in written for _ in each.components]))
    low, high = usual / SAME_HEIGHT, usual * SAME_HEIGHT
    return [replace(each, height=min(max(each.height, low), high), pen=pen) for each in pictures]


def line_picture(page: PageLayout, line: TextLine) -> LinePicture:
    is_usual = 1 / SAME_SIZE < line.height / page.line_height < SAME_SIZE
    height = max(page.line_height if is_usual else line.height, line.length / LONGEST, 2)
    strip = Strip(page, line, HEIGHT / height)
    shades, on_page = strip.shades()
    rows, columns = np.arange(len(shades))[:, None], np.arange(shades.shape[1])
    rise, ascent = ABOVE * HEIGHT - rows, line.ascent * strip.scale
    is_along = np.abs(columns - shades.shape[1] / 2) <= shades.shape[1] / 2 - BEYOND * HEIGHT + 2
    written = on_page & is_along & (-0.15 * ascent < rise) & (rise < 0.9 * ascent)
    if not written.any():
        return LinePicture(strip, np.zeros_like(shades), [], ABOVE * HEIGHT, HEIGHT / 2, 1)
    if not on_page.all():
        shades[~on_page] = median(shades[written])
    strength = ink_strength(shades, HEIGHT * 3 // 4 + 1, written) * on_page
    if strip.scale > BLURRED_FROM:
        detail = strength - ndimage.gaussian_filter(strength, 0.8 * strip.scale)
        strength = (GAIN * (strength + detail)).clip(0, 1.5)
    across, upright = _rules(strength > INKED)
    components, pen = find_components(strength, across, upright)
    profile = np.zeros(len(shades))
    if components:
        every = Component.joined(components)
        profile += np.bincount(
            every.rows[written[every.rows, every.columns]], minlength=len(profile)
        )
    axis = ndimage.gaussian_filter1d(profile, HEIGHT / 8).argmax() + 0.5
    own = _own_ink(strip, components, axis, pen, widened(~on_page, 5, 0))
    if own and line in page.initials.values():  # the lines beside it are in its picture too
        own = [max(own, key=lambda each: each.area)]
    height, rules = usual_height(own) if own else HEIGHT / 2, across | upright
    return LinePicture(strip, strength, own, axis, height, pen, rules if rules.any() else None)


def _rules(inked: Mask) -> tuple[Mask, Mask]:
    across = rule_pixels(inked, int(min(RULE * HEIGHT, 0.9 * inked.shape[1])))
    under = rule_pixels(inked, int(UNDERLINE * HEIGHT))
    under[: int(ABOVE * HEIGHT) + 2] = False
    return across | under, rule_pixels(inked.T, int(UPRIGHT_RULE * HEIGHT)).T


def _own_ink(
    strip: Strip, components: list[Component], axis: float, pen: float, is_edge: Mask
) -> list[Component]:
    """Each component goes to the nearest line. One that several lines cross is parted."""
    middles, beyond = _axes_near(strip, axis)
    own, strays = [], []
    lefts, rights, tops, bottoms = np.reshape(
        [(x.left, x.right, x.top, x.bottom) for x in components], (-1, 4)
    ).T.astype(int)
    xs, ys = (lefts + rights) // 2, (tops + bottoms) / 2
    # These are (lines, components).
    past = np.minimum.reduceat(np.pad(beyond, ((0, 0), (0, 1))), np.c_[lefts, rights].ravel(), 1)[
        :, ::2
    ]
    levels = middles[:, xs]
    crossed = (tops < levels) & (levels < bottoms) & (past < PAST_THE_END * HEIGHT)
    crossed &= past <= past.min(0, where=crossed, initial=np.inf) + HEIGHT / 4
    is_cut_off = ((lefts == 0) | (rights == beyond.shape[1])) & (beyond[0, xs] > 0)
    is_near = (np.hypot(levels - ys, past).argmin(0) == 0) & (
        np.abs(levels[0] - ys) < REACH * HEIGHT
    )
    is_stray = ~crossed.any(0) & is_near & (tops > 0) & (bottoms < len(is_edge))
    is_shared = crossed[1:].any(0)
    for place in np.flatnonzero((past[0] <= PAST_THE_END * HEIGHT) & ~is_cut_off).tolist():
        each = components[place]
        if is_stray[place]:
            strays.append(each)
        elif crossed[0, place] and not is_shared[place]:
            own.append(each)
        elif crossed[0, place]:
            away = np.hypot(each.rows - levels[:, place, None], beyond[:, each.columns])
            if (is_ours := away[crossed[:, place]].argmin(0) == 0).any():
                own.append(each.part(is_ours))
    # The page's edge cuts through the next line, but in a close crop it touches dots too.
    return own + [
        each
        for each in strays
        if not is_edge[each.rows, each.columns].any()
        or any(_is_dot_of(each, body, pen) for body in own)
    ]


def _axes_near(strip: Strip, axis: float) -> tuple[np.ndarray, np.ndarray]:
    """For this line and then each near it, at each column: its middle, and how far past its end."""
    columns, rise = np.arange(strip.shape[1]), (ABOVE * HEIGHT - axis) / strip.line.ascent
    page, beyond = strip.page, []
    middles: list[np.ndarray] = []
    others = [*page.lines, *page.initials.values()] if strip.line in page.lines else []
    for line in [strip.line, *(each for each in others if each is not strip.line)]:
        xs, ys = strip.from_page(line.baseline)
        if middles and (np.abs(ys - axis).min() > 3 * HEIGHT or xs[-1] < 0 or xs[0] > columns[-1]):
            continue
        middles.append(np.interp(columns, xs, ys) - rise * line.ascent)
        beyond.append(np.maximum(xs[0] - columns, columns - xs[-1]).clip(0))
    return np.array(middles), np.array(beyond)


def _is_dot_of(dot: Component, body: Component, pen: float) -> bool:
    """Or its accent, or a comma after it."""
    across = max(dot.left - body.right, body.left - dot.right)
    down = max(dot.top - body.bottom, body.top - dot.bottom)
    is_over = body.left <= dot.centre[0] <= body.right
    is_comma = body.centre[1] < dot.top < body.bottom and 0 < across < 4 * pen
    return (is_over and 0 <= down < 2 * pen) or is_comma
