"""A network that reads a whole line with no cutting. Its classes are prototypes."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from twincaps.books.network import Network
from twincaps.books.writing.composing import ROWS

STRIDE = 2  # pixels from one column of the output to the next
SHARPNESS = 16.0  # a class's logit is so many times the cosine with its prototype
UNKNOWN_COSINE = 0.4  # "none of these" scores as a class would at this cosine
BLUR = 0.7  # columns: the deviation of the bell that marks a centre


class Columns(NamedTuple):
    """For each column of each line: logits (lines, columns), and a unit vector after those axes.

    Over the few columns round a symbol's centre, or a word space's, the probabilities add up to 1.
    """

    centre: Tensor
    space: Tensor
    embeddings: Tensor


def _layer(
    inputs: int,
    outputs: int,
    kernel: tuple[int, int] = (3, 3),
    stride: tuple[int, int] = (1, 1),
    padding: tuple[int, int] = (1, 1),
    dilation: int = 1,
) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class LineReader(Network):
    """`widths` are the channels at 12 and 6 rows, and along the line.

    The dilated layers along the line see about three symbols to each side.
    """

    name = "line_reader"

    def __init__(
        self,
        widths: Sequence[int] = (48, 80, 160),
        dilations: Sequence[int] = (1, 2, 4, 1),
        dimensions: int = 96,
    ) -> None:
        super().__init__()
        self.dimensions = dimensions
        self.architecture = {
            "widths": list(widths),
            "dilations": list(dilations),
            "dimensions": dimensions,
        }
        first, second, along = widths
        self.down = nn.ModuleList([_layer(16, first), _layer(first, second, stride=(2, 1))])
        self.level = nn.ModuleList(_layer(width, width) for width in (first, second))
        self.collapse = _layer(second, along, (ROWS // 8, 1), padding=(0, 0))
        self.context = nn.ModuleList(
            _layer(along, along, (1, 3), padding=(0, each), dilation=each) for each in dilations
        )
        # Each cell gives two columns, which spares every layer a finer stride.
        self.head = nn.Linear(along, 2 * (2 + dimensions))
        with torch.no_grad():
            self.head.weight.mul_(0.3)
            self.head.bias.view(2, -1)[:, :2] = torch.tensor([-2.0, -4])
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, lines: Tensor) -> Columns:
        """(lines, 1, 48, width), with paper at 0 and ink at 1, and a width that 4 divides."""
        # Squares of 4×4 pixels become channels. Layers at a finer grain would be slow.
        features = functional.pixel_unshuffle(lines, 4).contiguous(
            memory_format=torch.channels_last
        )
        for down, level in zip(self.down, self.level, strict=True):
            features = down(features)
            features = features + level(features)
        features = self.collapse(features)
        for layer in self.context:
            features = features + layer(features)
        outputs = self.head(features.permute(0, 2, 3, 1)[:, 0]).float()
        outputs = outputs.reshape(len(lines), 2 * outputs.shape[1], -1)
        embeddings = functional.normalize(outputs[..., 2:], dim=2)
        return Columns(outputs[..., 0], outputs[..., 1], embeddings)


class PrototypeClassifier(NamedTuple):
    """A line reader with a prototype for each class of one alphabet."""

    network: LineReader
    prototypes: Tensor


def class_logits(embeddings: Tensor, prototypes: Tensor) -> Tensor:
    """(..., classes + 1). The last is "none of these"."""
    with torch.autocast(embeddings.device.type, enabled=False):
        cosines = embeddings @ functional.normalize(prototypes, dim=-1).mT
    return SHARPNESS * functional.pad(cosines, (0, 1), value=UNKNOWN_COSINE)


def bells(logits: Tensor, lines: Tensor, centres: Tensor) -> Tensor:
    """What `logits` should give, as probabilities, for symbols at these pixels of these lines."""
    columns = torch.arange(logits.shape[1], device=logits.device) + 0.5
    each = torch.exp(-0.5 * ((columns - centres[:, None] / STRIDE) / BLUR) ** 2)
    return torch.zeros_like(logits).index_add_(0, lines, each / (2.5066 * BLUR)).clamp(max=1)


def at_centres(embeddings: Tensor, lines: Tensor, centres: Tensor) -> Tensor:
    """The three columns nearest to each centre: (symbols, 3, dimensions)."""
    columns = (centres / STRIDE).long()[:, None] + torch.arange(-1, 2, device=centres.device)
    places = lines[:, None] * embeddings.shape[1] + columns.clamp(0, embeddings.shape[1] - 1)
    return embeddings.flatten(0, 1).index_select(0, places.flatten()).unflatten(0, (-1, 3))


def placing_loss(
    columns: Columns, lines: Tensor, centres: Tensor, is_space: Tensor, scored: Tensor
) -> Tensor:
    """Per symbol, for where the symbols and the word spaces are. `scored` is (lines, 2, width)."""
    logits = torch.stack(columns[:2], 1)
    truth = bells(logits.flatten(0, 1), 2 * lines + is_space, centres).view_as(logits)
    weights = scored[..., ::STRIDE] * logits.new_tensor([[1], [0.5]])
    loss = functional.binary_cross_entropy_with_logits(logits, truth, weights, reduction="sum")
    return loss / max(1, len(centres))
