"""The failed trials, and small pictures of some. A run keeps them, so reports need no data set."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from twincaps.data.image_set import ImageSet
from twincaps.evaluation.scoring import outcomes
from twincaps.evaluation.trials import Trials
from twincaps.images.preparation import Pixels

PICTURED_TRIALS, WORST_ERRORS, CONFUSED_PAIRS, SIDE = 120, 12, 24, 40


def pictured_trials(
    images: ImageSet, trials: Trials, scores: Tensor, file_name: Callable[[str], str]
) -> dict[str, np.ndarray]:
    """In each row of pictures the query comes first, then the true reference."""
    right, scores = outcomes(scores), scores[..., 0]
    shown = np.column_stack([trials.queries, trials.references[..., 0]])
    # The best rival, where the truth did not win outright.
    choices = np.where(right == 1, 0, scores[:, 1:].argmax(1).numpy() + 1)
    lead = (scores.amax(1) - scores[:, 0]).numpy()
    worst = np.argsort(-lead, kind="stable")
    worst = worst[right[worst] < 1]
    failed = np.column_stack([shown[worst, :2], shown[worst, choices[worst] + 1]])
    classes, errors = images.classes[failed[:, 1:]].astype(str), failed[:WORST_ERRORS]
    pairs = [frozenset(pair) for pair in classes.tolist()]
    # Of each pair, the trial that was lost most narrowly: the worst often show a wrong drawing.
    examples = {pair: place for place, pair in enumerate(pairs)}
    confused = [examples[pair] for pair, _ in Counter(pairs).most_common(CONFUSED_PAIRS)]
    return {
        "gallery.outcomes": right,
        "gallery.queries": trials.queries,
        "gallery.choices": choices[:PICTURED_TRIALS],
        "gallery.pictures": thumbnails(images.pixels(shown[:PICTURED_TRIALS])),
        "errors.pictures": thumbnails(images.pixels(errors)),
        "errors.classes": classes[:WORST_ERRORS],
        "errors.lead": lead[worst[:WORST_ERRORS]],
        "failed.files": np.array([*map(file_name, images.names)], str)[failed],
        "failed.classes": classes,
        "failed.lead": lead[worst],
        "confused.classes": classes[confused],
        "confused.pictures": thumbnails(images.pixels(failed[confused])),
    }


def thumbnails(prepared: Pixels) -> np.ndarray:
    """(..., channels, height, width) -> (..., side, side, channels), with dark ink on white."""
    pixels = torch.tensor(prepared).flatten(0, -4)
    if len(pixels):
        pixels = functional.interpolate(pixels, (SIDE, SIDE), mode="bilinear", antialias=True)
    pictures = pixels.permute(0, 2, 3, 1).numpy()
    pictures = pictures.reshape(*prepared.shape[:-3], *pictures.shape[1:])
    return 255 - pictures if pictures.shape[-1] == 1 else pictures
