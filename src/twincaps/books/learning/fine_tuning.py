"""The steps of gradient descent that fit a line reader and its prototypes to one book."""

from collections.abc import Callable
from itertools import cycle

import torch
from torch import Tensor, nn
from torch.nn import functional

from twincaps.books.reading.network import (
    STRIDE,
    LineReader,
    at_centres,
    class_logits,
    placing_loss,
)
from twincaps.books.reading.peaks import columns_of
from twincaps.books.writing.composing import SPACE, UNKNOWN, Random
from twincaps.books.writing.degradation import LineBatch
from twincaps.books.writing.training_set import TrainingSet
from twincaps.models.devices import fast_precision
from twincaps.models.muon import Muon

RATE, BOOST, PROTOTYPE_RATE, WARM_UP = 8e-4, 3.0, 5e-3, 20


class FineTuner:
    """The learning rate falls to 0 over `steps`, whatever the training set is on the way."""

    def __init__(
        self, network: LineReader, prototypes: Tensor, steps: int, on_step: Callable[[], object]
    ) -> None:
        self.network, self._device = network, next(network.parameters()).device
        self._prototypes = nn.Parameter(functional.normalize(prototypes).to(self._device))
        self._optimizer = Muon(network.parameters(), RATE, 0.02, BOOST, fused=True)
        self._optimizer.add_param_group({"params": [self._prototypes], "lr": PROTOTYPE_RATE})
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._optimizer, lambda step: min((step + 1) / WARM_UP, 1 - step / steps)
        )
        self._on_step = on_step

    @property
    def prototypes(self) -> Tensor:
        return functional.normalize(self._prototypes.detach()).cpu()

    def train(self, training_set: TrainingSet, steps: int, random: Random) -> None:
        self.network.train()
        for _ in range(steps):
            batch = LineBatch(*(own.to(self._device) for own in training_set.batch(random)))
            self._optimizer.zero_grad()
            self._loss(batch).backward()
            self._optimizer.step()
            self._schedule.step()
            self._on_step()
        self.network.eval()

    def _loss(self, batch: LineBatch) -> Tensor:
        with fast_precision(self._device):
            columns = self.network(batch.ink)
        is_named = (batch.classes >= 0) | (batch.classes == UNKNOWN)
        is_named &= (batch.centres > 4) & (batch.centres < batch.ink.shape[3] - 4)
        lines, centres, classes = (own[is_named] for own in batch[1:4])
        logits = class_logits(at_centres(columns.embeddings, lines, centres), self._prototypes)
        classes = torch.where(classes < 0, len(self._prototypes), classes).repeat_interleave(3)
        naming = functional.cross_entropy(logits.flatten(0, 1), classes, reduction="sum")
        is_space = batch.classes == SPACE
        placing = placing_loss(columns, batch.lines, batch.centres, is_space, batch.scored)
        return naming / max(1, len(classes)) + placing


def first_prototypes(network: LineReader, training_set: TrainingSet, random: Random) -> Tensor:
    """The sum of each class's embeddings, in composed lines and in the labelled ones."""
    glyphs = [
        (number, glyph) for number, own in enumerate(training_set.glyphs) for glyph in own[:8]
    ]
    symbols = cycle([glyphs[place] for _ in range(3) for place in random.permutation(len(glyphs))])
    lines, left = list(training_set.lines), min(4 * len(glyphs), 2 * len(glyphs) + 1000)
    while left > 0:
        lines.append(training_set.composed_line(symbols, random, 1024))
        left -= len(lines[-1].classes) + 1
    sums = torch.zeros(len(training_set.glyphs), network.dimensions)
    for line in lines:
        own = columns_of(network, line.ink)
        is_whole = (
            (line.classes >= 0) & (line.centres > 4) & (line.centres < len(line.is_scored) - 4)
        )
        columns = torch.from_numpy(line.centres[is_whole] / STRIDE).long()
        sums.index_add_(0, torch.from_numpy(line.classes[is_whole]), own.embeddings[columns])
    return sums
