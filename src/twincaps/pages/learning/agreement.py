"""Label a line with no truth: two readings that err differently seldom agree wrongly."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from twincaps.data.writing.composing import UNSURE, LabelledLine
from twincaps.pages.reading.peaks import Peaks
from twincaps.pages.reading.scaling import ScaledLine

SURE = 0.8
TEMPER, FIRST_ERRS = 0.3, 0.1
OWN = 0.95


@dataclass(frozen=True)
class FirstLine:
    """A line and its first reading, which may be empty.

    For each symbol, `measures` has a row of `ScaledLine.measures`, and `rivals` has the scores of
    its likeliest classes.
    """

    line: ScaledLine
    measures: np.ndarray
    rivals: list[dict[int, float]]

    @property
    def classes(self) -> np.ndarray:
        return np.array([max(own, key=own.__getitem__) for own in self.rivals], int)

    def zoomed(self, across: float, down: float) -> "FirstLine":
        measures = self.measures * (across, across, down, down)
        return FirstLine(self.line.zoomed(across, down), measures, self.rivals)


def agreed(
    first: FirstLine,
    peaks: Peaks,
    widths: np.ndarray,
    has_references: np.ndarray,
    trusts_itself: bool,
) -> LabelledLine:
    """What lies round a doubtful symbol is not scored, so the reader never learns to drop one."""
    line, classes, count = first.line, peaks.classes.copy(), len(widths)
    is_there = peaks.masses > 0.8
    has_second = has_references[classes] & bool(first.rivals)
    is_labelled = (softmax(peaks.logits, 1)[:, :-1].max(1) > OWN) & is_there
    is_labelled &= trusts_itself | ~has_second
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
        joint = softmax(TEMPER * peaks.logits[place, :-1] + np.log(chances))
        if own == max(rivals, key=rivals.__getitem__):
            is_labelled[place] = True
        elif joint.max() > SURE:
            classes[place], is_labelled[place] = joint.argmax(), True
        elif joint.argmax() != own:
            is_labelled[place] = False
    halves, pixels = widths[classes] / 2, np.arange(line.width) + 0.5
    is_scored = line.profile == 0
    is_placed = is_labelled | is_there
    for centre, half in zip(peaks.centres[is_placed], halves[is_placed], strict=True):
        is_scored |= np.abs(pixels - centre) < half + 1
    for centre in peaks.centres[~is_placed]:
        is_scored &= np.abs(pixels - centre) > 4
    classes[~is_labelled] = UNSURE
    return LabelledLine(line.ink, peaks.centres, classes, is_scored)
