"""The four-block convolutional network of Prototypical Networks (Snell et al. 2017)."""

from itertools import pairwise

from torch import nn


class ProtoNet(nn.Sequential):
    def __init__(self, channels: int = 1, hidden: int = 64, blocks: int = 4) -> None:
        super().__init__()
        for inputs, outputs in pairwise([channels, *[hidden] * blocks]):
            self.append(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False))
            # ReLU commutes with max pooling, and has a quarter of the work after it.
            self.extend([nn.BatchNorm2d(outputs), nn.MaxPool2d(2), nn.ReLU(inplace=True)])
        self.append(nn.Flatten())
