"""A small U-Net that marks a page's baselines, the ends of its lines, and their heights."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from twincaps.books.network import Network


class LineMaps(NamedTuple):
    """Each is (batch, height / 2, width / 2). The first two are logits.

    The last two are logarithms of how far the line reaches above and below its baseline, over
    `LINE_HEIGHT`. They mean something only on a baseline.
    """

    baseline: Tensor
    end: Tensor
    ascent: Tensor
    descent: Tensor


def _layer(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class LineFinder(Network):
    """`widths` are the channels at a half, a quarter, an eighth and a sixteenth of the page's size.

    The dilated layers at the bottom see over a dozen lines, which is what shows a gutter.
    """

    name = "line_finder"
    SIDE_MULTIPLE = 16

    def __init__(
        self, widths: Sequence[int] = (16, 32, 64, 96), dilations: Sequence[int] = (1, 2, 4)
    ) -> None:
        super().__init__()
        self.architecture = {"widths": list(widths), "dilations": list(dilations)}
        first, *deeper = widths
        if len(deeper) != 3:
            raise ValueError(f"the line finder takes 4 widths, not {len(widths)}")
        self.stem = nn.Sequential(nn.Conv2d(1, first, 6, 2, 2), nn.ReLU(inplace=True))
        self.down = nn.ModuleList(_layer(a, b, stride=2) for a, b in pairwise(widths))
        self.level = nn.ModuleList(_layer(width, width) for width in deeper[:-1])
        self.bottom = nn.ModuleList(_layer(widths[-1], widths[-1], dilation=d) for d in dilations)
        self.narrow = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in pairwise(deeper[::-1]))
        self.up = nn.ModuleList(_layer(width, width) for width in deeper[-2::-1])
        # Each cell gives its four pixels, which spares a layer at half size: the costliest.
        self.maps = nn.Conv2d(deeper[0], 4 * len(LineMaps._fields), 1)
        with torch.no_grad():
            self.maps.weight.mul_(0.1)
            self.maps.bias.copy_(torch.tensor([-3.0, -4, -0.3, -1.2]).repeat_interleave(4))  # type: ignore[union-attr]
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, pages: Tensor) -> LineMaps:
        """(batch, 1, height, width), from `contrast`, with sides that are multiples of 16."""
        features = self.stem(3 * pages).contiguous(memory_format=torch.channels_last)
        skips = []
        for down, level in zip(self.down, self.level, strict=False):
            features = down(features)
            skips.append(features := features + level(features))
        features = self.down[-1](features)
        for layer in self.bottom:
            features = features + layer(features)
        for narrow, up, skip in zip(self.narrow, self.up, skips[::-1], strict=True):
            features = skip + functional.interpolate(narrow(features), scale_factor=2)
            features = features + up(features)
        return LineMaps(*functional.pixel_shuffle(self.maps(features).float(), 2).unbind(1))
