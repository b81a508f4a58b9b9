"""Each typed line's picture at the line reader's size, with the text that goes with it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import regex

from twincaps.books.formats.typed_lines import TypedFiles, tidied
from twincaps.books.layout.page import PageLayout, Scan, Segmenter, opened_scans
from twincaps.books.layout.straightening import LinePicture, line_pictures
from twincaps.books.learning.sample import spread_out
from twincaps.books.lines import TextLine
from twincaps.books.reading.scaling import ScaledLine, scaled_lines
from twincaps.books.spelling import Spelling
from twincaps.books.writing.labelled_line import TypedLine, as_pixels
from twincaps.errors import ImageError
from twincaps.images.fonts import split_characters
from twincaps.images.preparation import VERSION
from twincaps.progress import progress_bar

MEASURED = 100  # lines that tell a book's size
# A line's pixels for each symbol: the least, and the least and the most beside the other lines'.
LEAST_ROOM, CROWDED, SPARSE = 3.0, 0.5, 3.0
NO_WIDTH = regex.compile(r"[\p{Mn}\u200c\u200d\u1160-\u11ff]")


@dataclass(frozen=True)
class TypedPage:
    """Its three lists have an entry for each line. A name is for messages."""

    pictures: list[LinePicture]
    texts: list[str]
    names: list[str]


def typed_pages(
    files: TypedFiles, segmenter: Segmenter, leave_out: Callable[[str], object]
) -> Iterator[TypedPage]:
    """One by one, since they are large, and the first few are from all through them."""
    sources: list[Path | tuple[Path, str]] = [*files.pages, *files.lines]
    for source in progress_bar(
        "Finding the typed lines", len(sources), spread_out(sources, len(sources))
    ):
        path, text = (source, None) if isinstance(source, Path) else source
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
        yield page


def first_few(pages: Iterator[TypedPage]) -> list[TypedPage]:
    """Enough to measure the writing by. The others stay in `pages`."""
    found, count = [], 0
    while count < MEASURED and (page := next(pages, None)):
        found.append(page)
        count += len(page.texts)
    return found


def room_of(line: ScaledLine, text: str, spelling: Spelling) -> tuple[float, int]:
    """The length of its writing in pixels, and how many symbols and spaces share that."""
    inked = np.flatnonzero(line.profile)
    count = sum(not NO_WIDTH.match(label or " ") for label in spelling.labels_in(text))
    return float(np.ptp(inked) + 1) if len(inked) else 0.0, max(1, count)


def with_texts(
    pages: Iterable[TypedPage], body: float | None
) -> Iterator[tuple[ScaledLine, str, str]]:
    """Each line, with its text and its name."""
    for page in pages:
        yield from zip(scaled_lines(page.pictures, body), page.texts, page.names, strict=True)


def advances(lines: Sequence[tuple[ScaledLine, str, str]], spelling: Spelling) -> np.ndarray:
    """For each of their symbols, the mean distance from one to the next in its line."""
    rooms = (room_of(line, text, spelling) for line, text, _ in lines)
    return np.concatenate(
        [[], *(np.full(count, length / count) for length, count in rooms if length)]
    )


def usable_lines(
    lines: Iterable[tuple[ScaledLine, str, str]],
    zoom: tuple[float, float],
    spelling: Spelling,
    leave_out: Callable[[str], object],
) -> list[TypedLine]:
    """Those whose text is about as long as their writing."""
    found = []
    for line, text, name in lines:
        zoomed = line.zoomed(*zoom)
        typed = TypedLine(as_pixels(zoomed.ink[:, zoomed.span]), text)
        found.append((typed, name, *room_of(line, text, spelling)))
    usual = np.median([length / count for *_, length, count in found if length] or [0])
    kept = []
    for typed, name, length, count in found:
        if not length:
            leave_out(f"{name}: no ink was found in it")
        elif length / count < max(LEAST_ROOM, CROWDED * usual * (count > 4)):
            leave_out(f"{name}: it has more text than its picture could hold")
        elif length > usual * (SPARSE * count + 10):
            leave_out(f"{name}: its picture shows far more than its text")
        else:
            kept.append(typed)
    return kept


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
    typed = [number for number in typed if number not in unchecked]
    page = segmenter.page(scan)
    pictures = line_pictures(page, [page.lines[number] for number in typed])
    return TypedPage(pictures, [texts[n] for n in typed], [f"{path}, line {n + 1}" for n in typed])


def _of_line(path: Path, text: str, scan: Scan, segmenter: Segmenter) -> TypedPage:
    page = segmenter.page(scan)
    if page.grey.height > 2 * page.grey.width and len(split_characters(text)) > 2:
        if page.is_transposed:
            raise ImageError("it is a row, and the direction is ttb")
        raise ImageError("it is a column. If the book is written downwards, give the direction ttb")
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
    apart = [own for own in parts if own.right < main.left or own.left > main.right]
    known = np.concatenate([own.baseline for own in (main, *apart)])
    known = known[np.argsort(known[:, 0])]
    xs = np.unique(np.r_[0, known[:, 0], width])
    return replace(main, baseline=np.column_stack([xs, np.interp(xs, *known.T)]))
