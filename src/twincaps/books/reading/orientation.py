"""Which way up a page is. The references tell, since symbols match them best when upright."""

import numpy as np

from twincaps.books.components import Component, side_by_side
from twincaps.books.layout.page import MUCH_INK, segment
from twincaps.books.layout.scans import Scan, Segmenter
from twincaps.books.layout.symbols import prepared
from twincaps.books.matching.classifier import FALSE_ACCEPT, Classifier
from twincaps.books.matching.draft import Draft
from twincaps.books.reading.line_reading import LineReading
from twincaps.books.reading.reader_file import Learnt

SAMPLE, LEAST_SAMPLE = 32, 6  # symbols
STANDARD_ERRORS = 2.5  # by which a turn must beat the page as it is
UPRIGHT = 0.85  # of a reader's usual confidence: an upright page has more
CLEARLY = 1.25


def upright_reading(
    scan: Scan, segmenter: Segmenter, learnt: Learnt, false_accept: float = FALSE_ACCEPT
) -> LineReading:
    """Other turns are tried only if the page reads much worse than the reader's book did."""
    best = LineReading(segmenter.page(scan), learnt, false_accept)

    def is_good(reading: LineReading) -> bool:
        is_sure = reading.confidences.sum() > UPRIGHT * learnt.doubt.usual * len(
            reading.confidences
        )
        return bool(is_sure) and reading.page.missed <= MUCH_INK / 2

    def worth(reading: LineReading) -> float:
        return float(np.square(reading.confidences).sum())

    least = max(CLEARLY * worth(best), LEAST_SAMPLE / 2)
    for turns in () if scan.layout else (2, 1, 3):
        if is_good(best):
            break
        turned = segment(scan.picture, segmenter.finder, segmenter.direction, turns)
        other = LineReading(turned, learnt, false_accept)
        if worth(other) > least and other.confidences.mean() > UPRIGHT * learnt.doubt.usual:
            best, least = other, worth(other)
    return best


def upright_draft(scan: Scan, segmenter: Segmenter, classifier: Classifier | None) -> Draft:
    if scan.layout:
        return Draft(segmenter.page(scan))
    picture, finder, direction = scan.picture, segmenter.finder, segmenter.direction
    drafts = {0: Draft(segment(picture, finder, direction))}
    if not classifier:
        return drafts[0]
    if not drafts[0].page.lines or drafts[0].page.missed > MUCH_INK / 2:  # it may lie on its side
        drafts[1] = Draft(segment(picture, finder, direction, 1))
    fullest = min(drafts.values(), key=lambda own: own.page.missed + (not own.page.lines))
    turns = _best_turns(fullest, classifier)
    return drafts.get(turns) or Draft(segment(picture, finder, direction, turns))


def _best_turns(draft: Draft, classifier: Classifier) -> int:
    symbols = [
        (line, symbol)
        for line in draft.pictures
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
    turned = (np.rot90(pixels, turns - draft.page.turns, (2, 3)).copy() for turns in range(4))
    embeddings = search.model.embed(turned)
    scores = search.rough_scores(embeddings)
    scores = search.scores(embeddings, 1) if scores is None else scores
    gains = (best := scores.max(1).reshape(4, -1)) - best[0]
    turns = int(gains.mean(1).argmax())
    if gains[turns].mean() <= STANDARD_ERRORS * gains[turns].std() / np.sqrt(len(chosen)):
        return 0
    # With few references, a turn may suit them better and still match nothing.
    return turns if classifier.accepts(embeddings.chunk(4)[turns]).mean() > 0.5 else 0
