"""The line finder's training examples: a piece of a page, changed at random, with its true maps."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from twincaps.books.lines import LINE_HEIGHT, Curve, LinedPage, TextLine, contrast
from twincaps.books.writing.typefaces import Random
from twincaps.images.planes import Plane

SIDE = 256
FAR_SIZES = 0.18  # of the crops have a size far from the best, which a first look at a page meets
CUT_OUT, BENT, SHOW_THROUGH, FAINT, INVERTED = 0.14, 0.2, 0.22, 0.12, 0.08  # shares of the crops


def training_crop(page: LinedPage, verso: LinedPage, random: Random) -> tuple[Plane, Plane]:
    """The input (1, 256, 256), and its `target_maps`. `verso` may show through the page."""
    if is_cut_out := bool(page.lines) and random.random() < CUT_OUT:
        page = _cut_out(page, random)
    is_faint = random.random() < FAINT
    # Faint writing is never mirrored, since that is how show-through looks.
    plane, lines = _warped(
        page, random, not is_faint and random.random() < 0.25, 0.5 if is_cut_out else FAR_SIZES
    )
    if random.random() < BENT:
        plane, lines = _bent(plane, lines, random)
    plane = plane * (random.uniform(0.25, 0.5) if is_faint else random.uniform(0.65, 1.35))
    if not is_faint and random.random() < (SHOW_THROUGH if page.lines else 0.7):
        behind = ndimage.gaussian_filter(_warped(verso, random, True)[0], random.uniform(0.5, 1.4))
        plane += behind.clip(-1, 0) * random.uniform(0.08, 0.3) * (1 + plane.clip(-1, 0))
    if not is_faint and random.random() < 0.2:
        plane = ndimage.gaussian_filter(plane, random.uniform(0.4, 1))
    light = Image.fromarray(random.normal(0, random.exponential(0.04), (4, 4)).astype(np.float32))
    plane += np.asarray(light.resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    plane += random.standard_normal(plane.shape, np.float32) * random.exponential(0.008)
    plane *= -1 if random.random() < INVERTED else 1
    return plane[None].astype(np.float32), target_maps(lines)


def target_maps(lines: list[TextLine]) -> Plane:
    """As `LineMaps` has them, with probabilities for logits, and NaN where no height counts."""
    baselines, ends = (Image.new("L", (SIDE, SIDE)) for _ in range(2))
    heights = [Image.new("F", (SIDE // 2, SIDE // 2), math.nan) for _ in range(2)]
    for line in lines:
        width = round(np.clip(line.height / 6, 3, 7))
        ImageDraw.Draw(baselines).line((line.baseline - 0.5).ravel().tolist(), 255, width)
        for x, y in line.baseline[0] - (2, 0), line.baseline[-1] + (1, 0):
            ImageDraw.Draw(ends).line([x, y - 0.6 * line.ascent, x, y + 0.8 * line.descent], 255, 4)
        for picture, reach in zip(heights, (line.ascent, line.descent), strict=True):
            points = (line.baseline / 2).ravel().tolist()
            ImageDraw.Draw(picture).line(points, math.log(reach / LINE_HEIGHT), 3)
    marks = [np.asarray(each.reduce(2), np.float32) / 255 for each in (baselines, ends)]
    return np.array([*marks, *map(np.asarray, heights)], np.float32)


def _cut_out(page: LinedPage, random: Random) -> LinedPage:
    """A word, a line or a few lines, as people crop them, with what is left of their neighbours."""
    line = page.lines[random.integers(len(page.lines))]
    reach = random.uniform(0.75, 1.5, 2) * (line.ascent, line.descent + 0.1 * line.height)
    reach += random.uniform(0, 4, 2) * line.height * (random.random() < 0.3)
    top, bottom = line.baseline[:, 1].min() - reach[0], line.baseline[:, 1].max() + reach[1]
    left = line.left - random.uniform(0, 0.5) * line.height
    right = line.right + random.uniform(0, 0.5) * line.height
    if random.random() < 0.4:
        right = min(right, left + line.height * random.uniform(1, 5))
    box = np.rint([left, top, right, bottom]).clip(0, page.grey.size * 2).astype(int)
    if (box[2:] - box[:2]).min() < 4:
        return page
    kept = []
    for own in page.lines_near(box[:2], box[2:] + line.height):
        xs = np.linspace(max(own.left, box[0]), min(own.right, box[2]), 12)
        ys = own.level(xs)
        is_in = (box[1] < ys - 0.35 * own.ascent) & (ys - 0.1 * own.ascent < box[3])
        if xs[0] < xs[-1] and is_in.sum() > 1:
            kept.append(replace(own, baseline=np.column_stack([xs, ys])[is_in] - box[:2]))
    return LinedPage(page.grey.crop(tuple(box.tolist())), kept)


def _warped(
    page: LinedPage, random: Random, mirrored: bool, far: float = FAR_SIZES
) -> tuple[Plane, list[TextLine]]:
    octaves = random.uniform(-1.8, 2.0) if random.random() < far else random.normal(0, 0.35)
    scale = LINE_HEIGHT * 2**octaves / page.line_height
    angle = math.radians(random.normal(0, 6 if random.random() < 0.2 else 1.2))
    stretch = math.exp(random.normal(0, 0.12)) * (-1 if mirrored else 1)
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    linear = scale * turn @ [[stretch, random.normal(0, 0.04)], [0, 1]]
    centre = random.random(2) * page.grey.size
    if page.lines and random.random() < 0.85:
        line = page.lines[random.integers(len(page.lines))]
        x = np.clip(line.left + line.length * random.uniform(-0.3, 1.3), line.left, line.right)
        centre = np.array([x, line.level(x)]) + random.uniform(-0.3, 0.3, 2) * SIDE / scale
    # Shrunk first, as a page is when its lines are sought, since an affine map would alias.
    back = np.linalg.inv(linear)
    reach = np.abs(back).sum(1) * (SIDE / 2 + 4)
    low = np.floor(centre - reach).clip(0, np.array(page.grey.size) - 1)
    high = np.ceil(centre + reach).clip(low + 1, page.grey.size)
    size = np.maximum(1, np.rint((high - low) * min(1, scale))).astype(int)
    small = page.grey.resize(size.tolist(), Image.Resampling.BILINEAR, (*low, *high))
    back *= (shrunk := size / (high - low))[:, None]
    shift, paper = (centre - low) * shrunk - back @ [SIDE / 2, SIDE / 2], page.paper
    crop = small.transform(
        (SIDE, SIDE),
        Image.Transform.AFFINE,
        np.column_stack([back, shift]).ravel().tolist(),
        Image.Resampling.BILINEAR,
        fillcolor=paper if random.random() < 0.85 else int(random.integers(256)),
    )

    def move(points: Curve) -> Curve:
        return np.asarray((points - centre) @ linear.T + SIDE / 2)

    return contrast(crop, paper), [line.moved(move, scale) for line in page.lines_near(low, high)]


def _bent(plane: Plane, lines: list[TextLine], random: Random) -> tuple[Plane, list[TextLine]]:
    """As a page curls towards its binding."""
    length, phase = random.uniform(35, 120), random.uniform(0, 2 * math.pi)
    depth = length * random.uniform(0.03, 0.25)

    def drop(xs: np.ndarray) -> np.ndarray:
        return np.asarray(depth * np.sin(xs / length + phase))

    def move(points: Curve) -> Curve:
        xs = np.linspace(points[0, 0], points[-1, 0], 2 + int(np.ptp(points[:, 0]) / 10))
        return np.column_stack([xs, np.interp(xs, *points.T) + drop(xs)])

    rows = (np.arange(SIDE)[:, None] - drop(np.arange(SIDE))).clip(0, SIDE - 1.001)
    above, below = (np.take_along_axis(plane, rows.astype(int) + step, 0) for step in (0, 1))
    bent = above + (below - above) * (rows % 1).astype(np.float32)
    return bent, [line.moved(move) for line in lines]
