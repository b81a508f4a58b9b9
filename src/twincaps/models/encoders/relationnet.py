"""The embedding module of Relation Networks (Sung et al. 2018). It keeps a small map."""

from torch import Tensor, nn

from twincaps.models.layers.convolutions import output_shape


class RelationNet(nn.Module):
    """Four blocks, of which two halve the picture. The embedding is the map, cell by cell."""

    def __init__(
        self, channels: int = 1, height: int = 28, width: int = 28, hidden: int = 64
    ) -> None:
        super().__init__()
        self.blocks = nn.Sequential()
        for block, inputs in enumerate([channels, hidden, hidden, hidden]):
            is_pooled = block < 2
            self.blocks.append(nn.Conv2d(inputs, hidden, 3, padding=int(not is_pooled), bias=False))
            self.blocks.extend([nn.BatchNorm2d(hidden), *[nn.MaxPool2d(2)] * is_pooled, nn.ReLU()])
        _, rows, columns = output_shape(self.blocks, channels, height, width)
        self.cell_grid = (rows, columns, hidden)

    def forward(self, images: Tensor) -> Tensor:
        return self.blocks(images).permute(0, 2, 3, 1).flatten(1)
