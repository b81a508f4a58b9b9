"""The twincaps encoder: residual convolutions, routed capsules, and a grid for local matching."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from twincaps.models.layers.capsules import Routing, as_capsules, squash
from twincaps.models.layers.convolutions import output_shape

PRIMARY_DIM, CAPSULES, CAPSULE_DIM = 8, 16, 16


def convolution(channels: int, width: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(channels, width, kernel, stride, padding=(kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(width),
    )


class ResidualBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = convolution(width, width), convolution(width, width)
        nn.init.constant_(self.second.get_parameter("1.weight"), 0.2)  # start near the identity

    def forward(self, maps: Tensor) -> Tensor:
        return (maps + self.second(self.first(maps).relu_())).relu_()


class ResidualCapsules(nn.Module):
    """Each stage halves the picture, then has `depths[stage]` residual blocks.

    The embedding is 16 capsules of 16 numbers, as one unit vector. With `cell_dim`, a unit vector
    for each cell of the last stage follows. `capsules=False` swaps routing for a linear layer.
    """

    def __init__(
        self,
        channels: int = 1,
        height: int = 32,
        width: int = 32,
        widths: Sequence[int] = (32, 64, 96),
        depths: Sequence[int] = (0, 1, 1),
        cell_dim: int = 0,
        capsules: bool = True,
        rounds: int = 1,
    ) -> None:
        super().__init__()
        self.stages = nn.Sequential()
        for stage, (size, depth) in enumerate(zip(widths, depths, strict=True)):
            halving = (
                convolution(widths[stage - 1], size, 3, 2)
                if stage
                else convolution(channels, size, 6, 2)
            )
            self.stages.extend([halving, nn.ReLU(inplace=True)])
            self.stages.extend([ResidualBlock(size) for _ in range(depth)])
        shape = output_shape(self.stages, channels, height, width)
        self.primary = convolution(shape[0], shape[0], stride=2)
        features = output_shape(self.primary, *shape).numel()
        self.whole: nn.Module = (
            Routing(features // PRIMARY_DIM, PRIMARY_DIM, CAPSULES, CAPSULE_DIM, rounds)
            if capsules
            else nn.Linear(features, CAPSULES * CAPSULE_DIM)
        )
        self.cells = nn.Conv2d(shape[0], cell_dim, 1) if cell_dim else None
        self.cell_grid = (shape[1], shape[2], cell_dim)

    def forward(self, images: Tensor) -> Tensor:
        maps = self.stages(images)
        primary = as_capsules(self.primary(maps), PRIMARY_DIM)
        whole = self.whole(
            squash(primary) if isinstance(self.whole, Routing) else primary.flatten(1)
        )
        parts = [functional.normalize(whole.flatten(1).float(), dim=1)]
        if self.cells is not None:
            parts.append(functional.normalize(self.cells(maps).float().permute(0, 2, 3, 1), dim=3))
        return torch.cat([part.flatten(1) for part in parts], 1)
