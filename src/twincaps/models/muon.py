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
            for weight in group["params"]:
                # The first layer sees pixels, and a 1×1 convolution is an output layer.
                is_hidden = weight.ndim == 4 and weight.shape[1] > 3 and weight[0, 0].numel() > 1
                if is_hidden and weight.grad is not None:
                    self._update(
                        weight, weight.grad, self.boost * group["lr"], group["weight_decay"]
                    )
                    weight.grad = None  # so that AdamW passes over it
        super().step()
        return loss

    @torch.no_grad()
    def _update(self, weight: Tensor, gradient: Tensor, lr: float, weight_decay: float) -> None:
        state = self.state[weight]
        if not state:  # AdamW expects a step count when it loads a state
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        state["momentum"].lerp_(gradient, 1 - MOMENTUM)
        direction = gradient.lerp(state["momentum"], MOMENTUM).permute(0, 2, 3, 1)
        direction = orthogonalised(direction.flatten(1)).view(direction.shape).permute(0, 3, 1, 2)
        weight.mul_(1 - lr * weight_decay).add_(direction, alpha=-lr)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1."""
    x = matrix / (matrix.norm() + 1e-7)
    x = x.bfloat16() if has_fast_bfloat16(x.device) else x
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
