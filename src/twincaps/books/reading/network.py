"""A network that reads a whole line with no cutting. Its classes are prototypes."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from twincaps.books.network import Network
from twincaps.books.writing.labelled_line import ROWS

STRIDE = 2  # pixels from one column of the output to the next
BLANK = -3  # among the classes, for a column where nothing is read
SHARPNESS = 16.0  # a class's logit is so many times the cosine with its prototype
UNKNOWN_COSINE = 0.4  # "none of these" scores as a class would at this cosine


class Columns(NamedTuple):
    """For each column of each line: logits (lines, columns), and a unit vector after those axes.

    `centre` and `space` are the odds of a symbol and of a word space against CTC's blank.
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
    """`widths` are the channels at 12 rows, at each halving of those, and along the line.

    Along the line come a convolution for each of `dilations`, and then `recurrent` LSTMs that run
    both ways. It has a prototype of its own for so many `characters`.
    """

    name, version = "line_reader", 2
    code_points: Tensor

    def __init__(
        self,
        widths: Sequence[int] = (48, 80, 160),
        dilations: Sequence[int] = (1, 2, 4, 1),
        dimensions: int = 96,
        recurrent: int = 0,
        characters: int = 0,
    ) -> None:
        super().__init__()
        self.dimensions = dimensions
        self.architecture = {
            "widths": list(widths),
            "dilations": list(dilations),
            "dimensions": dimensions,
            "recurrent": recurrent,
            "characters": 0,
        }
        *stages, along = widths
        halvings = (_layer(before, after, stride=(2, 1)) for before, after in pairwise(stages))
        self.down = nn.ModuleList([_layer(16, stages[0]), *halvings])
        self.level = nn.ModuleList(_layer(width, width) for width in stages)
        rows = math.ceil(ROWS / 2 ** (len(stages) + 1))
        self.collapse = _layer(stages[-1], along, (rows, 1), padding=(0, 0))
        self.context = nn.ModuleList(
            _layer(along, along, (1, 3), padding=(0, each), dilation=each) for each in dilations
        )
        self.recurrent = nn.ModuleList(
            nn.LSTM(along, along // 2, bidirectional=True, batch_first=True)
            for _ in range(recurrent)
        )
        # Each cell gives two columns, which spares every layer a finer stride.
        self.head = nn.Linear(along, 2 * (2 + dimensions))
        with torch.no_grad():
            self.head.weight.mul_(0.3)
            self.head.bias.view(2, -1)[:, :2] = torch.tensor([-2.0, -4])
        if characters:
            self._keep(torch.zeros(characters).long(), torch.zeros(characters, dimensions))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def prototypes_of(self, code_points: Tensor) -> Tensor:
        """With an axis more. One that it does not know gets zeros."""
        if not self.architecture["characters"]:
            return torch.zeros(*code_points.shape, self.dimensions, device=code_points.device)
        rows = torch.searchsorted(self.code_points, code_points).clamp(max=len(self.prototypes) - 1)
        return self.prototypes[rows] * (self.code_points[rows] == code_points)[..., None]

    def add_characters(self, code_points: Iterable[int]) -> None:
        known = self.code_points.tolist() if self.architecture["characters"] else []
        if len(every := torch.tensor(sorted({*known, *code_points}))) > len(known):
            prototypes = self.prototypes_of(every.to(self.head.bias.device)).detach().cpu()
            is_new = ~prototypes.any(1, keepdim=True)
            self._keep(every, prototypes + 0.02 * is_new * torch.randn(prototypes.shape))
            self.to(self.head.bias.device)

    def _keep(self, code_points: Tensor, prototypes: Tensor) -> None:
        self.register_buffer("code_points", code_points)
        self.prototypes = nn.Parameter(prototypes)
        self.architecture["characters"] = len(code_points)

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
        features = features.permute(0, 2, 3, 1)[:, 0]
        for layer in self.recurrent:
            features = features + layer(features)[0]
        outputs = self.head(features).float()
        outputs = outputs.reshape(len(lines), 2 * outputs.shape[1], -1)
        embeddings = functional.normalize(outputs[..., 2:], dim=2)
        return Columns(outputs[..., 0], outputs[..., 1], embeddings)


def class_logits(embeddings: Tensor, prototypes: Tensor) -> Tensor:
    """(..., classes + 1). The last is "none of these"."""
    with torch.autocast(embeddings.device.type, enabled=False):
        cosines = embeddings @ functional.normalize(prototypes, dim=-1).mT
    return SHARPNESS * functional.pad(cosines, (0, 1), value=UNKNOWN_COSINE)


def kinds(columns: Columns) -> Tensor:
    """(..., columns, 3): the log chances of a blank, a symbol and a word space."""
    logits = torch.zeros_like(columns.centre), columns.centre, columns.space
    return torch.stack(logits, -1).log_softmax(-1)


def log_chances(columns: Columns, prototypes: Tensor) -> Tensor:
    """(..., columns, classes + 3). The last are at `BLANK`, `UNKNOWN` and `SPACE`."""
    blank, symbol, space = kinds(columns).split(1, -1)
    named = symbol + class_logits(columns.embeddings, prototypes).log_softmax(-1)
    return torch.cat([named[..., :-1], blank, named[..., -1:], space], -1)


def near_centres(lines: Tensor, centres: Tensor, columns: int) -> Tensor:
    """The three columns nearest to each centre, counted through all the lines: (symbols, 3)."""
    near = (centres / STRIDE).long()[:, None] + torch.arange(-1, 2, device=centres.device)
    return lines[:, None] * columns + near.clamp(0, columns - 1)


def at_centres(values: Tensor, lines: Tensor, centres: Tensor) -> Tensor:
    """From (lines, columns, values) to (symbols, 3, values)."""
    places = near_centres(lines, centres, values.shape[1])
    return values.flatten(0, 1).index_select(0, places.flatten()).unflatten(0, (-1, 3))
