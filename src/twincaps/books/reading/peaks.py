"""From a line's ink to what is read in it. Each symbol is a peak of the chance of one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import expit, logit, softmax
from torch import Tensor
from torch.nn import functional

from twincaps.books.reading.beam_search import FAINTEST, beam_search
from twincaps.books.reading.language_model import LanguageModel
from twincaps.books.reading.network import (
    SHARPNESS,
    STRIDE,
    UNKNOWN_COSINE,
    Columns,
    LineReader,
    kinds,
)
from twincaps.books.writing.labelled_line import SPACE
from twincaps.images.planes import Plane
from twincaps.models.devices import fast_precision

MOST_PIXELS = 6144  # along the lines that go through the network together
# The log odds that a symbol is read rightly: weights for its `evidence`, and a bias.
# benchmarks/books/confidence.py fits them, on books that pretraining held out.
CALIBRATION = (6.98, 4.05, 0.16, -0.25, -4.31)


@dataclass(frozen=True)
class Peaks:
    """Of one line, from the left, with its word spaces. `cosines` is (peaks, classes).

    `masses` are the chances that a symbol is there at all. `surprises` are the language model's.
    """

    centres: np.ndarray
    classes: np.ndarray
    masses: np.ndarray
    cosines: np.ndarray
    surprises: np.ndarray

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, chosen: np.ndarray) -> "Peaks":
        return Peaks(*(own[chosen] for own in vars(self).values()))

    def with_those(self, other: "Peaks") -> "Peaks":
        both = Peaks(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )
        return both[np.argsort(both.centres, kind="stable")]

    def evidence(self, texts: np.ndarray) -> np.ndarray:
        """(peaks, 4): each one's fit to its class, its lead over any other, its mass and surprise.

        `texts` numbers the classes by their texts, since two forms of one letter are no rivals.
        """
        fits = self.cosines[np.arange(len(self)), self.classes.clip(0)]
        is_rival = texts != texts[self.classes.clip(0), None]
        rivals = self.cosines.max(1, where=is_rival, initial=UNKNOWN_COSINE)
        return np.c_[fits, fits - rivals, logit(self.masses.clip(1e-9, 0.999)), self.surprises]

    def confidences(self, texts: np.ndarray) -> np.ndarray:
        return np.asarray(expit(self.evidence(texts) @ CALIBRATION[:-1] + CALIBRATION[-1]))


class LineView:
    """One line as a network with these prototypes sees it."""

    @classmethod
    def of_each(
        cls, inks: Sequence[Plane], network: LineReader, prototypes: Tensor
    ) -> list["LineView"]:
        return [cls(columns, prototypes) for columns in columns_of(network, inks)]

    def __init__(self, columns: Columns, prototypes: Tensor) -> None:
        self._blanks, self._symbols, self._spaces = kinds(columns).exp().numpy().T
        self._embeddings, self._prototypes = columns.embeddings, functional.normalize(prototypes)

    def read(self, language: LanguageModel | None = None) -> Peaks:
        is_inked = self._blanks < 1 - FAINTEST
        columns = np.flatnonzero(is_inked | np.roll(is_inked, 1))  # one blank stands for many
        shares = softmax(SHARPNESS * self._cosines(columns), 1)
        chances = np.c_[self._symbols[columns, None] * shares, self._spaces[columns]]
        found = beam_search(chances, self._blanks[columns], language)
        classes, firsts = np.array(found, int).reshape(-1, 2).T
        near = (firsts[:, None] + np.arange(3)).clip(max=len(columns) - 1)
        is_its = np.diff(columns[near], prepend=columns[firsts, None] - 1).cumsum(1) <= (1, 2, 3)
        tops = (chances[near, classes[:, None]] * is_its).argmax(1)
        peaks = self._peaks(columns[firsts] + tops, classes)
        return replace(peaks, surprises=language.surprises(classes)) if language else peaks

    def at(self, spans: np.ndarray) -> Peaks:
        """Where there is known to be one symbol, between each of these pairs of pixels."""
        places = STRIDE * (np.arange(len(self._symbols)) + 0.5)
        away = (places - spans.mean(1, keepdims=True)) / (np.ptp(spans, 1)[:, None] / 4 + 1)
        columns = (np.log(self._symbols + FAINTEST) - away**2).argmax(1)
        return self._peaks(columns, self._cosines(columns).argmax(1))

    def _peaks(self, columns: np.ndarray, classes: np.ndarray) -> Peaks:
        masses = np.convolve(self._symbols, np.ones(3))[columns + 1]
        masses = np.where(classes == SPACE, self._spaces[columns], masses)
        return Peaks(STRIDE * (columns + 0.5), classes, masses, self._cosines(columns), 0 * masses)

    def _cosines(self, columns: np.ndarray) -> np.ndarray:
        return (self._embeddings[columns] @ self._prototypes.T).numpy()


def columns_of(network: LineReader, inks: Sequence[Plane]) -> list[Columns]:
    """On the CPU, and with no axis for lines."""
    device, found = next(network.parameters()).device, {}
    # Each new shape costs the convolutions a set-up, so there are few.
    widths = np.array([128 * -(-ink.shape[1] // 128) for ink in inks], int)
    with torch.no_grad(), fast_precision(device):
        for width in set(widths.tolist()):
            alike = torch.from_numpy(np.flatnonzero(widths == width))
            for places in map(Tensor.tolist, alike.split(max(1, MOST_PIXELS // width))):
                padded = [np.pad(inks[n], ((0, 0), (0, width - inks[n].shape[1]))) for n in places]
                columns = network(torch.from_numpy(np.stack(padded))[:, None].to(device))
                for row, place in enumerate(places):
                    end = -(-inks[place].shape[1] // STRIDE)
                    found[place] = Columns(*(own[row, :end].cpu() for own in columns))
    return [found[place] for place in range(len(inks))]
