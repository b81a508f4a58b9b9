"""Which way up a page is. The references tell, since symbols match them best when upright."""

from functools import cache

import numpy as np

from twincaps.books.components import Component, side_by_side
from twincaps.books.layout.page import MUCH_INK, PageLayout, Scan, Segmenter, segment
from twincaps.books.layout.straightening import LinePicture, page_pictures
from twincaps.books.layout.symbols import prepared
from twincaps.books.matching import FALSE_ACCEPT, Classifier
from twincaps.books.reading.line_reading import LineReading
from twincaps.books.reading.reader import ReaderState

Lines = tuple[PageLayout, list[LinePicture]]

SAMPLE, LEAST_SAMPLE = 32, 6  # symbols
STANDARD_ERRORS = 2.5  # by which a turn must beat the page as it is
UPRIGHT = 0.8  # an upright page has a higher mean confidence
CLEARLY = 1.25


def upright_reading(
    scan: Scan, segmenter: Segmenter, state: ReaderState, false_accept: float = FALSE_ACCEPT
) -> LineReading:
    """Other turns are tried only if the page reads badly."""
    best = LineReading(segmenter.page(scan), state, false_accept)

    def is_good(reading: LineReading) -> bool:
        is_sure = reading.confidences.sum() > UPRIGHT * len(reading.confidences)
        return bool(is_sure) and reading.page.missed <= MUCH_INK / 2

    least = max(CLEARLY * best.worth, LEAST_SAMPLE / 2)
    for turns in () if scan.layout else (2, 1, 3):
        if is_good(best):
            break
        turned = segment(scan.picture, segmenter.finder, segmenter.direction, turns)
        other = LineReading(turned, state, false_accept)
        if other.worth > least and other.confidences.mean() > UPRIGHT / CLEARLY:
            best, least = other, other.worth
    return best


def upright_lines(scan: Scan, segmenter: Segmenter, classifier: Classifier | None) -> Lines:
    @cache
    def turned(turns: int) -> Lines:
        page = (
            segment(scan.picture, segmenter.finder, segmenter.direction, turns)
            if turns
            else segmenter.page(scan)
        )
        return page, page_pictures(page)

    if scan.layout or not classifier:
        return turned(0)
    tried = [turned(0)]
    if not (page := tried[0][0]).lines or page.missed > MUCH_INK / 2:  # it may lie on its side
        tried.append(turned(1))
    fullest = min(tried, key=lambda own: own[0].missed + (not own[0].lines))
    return turned(_best_turns(*fullest, classifier))


def _best_turns(page: PageLayout, pictures: list[LinePicture], classifier: Classifier) -> int:
    symbols = [
        (line, symbol)
        for line in pictures
        for group in side_by_side(line.components, 0)
        if 0.5 < max((symbol := Component.joined(group)).width, symbol.height) / line.height < 2
    ]
    if len(symbols) < LEAST_SAMPLE:
        return 0
    search = classifier.search
    chosen = np.random.default_rng(0).permutation(len(symbols))[:SAMPLE]
    pixels = prepared([symbols[place] for place in chosen], search.model)
    if pixels.shape[2] != pixels.shape[3]:
        return 0
    turned = (np.rot90(pixels, turns - page.turns, (2, 3)).copy() for turns in range(4))
    embeddings = search.model.embed(turned)
    scores = search.rough_scores(embeddings)
    scores = search.scores(embeddings, 1) if scores is None else scores
    gains = (best := scores.max(1).reshape(4, -1)) - best[0]
    turns = int(gains.mean(1).argmax())
    if gains[turns].mean() <= STANDARD_ERRORS * gains[turns].std() / np.sqrt(len(chosen)):
        return 0
    # With few references, a turn may suit them better and still match nothing.
    return turns if classifier.accepts(embeddings.chunk(4)[turns]).mean() > 0.5 else 0
