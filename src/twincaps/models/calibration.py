"""What turns a head's logits into probabilities and decisions."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from torch import Tensor

from twincaps.errors import TwincapsError, UsageError

DEFAULT_FALSE_ACCEPT = 0.05


@dataclass(frozen=True)
class Calibration:
    """A score is `scale * logit + offset`, and its sigmoid is a probability.

    An unknown symbol's best score among `references[i]` references passes `thresholds[i][j]`
    at the rate `rates[j]`. Both axes ascend. Against what a user's references show, that table
    weighs as much as `worth` of their classes.
    """

    scale: float = 1.0
    offset: float = 0.0
    references: list[int] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)
    thresholds: list[list[float]] = field(default_factory=list)
    worth: int = 5

    def __post_init__(self) -> None:
        table = np.array(self.thresholds, dtype=float).reshape(
            len(self.references), len(self.rates)
        )
        axes = np.array([self.scale, self.worth, *self.references, *self.rates], dtype=float)
        finite = np.isfinite([*axes, *table.flat, self.scale + self.offset]).all()
        if not finite or axes.min() <= 0 or max(self.rates, default=0) >= 1:
            raise ValueError("its calibration is out of range")
        if self.references and len(self.rates) < 2:
            raise ValueError("its calibration has too few rates")

    def scores(self, logits: Tensor) -> Tensor:
        return self.scale * logits + self.offset

    def rescaled(self, scale: float, offset: float) -> "Calibration":
        """Other probabilities, and the same decisions."""
        logits = (np.array(self.thresholds) - self.offset) / self.scale
        return replace(
            self, scale=scale, offset=offset, thresholds=(scale * logits + offset).tolist()
        )

    def threshold(self, references: int, false_accept: float = DEFAULT_FALSE_ACCEPT) -> float:
        """The score that the best of so many references must pass."""
        if not 0 < false_accept < 1:
            raise UsageError(
                f"The false-accept rate is {false_accept}. Give a fraction between 0 and 1, "
                "such as 0.05 for 5%."
            )
        if not self.references:
            raise TwincapsError("This model has no thresholds. Fit them with `twincaps calibrate`.")
        # Past the table, further references count as independent chances of a false match.
        tabled = min(references, self.references[-1])
        hazard = _log_hazard(np.array(false_accept)) - math.log(references / tabled)
        hazards = _log_hazard(np.array(self.rates))
        by_count = []
        for row in self.thresholds:
            middle = len(row) // 2
            slope = (row[middle] - row[0]) / (hazards[middle] - hazards[0])
            by_count.append(np.interp(hazard, hazards, row) + slope * min(0, hazard - hazards[0]))
        return float(np.interp(math.log(tabled), np.log(self.references), by_count))


def _log_hazard(rates: np.ndarray) -> np.ndarray:
    """The scale on which independent chances add up."""
    return np.log(-np.log1p(-rates))
