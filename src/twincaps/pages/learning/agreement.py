"""Label a line of the book with no truth: two readings that err differently seldom agree wrongly."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from twincaps.data.writing.composing import UNSURE, LabelledLine
from twincaps.pages.reading.peaks import Peaks
from twincaps.pages.reading.scaling import ScaledLine

SURE = 0.95
PLAUSIBLE = 0.0


@dataclass(frozen=True)
class FirstLine:
    """A line, and its first reading. `measures` has a row of `ScaledLine.measures` for each."""

    line: ScaledLine
    classes: np.ndarray
    measures: np.ndarray
    probabilities: np.ndarray

    def zoomed(self, across: float, down: float) -> "FirstLine":
        measures = self.measures * (across, across, down, down)
        return FirstLine(self.line.zoomed(across, down), self.classes, measures, self.probabilities)


def agreed(first: FirstLine, peaks: Peaks, widths: np.ndarray, trusts_itself: bool) -> LabelledLine:
    """What lies round a doubtful symbol is not scored, so the reader never learns to drop one."""
    line, classes = first.line, peaks.classes.copy()
    shares = softmax(peaks.logits, 1)
    is_labelled = np.zeros(len(peaks), bool)
    is_there = peaks.masses > 0.8
    if trusts_itself:
        is_labelled = (shares[np.arange(len(peaks)), classes] > SURE) & is_there
    if len(first.classes) and len(peaks):
        distances = np.abs(peaks.centres[:, None] - first.measures[:, 0])
        is_near = distances < 2 + 0.3 * widths[classes, None]
        is_labelled |= (is_near & (classes[:, None] == first.classes)).any(1)
        is_there &= is_near.any(1)
    halves, pixels = widths[classes] / 2, np.arange(line.width) + 0.5
    is_scored = line.profile == 0
    is_placed = is_labelled | is_there
    for centre, half in zip(peaks.centres[is_placed], halves[is_placed], strict=True):
        is_scored |= np.abs(pixels - centre) < half + 1
    for centre in peaks.centres[~is_placed]:
        is_scored &= np.abs(pixels - centre) > 4
    classes[~is_labelled] = UNSURE
    return LabelledLine(line.ink, peaks.centres, classes, is_scored)
