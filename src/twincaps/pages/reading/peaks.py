"""From the line reader's columns to symbols: each is a peak of the chance of a centre."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage, signal
from torch import Tensor
from torch.nn import functional

from twincaps.images.planes import Plane
from twincaps.models.devices import fast_precision
from twincaps.models.line_reader import STRIDE, Columns, LineReader, class_logits

BATCH_WIDTH = 8192  # pixels of line in one pass
FAINTEST, LIKELY = 0.03, 0.5  # the mass of any peak, and of one that needs no other support
REACH = 3  # columns to each side of a peak
CROWDED = 0.4  # of the usual distance between two classes' centres
UNEXPLAINED = 0.6


@dataclass(frozen=True)
class Peaks:
    """Of one line, from the left. `masses` are the chances that a symbol is there at all.

    `logits` is (peaks, classes + 1), and the last is "none of these".
    """

    centres: np.ndarray
    masses: np.ndarray
    logits: np.ndarray

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, chosen: np.ndarray) -> "Peaks":
        return Peaks(self.centres[chosen], self.masses[chosen], self.logits[chosen])

    @property
    def classes(self) -> np.ndarray:
        return np.asarray(self.logits[:, :-1].argmax(1))


def columns_of(network: LineReader, lines: Sequence[Plane]) -> Iterator[Columns]:
    """For each line, on the CPU and with no axis for lines."""
    device = next(network.parameters()).device
    for ink in lines:
        padded = functional.pad(torch.from_numpy(ink), (0, -ink.shape[1] % 128))
        with torch.no_grad(), fast_precision(device):
            columns = network(padded[None, None].to(device))
        yield Columns(*(own[0, : -(-ink.shape[1] // STRIDE)].cpu() for own in columns))


def find_peaks(columns: Columns, prototypes: Tensor) -> Peaks:
    """Faint ones too. Each column's chance goes to the nearest peak."""
    chances = columns.centre.sigmoid().numpy()
    smooth = ndimage.correlate1d(chances, [0.2, 0.6, 0.2], mode="constant")
    tops = signal.find_peaks(smooth, FAINTEST / 3)[0]
    places = np.arange(len(chances))
    if not len(tops):
        return Peaks(np.zeros(0), np.zeros(0), np.zeros((0, len(prototypes) + 1), np.float32))
    owners = np.searchsorted((tops[1:] + tops[:-1]) / 2, places)
    weights = chances * (np.abs(places - tops[owners]) <= REACH)
    masses = np.bincount(owners, weights)
    centres = STRIDE * np.bincount(owners, weights * (places + 0.5)) / masses
    sums = torch.zeros(len(tops), columns.embeddings.shape[1]).index_add_(
        0, torch.from_numpy(owners), columns.embeddings * torch.from_numpy(weights)[:, None]
    )
    logits = class_logits(functional.normalize(sums), prototypes).numpy()
    return Peaks(centres, masses, logits)[masses > FAINTEST]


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
    return Peaks(centres, masses.clip(max=1), peaks.logits)[is_kept]
