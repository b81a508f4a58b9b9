"""Learning-rate schedules. Each scales the optimiser's own rate, step by step."""

import math

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR


def one_cycle(optimizer: Optimizer, steps: int, warm_up: float = 0.1) -> LambdaLR:
    """Up in a straight line for the share `warm_up` of the steps, then down in one to zero."""
    return LambdaLR(optimizer, lambda step: min(_rise_and_fall(step, steps, warm_up)))


def cosine(optimizer: Optimizer, steps: int, warm_up: float = 0.1) -> LambdaLR:
    """The same rise, then down along half a cosine."""

    def factor(step: int) -> float:
        rise, fall = _rise_and_fall(step, steps, warm_up)
        return min(rise, (1 - math.cos(math.pi * fall)) / 2)

    return LambdaLR(optimizer, factor)


def constant(optimizer: Optimizer) -> LambdaLR:
    return LambdaLR(optimizer, lambda step: 1.0)


def _rise_and_fall(step: int, steps: int, warm_up: float) -> tuple[float, float]:
    if not 0 <= warm_up < 1:
        raise ValueError(f"warm_up is {warm_up}, and must be at least 0 and below 1")
    rise = (step + 1) / (warm_up * steps) if warm_up else 1.0
    return rise, max(0.0, min((steps - step) / ((1 - warm_up) * steps), 1.0))
