"""Tell, with no truth, whether a book is one that the first reading's model reads well."""

from collections.abc import Sequence

import numpy as np

from twincaps.books.learning.sample import spread_out
from twincaps.books.reading.character_boxes import parted_ink
from twincaps.books.reading.ensemble import third_opinion
from twincaps.books.reading.peaks import LineView, chosen_peaks
from twincaps.books.reading.reader_file import Learnt
from twincaps.books.reading.scaling import ScaledLine

ENOUGH = 400  # symbols


def is_worth_asking(learnt: Learnt, lines: Sequence[ScaledLine]) -> bool:
    """If it agrees with the learnt network at least as often as the pretrained network does.

    Of two witnesses that have not learnt the book, the better one agrees more with a third.
    """
    if not (matcher := learnt.matcher):
        return False
    labels, widths, lead, seen = learnt.book.labels, learnt.lessons.widths, 0, 0
    has_references = np.array([label in matcher.numbers for label in labels])
    for line in spread_out(lines, ENOUGH):
        view = LineView.of(line.ink, learnt.own, learnt.pretrained)
        if not len(peaks := chosen_peaks(view.peaks(), widths, line.profile)):
            continue
        inks = parted_ink(line, peaks.centres, widths[peaks.classes])
        own, second = peaks.cosines[:, :2].argmax(2).T
        behind = third_opinion(matcher, labels, line.picture, inks, own)[np.arange(len(own)), own]
        lead += np.subtract(behind == 0, second == own, dtype=int)[has_references[own]].sum()
        if (seen := seen + len(own)) > ENOUGH:
            break
    return bool(lead >= 0)
