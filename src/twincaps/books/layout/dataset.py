"""The line finder's data set: real pages, parted by book, and composed ones."""

from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from twincaps.books.formats.layout_file import is_xml, read_layout
from twincaps.books.layout.synthetic_pages import Composer
from twincaps.books.lines import LINE_HEIGHT, LinedPage, grey_page, settled
from twincaps.books.writing.typefaces import Typeface, font_files, hands, typefaces
from twincaps.data.locations import data_folder
from twincaps.data.source import DataSource
from twincaps.data.sources.omniglot import Omniglot
from twincaps.errors import ImageError, TwincapsError
from twincaps.files import PathLike
from twincaps.images.decoding import decode
from twincaps.images.listing import is_hidden
from twincaps.progress import progress_bar, warn_of

HELD_OUT_BOOK = 7  # every seventh
LARGEST_LINE = 2 * LINE_HEIGHT  # pixels: a page is kept no larger than this makes it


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
