"""The line finder's data: real and composed pages, and crops of them with their true maps."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from twincaps.books.formats.layout_file import is_xml, read_layout
from twincaps.books.layout.synthetic_pages import Composer
from twincaps.books.lines import (
    LINE_HEIGHT,
    Curve,
    LinedPage,
    TextLine,
    contrast,
    grey_page,
    settled,
)
from twincaps.books.writing.typefaces import Random, Typeface, font_files, hands, typefaces
from twincaps.data.source import DataSource
from twincaps.data.sources.downloads import data_folder
from twincaps.data.sources.omniglot import Omniglot
from twincaps.errors import ImageError, TwincapsError
from twincaps.files import PathLike
from twincaps.images.decoding import decode
from twincaps.images.listing import is_hidden
from twincaps.images.planes import Plane
from twincaps.progress import progress_bar, warn_of

HELD_OUT_BOOK = 7  # every seventh
LARGEST_LINE = 2 * LINE_HEIGHT  # pixels: a page is kept no larger than this makes it


SIDE = 256
FAR_SIZES = 0.18  # of the crops have a size far from the best, which a first look at a page meets
CUT_OUT, BENT, SHOW_THROUGH, FAINT, INVERTED = 0.14, 0.2, 0.22, 0.12, 0.08  # shares of the crops


class Layouts:
    """`path` is a folder of PAGE, ALTO or JSON files, each beside its picture.

    A book is the files whose paths agree up to their last underscore. `composed` more pages are
    written in the alphabets of `symbols`, and in the fonts of the folders `fonts`.
    """

    def __init__(
        self,
        path: PathLike | None = None,
        composed: int = 1500,
        symbols: DataSource | None = None,
        fonts: Sequence[PathLike] = (),
    ) -> None:
        self.path = Path(path).expanduser() if path else data_folder() / "layout/teach"
        self.composed, self._symbols = composed, symbols or Omniglot()
        self._fonts = font_files(fonts)
        self.composed_page = cache(self._composed_page)
        self._composer = cache(self._new_composer)

    def files(self, split: str | None = None) -> list[Path]:
        """Of `train`, of `validation`, or all. A single page serves as both."""
        books = sorted(self._books)
        held_out = books[min(HELD_OUT_BOOK // 2, len(books) - 1) :: HELD_OUT_BOOK]
        chosen = [book for book in books if (book in held_out) == (split == "validation")]
        return [path for book in (split and chosen) or books for path in self._books[book]]

    def real_pages(self, split: str) -> list[LinedPage]:
        files = self.files(split)
        return [lined_page(path) for path in progress_bar("Reading pages", len(files), files)]

    def _composed_page(self, split: str, number: int) -> LinedPage:
        return self._composer(split).page(np.random.default_rng([number, split == "train"]))

    def _new_composer(self, split: str) -> Composer:
        return Composer(self._typefaces, hands(self._symbols.samples(split)))

    @cached_property
    def _typefaces(self) -> dict[str, list[Typeface]]:
        return typefaces(self._fonts)

    @cached_property
    def _books(self) -> dict[str, list[Path]]:
        found = sorted(path for path in self.path.rglob("*") if not is_hidden(path.name))
        files = [*filter(is_xml, found)] or [path for path in found if path.suffix == ".json"]
        names, skipped = {}, []
        for path in files:
            try:
                read_layout(path)
                names[path] = str(path.with_name(path.stem.rpartition("_")[0] or path.stem))
            except ImageError as error:
                skipped.append(f"{path}: {error}")
        warn_of(f"Skipped {len(skipped):,} files that cannot be used", skipped)
        if not names:
            raise TwincapsError(
                f"{self.path} has no usable PAGE or ALTO files. Set data.path to a folder of them, "
                "each beside its picture. The model card says how to fetch public ones."
            )
        is_one_book = len(set(names.values())) == 1  # whose pages must then be parted
        books: dict[str, list[Path]] = {}
        for path, name in names.items():
            books.setdefault(str(path) if is_one_book else name, []).append(path)
        return books


def lined_page(path: Path) -> LinedPage:
    try:
        file = read_layout(path)
        picture = decode(file.picture)
        lines = file.lines(picture, file.is_downwards)
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from error
    page = LinedPage(grey_page(picture, file.is_downwards), lines)
    if (scale := LARGEST_LINE / page.line_height) < 1:
        size = [max(1, round(side * scale)) for side in page.grey.size]
        grey = page.grey.resize(size, Image.Resampling.BILINEAR)
        page = LinedPage(grey, [line.moved(lambda points: points * scale, scale) for line in lines])
    return settled(page)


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
