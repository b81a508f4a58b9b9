"""Small pictures of symbols and lines. A class's copies come from every page, so each page has a
reduced copy that opens quickly."""

from functools import lru_cache

import numpy as np
from PIL import Image, ImageOps

from twincaps.books.layout.straightening import BEYOND, HEIGHT, LinePicture
from twincaps.books.workspace.readings import Readings
from twincaps.books.workspace.storage.folder import digest
from twincaps.books.workspace.storage.records import Page
from twincaps.images.decoding import encoded
from twincaps.images.planes import Corners, widened
from twincaps.images.shades import for_display

LINE_HEIGHT, SIDE = 48, 72  # pixels: of a line in the reduced copy, and of a symbol's picture
FADED = 0.6  # what lies round a symbol's box, or a line


class Previews:
    def __init__(self, readings: Readings) -> None:
        self._readings, self._reduced = readings, lru_cache(48)(self.reduced)

    def of_symbol(self, page: Page, box: Corners) -> bytes:
        """The right way up, among its neighbours, and at the size that it has in its line."""
        if not (snapshot := self._readings.cached(page)):
            return encoded(Image.new("L", (SIDE, SIDE), 255))
        reduced = self._reduced(page)
        corners = np.reshape(box, (2, 2)).clip(0, snapshot.size) * reduced.width / snapshot.size[0]
        half = max(0.6 * np.ptp(corners, axis=0).max(), 0.6 * LINE_HEIGHT)
        start, end = (np.rint(corners.mean(0) + side).astype(int) for side in (-half, half))
        inside = np.rint([*np.maximum(start, 0), *np.minimum(end, reduced.size)]).astype(int)
        shades = ImageOps.autocontrast(reduced.crop(tuple(inside.tolist())))
        picture = Image.new("L", tuple((end - start).tolist()), 255)
        picture.paste(shades, tuple((inside[:2] - start).tolist()))
        shown = picture.point(lambda shade: round(shade + FADED * (255 - shade)))
        own = tuple(np.rint(corners - start + [[-1], [1]]).astype(int).ravel().tolist())
        shown.paste(picture.crop(own), own)
        return encoded(shown.rotate(90 * snapshot.layout.turns).resize((SIDE, SIDE)))

    def reduced(self, page: Page) -> Image.Image:
        folder, name = self._readings.folder, preview_name(page)
        try:
            with Image.open(folder.cached(name)) as stored:
                return stored.copy()
        except OSError:
            snapshot, picture = self._readings.cached(page), self._readings.picture(page)
        heights = [own.ascent + own.descent for own in snapshot.layout.lines] if snapshot else []
        scale = min(LINE_HEIGHT / np.median(heights or [LINE_HEIGHT]), 4000 / max(picture.size))
        size = [max(1, round(side * scale)) for side in picture.size]
        picture = for_display(picture).convert("L").resize(size)
        folder.cache(name, encoded(picture, "JPEG"))
        return picture


def preview_name(page: Page) -> str:
    return f"{digest(page)}.jpg"


def of_line(line: LinePicture) -> bytes:
    """Straightened, with a little of the lines above and below. Those are faded."""
    shades, on_page = line.strip.shades()
    shades[~on_page] = paper = np.median(shades[on_page]) if on_page.any() else 255
    is_own = np.zeros_like(on_page)
    is_own[np.abs(np.arange(len(shades)) - line.axis) < HEIGHT / 4] = True
    for ink in line.components:
        is_own[ink.rows, ink.columns] = True
    shades += FADED * (paper - shades) * ~widened(is_own, 9, 0, 1)
    ends = round((BEYOND - 0.4) * HEIGHT)
    shades = line.upright(shades[HEIGHT // 5 : -HEIGHT // 4, ends:-ends])
    picture = Image.fromarray(shades.clip(0, 255).astype(np.uint8))
    return encoded(ImageOps.autocontrast(picture, 0.2))
