"""The Stacked CapsNet. It is known only from prose, so this is an interpretation."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from twincaps.models.layers.capsules import ConvCaps, Routing, as_capsules, squash
from twincaps.models.layers.convolutions import Convolution, output_shape

TYPES, DIM, OUTPUT_DIM = 12, 8, 16


class Block(nn.Module):
    """Detects capsules v in x. Reverse detection rebuilds the part r of x that they explain."""

    def __init__(self, shape: torch.Size, capsules: int, rounds: int, rebuilds: bool) -> None:
        super().__init__()
        self.primary = ConvCaps(shape[0], TYPES, DIM, stride=2)
        count = output_shape(self.primary, *shape).numel() // DIM
        self.routing = Routing(count, DIM, capsules, OUTPUT_DIM, rounds)
        self.reverse = nn.Sequential()
        if rebuilds:
            self.reverse += nn.Sequential(
                nn.Linear(capsules * OUTPUT_DIM, 64),
                nn.ReLU(),
                nn.Linear(64, shape.numel()),
                nn.Unflatten(1, shape),
            )

    def forward(self, x: Tensor) -> Tensor:
        return self.routing(as_capsules(self.primary(x), DIM)).flatten(1)


class Stacked(nn.Module):
    """Residuals stack twice: x(l+1) = x(l) − r(l), and the output is Σ v(l).

    The trend's blocks each have their own weights. The branch follows it, and may share one set.
    """

    def __init__(
        self,
        channels: int = 1,
        height: int = 105,
        width: int = 105,
        stem_kernel: int = 9,
        stem_strides: Sequence[int] = (5, 2, 2),
        stem_channels: int = 128,
        capsules: int = 20,
        trend_blocks: int = 2,
        branch_blocks: int = 2,
        share_branch: bool = True,
        rounds: int = 3,
    ) -> None:
        super().__init__()
        if min(trend_blocks, branch_blocks) < 1:
            raise ValueError("the trend and the branch each need at least one block")
        self.stem = nn.Sequential(
            Convolution(channels, stem_channels, stem_kernel, stem_strides[0], padding=2),
            nn.ReLU(inplace=True),
            nn.BatchNorm2d(stem_channels),
        )
        for place, stride in enumerate(stem_strides[1:]):
            self.stem.append(
                ConvCaps(TYPES * DIM if place else stem_channels, TYPES, DIM, 3, stride)
            )
        shape = output_shape(self.stem, channels, height, width)
        branch = [trend_blocks + (0 if share_branch else i) for i in range(branch_blocks)]
        self.order = [*range(trend_blocks), *branch]
        self.block_names = [f"trend {i + 1}" for i in range(trend_blocks)]
        self.block_names += [f"branch {i + 1}" for i in range(branch_blocks)]
        # Nothing reads what the very last block would leave.
        self.blocks = nn.ModuleList(
            Block(shape, capsules, rounds, rebuilds=number in self.order[:-1])
            for number in range(self.order[-1] + 1)
        )
        self.fully_connected = nn.Linear(capsules * OUTPUT_DIM, capsules * OUTPUT_DIM)

    def forward(self, images: Tensor) -> Tensor:
        return self.read_out(self.detections(images).sum(1))

    def detections(self, images: Tensor) -> Tensor:
        """Each block's v(l): (batch, blocks, capsules * 16)."""
        x, found = self.stem(images), []
        for number in self.order:
            block = self.blocks[number]
            found.append(block(x))
            if len(found) < len(self.order):
                x = x - block.reverse(found[-1])  # type: ignore[operator]
        return torch.stack(found, 1)

    def read_out(self, total: Tensor) -> Tensor:
        """A sum of detections -> the output capsules, flattened."""
        return squash(self.fully_connected(total).unflatten(-1, (-1, OUTPUT_DIM))).flatten(-2)
