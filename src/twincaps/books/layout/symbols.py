"""How alike two symbols look: the model's score, and the correlation of their pixels."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import ndimage

from twincaps.books.components import Component
from twincaps.books.layout.straightening import LinePicture
from twincaps.errors import TwincapsError
from twincaps.images.framing import framed
from twincaps.images.preparation import Pixels, as_pixels
from twincaps.models.search import Numbers, Scores
from twincaps.models.siamese import Siamese

CORRELATION_SLACK = 0.08
WORTH_OF_A_REFERENCE = 2  # symbols of the page


def check_reads_ink(model: Siamese) -> None:
    if model.preparation.kind != "ink":
        raise TwincapsError(
            f"Pages need a model with the `ink` preparation, not `{model.preparation.kind}`. "
            "Use the pretrained model, or one that was fine-tuned from it."
        )


def prepared(symbols: Sequence[tuple[LinePicture, Component]], model: Siamese) -> Pixels:
    """As the model's preparation would give them, with nothing of their neighbours."""
    own = model.preparation
    inks = (line.upright(symbol.coverage(line.strength)) for line, symbol in symbols)
    frames = [framed(ink, own.height, own.width, own.version) for ink in inks]
    return as_pixels(np.array(frames, np.float32).reshape(-1, *own.shape))


def templates(pixels: Pixels) -> Scores:
    """Vectors whose dot product is the correlation of the pictures, slightly blurred."""
    step = max(1, pixels.shape[-1] // 24)
    blurred = ndimage.gaussian_filter(pixels[:, 0].astype(np.float32), step / 2, axes=(1, 2))
    flat = blurred[:, ::step, ::step].reshape(len(pixels), -1)
    flat = flat - flat.mean(1, keepdims=True)
    return np.asarray(flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-6))


class Patterns:
    """The references' templates, and a number for each by which its pixels are known again."""

    def __init__(self, pixels: Pixels) -> None:
        self.templates = templates(pixels)
        self.digests = np.array([hash(each.tobytes()) for each in pixels])

    def correlations(self, others: Scores) -> Scores:
        # By torch, since NumPy's own threads would compete with the model's.
        return np.asarray(torch.from_numpy(others) @ torch.from_numpy(self.templates).T)


class PagePatterns:
    """Each reference's template, averaged with those of the page's symbols that were read as it.

    That takes out the accidents of one impression, and takes in the page's own type.
    """

    def __init__(self, patterns: Patterns, symbols: Scores, read_as: Numbers) -> None:
        self._sums = WORTH_OF_A_REFERENCE * patterns.templates
        np.add.at(self._sums, read_as, symbols)
        self._squares = np.square(self._sums).sum(1)

    def correlations(self, others: Scores, listed: Numbers, read_as: Numbers) -> Scores:
        """(others, listed). One that was `read_as` a reference is left out of that one's mean."""
        is_in = listed == read_as[:, None]
        dots = np.einsum("op,olp->ol", others, self._sums[listed])
        squares = self._squares[listed] - is_in * (2 * dots - 1)
        return np.asarray((dots - is_in) / np.sqrt(squares.clip(1e-6)), np.float32).clip(-1, 1)


def correlation_bonus(correlations: Scores) -> Scores:
    """It rises steeply near 1, where print's fine detail decides."""
    return np.asarray(-np.log(1 + CORRELATION_SLACK - correlations))
