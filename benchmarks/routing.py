"""Routing by agreement, forward and backward, at deepcaps2's size."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from benchmarks.measuring import DEVICE, ON_GPU, Comparison, median_seconds
from tests.support import textbook
from twincaps.models import Routing

BATCH = 1024 if ON_GPU else 64


def capsules() -> Tensor:
    return torch.randn(BATCH, 576, 6, device=DEVICE, requires_grad=True)


def vote_free() -> float:
    layer, u = Routing(576, 6, 20, 16).to(DEVICE), capsules()
    return median_seconds(lambda: layer(u).sum().backward(), repeats=9)


def with_votes(votes: Callable[[Tensor, Tensor], Tensor]) -> float:
    weight, u = torch.randn(576, 20, 16, 6, device=DEVICE, requires_grad=True), capsules()
    return median_seconds(lambda: textbook.route(votes(u, weight), 3).sum().backward(), repeats=9)


COMPARISON = Comparison(
    f"Routing, forward and backward, batch {BATCH}",
    {
        "vote-free": vote_free,
        "votes by einsum": partial(with_votes, textbook.einsum_votes),
        "votes by broadcasting": partial(with_votes, textbook.broadcast_votes),
    },
)
