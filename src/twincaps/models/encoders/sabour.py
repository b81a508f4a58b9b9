"""CapsNet (Sabour, Frosst and Hinton 2017) as a twin."""

from collections.abc import Sequence

from torch import nn

from twincaps.models.layers.capsules import PrimaryCapsules, Routing
from twincaps.models.layers.convolutions import Convolution, output_shape


class Sabour(nn.Sequential):
    """MNIST's strides (1, 2) would make 64,800 primary capsules at 105×105; (3, 4) make 1,568."""

    def __init__(
        self,
        channels: int = 1,
        height: int = 105,
        width: int = 105,
        strides: Sequence[int] = (3, 4),
        rounds: int = 3,
    ) -> None:
        primary = nn.Sequential(
            Convolution(channels, 256, 9, strides[0]),
            nn.ReLU(inplace=True),
            PrimaryCapsules(256, types=32, dim=8, kernel=9, stride=strides[1]),
        )
        count, dim = output_shape(primary, channels, height, width)
        super().__init__(primary, Routing(count, dim, 10, 16, rounds), nn.Flatten())
