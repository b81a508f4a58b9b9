"""A bounded sample of a book's lines, with their first reading."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, zip_longest
from typing import TypeVar

import numpy as np

from twincaps.errors import ImageError
from twincaps.images.decoding import ImageInput
from twincaps.images.preparation import VERSION
from twincaps.pages.components import Component
from twincaps.pages.layout.straightening import HEIGHT, LinePicture
from twincaps.pages.reading.classifier import Classifier, Hypothesis
from twincaps.pages.reading.draft import Draft
from twincaps.pages.scans import Scan, name_of, opened_scans
from twincaps.progress import progress_bar

Item = TypeVar("Item")

MOST_PAGES, FEWEST_PAGES = 20, 4
MOST_LENGTH = 900  # line heights of writing, which is about 2,000 letters
MOST_SCORED = 8000  # runs that the first reading may score. Touching symbols take many.


@dataclass(frozen=True)
class SamplePage:
    """`pictures` are all its lines. `read` has the first reading of those that are taken."""

    pictures: list[LinePicture]
    read: dict[LinePicture, list[tuple[Component, Hypothesis]]]


def spread_out(items: Sequence[Item], most: int) -> list[Item]:
    """In an order in which the first few, however few, are from all through `items`."""
    golden = (0.5 + 0.618034 * np.arange(4 * min(most, len(items)))) % 1
    places = dict.fromkeys(chain((golden * len(items)).astype(int).tolist(), range(len(items))))
    return [items[place] for place in list(places)[:most]]


def sample_scans(
    sources: Sequence[ImageInput], leave_out: Callable[[str], object]
) -> list[Callable[[], Scan]]:
    """Of no more pages than a sample can take, so that most of a long book is never opened."""

    def scan(source: ImageInput, number: int) -> Scan:
        try:
            with opened_scans(source, VERSION) as scans:
                return scans[number]()
        except ImageError as error:
            raise ImageError(f"{name_of(source)}, page {number + 1}: {error}") from error

    files = []
    for source in spread_out(sources, MOST_PAGES):
        try:
            with opened_scans(source, VERSION) as scans:
                numbers = spread_out(range(len(scans)), MOST_PAGES)
            files.append([partial(scan, source, number) for number in numbers])
        except ImageError as error:
            leave_out(f"{name_of(source)}: {error}")
    return [own for row in zip_longest(*files) for own in row if own][:MOST_PAGES]


def sample_pages(
    scans: Sequence[Callable[[], Scan]],
    upright: Callable[[Scan], list[LinePicture]],
    classifier: Classifier | None,
    leave_out: Callable[[str], object],
) -> Iterator[SamplePage]:
    """`upright` finds a page's lines. With no classifier, they have no first reading."""
    scans, length, scored = spread_out(scans, MOST_PAGES), 0.0, 0
    for number, scan in enumerate(progress_bar("Looking at the pages", len(scans), scans)):
        if length >= MOST_LENGTH or scored >= MOST_SCORED:
            return
        try:
            pictures = [each for each in upright(scan()) if each.components]
            share = (MOST_LENGTH - length) / max(1, min(FEWEST_PAGES, len(scans)) - number)
            lines = spread_out(pictures, len(pictures))
            lengths = np.cumsum([0, *(each.strength.shape[1] / HEIGHT - 2 for each in lines)])
            if not (taken := lines[: np.count_nonzero(lengths < share)]):
                continue
            length += lengths[len(taken)]
            read: dict[LinePicture, list[tuple[Component, Hypothesis]]] = {own: [] for own in taken}
            if classifier:
                draft = Draft(taken[0].strip.page, taken)
                for line, ink, hypothesis in draft.symbols(classifier):
                    read[line].append((ink, hypothesis))
                scored += draft.runs_scored
        except ImageError as error:
            leave_out(str(error))
        else:
            yield SamplePage(pictures, read)
