"""Evaluation: how the cost grows."""

from functools import partial

import numpy as np

from benchmarks.measuring import DEVICE, REHEARSAL, Comparison, median_seconds
from twincaps.data import Omniglot
from twincaps.data.image_set import ImageSet
from twincaps.evaluation.scoring import ModelScorer, embed_images, outcomes, score_trials
from twincaps.evaluation.trials import Trials, draw_trials
from twincaps.models import Siamese, load_model

TRIALS, IMAGES = (100, 100) if REHEARSAL else (10_000, 500)


def model_and_images() -> tuple[Siamese, ImageSet]:
    model = load_model().to(DEVICE)
    return model, Omniglot().load("validation", model.preparation)


def trials(images: ImageSet, count: int) -> Trials:
    return draw_trials(images, within=True, ways=20, count=count, seed=0)


def drawing_and_scoring(count: int) -> float:
    model, images = model_and_images()
    scorer = ModelScorer(model, [embed_images(model, images)])
    return median_seconds(lambda: outcomes(score_trials(scorer, trials(images, count))), repeats=3)


def preparing_and_embedding(count: int) -> float:
    model, images = model_and_images()
    chunks = np.resize(images.samples, count).reshape(-1, 100)
    return median_seconds(
        lambda: model.embed(model.preparation.stacked(s.read() for s in c) for c in chunks), 3
    )


MORE_TRIALS = Comparison(
    "Drawing and scoring trials",
    {f"{count:,}": partial(drawing_and_scoring, count) for count in (TRIALS, 10 * TRIALS)},
)
MORE_IMAGES = Comparison(
    "Decoding, preparing and embedding images",
    {f"{count:,}": partial(preparing_and_embedding, count) for count in (IMAGES, 10 * IMAGES)},
)
