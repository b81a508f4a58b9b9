"""The convolutional twin of Koch, Zemel and Salakhutdinov (2015)."""

from torch import nn

from twincaps.models.layers.convolutions import CachedStart, Convolution, output_shape


class Koch(nn.Sequential):
    def __init__(self, channels: int = 1, height: int = 105, width: int = 105) -> None:
        # ReLU commutes with max pooling, and has a quarter of the work after it.
        convolutions = CachedStart(
            *(Convolution(channels, 64, 10), nn.MaxPool2d(2), nn.ReLU(inplace=True)),
            *(Convolution(64, 128, 7), nn.MaxPool2d(2), nn.ReLU(inplace=True)),
            *(Convolution(128, 128, 4), nn.MaxPool2d(2), nn.ReLU(inplace=True)),
            *(Convolution(128, 256, 4), nn.ReLU(inplace=True), nn.Flatten()),
        )
        (features,) = output_shape(convolutions, channels, height, width)
        super().__init__(convolutions, nn.Linear(features, 4096), nn.Sigmoid())
        for layer in convolutions:
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)
