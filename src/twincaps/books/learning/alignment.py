"""Find where each symbol of a typed line stands in its picture.

It is the forward-backward algorithm over the symbols' centres. A centre is likely where the network
sees one that looks like its class, and about as far from the last as their two widths ask.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.linalg import lsqr
from torch import Tensor
from torch.nn import functional

from twincaps.books.reading.network import STRIDE, Columns, PrototypeClassifier, class_logits
from twincaps.books.reading.peaks import columns_of
from twincaps.books.reading.scaling import ScaledLine
from twincaps.books.writing.composing import SPACE, LabelledLine

GUESSES = (0.0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.7, 0.7)  # how far looks count, as prototypes take shape
STEP_SPREAD, SPACE_SPREAD = 0.3, 0.55  # of the logarithm of the distance between two centres
SPACE_WIDTH = 0.7  # of a symbol's, at a first guess
FLOOR = 0.01  # the chance of a centre where the network sees none


@dataclass(frozen=True)
class TypedLine:
    """`classes` run from the left, with `SPACE` between words."""

    line: ScaledLine
    classes: np.ndarray

    @property
    def span(self) -> tuple[float, float]:
        inked = np.flatnonzero(self.line.profile)
        return (inked[0], inked[-1] + 1) if len(inked) else (0, self.line.width)

    @property
    def advance(self) -> float:
        """Pixels for each symbol."""
        return float(np.ptp(self.span) / np.where(self.classes == SPACE, SPACE_WIDTH, 1).sum())

    def labelled(self, chances: np.ndarray) -> LabelledLine:
        """`chances` is (symbols, columns). Each centre is the mean of those round their median."""
        places = np.arange(chances.shape[1])
        medians = (chances.cumsum(1) < 0.5).sum(1)
        near = chances * (np.abs(places - medians[:, None]) <= 2) + 1e-12
        centres = np.maximum.accumulate(STRIDE * (near @ (places + 0.5)) / near.sum(1))
        is_scored = np.ones(self.line.width, bool)
        return LabelledLine(self.line.ink, centres, self.classes, is_scored, has_spaces=True)


def first_alignment(
    typed: Sequence[TypedLine], columns: Sequence[Columns], known: Tensor
) -> tuple[list[LabelledLine], Tensor]:
    """Also the prototypes, which it finds as it goes. `known` has any that there are already.

    Each line is aligned with the other lines' prototypes, so that no mistake confirms itself.
    """
    count = len(known)
    widths, known = fitted_widths(typed, None, count), 3 * functional.normalize(known)
    shares, sums = _shares(typed, count), known
    owns = [torch.zeros(len(each.classes), known.shape[1]) for each in typed]
    for trust in GUESSES:
        lines, new = [], []
        for each, own, its in zip(typed, owns, columns, strict=True):
            others = sums - _summed([each], [own], count)
            others *= others.norm(dim=1, keepdim=True) > 0.01
            logits = trust * class_logits(its.embeddings, others)[:, :-1]
            odds = logits - (logits + shares.log()).logsumexp(1, keepdim=True)
            chances = _chances(each, its, (odds * others.any(1)).numpy(), widths)
            new.append(torch.from_numpy(chances).float() @ its.embeddings)
            lines.append(each.labelled(chances))
        owns, widths = new, fitted_widths(typed, lines, count)
        sums = known + _summed(typed, owns, count)
    return lines, sums


def realigned(typed: TypedLine, reader: PrototypeClassifier, widths: np.ndarray) -> LabelledLine:
    columns = columns_of(reader.network, typed.line.ink)
    odds = class_logits(columns.embeddings, reader.prototypes).log_softmax(1)[:, :-1]
    return typed.labelled(_chances(typed, columns, odds.numpy(), widths))


def fitted_widths(
    typed: Sequence[TypedLine], lines: Sequence[LabelledLine] | None, count: int
) -> np.ndarray:
    """By least squares, for each class and last for a word space. A rare one is near the mean."""
    usual = float(np.median([each.advance for each in typed]))
    guess = np.r_[np.full(count, usual), SPACE_WIDTH * usual]
    pairs = [np.c_[each.classes[:-1], each.classes[1:]] % (count + 1) for each in lines or []]
    if not sum(map(len, pairs)):
        return guess
    both = np.concatenate(pairs)
    steps = np.concatenate([np.diff(each.centres) for each in lines or []]).clip(max=3 * usual)
    places = np.arange(len(both)).repeat(2), both.ravel()
    halves = sparse.csr_array((np.full(both.size, 0.5), places), (len(both), count + 1))
    return np.asarray(guess + lsqr(halves, steps - halves @ guess, damp=0.7)[0]).clip(0.3 * usual)


def _shares(typed: Sequence[TypedLine], count: int) -> Tensor:
    classes = np.concatenate([each.classes[each.classes >= 0] for each in typed])
    counts = torch.from_numpy(np.bincount(classes, minlength=count) + 0.1).float()
    return counts / counts.sum()


def _summed(typed: Sequence[TypedLine], embeddings: Sequence[Tensor], count: int) -> Tensor:
    classes = torch.from_numpy(np.concatenate([each.classes for each in typed]) % (count + 1))
    every = torch.cat(list(embeddings))
    return every.new_zeros(count + 1, every.shape[1]).index_add_(0, classes, every)[:-1]


def _chances(
    typed: TypedLine, columns: Columns, odds: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    """(symbols, columns): where each centre is. `odds` is (columns, classes), as logarithms."""
    classes, (start, end) = typed.classes, np.divide(typed.span, STRIDE)
    is_space, places = classes == SPACE, np.arange(len(odds)) + 0.5
    centre, space = (own.sigmoid().double().numpy() + FLOOR for own in columns[:2])
    looks = np.where(is_space[:, None], space, centre * (np.exp(odds.T[classes]) + FLOOR / 10))
    own = widths[classes] / STRIDE
    own = own * np.clip((end - start) / own.sum(), 0.7, 1.3)
    steps = (own[1:] + own[:-1]) / 2
    distances = np.arange(1, min(len(places), int(12 * np.median(own))) + 1)
    spreads = np.where(is_space[1:] | is_space[:-1], SPACE_SPREAD, STEP_SPREAD)[:, None]
    kernels = _heavy_tailed(np.log((distances + 1) / (steps[:, None] + 1)) / spreads) / distances

    def swept(looks: np.ndarray, kernels: np.ndarray, first: np.ndarray) -> np.ndarray:
        """The chance of reaching each place, from what comes before it alone."""
        reached = np.empty_like(looks)
        reached[0] = first
        for number, kernel in enumerate(kernels):
            before = reached[number] * looks[number]
            reached[number + 1] = np.convolve(before / before.sum(), np.r_[1e-9, kernel])[
                : len(first)
            ]
        return reached

    first, last = (
        _heavy_tailed((places - at) / (half + 2))
        for at, half in ((start + own[0] / 2, own[0] / 2), (end - own[-1] / 2, own[-1] / 2))
    )
    backward = swept(looks[::-1, ::-1], kernels[::-1], last[::-1])[::-1, ::-1]
    chances = swept(looks, kernels, first) * looks * backward + 1e-300
    return np.asarray(chances / chances.sum(1, keepdims=True))


def _heavy_tailed(deviations: np.ndarray) -> np.ndarray:
    return np.asarray((1 + deviations**2 / 6) ** -3.5)
