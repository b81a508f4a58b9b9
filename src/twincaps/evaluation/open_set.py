"""Thresholds that turn unknown symbols away."""

from dataclasses import replace

import numpy as np

from twincaps.data.image_set import ImageSet
from twincaps.evaluation.scoring import Floats
from twincaps.evaluation.trials import Trials, draw_trials
from twincaps.models.calibration import Calibration

RATES = [0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 0.9, 0.99]


def impostor_trials(images: ImageSet, count: int, seed: int, most: int = 32) -> Trials:
    """Queries against wrong classes of their own group, as many as most groups can supply."""
    group_sizes = np.bincount(images.class_groups)[images.class_groups]
    within = bool(np.quantile(group_sizes, 0.25) >= 3)
    classes = int(np.quantile(group_sizes, 0.25)) if within else len(images.members)
    ways = min(most, classes - 1)
    return draw_trials(images, within=within, ways=ways, count=count, seed=seed, with_truth=False)


def with_thresholds(calibration: Calibration, impostors: Floats) -> Calibration:
    """`impostors` is calibrated scores, (queries, references). The references are in random order.

    Taking each query's best keeps the fact that some queries resemble many references.
    """
    most = impostors.shape[1]
    counts = sorted({most, *(2**power for power in range(most.bit_length()))})
    best = np.maximum.accumulate(impostors, axis=1)[:, np.array(counts) - 1]
    thresholds = np.quantile(best, 1 - np.array(RATES), axis=0).T
    return replace(calibration, references=counts, rates=RATES, thresholds=thresholds.tolist())
