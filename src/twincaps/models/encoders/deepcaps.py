"""The chapter's deep capsule twin, after DeepCaps (Rajasegaran et al. 2019)."""

from torch import Tensor, nn

from twincaps.models.layers.capsules import ConvCaps, Routing, as_capsules
from twincaps.models.layers.convolutions import Convolution, output_shape


class DeepCaps(nn.Module):
    def __init__(
        self, channels: int = 1, height: int = 105, width: int = 105, rounds: int = 3
    ) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            Convolution(channels, 256, 9, stride=5, padding=2),
            nn.ReLU(inplace=True),
            nn.BatchNorm2d(256),
            ConvCaps(256, types=32, dim=4, stride=2),
            ConvCaps(128, types=32, dim=4),
            ConvCaps(128, types=32, dim=4),
            ConvCaps(128, types=16, dim=6, stride=2),
        )
        count = output_shape(self.stem, channels, height, width).numel() // 6
        self.routing = Routing(count, 6, 20, 16, rounds, bias=True)

    def forward(self, images: Tensor) -> Tensor:
        return self.routing(as_capsules(self.stem(images), 6)).flatten(1)
