"""Small pictures of some trials, kept with a run so that reports need no data set."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from twincaps.data.image_set import ImageSet, Indices
from twincaps.evaluation.scoring import outcomes
from twincaps.evaluation.trials import Trials

PICTURED_TRIALS, WORST_ERRORS, SIDE = 120, 12, 40


def pictured_trials(images: ImageSet, trials: Trials, scores: Tensor) -> dict[str, np.ndarray]:
    """In each row of pictures the query comes first, then the true reference."""
    right, scores = outcomes(scores), scores[..., 0]
    shown = np.column_stack([trials.queries, trials.references[..., 0]])
    # The best rival, where the truth did not win outright.
    choices = np.where(right == 1, 0, scores[:, 1:].argmax(1).numpy() + 1)
    lead = (scores.amax(1) - scores[:, 0]).numpy()
    worst = np.argsort(-lead, kind="stable")[: min(WORST_ERRORS, int((right < 1).sum()))]
    errors = np.column_stack([shown[worst, :2], shown[worst, choices[worst] + 1]])
    return {
        "gallery.outcomes": right,
        "gallery.characters": images.labels[trials.queries],
        "gallery.queries": trials.queries,
        "gallery.choices": choices[:PICTURED_TRIALS],
        "gallery.pictures": _thumbnails(images, shown[:PICTURED_TRIALS]),
        "errors.pictures": _thumbnails(images, errors),
        "errors.classes": images.classes[errors[:, 1:]].astype(str),
        "errors.lead": lead[worst],
    }


def _thumbnails(images: ImageSet, indices: Indices) -> np.ndarray:
    """(..., side, side, channels), with dark ink on white."""
    pixels = torch.tensor(images.pixels(indices.ravel()))
    if len(pixels):
        pixels = functional.interpolate(pixels, (SIDE, SIDE), mode="bilinear", antialias=True)
    pictures = pixels.permute(0, 2, 3, 1).numpy()
    pictures = pictures.reshape(*indices.shape, *pictures.shape[1:])
    return 255 - pictures if pictures.shape[-1] == 1 else pictures
