"""The line finder's DataModule and LightningModule."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.nn import functional

from twincaps.books.layout.dataset import Layouts, training_crop
from twincaps.books.layout.network import LineFinder
from twincaps.books.lines import LinedPage
from twincaps.errors import UsageError
from twincaps.training.loaders import Loader, Steps, own_rank, running, shares_of, training_loader
from twincaps.training.scheduled import (
    DEFAULT_OPTIMIZER,
    SCORE,
    OptimizerFactory,
    ScheduledModule,
    SchedulerFactory,
)
from twincaps.training.schedules import one_cycle

Crops = Sequence[Tensor]  # pages (crops, 1, 256, 256), and their true maps (crops, 4, 128, 128)

END_WEIGHT, HEIGHT_WEIGHT, NEAR_AN_END = 0.5, 0.5, 4


class LayoutDataModule(LightningDataModule):
    """A step has `crops` pieces of pages, and is a function of (seed, step, rank).

    About `composed_share` of them are of composed pages.
    """

    def __init__(
        self,
        source: Layouts,
        crops: int = 8,
        composed_share: float = 0.4,
        validation_batches: int = 40,
        seed: int = 0,
    ) -> None:
        super().__init__()
        if crops < 1 or validation_batches < 1 or not 0 <= composed_share <= 1:
            raise UsageError("Give at least 1 crop and 1 validation batch, and a share of 0 to 1.")
        self.source, self.seed, self.images_a_step = source, seed, crops
        self._composed_share = composed_share if source.composed else 0
        self._validation_batches = validation_batches
        self.pages = {split: source.real_pages(split) for split in ("train", "validation")}

    @property
    def description(self) -> str:
        return f"{len(self.pages['train']):,} real and {self.source.composed:,} composed pages"

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for page in self.pages["train"]:
            digest.update(page.grey.tobytes())
        return digest.hexdigest()[:16]

    def crops(self, step: int, rank: int = 0, ranks: int = 1, split: str = "train") -> Crops:
        made, seed = [], self.seed + 1 if split == "train" else 0
        for place in range(rank, self.images_a_step, ranks):
            random = np.random.default_rng([seed, step, place])
            page, verso = self._page(split, random), self._page(split, random)
            made.append(training_crop(page, verso, random))
        return [torch.from_numpy(np.stack(each)) for each in zip(*made, strict=True)]

    def _page(self, split: str, random: np.random.Generator) -> LinedPage:
        if random.random() < self._composed_share:
            count = self.source.composed if split == "train" else -(-self.source.composed // 20)
            return self.source.composed_page(split, int(random.integers(count)))
        return self.pages[split][random.integers(len(self.pages[split]))]

    def train_dataloader(self) -> Iterable[Crops] | Steps[Crops]:
        length = -(-len(self.pages["train"]) // self.images_a_step)
        if not (trainer := running(self.trainer)):
            return Loader(lambda step: self.crops(step, *own_rank()), length)
        if self.images_a_step % (shares := shares_of(trainer)):
            raise UsageError(
                f"{self.images_a_step} crops cannot be shared out evenly in {shares} parts. "
                "Set data.batches.crops to a multiple of that."
            )
        return training_loader(self.crops, trainer, length)

    def val_dataloader(self) -> Iterable[Crops]:
        """The same crops in each pass, and on each rank."""
        count = self._validation_batches
        return Loader(lambda number: self.crops(number % count, split="validation"), count)


class LineFinderModule(ScheduledModule):
    """Its validation accuracy is the F1 of the pixels that it marks as baseline."""

    def __init__(
        self,
        model: LineFinder | Mapping[str, Any],
        optimizer: OptimizerFactory = DEFAULT_OPTIMIZER,
        scheduler: SchedulerFactory = one_cycle,
    ) -> None:
        model = LineFinder(**model) if isinstance(model, Mapping) else model
        super().__init__(model, optimizer, scheduler)

    def forward(self, pages: Tensor) -> Any:
        return self.model(pages)

    def batch_loss(self, batch: Crops) -> Tensor:
        pages, truth = batch
        maps = self.model(pages)
        heights, true_heights = torch.stack(maps[2:], 1), truth[:, 2:]
        counts = true_heights.isfinite()
        errors = (heights - true_heights.nan_to_num()).abs() * counts
        # A few pixels at a line's end decide whether two columns are read as one.
        weights = 1 + NEAR_AN_END * functional.max_pool2d(truth[:, 1], 5, 1, 2)
        return (
            _marking_loss(maps.baseline, truth[:, 0], weights)
            + END_WEIGHT * _marking_loss(maps.end, truth[:, 1], weights)
            + HEIGHT_WEIGHT * errors.sum() / counts.sum().clamp(min=1)
        )

    def training_step(self, batch: Crops, batch_idx: int) -> Tensor:
        return self.logged(self.batch_loss(batch), len(batch[0]))

    def on_validation_epoch_start(self) -> None:
        self._pixels = torch.zeros(2, device=self.device)

    def validation_step(self, batch: Crops, batch_idx: int) -> None:
        found, true = self.model(batch[0]).baseline > 0, batch[1][:, 0] > 0.4
        self._pixels += torch.stack([2 * (found & true).sum(), found.sum() + true.sum()])

    def on_validation_epoch_end(self) -> None:
        shared, marked = self._pixels.tolist()
        self.log(SCORE, shared / max(1, marked))


def _marking_loss(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    """Few pixels are marked, so Dice's loss joins the cross-entropy."""
    found = logits.sigmoid()
    dice = (2 * (found * truth).sum() + 1) / (found.square().sum() + truth.square().sum() + 1)
    return 3 * functional.binary_cross_entropy_with_logits(logits, truth, weights) + 1 - dice
