"""Fit probabilities and thresholds on a user's own classes."""

from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from twincaps.data.image_set import ImageSet
from twincaps.errors import TwincapsError
from twincaps.evaluation.held_out import gives_trials, one_shot_scores
from twincaps.evaluation.intervals import mean_with_interval
from twincaps.evaluation.open_set import Answers, impostor_trials, open_set_answers, with_thresholds
from twincaps.evaluation.scoring import ModelScorer, embed_images
from twincaps.evaluation.trials import draw_trials
from twincaps.evaluation.verification import fit_logistic
from twincaps.models.calibration import Calibration
from twincaps.models.siamese import Siamese

MAX_CLASSES, IMAGES_PER_CLASS, MAX_REFERENCES, TRIALS = 1000, 20, 128, 3000
MAX_WORTH = 50  # hundreds of references must still outweigh a table that stops at 128
MIN_CLASSES_TO_TELL = 8
MIN_EXPECTED_ACCEPTS = 3


@dataclass(frozen=True)
class HeldOutRate:
    """How often unknowns were accepted, by thresholds fitted on the other half of the classes."""

    rate: float
    low: float
    high: float
    classes: int


def calibrate(model: Siamese, images: ImageSet, false_accept: float) -> HeldOutRate | None:
    """Change the model's calibration. None means too few classes or images to tell the rate.

    If no class has two images, the probabilities stay as they were and only thresholds are fitted.
    """
    if len(images.members) < 2:
        raise TwincapsError(
            f"Calibrating needs at least 2 classes, and found {len(images.members)}. Add some."
        )
    images = images.sample(MAX_CLASSES, IMAGES_PER_CLASS, seed=0)
    embeddings, old = embed_images(model, images), model.calibration
    if gives_trials(images):
        model.calibration = Calibration()
        couples = draw_trials(images, within=False, ways=2, count=TRIALS, seed=0)
        scores = one_shot_scores(ModelScorer(model, [embeddings]), couples)
        model.calibration = old.rescaled(*fit_logistic(scores))
    before = model.calibration
    model.calibration = _no_bolder(_fitted(model, images, embeddings), before, images)
    if not can_tell(images, false_accept):
        return None

    sides = np.random.default_rng(0).permutation(len(images.members))[images.labels] % 2
    halves = [(images.subset(sides == side), embeddings[sides == side]) for side in (0, 1)]
    # The unknowns are half of a half, so that no one class decides the rate.
    classes = min(MAX_REFERENCES, len(images.members) // 4)
    accepted = [
        _accepted(model, *held_out, classes, false_accept, _fitted(model, *other))
        for held_out, other in (halves, halves[::-1])
    ]
    outcomes = np.concatenate([each.outcomes for each in accepted])
    characters = np.concatenate([2 * each.classes + side for side, each in enumerate(accepted)])
    return HeldOutRate(*mean_with_interval(outcomes, characters), classes)


def can_tell(images: ImageSet, rate: float) -> bool:
    return len(images.members) >= MIN_CLASSES_TO_TELL and len(images) * rate >= MIN_EXPECTED_ACCEPTS


def _fitted(model: Siamese, images: ImageSet, embeddings: Tensor) -> Calibration:
    trials = impostor_trials(images, TRIALS, seed=0, most=MAX_REFERENCES)
    impostors = one_shot_scores(ModelScorer(model, [embeddings]), trials)
    worth = max(Calibration().worth, min(MAX_WORTH, len(images.members)))
    return replace(with_thresholds(model.calibration, impostors), worth=worth)


def _no_bolder(fitted: Calibration, before: Calibration, images: ImageSet) -> Calibration:
    """A few pictures seldom show the rare false match, so they may raise a threshold only."""
    if not before.references:
        return fitted
    counts = fitted.references + [c for c in before.references if c > fitted.references[-1]]
    sources = {r: [fitted] if can_tell(images, r) else [fitted, before] for r in fitted.rates}
    thresholds = [
        [max(each.threshold(count, rate) for each in sources[rate]) for rate in fitted.rates]
        for count in counts
    ]
    return replace(fitted, references=counts, thresholds=thresholds)


def _accepted(
    model: Siamese,
    images: ImageSet,
    embeddings: Tensor,
    classes: int,
    false_accept: float,
    calibration: Calibration,
) -> Answers:
    return open_set_answers(
        model,
        images,
        embeddings,
        within=False,
        classes=classes,
        count=TRIALS,
        seed=0,
        false_accept=false_accept,
        calibration_for=lambda _: calibration,
    )[1]
