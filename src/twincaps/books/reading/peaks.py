"""From the line reader's columns to symbols: each is a peak of the chance of a centre."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from twincaps.books.reading.network import (
    SHARPNESS,
    STRIDE,
    Columns,
    LineReader,
    PrototypeClassifier,
    at_centres,
)
from twincaps.images.planes import Plane
from twincaps.models.devices import fast_precision

FAINTEST, LIKELY = 0.03, 0.5  # the mass of any peak, and of one that needs no other support
REACH = 3  # columns to each side of a peak
CROWDED = 0.4  # of the usual distance between two classes' centres
UNEXPLAINED = 0.6  # of the ink under a faint peak
SYMBOLS_WORTH = 0.8  # of the usual symbol's ink: so much with no peak is a symbol all the same
ENSEMBLE_WEIGHTS = (1.0, 0.5, 1.5)  # of the tuned network, the pretrained one and the matcher


@dataclass(frozen=True)
class Peaks:
    """Of one line, from the left. `masses` are the chances that a symbol is there at all.

    `cosines` is (peaks, 3, classes): by the network that has learnt the book, and by the pretrained
    one, which knows the book less well but has never trained on a wrong label. The matcher's
    are 0 until it is asked for.
    """

    centres: np.ndarray
    masses: np.ndarray
    cosines: np.ndarray

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, chosen: np.ndarray) -> "Peaks":
        return Peaks(self.centres[chosen], self.masses[chosen], self.cosines[chosen])

    def with_those(self, other: "Peaks") -> "Peaks":
        centres, masses = np.r_[self.centres, other.centres], np.r_[self.masses, other.masses]
        both = Peaks(centres, masses, np.concatenate([self.cosines, other.cosines]))
        return both[np.argsort(centres, kind="stable")]

    @cached_property
    def logits(self) -> np.ndarray:
        return np.asarray(SHARPNESS * np.array(ENSEMBLE_WEIGHTS, np.float32) @ self.cosines)

    @cached_property
    def classes(self) -> np.ndarray:
        return np.asarray(self.logits.argmax(1))


@dataclass(frozen=True)
class LineView:
    """One line as the fine-tuned network sees it, and as the pretrained one does."""

    readers: tuple[PrototypeClassifier, PrototypeClassifier]
    columns: tuple[Columns, Columns]

    @classmethod
    def of(
        cls, ink: Plane, tuned: PrototypeClassifier, pretrained: PrototypeClassifier
    ) -> "LineView":
        columns = columns_of(tuned.network, ink), columns_of(pretrained.network, ink)
        return cls((tuned, pretrained), columns)

    def peaks(self) -> Peaks:
        """Faint ones too. Each column's chance goes to the nearest peak."""
        chances = self.columns[0].centre.sigmoid().numpy()
        smooth = ndimage.correlate1d(chances, [0.2, 0.6, 0.2], mode="constant")
        before, own, after = smooth[:-2], smooth[1:-1], smooth[2:]
        tops = 1 + np.flatnonzero((before < own) & (own >= after) & (own >= FAINTEST / 3))
        if not len(tops):
            return self.at(np.zeros(0))
        places = np.arange(len(chances))
        owners = np.searchsorted((tops[1:] + tops[:-1]) / 2, places)
        weights = chances * (np.abs(places - tops[owners]) <= REACH)
        masses = np.bincount(owners, weights)
        centres = STRIDE * np.bincount(owners, weights * (places + 0.5)) / masses
        return replace(self.at(centres[masses > FAINTEST]), masses=masses[masses > FAINTEST])

    def at(self, centres: np.ndarray, mass: float = 1.0) -> Peaks:
        middles = torch.from_numpy(centres).float()
        cosines = []
        for reader, columns in zip(self.readers, self.columns, strict=True):
            near = at_centres(columns.embeddings[None], torch.zeros(len(middles)).long(), middles)
            embeddings = functional.normalize(near.sum(1) + near[:, 1])
            cosines.append((embeddings @ functional.normalize(reader.prototypes).T).numpy())
        cosines.append(np.zeros_like(cosines[0]))
        return Peaks(centres, np.full(len(centres), mass), np.stack(cosines, 1))


def columns_of(network: LineReader, ink: Plane) -> Columns:
    """On the CPU, and with no axis for lines."""
    device = next(network.parameters()).device
    # Each new width costs the convolutions a set-up, so there are few.
    padded = functional.pad(torch.from_numpy(ink), (0, -ink.shape[1] % 128))
    with torch.no_grad(), fast_precision(device):
        columns = network(padded[None, None].to(device))
    return Columns(*(own[0, : -(-ink.shape[1] // STRIDE)].cpu() for own in columns))


def chosen_peaks(peaks: Peaks, widths: np.ndarray, profile: np.ndarray) -> Peaks:
    """The likely ones, and then the faint ones that explain ink which those do not.

    `widths` are the classes', and `profile` is the line's own ink at each pixel along it.
    """
    inked = np.flatnonzero(profile)
    if not len(inked):
        return peaks[np.zeros(0, int)]
    peaks = peaks[(peaks.centres > inked[0] - 2) & (peaks.centres < inked[-1] + 3)]
    halves, masses, centres = widths[peaks.classes] / 2, peaks.masses.copy(), peaks.centres
    left, is_kept = profile.copy(), np.zeros(len(peaks), bool)
    order = np.argsort(-masses, kind="stable")
    for place in order:  # two peaks on one symbol share its mass
        rivals = is_kept & (np.abs(centres - centres[place]) < CROWDED * (halves + halves[place]))
        if rivals.any() and masses[place] < 0.75:
            masses[rivals.argmax()] += masses[place]
        else:
            is_kept[place] = True
    for place in np.argsort(-masses, kind="stable"):
        if is_kept[place]:
            span = slice(*(max(0, round(centres[place] + s * halves[place])) for s in (-1, 1)))
            is_needed = left[span].sum() > UNEXPLAINED * profile[span].sum() + 4
            is_kept[place] = masses[place] > LIKELY or is_needed
            left[span] *= not is_kept[place]
    return replace(peaks, masses=masses.clip(max=1))[is_kept]


def unexplained(peaks: Peaks, widths: np.ndarray, profile: np.ndarray) -> np.ndarray:
    """The centres of the stretches of ink that no peak accounts for, and that are no specks."""
    pixels, left = np.arange(len(profile)) + 0.5, profile.copy()
    for centre, width in zip(peaks.centres, widths[peaks.classes], strict=True):
        left[np.abs(pixels - centre) < width / 2 + 2] = 0
    usual = (profile.sum() - left.sum()) / len(peaks) if len(peaks) else np.median(widths) * 2
    stretches, _ = ndimage.label(left > 0)
    areas, moments = (np.bincount(stretches, own)[1:] for own in (left, left * pixels))
    return np.asarray((moments / areas)[areas > SYMBOLS_WORTH * usual])
