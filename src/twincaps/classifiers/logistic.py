"""A linear classifier, fitted on the references (Chen et al. 2019; Tian et al. 2020)."""

import torch
from torch import Tensor
from torch.nn.functional import normalize


def logistic(references: Tensor, queries: Tensor, decay: float = 1.0, steps: int = 60) -> Tensor:
    """Minimises the summed cross-entropy plus `decay`/2 times the squared weights, on unit vectors.

    The weights are a mixture of the references, so Nesterov's steps work on that mixture alone.
    """
    _, ways, shots, _ = references.shape
    points = normalize(references.flatten(1, 2), dim=-1)
    truth = torch.eye(ways, device=points.device).repeat_interleave(shots, 1)
    products = points @ points.mT
    curvature = decay + ways * shots / 2
    momentum = (curvature**0.5 - decay**0.5) / (curvature**0.5 + decay**0.5)
    mixture = ahead = points.new_zeros(len(points), *truth.shape)
    for _ in range(steps):
        gradient = (ahead @ products).softmax(1) - truth + decay * ahead
        last, mixture = mixture, ahead - gradient / curvature
        ahead = mixture + momentum * (mixture - last)
    return (mixture @ points @ queries.mT).mT / queries.norm(dim=-1, keepdim=True).clamp(min=1e-12)
