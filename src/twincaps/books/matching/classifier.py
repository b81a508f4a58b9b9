"""Say what each run of a reading is, how sure that is, and what else it might be."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax
from torch import Tensor

from twincaps.books.layout.symbols import check_reads_ink
from twincaps.books.matching.matches import Matches, Patterns
from twincaps.models.acceptance import Acceptance
from twincaps.models.search import Numbers, Scores
from twincaps.recognition.index import Index

FALSE_ACCEPT = 0.2  # looser than `predict`'s, since nearly all of a page's symbols are known ones
STAND_INS = 100  # enough for so loose a rate, and they are scored afresh at each correction


@dataclass(frozen=True)
class Hypothesis:
    """`nearest` has the places of the references that it was held against, the best first.

    `rivals` has the scores of those references' classes, by their numbers.
    """

    label: str = ""
    score: float = 0.0
    probability: float = 0.0
    known: bool = False
    nearest: list[int] = field(default_factory=list)
    rivals: dict[int, float] = field(default_factory=dict)
    is_confirmed: bool = False


class Classifier:
    """An index's references as they are now, ready for pages."""

    def __init__(self, index: Index, false_accept: float = FALSE_ACCEPT) -> None:
        check_reads_ink(index.model)
        self.references, self.search = index.searchable()
        self._acceptance = Acceptance(self.search, STAND_INS)
        self.patterns = Patterns(self.references.pixels)
        self.labels = [self.references.labels[first] for first in self.search.firsts]
        self.meanings, self._false_accept = self.references.meanings, false_accept

    def hypotheses(self, matches: Matches, path: Numbers, sides: Scores) -> list[Hypothesis]:
        listed, totals = matches.listed[path], matches.scores[path] + sides
        by_class = self._by_class(listed, totals, sides)
        winners = by_class.argmax(1)
        known = self._acceptance.accepts(
            by_class, winners, self.search.model.calibration, self._false_accept
        )
        # "None of these" has even odds.
        shares = softmax(np.column_stack([by_class, np.zeros(len(path))]), axis=1)
        nearest = np.take_along_axis(listed, np.argsort(-totals, kind="stable"), 1).tolist()
        return [
            Hypothesis(
                self.labels[winner],
                float(by_class[place, winner]),
                float(shares[place, winner]),
                bool(known[place]),
                nearest[place],
                {int(n): float(by_class[place, n]) for n in self.search.classes[listed[place]]},
            )
            for place, winner in enumerate(winners)
        ]

    def accepts(self, embeddings: Tensor) -> np.ndarray:
        """Which of these symbols are known ones, by the model alone."""
        by_class, _ = self.search.nearest(self.search.scores(embeddings, 1))
        calibration = self.search.model.calibration
        return self._acceptance.accepts(by_class, by_class.argmax(1), calibration, FALSE_ACCEPT)

    def _by_class(self, listed: Numbers, totals: Scores, sides: Scores) -> Scores:
        """On the model's own scale: a wrong class gains nothing from pixels or size, as a rule."""
        rows, classes = np.arange(len(listed))[:, None], self.search.classes[listed]
        is_wrong = classes != classes[rows, totals.argmax(1, keepdims=True)]
        runners_up = np.where(is_wrong, totals, -np.inf).argmax(1, keepdims=True)
        by_class = np.full((len(listed), len(self.labels)), -np.inf, np.float32)
        np.maximum.at(by_class, (rows, classes), totals - np.median(sides[rows, runners_up]))
        return by_class
