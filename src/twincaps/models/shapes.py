"""Size one layer from the layers before it."""

import torch
from torch import nn


@torch.no_grad()
def output_shape(module: nn.Module, *input_shape: int) -> torch.Size:
    """What `module` makes of one input, without the batch axis."""
    was_training = module.training
    shape: torch.Size = module.eval()(torch.zeros(1, *input_shape)).shape[1:]
    module.train(was_training)
    return shape
