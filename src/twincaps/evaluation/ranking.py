"""How well scores rank a query's own class first (Musgrave, Belongie and Lim 2020)."""

import numpy as np

from twincaps.data.image_set import Indices
from twincaps.evaluation.scoring import Floats


def ranking_quality(scores: Floats, queries: Indices, labels: Indices) -> Floats:
    """Precision@1, R-precision and MAP@R: (queries, images) -> (3, queries).

    R is the number of other images in the query's class.
    """
    relevant = np.bincount(labels)[labels[queries]] - 1
    is_own_class = labels == labels[queries, None]
    scores = np.where(np.arange(len(labels)) == queries[:, None], -np.inf, scores)
    order = np.lexsort((is_own_class, -scores))[:, : relevant.max()]  # a tie goes against it
    ranks = np.arange(1, relevant.max() + 1)
    hits = np.take_along_axis(is_own_class, order, 1) & (ranks <= relevant[:, None])
    precisions = hits * hits.cumsum(1) / ranks
    return np.stack([hits[:, 0], hits.sum(1) / relevant, precisions.sum(1) / relevant])
