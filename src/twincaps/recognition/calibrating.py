"""Fit probabilities and thresholds on a user's own classes."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from twincaps.data.image_set import ImageSet
from twincaps.errors import TwincapsError
from twincaps.evaluation.held_out import gives_trials, one_shot_scores
from twincaps.evaluation.intervals import mean_with_interval
from twincaps.evaluation.open_set import impostor_trials, with_thresholds
from twincaps.evaluation.scoring import Floats, ModelScorer, embed_images
from twincaps.evaluation.trials import draw_trials
from twincaps.evaluation.verification import fit_logistic
from twincaps.models.calibration import Calibration
from twincaps.models.siamese import Siamese

MAX_CLASSES, IMAGES_PER_CLASS, MAX_REFERENCES, TRIALS = 1000, 20, 128, 3000
MIN_CLASSES_TO_TELL = 8
MIN_EXPECTED_ACCEPTS = 3


@dataclass(frozen=True)
class HeldOutRate:
    """How often unknowns were accepted, by thresholds fitted on the other half of the classes."""

    rate: float
    low: float
    high: float
    references: int


def calibrate(model: Siamese, images: ImageSet, false_accept: float) -> HeldOutRate | None:
    """Change the model's calibration. None means too few classes or images to tell the rate.

    If no class has two images, the probabilities stay as they were and only thresholds are fitted.
    """
    if len(images.members) < 2:
        raise TwincapsError(
            f"Calibrating needs at least 2 classes, and found {len(images.members)}. Add some."
        )
    images = images.sample(MAX_CLASSES, IMAGES_PER_CLASS, seed=0)
    embeddings = embed_images(model, images)
    if gives_trials(images):
        model.calibration = Calibration()
        couples = draw_trials(images, within=False, ways=2, count=TRIALS, seed=0)
        model.calibration = Calibration(
            *fit_logistic(one_shot_scores(ModelScorer(model, [embeddings]), couples))
        )
    model.calibration = with_thresholds(model.calibration, _impostors(model, images, embeddings)[0])
    if (
        len(images.members) < MIN_CLASSES_TO_TELL
        or len(images) * false_accept < MIN_EXPECTED_ACCEPTS
    ):
        return None

    sides = np.random.default_rng(0).permutation(len(images.members))[images.labels] % 2
    halves = [
        _impostors(model, images.subset(sides == side), embeddings[sides == side])
        for side in (0, 1)
    ]
    references = min(scores.shape[1] for scores, _ in halves)
    accepted = [
        held_out[:, :references].max(1)
        > with_thresholds(Calibration(), fitted).threshold(references, false_accept)
        for (fitted, _), (held_out, _) in (halves, halves[::-1])
    ]
    characters = np.concatenate([2 * halves[1][1] + 1, 2 * halves[0][1]])
    return HeldOutRate(*mean_with_interval(np.concatenate(accepted), characters), references)


def _impostors(model: Siamese, images: ImageSet, embeddings: Tensor) -> tuple[Floats, np.ndarray]:
    """Each query's scores against wrong classes, and its own class."""
    trials = impostor_trials(images, TRIALS, seed=0, most=MAX_REFERENCES)
    return one_shot_scores(ModelScorer(model, [embeddings]), trials), images.labels[trials.queries]
