"""The line reader's DataModule and LightningModule, which pretrain it."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning import LightningDataModule
from rapidfuzz.distance import Levenshtein
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from twincaps.books.learning.losses import placing_loss, reading_loss
from twincaps.books.learning.typed_books import TypedBooks
from twincaps.books.learning.typesetting import Specimen, Typesetter
from twincaps.books.reading.network import (
    BLANK,
    Columns,
    LineReader,
    at_centres,
    class_logits,
    log_chances,
)
from twincaps.books.writing.degradation import LineBatch, degraded_batch
from twincaps.books.writing.episodes import CLASSES, Alphabets
from twincaps.books.writing.labelled_line import SPACE, UNKNOWN, LabelledLine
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

WIDTH, EPOCH = 256, 1000  # the width is for a batch with no real lines
HIDDEN = 0.02  # of a line's alphabet, so that it learns to read a symbol as none of the classes


class WritingBatch(NamedTuple):
    """`alphabets` has a row for each typed line: the code points of its classes, and then zeros."""

    lines: LineBatch
    alphabets: Tensor


class WritingDataModule(LightningDataModule):
    """On each rank, a step has `episodes` alphabets of `lines` lines each.

    If the source has them, it also has `typed` real lines, and `typeset` ones. It is a function of
    (seed, step, rank).
    """

    def __init__(
        self,
        source: Alphabets,
        episodes: int = 2,
        lines: int = 10,
        validation_batches: int = 40,
        seed: int = 0,
        typed: int = 10,
        typeset: int = 3,
    ) -> None:
        super().__init__()
        if min(episodes, lines - 1, validation_batches, typed, typeset) < 1:
            raise UsageError("Give at least 2 lines in an episode, and at least 1 of all else.")
        self.source, self.seed = source, seed
        self.books = TypedBooks(source.path) if source.path else None
        self._setter = Typesetter(source.texts, source.font_files) if source.texts else None
        self._typed, self._typeset = typed * bool(self.books), typeset * bool(self._setter)
        self._episodes, self._lines, self._validation_batches = episodes, lines, validation_batches
        self.images_a_step = episodes * lines + self._typed + self._typeset

    @property
    def description(self) -> str:
        real = f"{self.books.count('train'):,} real lines, and " if self.books else ""
        return f"{real}lines composed from drawings and {len(self.source.font_files):,} fonts"

    @property
    def fingerprint(self) -> str:
        books, texts = (
            self.books.folders if self.books else [],
            self._setter.files if self._setter else [],
        )
        names = "/".join(path.name for path in (*self.source.font_files, *books, *texts))
        return hashlib.sha256(names.encode()).hexdigest()[:16]

    @cached_property
    def characters(self) -> set[int]:
        """The code points that get a prototype."""
        return {code for own in (self.books, self._setter) if own for code in own.characters}

    def batch(self, step: int, rank: int = 0, ranks: int = 1, split: str = "train") -> WritingBatch:
        """The real lines of the validation split are as they were written, and none is typeset."""
        is_training = split == "train"
        seed = self.seed + 1 if is_training else 0
        random, specimens = np.random.default_rng([seed, step, rank]), []
        if self.books:  # at one width on all ranks, or each step would wait for the widest
            width = self.books.any_width(split, np.random.default_rng([step, seed, 0, 1]))
            specimens = self.books.some(split, self._typed, width, random)
        real, mean = len(specimens), np.mean([x.pixels.shape[1] for x in specimens] or [WIDTH])
        width = max(WIDTH, 64 * round(mean / 64))  # each new one costs the convolutions a set-up
        if self._setter and is_training:
            specimens += [self._setter.line(width, random) for _ in range(self._typeset)]
        alphabets = [
            [
                x
                for x in own.alphabet
                if x in self.characters and random.random() >= HIDDEN * is_training
            ]
            for own in specimens
        ]
        lines = list(map(_labelled, specimens, alphabets))
        for first in range(0, self._episodes * CLASSES, CLASSES):
            for line in self.source.episode(split, self._lines, width + 24, random):
                lines.append(replace(line, classes=line.classes + first * (line.classes >= 0)))
        bending, degradation = random.uniform(0, [[1.2], [1.3]], (2, len(lines)))
        bending[:real] *= 0.8 * is_training
        degradation[:real] = (degradation[:real] - 0.5).clip(0) * is_training
        batch = degraded_batch(lines, width, bending, degradation.clip(max=1), random)
        rows = [torch.tensor(own, dtype=torch.long) for own in (*alphabets, [0])]
        return WritingBatch(batch, pad_sequence(rows, batch_first=True)[:-1])

    def train_dataloader(self) -> Iterable[WritingBatch] | Steps[WritingBatch]:
        if not (trainer := running(self.trainer)):
            return Loader(lambda step: self.batch(step, *own_rank()), EPOCH)
        return training_loader(self.batch, trainer, EPOCH)

    def val_dataloader(self) -> Iterable[WritingBatch]:
        """The same lines in each pass, and on each rank."""
        count = self._validation_batches
        return Loader(lambda number: self.batch(number % count, split="validation"), count)


def _labelled(specimen: Specimen, alphabet: list[int]) -> LabelledLine:
    numbers: dict[object, int] = {None: SPACE} | {code: n for n, code in enumerate(alphabet)}
    return LabelledLine.typed(specimen.pixels, [numbers.get(x, UNKNOWN) for x in specimen.codes])


class LineReaderModule(ScheduledModule):
    """A typed line is read with the network's own prototypes, and a line of an episode with those
    that the episode's other lines give.

    Its validation accuracy is 1 less the error rate on the held-out books, which it has not learnt.
    With no books it is `validation/naming`: the share of the episodes' symbols that it gets right.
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

    def setup(self, stage: str) -> None:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        self.model.add_characters(getattr(data, "characters", ()))

    def batch_loss(self, batch: WritingBatch) -> Tensor:
        lines, columns = batch.lines, self.model(batch.lines.ink)
        logits, classes = _read_by_the_others(columns, lines)
        targets = classes[:, None].expand(-1, 3)
        naming = functional.cross_entropy(logits.mT, targets, reduction="sum") / 3
        typed = reading_loss(columns, lines, self.model.prototypes_of(batch.alphabets))
        return (naming + placing_loss(columns, lines, len(batch.alphabets)) + typed) / len(
            lines.classes
        )

    def training_step(self, batch: WritingBatch, batch_idx: int) -> Tensor:
        return self.logged(self.batch_loss(batch), len(batch.lines.ink))

    def on_validation_epoch_start(self) -> None:
        self._right: list[Tensor] = []
        self._errors = self._typed = 0

    def validation_step(self, batch: WritingBatch, batch_idx: int) -> None:
        lines, columns = batch.lines, self.model(batch.lines.ink)
        logits, classes = _read_by_the_others(columns, lines)
        self._right.append(logits.mean(1).argmax(1) == classes)
        for number, prototypes in enumerate(self.model.prototypes_of(batch.alphabets)):
            chances = log_chances(Columns(*(own[number] for own in columns)), prototypes)
            read, count = chances.argmax(1).unique_consecutive(), chances.shape[1]
            truth = (lines.classes[lines.lines == number] % count).tolist()
            self._errors += Levenshtein.distance(read[read != BLANK % count].tolist(), truth)
            self._typed += len(truth)

    def on_validation_epoch_end(self) -> None:
        naming = torch.cat(self._right).float().mean().item()
        score = 1 - self._errors / self._typed if self._typed else naming
        self.log_dict({SCORE: score, "validation/naming": naming}, sync_dist=True)


def _read_by_the_others(columns: Columns, batch: LineBatch) -> tuple[Tensor, Tensor]:
    """Logits (symbols, 3, classes + 1), and the true classes, for the episodes.

    A class that no other line has is "none of these", which is the last.
    """
    is_symbol = (batch.classes >= 0) & ~batch.centres.isnan()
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
