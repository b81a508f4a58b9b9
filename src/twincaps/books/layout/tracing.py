"""Run the line finder at the size that suits the writing, and trace the lines in its maps."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from PIL import Image, ImageOps
from scipy import ndimage

from twincaps.books.layout.network import LineFinder
from twincaps.books.lines import LINE_HEIGHT, TextLine, contrast, paper_shade, usual_line_height
from twincaps.images.planes import NEIGHBOURS
from twincaps.models.devices import fast_precision

FIRST_PIXELS, MOST_PIXELS = 400_000, 8_000_000  # of the first look at a page, and of any
MARGIN = 16
# How far the usual line's height may be from the best, at each look. A lone line seems taller the
# smaller it is made, so chasing its height would never end.
NEAR_ENOUGH = (1.15, 1.3, 1.7)
LARGE, COARSER = 1.8, 0.4  # lines so many times the usual one are sought again at this size
STRIP = 4  # a picture so many times as wide as it is high was cropped to a line or two
WORD = 2.5  # line heights
LONE_SYMBOL = 0.04  # of the picture's shorter side: the least height, where there is no word
UNCUT = 0.7  # of a line's ascent: the least that the page's top edge may leave
FAINT = 0.3  # the contrast below which writing may only be showing through
MARKED, SURE = 0.35, 0.6  # the probability of a baseline's every pixel, and of its columns' mean


@dataclass(frozen=True)
class Look:
    """The lines that one size shows, in the page's own pixels, each with its confidence."""

    scale: float
    lines: list[TextLine]
    confidences: list[float]

    @property
    def misfit(self) -> float:
        """How much larger the page should have been."""
        return LINE_HEIGHT / (usual_line_height(self.lines) * self.scale)

    @property
    def evidence(self) -> float:
        """The length of the lines, in which a doubtful one counts for little."""
        lengths = [line.length for line in self.lines]
        return float(np.dot(lengths, np.square(self.confidences)))

    @property
    def has_words(self) -> bool:
        return any(line.length > WORD * line.height for line in self.lines)


def find_lines(finder: LineFinder, grey: Image.Image) -> list[TextLine]:
    """In no order."""
    paper, pixels = paper_shade(grey), grey.width * grey.height
    largest = min(8.0, math.sqrt(MOST_PIXELS / pixels))
    # Nobody crops one line of what shows through, so faint writing there is pencil.
    if is_strip := grey.width > STRIP * grey.height:
        gain = np.clip(2 * FAINT / (_depth(grey, paper) + 1e-3), 1, 4)
        grey = grey.point(lambda shade: round(paper + gain * (shade - paper)))

    def look(scale: float) -> Look:
        return _look(finder, grey, paper, min(scale, largest))

    def settled(seen: Look) -> Look:
        for near_enough in NEAR_ENOUGH:
            if not seen.lines or abs(math.log(seen.misfit)) < math.log(near_enough):
                break
            if seen.scale == largest and seen.misfit > 1:
                break
            seen = look(seen.scale * seen.misfit)
        return seen

    first = min(2.0, math.sqrt(FIRST_PIXELS / pixels))
    best = settled(look(first))
    # A few short lines may be the serifs of huge writing, or a heading over tiny writing.
    for scale in (first / 3, first / 9, 2.5 * first):
        is_one_line = best.evidence > grey.width / 2 and grey.height * best.scale < 4 * LINE_HEIGHT
        if (
            is_one_line
            or best.evidence > sum(grey.size)
            or min(grey.size) * scale < LINE_HEIGHT / 3
        ):
            continue
        if (other := look(scale)).evidence > 1.5 * best.evidence:
            best = max(best, settled(other), key=lambda each: each.evidence)
    if not best.has_words:  # enlarged, dust looks like symbols
        return [line for line in best.lines if line.height > LONE_SYMBOL * min(grey.size)]
    if not is_strip and _is_faint(grey, paper, best):
        mirrored = _look(finder, ImageOps.mirror(grey), paper, best.scale)
        if mirrored.evidence > best.evidence:  # it is the other side's writing
            return []
    lines = _with_large_lines(best, look(COARSER * best.scale))
    # A tight crop may have cut the only line, too.
    return [own for own in lines if own.baseline[:, 1].mean() > UNCUT * own.ascent] or lines


def _is_faint(grey: Image.Image, paper: int, seen: Look) -> bool:
    longest = max(seen.lines, key=lambda line: line.length).outline
    box = np.r_[longest.min(0), longest.max(0) + 1].clip(0, grey.size * 2).astype(int)
    return _depth(grey.crop(tuple(box.tolist())), paper) < FAINT


