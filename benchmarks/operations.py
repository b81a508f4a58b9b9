"""How many operations a training step launches on a GPU. It needs none to count them.

python -m benchmarks.operations
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from tests.support.makers import config_of
from twincaps.jobs.instantiate import factory
from twincaps.jobs.twin_task import new_model

MODELS = ("koch", "deepcaps2", "stacked", "twincaps")


class Counting(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(
        self, operation: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        self.count += not operation.is_view and "view" not in operation.__name__
        return operation(*args, **kwargs or {})


def counted(work: Callable[[], Any]) -> tuple[int, Any]:
    with Counting() as counting:
        found = work()
    return counting.count, found


def operations(name: str) -> list[int]:
    """Of the encoder and the head: forward, backward, and the optimiser."""
    config = config_of(f"model={name}")
    model = new_model(config)
    shapes = new_model(config).to("meta")  # which takes the road of a GPU
    images = torch.empty(4, *model.preparation.shape, device="meta")
    forward, loss = counted(lambda: shapes.head(*shapes(images).chunk(2)).sum())
    optimizer = factory(config["model"]["optimizer"], "model.optimizer")(model.parameters())
    for _ in range(2):  # the first step makes its state
        for weight in model.parameters():
            weight.grad = torch.ones_like(weight)
        step, _ = counted(optimizer.step)
    return [forward, counted(loss.backward)[0], step]


if __name__ == "__main__":
    print(f"{'':12}{'forward':>10}{'backward':>10}{'optimiser':>10}")
    for name in MODELS:
        print(f"{name:12}", *(f"{count:10}" for count in operations(name)), sep="")
