"""Evaluation: what embedding each image once saves, and how the cost grows."""

from functools import partial

import numpy as np

from benchmarks.measuring import DEVICE, Comparison, median_seconds
from twincaps.data import Omniglot
from twincaps.data.image_set import ImageSet
from twincaps.evaluation.scoring import embed_images, model_scorer, outcomes, score_trials
from twincaps.evaluation.trials import Trials, draw_trials
from twincaps.models import Siamese, load_model

TRIALS, SAMPLE = 10_000, 16


def model_and_images() -> tuple[Siamese, ImageSet]:
    model = load_model().to(DEVICE)
    return model, Omniglot().load("validation", model.preparation)


def trials(images: ImageSet, count: int) -> Trials:
    return draw_trials(images, within=True, ways=20, count=count, seed=0)


def embedding_once() -> float:
    model, images = model_and_images()
    drawn = trials(images, TRIALS)
    return median_seconds(
        lambda: score_trials(model_scorer(model, [embed_images(model, images)]), drawn), repeats=3
    )


def both_twins() -> float:
    model, images = model_and_images()
    drawn = trials(images, SAMPLE)
    sides = [images.pixels(side) for side in (drawn.queries.repeat(20), drawn.references.ravel())]
    seconds = median_seconds(lambda: model.scores(*(model.embed([x])[:, None] for x in sides)))
    return seconds * TRIALS / SAMPLE


def drawing_and_scoring(count: int) -> float:
    model, images = model_and_images()
    scorer = model_scorer(model, [embed_images(model, images)])
    return median_seconds(lambda: outcomes(score_trials(scorer, trials(images, count))), repeats=3)


def preparing_and_embedding(count: int) -> float:
    model, images = model_and_images()
    chunks = np.resize(images.samples, count).reshape(-1, 100)
    return median_seconds(
        lambda: model.embed(model.preparation.stacked(s.read() for s in c) for c in chunks), 3
    )


EMBEDDING_ONCE = Comparison(
    "10,000 20-way trials",
    {"each image embedded once": embedding_once, "both twins (from a sample)": both_twins},
)
MORE_TRIALS = Comparison(
    "Drawing and scoring trials",
    {f"{count:,}": partial(drawing_and_scoring, count) for count in (TRIALS, 10 * TRIALS)},
)
MORE_IMAGES = Comparison(
    "Decoding, preparing and embedding images",
    {f"{count:,}": partial(preparing_and_embedding, count) for count in (500, 5000)},
)
