"""Other people's initial weights, in place of those that our layers choose for themselves."""

from collections.abc import Callable

from torch import nn

from twincaps.errors import UsageError
from twincaps.models.layers.capsules import Routing


def _as_torch(layer: nn.Module) -> None:
    if isinstance(layer, nn.Conv2d | nn.Linear):
        layer.reset_parameters()
    elif isinstance(layer, Routing):  # torch has no such layer, but each W(i,j) is a Linear
        bound = layer.weight.shape[2] ** -0.5
        nn.init.uniform_(layer.weight, -bound, bound)


def _as_koch(layer: nn.Module) -> None:
    """Koch et al. (2015), section 3.2."""
    if isinstance(layer, nn.Conv2d | nn.Linear):
        nn.init.normal_(layer.weight, std=0.01 if isinstance(layer, nn.Conv2d) else 0.2)
        if layer.bias is not None:
            nn.init.normal_(layer.bias, 0.5, 0.01)


SCHEMES: dict[str, Callable[[nn.Module], None]] = {
    "own": lambda layer: None,
    "torch": _as_torch,
    "koch": _as_koch,
}


def initialise(model: nn.Module, scheme: str) -> None:
    if scheme not in SCHEMES:
        raise UsageError(f"model.initial_weights is {scheme}. Use one of {', '.join(SCHEMES)}.")
    model.apply(SCHEMES[scheme])
