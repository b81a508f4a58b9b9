"""Heads score every left embedding against every right one.

Shapes: (..., left, size) and (..., right, size) -> logits (..., left, right).
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from twincaps.models.layers.capsules import lengths

MAX_CELLS = 4096


class Head(nn.Module):
    def parts(self, left: Tensor, right: Tensor) -> list[Tensor]:
        """Scores that add up to the logit. Each gets a loss of its own."""
        return [self(left, right)]


def score_parts(head: nn.Module, left: Tensor, right: Tensor) -> list[Tensor]:
    """A head that is a plain module has one."""
    parts = head.parts(left, right) if isinstance(head, Head) else [head(left, right)]
    return [part.float() for part in parts]


def absolute_difference(left: Tensor, right: Tensor) -> Tensor:
    return (left.unsqueeze(-2) - right.unsqueeze(-3)).abs()


def _compared(embeddings: Tensor, capsule_dim: int | None) -> Tensor:
    return lengths(embeddings.unflatten(-1, (-1, capsule_dim))) if capsule_dim else embeddings


class AbsoluteDifference(Head):
    """One unit on the absolute difference. With `capsule_dim`, of the capsules' lengths."""

    def __init__(self, embedding_size: int, capsule_dim: int | None = None) -> None:
        super().__init__()
        self.capsule_dim = capsule_dim
        features = embedding_size // (capsule_dim or 1)
        self.unit = nn.Linear(features, 1)
        # From the first step, a larger difference means a lower score.
        nn.init.constant_(self.unit.weight, -(40 if capsule_dim else 20) / features)
        nn.init.constant_(self.unit.bias, 2.0)

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        left, right = (_compared(side, self.capsule_dim) for side in (left, right))
        return self.unit(absolute_difference(left, right)).squeeze(-1)


