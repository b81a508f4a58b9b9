"""Each typed line's picture, with the text that goes with it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from twincaps.books.formats.typed_lines import TypedFiles, tidied
from twincaps.books.layout.page import PageLayout, Scan, Segmenter, opened_scans
from twincaps.books.layout.straightening import LinePicture, line_pictures
from twincaps.books.learning.sample import spread_out
from twincaps.books.lines import TextLine
from twincaps.errors import ImageError
from twincaps.images.preparation import VERSION
from twincaps.progress import log, progress_bar

MOST_LINES, MOST_PAGES = 500, 40


@dataclass(frozen=True)
class TypedPage:
    """Its three lists have an entry for each line. A name is for messages."""

    pictures: list[LinePicture]
    texts: list[str]
    names: list[str]


def typed_pages(
    files: TypedFiles, segmenter: Segmenter, leave_out: Callable[[str], object]
) -> Iterator[TypedPage]:
    """Of a bounded sample, if there are very many."""
    sources = [*spread_out(files.pages, MOST_PAGES), *spread_out(files.lines, MOST_LINES)]
    room, is_all = MOST_LINES, len(sources) == len(files.pages) + len(files.lines)
    for source in progress_bar("Finding the typed lines", len(sources), sources):
        path, text = (source, None) if isinstance(source, Path) else source
        if room <= 0:
            is_all = False
            break
        try:
            with opened_scans(path, VERSION) as scans:
                scan = scans[0]()
            page = (
                _of_layout(path, scan, segmenter, files.are_checked, leave_out)
                if text is None
                else _of_line(path, text, scan, segmenter)
            )
        except ImageError as error:
            leave_out(f"{path}: {error}")
            continue
        room -= len(page.texts)
        yield page
    if not is_all:
        log.info("It learns from %d of the typed lines, from all through them.", MOST_LINES - room)


def _of_layout(
    path: Path,
    scan: Scan,
    segmenter: Segmenter,
    is_checked: bool,
    leave_out: Callable[[str], object],
) -> TypedPage:
    assert scan.layout
    texts = [tidied(text) for text in scan.layout.texts]
    if not (typed := [number for number, text in enumerate(texts) if text]):
        raise ImageError("its lines have no text. To learn from them as they are, use --pages")
    if unchecked := set() if is_checked else scan.layout.unchecked.intersection(typed):
        cause = (
            f"{len(unchecked):,} of its {len(typed):,} lines are twincaps's own reading, which "
            "nobody has changed. If you have checked them, pass --checked"
        )
        if len(unchecked) == len(typed):
            raise ImageError(cause)
        leave_out(f"{path}: {cause}")
    for warning in scan.layout.warnings:
        leave_out(f"{path}: {warning}")
    typed = [number for number in typed if number not in unchecked][:MOST_LINES]
    page = segmenter.page(scan)
    pictures = line_pictures(page, [page.lines[number] for number in typed])
    return TypedPage(pictures, [texts[n] for n in typed], [f"{path}, line {n + 1}" for n in typed])


def _of_line(path: Path, text: str, scan: Scan, segmenter: Segmenter) -> TypedPage:
    page = segmenter.page(scan)
    page = replace(page, lines=[_only_line(page)], initials={})
    return TypedPage(line_pictures(page, page.lines), [text], [str(path)])


def _only_line(page: PageLayout) -> TextLine:
    """From edge to edge, though the line finder may have parted it at a wide gap or missed it."""
    width, height = page.grey.size
    if not page.lines:
        level = 0.7 * height
        return TextLine(np.array([[0, level], [width, level]]), 0.55 * height, 0.2 * height)
    main = max(page.lines, key=lambda line: line.length)
    is_other = [abs(own.level(own.left) - main.level(own.left)) > main.height for own in page.lines]
    if (
        sum(own.length for own, other in zip(page.lines, is_other, strict=True) if other)
        > 0.7 * main.length
    ):
        raise ImageError("it shows several lines, and must show one")
    parts = [own for own, other in zip(page.lines, is_other, strict=True) if not other]
    ends = min(own.left for own in parts), max(own.right for own in parts)
    xs = np.unique(np.r_[ends, main.baseline[:, 0]])
    return replace(main, baseline=np.column_stack([xs, main.level(xs)]))
