"""Muon (Jordan et al. 2024) for the convolutions, and AdamW for everything else."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from twincaps.models.devices import has_fast_bfloat16

MOMENTUM = 0.9


class Muon(torch.optim.AdamW):
    """A convolution steps along its orthogonalised momentum, at `boost` times the learning rate.

    torch's own Muon takes matrices only, and needs a second optimiser beside it.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float,
        weight_decay: float,
        boost: float = 5.0,
        fused: bool | None = None,
    ) -> None:
        super().__init__(params, lr, weight_decay=weight_decay, fused=fused)
        self.boost = boost
        self._step_supports_amp_scaling = False  # a gradient scaler must unscale for us

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups:
            if weights := [x for x in group["params"] if _is_hidden(x) and x.grad is not None]:
                self._update(weights, self.boost * group["lr"], group["weight_decay"])
        super().step()
        return loss

    @torch.no_grad()
    def _update(self, weights: list[Tensor], lr: float, weight_decay: float) -> None:
        """Each operation takes all the weights at once, or all those of one shape."""
        gradients: list[Any] = [weight.grad for weight in weights]
        for weight in weights:
            weight.grad = None  # so that AdamW passes over it
            if not (state := self.state[weight]):  # AdamW expects a step count when it loads one
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        momenta = [self.state[weight]["momentum"] for weight in weights]
        torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
        directions = list(torch._foreach_lerp(gradients, momenta, MOMENTUM))
        for shape in dict.fromkeys(weight.shape for weight in weights):
            places = [place for place, weight in enumerate(weights) if weight.shape == shape]
            kernels = torch.stack([directions[place].permute(0, 2, 3, 1) for place in places])
            found = orthogonalised(kernels.flatten(2)).to(kernels.dtype).view_as(kernels)
            for place, direction in zip(places, found.permute(0, 1, 4, 2, 3), strict=True):
                directions[place] = direction
        torch._foreach_mul_(weights, 1 - lr * weight_decay)
        torch._foreach_add_(weights, directions, alpha=-lr)


def _is_hidden(weight: Tensor) -> bool:
    """The first layer sees pixels, and a 1×1 convolution is an output layer."""
    return weight.ndim == 4 and weight.shape[1] > 3 and weight.shape[2:].numel() > 1


def orthogonalised(matrices: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1: (matrices, rows, columns)."""
    x = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-7)
    x = x.bfloat16() if has_fast_bfloat16(x.device) else x
    for _ in range(4):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
