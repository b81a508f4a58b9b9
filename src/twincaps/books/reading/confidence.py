"""How sure a reader is of each symbol."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from twincaps.books.reading.peaks import Peaks
from twincaps.books.reading.reader import Book, ConfidenceScale

STEEPNESS = 8.0  # of the odds, for a cosine's worth of fit
SLACK = 0.45  # a symbol that fits so much worse than the usual one is as likely none of the classes


@dataclass(frozen=True)
class Confidence:
    """`texts` numbers each class by its text, since two forms of one letter are no rivals."""

    texts: np.ndarray
    usual_fit: float

    @classmethod
    def of(cls, book: Book, usual_fit: float) -> "Confidence":
        texts = [book.meanings.get(label, label) or "" for label in book.labels]
        return cls(np.unique(np.array(texts, object), return_inverse=True)[1], usual_fit)

    def __call__(self, peaks: Peaks) -> np.ndarray:
        return np.asarray(peaks.masses * self._shares(fits(peaks), peaks.classes))

    def as_unknowns(self, peaks: Peaks) -> np.ndarray:
        """What each would get if the alphabet lacked its class."""
        others = np.where(self._is_its(peaks.classes), -9, fits(peaks))
        return np.asarray(peaks.masses * self._shares(others, others.argmax(1)))

    def _shares(self, fit: np.ndarray, classes: np.ndarray) -> np.ndarray:
        with_none = np.pad(fit, ((0, 0), (0, 1)), constant_values=self.usual_fit - SLACK)
        shares = softmax(STEEPNESS * with_none, 1)[:, :-1]
        return np.asarray((shares * self._is_its(classes)).sum(1))

    def _is_its(self, classes: np.ndarray) -> np.ndarray:
        return np.asarray(self.texts == self.texts[classes, None])


def fits(peaks: Peaks) -> np.ndarray:
    """(peaks, classes). A self-trained network is sure of its mistakes, so all count alike."""
    return np.asarray(peaks.cosines.sum(1))


def confidence_scale(
    book: Book, lines: Sequence[Peaks], labelled: Sequence[Peaks]
) -> ConfidenceScale:
    """From some lines of the book. Most of their symbols may be unknown, unlike `labelled`."""
    best = np.concatenate([[], *(fits(each).max(1) for each in labelled)])
    confidence = Confidence.of(book, float(np.median(best)) if len(best) else 1.0)
    own = np.concatenate([[0.5], *map(confidence, lines)])
    unknowns = np.concatenate([[0.5], *map(confidence.as_unknowns, labelled)])
    quantiles = np.quantile(unknowns, np.linspace(0, 1, 101)).round(5).tolist()
    return ConfidenceScale(confidence.usual_fit, float(own.mean()), quantiles)
