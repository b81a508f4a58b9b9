"""How sure a reader is of each symbol."""

import numpy as np
from scipy.special import softmax

from twincaps.pages.reading.peaks import Peaks


def confidences(peaks: Peaks, texts: np.ndarray) -> np.ndarray:
    """`texts` numbers each class by its text, since two forms of one letter are no rivals."""
    is_its = texts == texts[peaks.classes, None]
    return np.asarray(peaks.masses * (softmax(peaks.logits, 1)[:, :-1] * is_its).sum(1))


def as_strangers(peaks: Peaks, texts: np.ndarray) -> np.ndarray:
    """The confidence that each would get if the alphabet lacked its class."""
    is_its = np.pad(texts == texts[peaks.classes, None], ((0, 0), (0, 1)))
    return confidences(
        Peaks(peaks.centres, peaks.masses, np.where(is_its, -50, peaks.logits)), texts
    )
