"""Score trials from embeddings, in bounded chunks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from twincaps.data.image_set import ImageSet, Indices
from twincaps.errors import TwincapsError
from twincaps.evaluation.trials import Trials
from twincaps.models.siamese import COUPLES_AT_ONCE, Siamese, mean_probability
from twincaps.progress import progress_bar

Floats = NDArray[np.float64]
# Queries (trials,) and references (trials, count) -> scores (trials, count). Higher is more alike.
Scorer = Callable[[Tensor, Tensor], Tensor]


def embed_images(model: Siamese, images: ImageSet, view: int = 0) -> Tensor:
    """Views 0 to 7 are the turns and mirrors."""
    size = 256
    chunks = progress_bar("Embedding", -(-len(images) // size), images.chunks(size))
    mirrored = (chunk[..., ::-1] if view >= 4 else chunk for chunk in chunks)
    return model.embed(np.rot90(chunk, view, (2, 3)).copy() for chunk in mirrored)


@dataclass(frozen=True)
class ModelScorer:
    """The mean score over the embeddings of each view."""

    model: Siamese
    views: Sequence[Tensor]

    def __call__(self, queries: Tensor, references: Tensor) -> Tensor:
        """References of (trials, ways, shots) stand for the means of their first 1, 2, … shots."""
        each = []
        for view in self.views:
            theirs = functional.embedding(references.to(view.device), view)  # faster than indexing
            if references.ndim == 3:
                counts = torch.arange(1, references.shape[2] + 1, device=view.device)
                theirs = (theirs.cumsum(2) / counts[:, None]).flatten(1, 2)
            each.append(self.model.scores(view[queries, None], theirs)[:, 0])
        return torch.stack(each).mean(0)

    def against_all(self, queries: Indices) -> Floats:
        each = [self.model.scores(view[torch.from_numpy(queries)], view) for view in self.views]
        return torch.stack(each).mean(0).cpu().double().numpy()


def score_trials(scorer: Scorer, trials: Trials, running_means: bool = False) -> Tensor:
    """Every couple's score: (trials, ways, shots)."""
    queries, references = torch.from_numpy(trials.queries), torch.from_numpy(trials.references)
    scores = torch.empty(references.shape).flatten(1)
    references = references if running_means else references.flatten(1)
    couples = scorer.model.couples_at_once if isinstance(scorer, ModelScorer) else COUPLES_AT_ONCE
    size = max(1, couples // scores.shape[1])
    if getattr(scorer, "takes_all_trials", False):
        size = max(1, len(trials))
    for start in range(0, len(trials), size):
        chunk = slice(start, start + size)
        scores[chunk] = scorer(queries[chunk], references[chunk]).cpu()
    if scores.isnan().any():
        raise TwincapsError("Some scores are NaN, so the trials cannot be judged.")
    return scores.view(trials.references.shape)


def outcomes(scores: Tensor, pooled: Callable[[Tensor], Tensor] = mean_probability) -> Floats:
    """1 if the true class wins and 0 if it loses. In a tie of n classes it gets 1/n."""
    totals = pooled(scores)
    best = (totals == totals.amax(1, keepdim=True)).numpy()
    return np.asarray(best[:, 0] / best.sum(1))
