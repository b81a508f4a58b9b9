"""The line reader's DataModule and LightningModule, which pretrain it on composed lines."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.nn import functional

from twincaps.books.reading.network import (
    Columns,
    LineReader,
    at_centres,
    class_logits,
    placing_loss,
)
from twincaps.books.writing.composing import SPACE
from twincaps.books.writing.degradation import LineBatch, degraded_batch
from twincaps.books.writing.episodes import CLASSES, Alphabets
from twincaps.errors import UsageError
from twincaps.training.loaders import Loader, Steps, own_rank, running, training_loader
from twincaps.training.scheduled import (
    DEFAULT_OPTIMIZER,
    SCORE,
    OptimizerFactory,
    ScheduledModule,
    SchedulerFactory,
)
from twincaps.training.schedules import one_cycle

WIDTH, EPOCH = 256, 1000


class WritingDataModule(LightningDataModule):
    """On each rank, a step has `episodes` alphabets of `lines` lines each.

    It is a function of (seed, step, rank).
    """

    def __init__(
        self,
        source: Alphabets,
        episodes: int = 2,
        lines: int = 10,
        validation_batches: int = 40,
        seed: int = 0,
    ) -> None:
        super().__init__()
        if min(episodes, lines - 1, validation_batches) < 1:
            raise UsageError("Give at least 1 episode, 2 lines and 1 validation batch.")
        self.source, self.seed, self.images_a_step = source, seed, episodes * lines
        self._episodes, self._lines, self._validation_batches = episodes, lines, validation_batches

    @property
    def description(self) -> str:
        return f"lines composed from drawings and {len(self.source.font_files):,} fonts"

    @property
    def fingerprint(self) -> str:
        names = "/".join(path.name for path in self.source.font_files)
        return hashlib.sha256(names.encode()).hexdigest()[:16]

    def batch(self, step: int, rank: int = 0, ranks: int = 1, split: str = "train") -> LineBatch:
        random = np.random.default_rng([self.seed + 1 if split == "train" else 0, step, rank])
        lines = []
        for first in range(0, self._episodes * CLASSES, CLASSES):
            for line in self.source.episode(split, self._lines, WIDTH + 24, random):
                lines.append(replace(line, classes=line.classes + first * (line.classes >= 0)))
        bending, degradation = random.uniform(0, [[1.2], [1.3]], (2, len(lines)))
        return degraded_batch(lines, WIDTH, bending, degradation.clip(max=1), random)

    def train_dataloader(self) -> Iterable[LineBatch] | Steps[LineBatch]:
        if not (trainer := running(self.trainer)):
            return Loader(lambda step: self.batch(step, *own_rank()), EPOCH)
        return training_loader(self.batch, trainer, EPOCH)

    def val_dataloader(self) -> Iterable[LineBatch]:
        """The same lines in each pass, and on each rank."""
        count = self._validation_batches
        return Loader(lambda number: self.batch(number % count, split="validation"), count)


class LineReaderModule(ScheduledModule):
    """Each line is read with the prototypes that the other lines of its episode give.

    Its validation accuracy is the share of symbols that this names rightly, at their true centres.
    """

    def __init__(
        self,
        model: LineReader | Mapping[str, Any],
        optimizer: OptimizerFactory = DEFAULT_OPTIMIZER,
        scheduler: SchedulerFactory = one_cycle,
    ) -> None:
        model = LineReader(**model) if isinstance(model, Mapping) else model
        super().__init__(model, optimizer, scheduler)

    def forward(self, lines: Tensor) -> Any:
        return self.model(lines)

    def batch_loss(self, batch: LineBatch) -> Tensor:
        columns = self.model(batch.ink)
        logits, classes = _read_by_the_others(columns, batch)
        naming = functional.cross_entropy(logits.mT, classes[:, None].expand(-1, 3))
        is_space = batch.classes == SPACE
        return naming + placing_loss(columns, batch.lines, batch.centres, is_space, batch.scored)

    def training_step(self, batch: LineBatch, batch_idx: int) -> Tensor:
        return self.logged(self.batch_loss(batch), len(batch.ink))

    def on_validation_epoch_start(self) -> None:
        self._right: list[Tensor] = []

    def validation_step(self, batch: LineBatch, batch_idx: int) -> None:
        logits, classes = _read_by_the_others(self.model(batch.ink), batch)
        self._right.append(logits.mean(1).argmax(1) == classes)

    def on_validation_epoch_end(self) -> None:
        self.log(SCORE, torch.cat(self._right).float().mean().item())


def _read_by_the_others(columns: Columns, batch: LineBatch) -> tuple[Tensor, Tensor]:
    """Logits (symbols, 3, classes + 1), and the true classes.

    A class that no other line has is "none of these", which is the last.
    """
    is_symbol = (batch.classes >= 0) & ((batch.centres - WIDTH / 2).abs() < WIDTH / 2 - 4)
    lines, centres, classes = (own[is_symbol] for own in batch[1:4])
    embeddings, count = at_centres(columns.embeddings, lines, centres), int(classes.max()) + 1
    sums = embeddings.new_zeros(len(batch.ink) * count, embeddings.shape[2])
    sums = sums.index_add(0, lines * count + classes, embeddings[:, 1]).unflatten(0, (-1, count))
    others = sums.sum(0) - sums
    is_there = others.norm(dim=2) > 0.01
    sizes = torch.bincount(lines, minlength=len(others)).tolist()
    logits = torch.cat(
        list(map(class_logits, embeddings.split(sizes), others * is_there[..., None]))
    )
    return logits, torch.where(is_there[lines, classes], classes, count)
