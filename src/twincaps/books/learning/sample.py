"""A bounded sample of a book's lines, with their first reading."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, zip_longest
from typing import TypeVar

import numpy as np

from twincaps.books.components import Component
from twincaps.books.layout.page import Scan, name_of, opened_scans
from twincaps.books.layout.straightening import HEIGHT, LinePicture
from twincaps.books.matching import Classifier, Hypothesis, first_reading
from twincaps.errors import ImageError
from twincaps.images.decoding import ImageInput
from twincaps.images.preparation import VERSION
from twincaps.progress import progress_bar

Item = TypeVar("Item")

MOST_PAGES, FEWEST_PAGES = 300, 4  # a picture of one line is a page too
# Line heights of writing, each about two letters: with a first reading, which is slow, and without.
MOST_MATCHED, MOST_LENGTH = 900, 6000
MOST_SCORED = 8000  # pictures that the first reading may embed. Touching symbols take many.


Read = dict[LinePicture, list[tuple[Component, Hypothesis]]]


@dataclass(frozen=True)
class Offered:
    """A page's lines, and the symbols in them that a person has labelled."""

    pictures: list[LinePicture]
    confirmed: dict[LinePicture, list[tuple[Component, str]]] = field(default_factory=dict)


@dataclass(frozen=True)
class SamplePage:
    """`pictures` are all its lines. `read` has the first reading of those that are taken."""

    pictures: list[LinePicture]
    read: Read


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
    pages: Sequence[Callable[[], Offered]],
    classifier: Classifier | None,
    leave_out: Callable[[str], object],
    with_confirmed: int = 0,
) -> Iterator[SamplePage]:
    """With no classifier, their lines have no first reading.

    The first `with_confirmed` are all seen, however much has been taken before them.
    """
    length, scored, most = 0.0, 0, MOST_MATCHED if classifier else MOST_LENGTH
    for number, opened in enumerate(progress_bar("Looking at the pages", len(pages), pages)):
        has_room = length < most and scored < MOST_SCORED
        if not has_room and number >= with_confirmed:
            return
        try:
            page = opened()
            pictures = [each for each in page.pictures if each.components]
            share = (most - length) / max(1, min(FEWEST_PAGES, len(pages)) - number)
            lines = sorted(
                spread_out(pictures, len(pictures)), key=lambda x: x not in page.confirmed
            )
            lengths = np.cumsum([0, *(each.strength.shape[1] / HEIGHT - 2 for each in lines)])
            taken = lines[: np.count_nonzero(lengths < share * has_room)]
            length += lengths[len(taken)]
            read: Read = {own: [] for own in lines if own in taken or own in page.confirmed}
            if classifier and taken:
                reading = first_reading(taken[0].strip.page, taken, classifier)
                for line, ink, hypothesis, _ in reading.symbols:
                    read[line].append((ink, hypothesis))
                scored += reading.cost
        except ImageError as error:
            leave_out(str(error))
            continue
        if classifier:
            read = {x: _with(page.confirmed.get(x, []), own, classifier) for x, own in read.items()}
        if read:
            yield SamplePage(pictures, read)


def _with(
    confirmed: list[tuple[Component, str]],
    read: list[tuple[Component, Hypothesis]],
    classifier: Classifier,
) -> list[tuple[Component, Hypothesis]]:
    for ink, label in confirmed:
        if label in classifier.labels:
            sure = Hypothesis(rivals={classifier.labels.index(label): 0.0}, is_confirmed=True)
            read = [*(x for x in read if not ink.left < x[0].centre[0] < ink.right), (ink, sure)]
    return sorted(read, key=lambda each: each[0].centre)
