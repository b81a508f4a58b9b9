"""Boudiaf et al. (2020), Transductive information maximization. It sees the other queries."""

import torch
from torch import Tensor
from torch.nn.functional import normalize


def tim(
    references: Tensor,
    queries: Tensor,
    steps: int = 50,
    lr: float = 1e-4,
    scale: float = 10.0,
    confidence: float = 0.1,
) -> Tensor:
    """Adam moves the prototypes, so that answers are confident and spread evenly over the classes.

    The loss is the references' cross-entropy, less the entropy of the queries' mean answer, plus
    `confidence` times the mean entropy of their answers.
    """
    _, ways, shots, _ = references.shape
    points = normalize(torch.cat([references.flatten(1, 2), queries], 1), dim=-1)
    given, asked = ways * shots, queries.shape[1]
    means = points[:, :given].unflatten(1, (ways, shots)).mean(2)
    truth = torch.eye(ways, device=points.device).repeat_interleave(shots, 1)
    optimizer = torch.optim.Adam([means], lr, fused=True)
    for step in range(steps + 1):
        lengths = means.norm(dim=-1, keepdim=True).clamp(min=1e-12)
        logits = (means @ points.mT).mul_(scale / lengths)
        if step == steps:
            break
        # The gradient is written out, since autograd would take twice as long.
        logs = logits.log_softmax(1)
        answers, own = logs.exp(), logs[..., given:]
        pushes = answers[..., given:].mean(2, keepdim=True).log() - confidence * own
        pushes -= (pushes * answers[..., given:]).sum(1, keepdim=True)
        slopes = torch.cat(
            [(answers[..., :given] - truth) / given, answers[..., given:] * pushes / asked], 2
        )
        along = (slopes * logits).sum(2, keepdim=True) / lengths.square()
        means.grad = ((slopes * (scale / lengths)) @ points).addcmul_(means, along, value=-1)
        optimizer.step()
    return logits[..., given:].mT
