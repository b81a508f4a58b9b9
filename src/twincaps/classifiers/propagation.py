"""After Zhou et al. (2004), Learning with local and global consistency. It sees other queries."""

import torch
from torch import Tensor

# Chosen on Javanese, the Borg cipher and oracle bones, with even and uneven pools.
ROUNDS, REFERENCE_WEIGHT, NO_CLASS = 5, 2.0, 0.01
HUB_NEIGHBOURS, HUB_SHARE = 8, 0.5


def propagation(references: Tensor, all_scores: Tensor) -> Tensor:
    """It needs only scores, so it suits every head."""
    _, ways, shots, _ = references.shape
    known = torch.eye(ways, device=all_scores.device).repeat_interleave(shots, 0)
    return spread_labels(all_scores, known)


def spread_labels(scores: Tensor, known: Tensor) -> Tensor:
    """Each unlabelled image's share in each class: (..., unlabelled, classes).

    `scores` are logits, (..., images, images). The first images are `known`: (known, classes).
    In each round an image takes the labels of those like it, in proportion to their odds. A class
    counts by its mean, so that a large one does not swallow the others, nor is any made to fill.
    An image that hardly any label reaches may be of no class, so its shares add up to less than 1.
    """
    scores = scores.maximum(scores.mT)  # a short list may have a couple one way round only
    scores.diagonal(dim1=-2, dim2=-1).fill_(-torch.inf)
    hubs = hubness(scores.topk(min(HUB_NEIGHBOURS, scores.shape[-1] - 1)).values)
    odds = (scores - hubs[..., None, :])[..., len(known) :, :].softmax(-1).clamp(min=1e-30)
    given = REFERENCE_WEIGHT * known.expand(*scores.shape[:-2], -1, -1)
    shares = scores.new_zeros(*odds.shape[:-1], known.shape[1])
    for _ in range(ROUNDS):
        members = torch.cat([given, shares], -2)
        means = odds @ (members / members.sum(-2, keepdim=True))
        shares = shares.lerp(means / (means.sum(-1, keepdim=True) + NO_CLASS), 0.5)
    return shares


def hubness(nearest: Tensor) -> Tensor:
    """What to take off an image's scores, from its best ones (Conneau et al. 2018).

    Otherwise a plain shape, which is near to everything, would hand its label to all.
    """
    return HUB_SHARE * nearest.mean(-1)