class VectorDifference(Head):
    """The chapter's vector difference layer: whole capsules are compared, then dense layers.

    With `capsule_dim`, the same dense layers get only the differences of the capsules' lengths.
    """

    def __init__(
        self,
        embedding_size: int,
        hidden: Sequence[int] = (1024, 256, 32),
        capsule_dim: int | None = None,
    ) -> None:
        super().__init__()
        self.capsule_dim = capsule_dim
        widths = [embedding_size // (capsule_dim or 1), *hidden]
        self.dense = nn.Sequential()
        for inputs, outputs in pairwise(widths):
            layer = nn.Linear(inputs, outputs)
            nn.init.kaiming_normal_(layer.weight)
            self.dense.extend([layer, nn.ReLU()])
        self.dense.append(nn.Linear(widths[-1], 1))

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        left, right = (_compared(side, self.capsule_dim) for side in (left, right))
        return self.dense(absolute_difference(left, right)).squeeze(-1)


class Cosine(Head):
    """The cosine times a learned scale."""

    def __init__(self, scale: float = 12.0) -> None:
        super().__init__()
        self.log_scale = nn.Parameter(torch.tensor(math.log(scale)))
        self.midpoint = nn.Parameter(torch.tensor(0.5))

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        cosines = functional.normalize(left, dim=-1) @ functional.normalize(right, dim=-1).mT
        return self.logits(cosines)

    def logits(self, cosines: Tensor) -> Tensor:
        return self.log_scale.exp() * (cosines.float() - self.midpoint)


class Attention(Cosine):
    """Vinyals et al. (2016): a softmax over all the references' cosines, summed for each class."""

    attends_to_shots = True


class Relation(Head):
    """Sung et al. (2018): a small network reads a query's map beside a class's mean map.

    Its BatchNorm scores with the statistics of training, so no query sees another.
    """

    compares_with_prototypes = True

    def __init__(self, cell_grid: Sequence[int], hidden: int = 8) -> None:
        super().__init__()
        rows, columns, dim = self.grid = tuple(cell_grid)
        if not dim or min(rows, columns) < 4:
            raise ValueError("a relation head needs an encoder with a map of at least 4×4 cells")
        # Convolving the two maps side by side is convolving each alone, once, and adding.
        self.ours, self.theirs, second = (
            nn.Conv2d(dim, dim, 3, padding=1, bias=False) for _ in range(3)
        )
        self.relation = nn.Sequential(
            *(nn.BatchNorm2d(dim), nn.MaxPool2d(2), nn.ReLU()),
            *(second, nn.BatchNorm2d(dim), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten()),
            nn.Linear(dim * (rows // 4) * (columns // 4), hidden),
            nn.ReLU(),
            nn.Linear(hidden, 1),
        )

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        ours, theirs = (
            layer(self._maps(side)).permute(0, 2, 3, 1).reshape(side.shape)
            for layer, side in ((self.ours, left), (self.theirs, right))
        )
        couples = ours.unsqueeze(-2) + theirs.unsqueeze(-3)
        return self.relation(self._maps(couples)).view(couples.shape[:-1])

    def _maps(self, embeddings: Tensor) -> Tensor:
        return embeddings.reshape(-1, *self.grid).permute(0, 3, 1, 2)


class SquaredDistance(Head):
    """Minus the squared distance. With several shots, a class is their mean: its prototype."""

    compares_with_prototypes = True

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        return -(left.unsqueeze(-2) - right.unsqueeze(-3)).float().square().sum(-1)


class LocalMatching(Head):
    """The cosine of the wholes, plus how well each cell finds a match near its own place.

    A cell takes its best cosine among the other image's cells, less a learned multiple of their
    squared distance. The mean over cells, both ways, is the second score.
    """

    squared_distances: Tensor
    part_names = ("the wholes", "local matching")

    def __init__(self, cell_grid: Sequence[int]) -> None:
        super().__init__()
        rows, columns, dim = cell_grid
        if not dim:
            raise ValueError("local matching needs an encoder with cell_dim above 0")
        if rows * columns > MAX_CELLS:
            raise ValueError(
                f"local matching compares every two cells, and {rows}×{columns} are over its "
                f"limit of {MAX_CELLS:,}. Add a stage to the encoder, or make the input smaller"
            )
        self.grid, self.cells, self.dim = (rows, columns), rows * columns, dim
        self.whole, self.local = Cosine(12.0), Cosine(20.0)
        self.log_stiffness = nn.Parameter(torch.tensor(math.log(0.03)))
        places = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).float()
        squared = (places[:, None] - places).square().sum(-1)
        self.register_buffer("squared_distances", squared, persistent=False)

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        whole, local = self.parts(left, right)
        return whole + local

    def sketch(self, embeddings: Tensor) -> Tensor:
        """Vectors whose dot product is a cheap first score, which picks a short list."""
        return functional.normalize(embeddings[..., : -self.cells * self.dim], dim=-1)

    def parts(self, left: Tensor, right: Tensor) -> list[Tensor]:
        split = -self.cells * self.dim
        whole, matches = (
            self.whole(left[..., :split], right[..., :split]),
            self.matches(left, right),
        )
        best = [
            _Best.apply(matches, d) if matches.requires_grad else matches.amax(d) for d in (-2, -3)
        ]
        return [whole, self.local.logits((best[0].float() + best[1].float()).mean(-2) / 2)]

    def matches(self, left: Tensor, right: Tensor) -> Tensor:
        """Of every two cells: (..., left, our cells, their cells, right)."""
        split = -self.cells * self.dim
        ours, theirs = (x[..., split:].unflatten(-1, (self.cells, self.dim)) for x in (left, right))
        cosines = ours.flatten(-3, -2) @ theirs.transpose(-3, -2).flatten(-3, -2).mT
        # In this order, both maxima run over whole rows.
        cosines = cosines.unflatten(-1, (self.cells, -1)).unflatten(-3, (-1, self.cells))
        penalty = self.log_stiffness.exp() * self.squared_distances
        return cosines - penalty.to(cosines.dtype).unsqueeze(-1)


class _Best(torch.autograd.Function):
    """`amax`, whose own backward pass spends a sixth of a CPU step converting boolean masks."""

    @staticmethod
    def forward(context: Any, values: Tensor, dim: int) -> Tensor:
        best = values.amax(dim, keepdim=True)
        context.dim = dim
        context.save_for_backward(values, best)
        return best.squeeze(dim)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        values, best = context.saved_tensors
        winners = torch.eq(values, best, out=torch.empty_like(values))
        return winners.mul_(gradient.unsqueeze(context.dim) / winners.sum(context.dim, True)), None
