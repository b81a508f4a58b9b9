"""Capsule layers (Sabour et al. 2017; Rajasegaran et al. 2019)."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from twincaps.models.layers.convolutions import Convolution, runs_eagerly_on_cpu, runs_in_bfloat16

CACHED_NUMBERS = 2**19


def squash(vectors: Tensor, dim: int = -1) -> Tensor:
    """Shrink each vector's length into [0, 1), keeping its direction."""
    squashed: Tensor = _Squash.apply(vectors, dim)
    return squashed


class _Squash(torch.autograd.Function):
    """In closed form, its gradient takes half of the operations that autograd would launch."""

    @staticmethod
    def forward(context: Any, vectors: Tensor, dim: int) -> Tensor:
        terms = _squash_terms(vectors, dim)
        context.dim = dim
        context.save_for_backward(vectors, *terms)
        return (vectors * terms[-1]).to(vectors.dtype)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        vectors, length, spread, scale = context.saved_tensors
        if torch.is_grad_enabled():  # for a second derivative, which the saved terms lack
            length, spread, scale = _squash_terms(vectors, context.dim)
        along = (gradient * vectors).sum(context.dim, keepdim=True, dtype=scale.dtype)
        along = along * length.reciprocal().sub(scale, alpha=2) / spread
        return (gradient * scale).addcmul(vectors, along), None


def _squash_terms(vectors: Tensor, dim: int) -> tuple[Tensor, Tensor, Tensor]:
    kind = torch.promote_types(vectors.dtype, torch.float32)
    length = torch.linalg.vector_norm(vectors, dim=dim, keepdim=True, dtype=kind).clamp(min=1e-6)
    spread = 1 + length * length
    return length, spread, length / spread


