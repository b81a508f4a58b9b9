"""How alike two symbols look: the model's score, and the correlation of their pixels."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import ndimage

from twincaps.errors import TwincapsError
from twincaps.images.framing import framed
from twincaps.images.preparation import Pixels, as_pixels
from twincaps.models.search import Scores
from twincaps.models.siamese import Siamese
from twincaps.pages.marks import Mark
from twincaps.pages.scan import Scan

CORRELATION, CORRELATION_SLACK = 1.2, 0.08


def check_reads_ink(model: Siamese) -> None:
    if model.preparation.kind != "ink":
        raise TwincapsError(
            f"Pages need a model with the `ink` preparation, not `{model.preparation.kind}`. "
            "Use the pretrained model, or one that was fine-tuned from it."
        )


def prepared(marks: Sequence[Mark], scan: Scan, model: Siamese) -> Pixels:
    """As the model's preparation would give them, with nothing of their neighbours."""
    own = model.preparation
    inks = (scan.upright(mark.coverage(scan.strength)) for mark in marks)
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
        self._templates = torch.from_numpy(templates(pixels))
        self.digests = np.array([hash(each.tobytes()) for each in pixels])

    def correlations(self, others: Scores) -> Scores:
        # By torch, since NumPy's own threads would compete with the model's.
        return np.asarray(torch.from_numpy(others) @ self._templates.T)


def correlation_bonus(correlations: Scores) -> Scores:
    """It rises steeply near 1, so it decides on print, and leaves handwriting to the model."""
    return np.asarray(-CORRELATION * np.log(1 + CORRELATION_SLACK - correlations))