def _depth(grey: Image.Image, paper: int) -> float:
    return float(np.ptp(np.quantile(contrast(grey, paper), [0.02, 0.98])))


def _with_large_lines(fine: Look, coarse: Look) -> list[TextLine]:
    """Large type comes apart at the usual size, so each such line replaces those inside it."""
    least, lines = LARGE * LINE_HEIGHT / fine.scale, list(fine.lines)
    for large, confidence in zip(coarse.lines, coarse.confidences, strict=True):
        if large.height > least and confidence > (1 + SURE) / 2:
            parts = [line for line in lines if _is_inside(line, large)]
            small = [line for line in parts if line.height < large.height / 1.5]
            is_whole = len(parts) == 1 and parts[0].length > 0.9 * large.length
            if not is_whole and sum(line.length for line in small) < 0.6 * large.length:
                lines = [line for line in lines if line not in parts] + [large]
    return lines


def _is_inside(line: TextLine, other: TextLine) -> bool:
    x = (line.left + line.right) / 2
    rise = other.level(x) - (line.level(x) - line.ascent / 3)
    return bool(other.left < x < other.right and -other.descent / 2 < rise < 0.8 * other.ascent)


@torch.inference_mode()
def _look(finder: LineFinder, grey: Image.Image, paper: int, scale: float) -> Look:
    size = np.maximum(1, np.rint(np.array(grey.size) * scale)).astype(int)
    small = grey.resize(size.tolist(), Image.Resampling.BILINEAR, reducing_gap=3)
    padding = [(MARGIN, MARGIN + -side % finder.SIDE_MULTIPLE) for side in size[::-1]]
    plane = torch.from_numpy(np.pad(contrast(small, paper), padding))
    with fast_precision(device := next(finder.parameters()).device):
        maps = finder(plane[None, None].to(device))
    baseline, end = (own[0].sigmoid().cpu().numpy() for own in maps[:2])
    heights = torch.cat(maps[2:]).cpu().numpy()
    traced = _traced(baseline, end, heights)
    steps = np.array(grey.size) / size
    lines = [
        line.moved(lambda points: (2 * points - MARGIN) * steps, 1 / scale) for line, _ in traced
    ]
    kept = [place for place, line in enumerate(lines) if _is_on_the_page(line, grey.size)]
    return Look(scale, [_clipped(lines[i], grey.width) for i in kept], [traced[i][1] for i in kept])


def _traced(
    baseline: np.ndarray, end: np.ndarray, heights: np.ndarray
) -> list[tuple[TextLine, float]]:
    """Each connected piece of the baseline map, less the ends, which part close neighbours."""
    pieces = ndimage.label((baseline > MARKED) & (end < baseline), NEIGHBOURS)[0]
    traced = []
    for rows, columns in ndimage.value_indices(pieces, ignore_value=0).values():
        weights, first = baseline[rows, columns], columns.min()
        peaks = np.zeros(columns.max() + 1 - first)
        np.maximum.at(peaks, columns - first, weights)
        ascent, descent = LINE_HEIGHT * np.exp(np.average(heights[:, rows, columns], 1, weights))
        if len(peaks) < (ascent + descent) / 12 or peaks.mean() < SURE:
            continue
        mass = np.bincount(columns - first, weights)
        levels = np.bincount(columns - first, weights * (rows + 0.5)) / mass
        points = _smoothed(levels, (ascent + descent) / 2) + np.array([first, 0])
        traced.append((TextLine(points, float(ascent), float(descent)), float(peaks.mean())))
    return traced


def _smoothed(levels: np.ndarray, height: float) -> np.ndarray:
    """A point for every two heights, which follows the line's curve and not its symbols."""
    xs = np.arange(len(levels)) + 0.5
    centred = xs - xs.mean()
    # A short line says little of its slope.
    slope = np.mean(centred * levels) / (np.mean(centred**2) + height**2 / 4)
    curve = ndimage.gaussian_filter1d(levels - slope * centred, 1.5 * height, mode="reflect")
    places = np.linspace(-0.5, len(levels) + 0.5, 2 + int(len(levels) / (2 * height)))
    return np.column_stack([places, np.interp(places, xs, curve) + slope * (places - xs.mean())])


def _is_on_the_page(line: TextLine, size: tuple[int, int]) -> bool:
    """A crop may leave the feet or the heads of the next line's symbols."""
    middle = line.baseline[:, 1].mean() - line.ascent / 3
    return bool(0 < middle < size[1] and line.right > 0 and line.left < size[0])


def _clipped(line: TextLine, width: int) -> TextLine:
    xs = np.unique(line.baseline[:, 0].clip(0, width))
    return replace(line, baseline=np.column_stack([xs, line.level(xs)]))