def squash_runs(numbers: Tensor, dim: int) -> Tensor:
    """`squash` on each run of `dim` numbers. Shape: (..., types * dim)."""
    if not runs_eagerly_on_cpu(numbers):
        return squash(numbers.unflatten(-1, (-1, dim))).flatten(-2)
    # A CPU is slow to sum or broadcast along so short an axis, and fast to multiply by ones.
    wide = numbers.float() if numbers.dtype == torch.float16 else numbers  # bfloat16 has the range
    runs = torch.eye(numbers.shape[-1] // dim, dtype=wide.dtype).repeat_interleave(dim, 0)
    with torch.autocast("cpu", enabled=False):
        squared = _at_least_single((wide * wide) @ runs)
        scales = ((squared + 1e-12).sqrt() / (1 + squared)).to(wide.dtype)
        return (wide * (scales @ runs.T)).to(numbers.dtype)


def lengths(capsules: Tensor) -> Tensor:
    """(..., capsules, dim) -> (..., capsules)."""
    return torch.linalg.vector_norm(_at_least_single(capsules), dim=-1)


def _at_least_single(vectors: Tensor) -> Tensor:
    """A squared length overflows in half precision."""
    return vectors.to(torch.promote_types(vectors.dtype, torch.float32))


def as_capsules(maps: Tensor, dim: int) -> Tensor:
    """(batch, types * dim, height, width) -> (batch, height * width * types, dim)."""
    return maps.permute(0, 2, 3, 1).flatten(1).unflatten(1, (-1, dim))


class ConvCaps(nn.Module):
    """A convolution, then squash on each capsule. Maps have `types * dim` channels."""

    def __init__(
        self,
        channels: int,
        types: int,
        dim: int,
        kernel: int = 3,
        stride: int = 1,
        padding: int = 1,
        bias: bool = False,
    ) -> None:
        super().__init__()
        self.dim = dim
        self.conv = Convolution(channels, types * dim, kernel, stride, padding, bias)
        # Squash squares short vectors, so the default gain would fade to zero in a few layers.
        nn.init.normal_(self.conv.weight, std=2 / math.sqrt(channels * kernel**2))

    def forward(self, maps: Tensor) -> Tensor:
        return squash_runs(self.conv(maps).permute(0, 2, 3, 1), self.dim).permute(0, 3, 1, 2)


class PrimaryCapsules(ConvCaps):
    """The first capsules of a network, as a list: (batch, capsules, dim)."""

    def __init__(self, channels: int, types: int, dim: int, kernel: int, stride: int) -> None:
        super().__init__(channels, types, dim, kernel, stride, padding=0, bias=True)

    def forward(self, maps: Tensor) -> Tensor:
        return as_capsules(super().forward(maps), self.dim)


class Routing(nn.Module):
    """Routing by agreement: (batch, inputs, input_dim) -> (batch, outputs, output_dim).

    The votes W(i,j) u(i) are never stored. The coupling goes on u before W does, and the
    agreement is u(i) . W(i,j)^T v(j), so each is one matrix product for each output.
    """

    def __init__(
        self,
        inputs: int,
        input_dim: int,
        outputs: int,
        output_dim: int,
        rounds: int = 3,
        bias: bool = False,
    ) -> None:
        super().__init__()
        if not 1 <= rounds <= 100:
            raise ValueError(f"routing takes 1 to 100 rounds, not {rounds}")
        self.rounds = rounds
        # Any smaller, and the outputs start near zero, where squash has no gradient.
        std = outputs / math.sqrt(inputs * input_dim)
        self.weight = nn.Parameter(std * torch.randn(outputs, output_dim, input_dim, inputs))
        self.bias = nn.Parameter(torch.zeros(outputs, 1, output_dim)) if bias else None

    def forward(self, capsules: Tensor) -> Tensor:
        return self.routed(capsules)[0]

    def routed(self, capsules: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The outputs, and the couplings of each round but the first, where they are all equal."""
        u = capsules.transpose(1, 2).contiguous()  # (batch, input_dim, inputs)
        weight = self.weight.flatten(2)  # (outputs, output_dim, input_dim * inputs)
        uniform = u.flatten(1) @ weight.flatten(0, 1).T / len(weight)
        v = self._activate(uniform.unflatten(1, weight.shape[:2]).transpose(0, 1))
        v_so_far = v  # (outputs, batch, output_dim)
        rounds = []
        for _ in range(self.rounds - 1):
            rounds.append(self.couplings(u, v_so_far))
            sums = [
                (couplings.unsqueeze(2) * u).flatten(2) @ weights.mT
                for couplings, weights in self._with_weights(rounds[-1])
            ]
            v = self._activate(_joined(sums))
            v_so_far = v_so_far + v
        return v.transpose(0, 1), rounds

    def couplings(self, u: Tensor, v_so_far: Tensor) -> Tensor:
        """Each input's share for each output: (outputs, batch, inputs)."""
        agreements = [
            ((v @ weights).unflatten(2, self.weight.shape[2:]) * u).sum(2)
            for v, weights in self._with_weights(v_so_far)
        ]
        return _joined(agreements).softmax(0)

    def _with_weights(self, by_output: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """In float32 a CPU takes a few outputs at a time, to keep the products in its cache."""
        size = len(by_output)
        if runs_eagerly_on_cpu(by_output) and not runs_in_bfloat16(by_output):
            size = max(2, CACHED_NUMBERS // max(1, by_output.shape[1] * self.weight[0, 0].numel()))
        if size >= len(by_output):
            return iter([(by_output, self.weight.flatten(2))])
        return zip(by_output.split(size), self.weight.flatten(2).split(size), strict=True)

    def _activate(self, sums: Tensor) -> Tensor:
        sums = sums.to(self.weight.dtype)  # bfloat16 is too coarse for lengths near 1
        return squash(sums if self.bias is None else sums + self.bias)


def _joined(parts: list[Tensor]) -> Tensor:
    return torch.cat(parts) if len(parts) > 1 else parts[0]
