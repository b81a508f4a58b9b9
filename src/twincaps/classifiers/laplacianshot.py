"""Ziko et al. (2020), Laplacian regularized few-shot learning. It sees the other queries."""

import torch
from torch import Tensor
from torch.nn.functional import normalize


def laplacianshot(
    references: Tensor, queries: Tensor, neighbours: int = 2, pull: float = 0.7, steps: int = 20
) -> Tensor:
    """A query is drawn to its nearest prototype, and by `pull` to its neighbours' labels."""
    references, queries = normalize(references, dim=-1), normalize(queries, dim=-1)
    means = _rectified(references, queries)
    nearness = 2 * (means @ queries.mT) - means.square().sum(-1, keepdim=True)
    cosines = queries @ queries.mT
    cosines.diagonal(dim1=1, dim2=2).fill_(-torch.inf)
    nearest = cosines.topk(min(neighbours, queries.shape[1] - 1)).indices
    graph = cosines.zero_().scatter_(2, nearest, pull).mT
    labels = nearness.softmax(1)
    for _ in range(steps):
        labels = nearness.baddbmm(labels, graph).softmax(1)
    return labels.mT


def _rectified(references: Tensor, queries: Tensor) -> Tensor:
    """Liu et al. (2020): the queries, moved onto the references' mean, join their nearest class."""
    directions = normalize(references.mean(2), dim=-1)
    moved = queries + (references.mean((1, 2)) - queries.mean(1))[:, None]
    ours = (references @ directions[..., None]).exp()
    cosines = directions @ moved.mT / moved.norm(dim=-1).clamp(min=1e-12)[:, None]
    theirs = cosines.exp() * (cosines == cosines.amax(1, keepdim=True))
    total = (ours * references).sum(2) + theirs @ moved
    return total / (ours.sum(2) + theirs.sum(2, keepdim=True))
