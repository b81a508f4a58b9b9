"""Losses on logits. Each is a mean over groups, so ranks that share the groups out agree.

`logits`, `similar` and `different` are all (groups, left, right).
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import one_hot, relu, softplus

CoupleLoss = Callable[[Tensor, Tensor, Tensor], Tensor]

CONTRASTIVE_MARGIN = 4.0


def binary_cross_entropy(logits: Tensor, similar: Tensor, different: Tensor) -> Tensor:
    return _balanced(softplus(-logits), similar, softplus(logits), different)


def contrastive(logits: Tensor, similar: Tensor, different: Tensor) -> Tensor:
    """Hadsell et al. (2006), on a distance that is 0 at a logit of 2 and the margin at −2."""
    distance = CONTRASTIVE_MARGIN / 2 - logits
    pull, push = relu(distance).square(), relu(CONTRASTIVE_MARGIN - distance).square()
    return _balanced(pull, similar, push, different) / 2


def softmax(logits: Tensor, similar: Tensor, different: Tensor) -> Tensor:
    """Rank each similar couple against all the different couples of either of its images."""
    rivals = logits.masked_fill(~different, -1e4)
    both_ways = [softplus(rivals.logsumexp(side, keepdim=True) - logits) for side in (1, 2)]
    return _group_means(torch.stack(both_ways).mean(0), similar).mean()


def prototype(logits: Tensor) -> Tensor:
    """Snell et al. (2017), on queries against prototypes: (groups, classes, queries, classes)."""
    return -logits.log_softmax(-1).diagonal(dim1=1, dim2=3).mean()


def margin(lengths: Tensor, labels: Tensor) -> Tensor:
    """Sabour et al. (2017), on class capsules' lengths (batch, classes)."""
    present = one_hot(labels, lengths.shape[1])
    missed, false = relu(0.9 - lengths).square(), relu(lengths - 0.1).square()
    return (present * missed + 0.5 * (1 - present) * false).sum(1).mean()


COUPLE_LOSSES: dict[str, CoupleLoss] = {
    "bce": binary_cross_entropy,
    "contrastive": contrastive,
    "softmax": softmax,
}


def _balanced(pull: Tensor, similar: Tensor, push: Tensor, different: Tensor) -> Tensor:
    """Similar and different couples weigh the same in a group that has both."""
    kinds = similar.any((1, 2)).float() + different.any((1, 2)).float()
    total = _group_means(pull, similar) + _group_means(push, different)
    return (total / kinds.clamp(min=1)).mean()


def _group_means(values: Tensor, chosen: Tensor) -> Tensor:
    return (values * chosen).sum((1, 2)) / chosen.sum((1, 2)).clamp(min=1)
