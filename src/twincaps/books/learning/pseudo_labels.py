"""Label a line with no truth: two readings that err differently seldom agree wrongly."""

import numpy as np
from scipy.special import softmax

from twincaps.books.learning.corpus import Corpus, FirstLine
from twincaps.books.reading.network import PrototypeClassifier
from twincaps.books.reading.peaks import LineView, Peaks, chosen_peaks
from twincaps.books.writing.composing import UNSURE, LabelledLine

OWN = 0.95  # the chance at which the reader's word alone is a label
# Where its two networks differ, it and the first reading vote, and need this chance together.
SURE = 0.8
TEMPER, FIRST_ERRS = 0.3, 0.1  # both are surer than they have a right to be
# Both readings give an unknown symbol the nearest class. The pretrained network finds it much less
# like any class than the book's best symbols are.
BEST, UNLIKE = 0.9, 0.3  # a quantile, and a cosine's worth below it


def confirmed(first: FirstLine, widths: np.ndarray) -> LabelledLine:
    """With only what a person has labelled."""
    centres, classes = first.measures[first.is_confirmed, 0], first.classes[first.is_confirmed]
    away = np.abs(np.arange(first.line.width)[:, None] + 0.5 - centres)
    return LabelledLine(first.line.ink, centres, classes, (away < widths[classes] / 2).any(1))


def pseudo_labelled(
    corpus: Corpus,
    tuned: PrototypeClassifier,
    pretrained: PrototypeClassifier,
    widths: np.ndarray,
    trusts_itself: bool,
) -> list[LabelledLine]:
    found = [
        chosen_peaks(LineView.of(x.line.ink, tuned, pretrained).peaks(), widths, x.line.profile)
        for x in corpus.first
    ]
    cosines = np.concatenate([[0], *(each.cosines[:, 1].max(1) for each in found)])
    least = np.quantile(cosines, BEST) - UNLIKE
    return [
        _labelled(first, peaks, corpus, widths, trusts_itself, least)
        for first, peaks in zip(corpus.first, found, strict=True)
    ]


def _labelled(
    first: FirstLine,
    peaks: Peaks,
    corpus: Corpus,
    widths: np.ndarray,
    trusts_itself: bool,
    least_cosine: float,
) -> LabelledLine:
    """What lies round a doubtful symbol is not scored, so the reader never learns to drop one."""
    line, count = first.line, len(widths)
    for centre, width in first.measures[first.is_confirmed, :2]:
        peaks = peaks[np.abs(peaks.centres - centre) > 0.4 * width + 1]
    classes, is_there = peaks.classes.copy(), peaks.masses > 0.8
    has_second = corpus.has_references[classes] & (not first.is_confirmed.all())
    is_labelled = (softmax(peaks.logits, 1).max(1) > OWN) & is_there
    is_labelled &= trusts_itself | ~has_second
    is_split = np.ptp(peaks.cosines[:, :2].argmax(2), axis=1) > 0
    for place in np.flatnonzero(has_second):
        centre = peaks.centres[place]
        nearest = int(np.abs(first.measures[:, 0] - centre).argmin())
        rivals, own = first.rivals[nearest], classes[place]
        if abs(first.measures[nearest, 0] - centre) > 2 + 0.3 * widths[own]:
            is_there[place] = False
            continue
        *shares, none = softmax([*rivals.values(), 0])
        chances = np.full(count, (none + FIRST_ERRS) / count)
        chances[list(rivals)] += shares
        joint = softmax(TEMPER * peaks.logits[place] + np.log(chances))
        if own == max(rivals, key=rivals.__getitem__):
            is_labelled[place] = True
        elif joint.max() > SURE and is_split[place]:
            classes[place], is_labelled[place] = joint.argmax(), True
        elif joint.argmax() != own:
            is_labelled[place] = False
    is_labelled &= peaks.cosines[:, 1].max(1) > least_cosine
    centres = np.r_[peaks.centres, first.measures[first.is_confirmed, 0]]
    classes = np.r_[classes, first.classes[first.is_confirmed]]
    is_labelled, is_there = (
        np.pad(own, (0, len(centres) - len(own)), constant_values=True)
        for own in (is_labelled, is_there)
    )
    halves, pixels = widths[classes] / 2, np.arange(line.width) + 0.5
    is_scored = line.profile == 0
    is_placed = is_labelled | is_there
    for centre, half in zip(centres[is_placed], halves[is_placed], strict=True):
        is_scored |= np.abs(pixels - centre) < half + 1
    for centre in centres[~is_placed]:
        is_scored &= np.abs(pixels - centre) > 4
    classes[~is_labelled] = UNSURE
    order = np.argsort(centres)
    return LabelledLine(line.ink, centres[order], classes[order], is_scored)
