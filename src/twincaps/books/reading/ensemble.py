"""The ensemble's third member: the first reading's model, on the symbols that a reader has found.

It matches whole symbols, so it is the better judge where they stand apart and the hand varies.
"""

from collections.abc import Sequence

import numpy as np

from twincaps.books.components import Component
from twincaps.books.layout.straightening import LinePicture
from twincaps.books.layout.symbols import prepared
from twincaps.books.matching import Matcher

COSINE = 0.12  # what a logit of the model's is worth
FARTHEST = 10.0  # logits behind its best class, which is also where those off its short list are
TOP = 8


def matcher_scores(
    matcher: Matcher,
    labels: Sequence[str],
    line: LinePicture,
    inks: Sequence[Component],
    read_as: np.ndarray,
) -> np.ndarray:
    """(inks, labels), from 0 down. Of a class with no reference it can say nothing."""
    search, columns = matcher.search, np.array([matcher.numbers.get(x, -1) for x in labels])
    embeddings = search.model.embed([prepared([(line, ink) for ink in inks], search.model)])
    scores, _ = search.nearest(search.scores(embeddings, TOP))
    behind = (scores - scores.max(1, keepdims=True)).clip(-FARTHEST)[:, columns]
    behind = np.where(columns < 0, behind[np.arange(len(inks)), read_as, None], behind)
    return np.asarray(COSINE * behind * (columns[read_as, None] >= 0))
