"""Tell known symbols from unknown ones, among the classes that a user really has.

Each class's first reference stands in for an unknown symbol, against the other classes. That shows
how alike they are, and moves the calibration's threshold.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray

from twincaps.models.calibration import Calibration
from twincaps.models.search import Numbers, Scores, Search, largest

MAX_STAND_INS = 512
STAND_INS_FOR_THE_RISE = 32
STAND_INS_IN_THE_TAIL, WIDEST_TAIL = 3, 0.3  # the least that tell a quantile, and as a share
RIVALS = 3
# Chosen so that the validation alphabets and Javanese keep to the rate.
TAIL_ERRORS, WORTH_AGAINST_A_RISE = 1.4, 0.65
HALF_LEAD = 30  # classes, at which the lead over the rivals gets half of its full weight


class Acceptance:
    def __init__(self, search: Search, most_stand_ins: int = MAX_STAND_INS) -> None:
        self._classes = count = len(search.firsts)
        self._lead = count / (count + HALF_LEAD) / 2 if count > RIVALS + 1 else 0.0
        self._stand_ins: Scores = np.empty(0, np.float32)
        self._usual_rival = self._rise = 0.0
        if count == 1:
            return
        chosen = np.random.default_rng(0).permutation(count)[:most_stand_ins]
        firsts = search.embeddings[torch.from_numpy(search.firsts)]
        stand_ins = firsts[torch.from_numpy(chosen)]
        best = search.best(stand_ins, min(1 + RIVALS, count - 1), chosen)
        if self._lead:
            self._usual_rival = float(best[:, 1:].mean())
        self._stand_ins = self._strength(best[:, 0], best[:, 1:])
        if count < len(search.classes):
            few = slice(STAND_INS_FOR_THE_RISE)
            one_each = Search(search.model, firsts, np.arange(count))
            self._rise = float(
                np.mean(best[few, :1] - one_each.best(stand_ins[few], 1, chosen[few]))
            )

    def accepts(
        self, by_class: Scores, winners: Numbers, calibration: Calibration, false_accept: float
    ) -> NDArray[np.bool_]:
        """`by_class` is the score of each class's nearest reference: (queries, classes)."""
        others = np.where(np.arange(self._classes) == winners[:, None], -np.inf, by_class)
        rivals = np.take_along_axis(others, largest(others, RIVALS), 1)
        strength = self._strength(by_class[np.arange(len(winners)), winners], rivals)
        return strength > self._threshold(calibration, false_accept)

    def _strength(self, best: Scores, rivals: Scores) -> Scores:
        return best - self._lead * (rivals.mean(1) - self._usual_rival) if self._lead else best

    def _threshold(self, calibration: Calibration, false_accept: float) -> float:
        def tabled(classes: int, rate: float) -> float:
            return calibration.threshold(min(classes, max(calibration.references, default=1)), rate)

        usual = tabled(self._classes, false_accept)
        if not len(self._stand_ins):
            return usual
        tail = max(false_accept, min(WIDEST_TAIL, STAND_INS_IN_THE_TAIL / len(self._stand_ins)))
        by_tail, by_median = (
            float(np.quantile(self._stand_ins, 1 - rate)) - tabled(self._classes - 1, rate)
            for rate in (tail, 0.5)
        )
        # A few twins, such as o and O, would fill the tail. They hardly move the median. The lesser
        # of two noisy shifts is too low as a rule, so the tail's gets a margin first.
        deviation = tabled(self._classes, 0.16) - tabled(self._classes, 0.5)
        shift = min(by_tail + TAIL_ERRORS * deviation / math.sqrt(self._classes), by_median)
        # A threshold that is too low lets in more than one that is too high keeps out. So a few
        # classes are believed sooner if they ask for a higher one, and two or three get a margin.
        worth = calibration.worth * (WORTH_AGAINST_A_RISE if shift > self._rise else 1)
        trust = self._classes / (self._classes + worth)
        margin = deviation / self._classes**2
        return usual + trust * shift + (1 - trust) * self._rise + margin
