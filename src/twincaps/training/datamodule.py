"""The DataModule: each step's couples, shared out among the ranks and augmented on the device."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from lightning import LightningDataModule, Trainer
from torch import Tensor

from twincaps.data.batches.augmentation import Augmentation, draw_noise
from twincaps.data.batches.batch import Batch
from twincaps.data.batches.couples import Couples, Dense, Listed
from twincaps.data.shrinking import Limits
from twincaps.data.source import DataSource
from twincaps.errors import UsageError
from twincaps.evaluation.held_out import HeldOut
from twincaps.evaluation.settings import EvaluationSettings
from twincaps.images.preparation import Preparation
from twincaps.models.siamese import Siamese
from twincaps.progress import log


@dataclass
class Draw:
    """One rank's share of a step, not yet augmented. `pixels` is None if the device has them."""

    indices: Tensor
    labels: Tensor
    noise: Tensor
    pixels: Tensor | None


class Share:
    """One rank's part of a held-out split, as a single batch, which is also its own loader.

    It holds no tensor, so neither Lightning nor DDP moves, pads or cuts short any of it.
    """

    def __init__(self, held_out: HeldOut, rank: int, ranks: int) -> None:
        self.held_out, self.rank, self.ranks = held_out, rank, ranks

    def __iter__(self) -> Iterator["Share"]:
        yield self

    def __len__(self) -> int:
        return 1


class CouplesDataModule(LightningDataModule):
    """A step's batch is a function of (seed, step, rank), so a resumed run repeats nothing."""

    def __init__(
        self,
        source: DataSource,
        preparation: Preparation,
        couples: Couples | None = None,
        augmentation: Augmentation | None = None,
        seed: int = 0,
        *,
        validation: HeldOut | None = None,
        limits: Limits | None = None,
    ) -> None:
        super().__init__()
        limits = limits or Limits()
        self.images = source.load("train", preparation)
        self.couples = (couples or Dense()).fitted(self.images, limits)
        self.augmentation, self.seed = augmentation or Augmentation(), seed
        self.validation = validation or HeldOut(
            source.load("validation", preparation),
            EvaluationSettings(),
            limits,
            "the validation split",
        )
        if not set(self.images.class_names).isdisjoint(self.validation.images.class_names):
            log.info(
                "Note: validation uses held-out images of the training classes, "
                "so its accuracy says little about new classes."
            )
        self._source, self._preparation = source, preparation
        self._on_device: Tensor | None = None

    def calibrate(self, model: Siamese) -> None:
        """After training: fit the model's probabilities and thresholds on the validation split."""
        self.validation.calibrate(model)

    def check_ranks(self, ranks: int) -> None:
        groups = self.couples.shape[0]
        if groups % ranks:
            key = "couples.batch_size" if isinstance(self.couples, Listed) else "couples.groups"
            raise UsageError(
                f"{ranks} processes cannot share {key}={groups} evenly. "
                f"Set {key}={groups + -groups % ranks}, or use fewer devices."
            )

    def draw(self, step: int, rank: int = 0, ranks: int = 1) -> Draw:
        indices = self.couples.draw(self.images, self.seed, step)
        noise = draw_noise(indices.shape, self.seed, step)[rank::ranks]
        indices = indices[rank::ranks]
        pixels = (
            None if self._on_device is not None else torch.from_numpy(self.images.pixels(indices))
        )
        return Draw(torch.tensor(indices), torch.tensor(self.images.labels[indices]), noise, pixels)

    def batch(self, draw: Draw) -> Batch:
        pixels = draw.pixels if self._on_device is None else self._on_device[draw.indices]
        assert pixels is not None
        # Coordinates need more precision than autocast would leave them.
        with torch.autocast(pixels.device.type, enabled=False):
            images = self.augmentation(pixels / 255, draw.noise)
        return Batch(
            images,
            draw.labels.flatten(1),
            draw.indices.flatten(1),
            draw.labels.shape[1],
            self.couples.references,
        )

    def train_dataloader(self) -> "_Steps":
        assert self.trainer is not None
        self.check_ranks(self.trainer.world_size)
        device = self.trainer.strategy.root_device
        size = len(self.images) * self.images.store[0].size
        if device.type == "cuda" and size < torch.cuda.mem_get_info(device)[0] / 8:
            self._on_device = torch.from_numpy(self.images.pixels()).to(device)
        counts_epochs = self.trainer.max_steps < 0 or self.trainer.check_val_every_n_epoch
        return (_Epoch if counts_epochs else _Steps)(self, self.trainer)

    def val_dataloader(self) -> Share:
        assert self.trainer is not None
        return Share(self.validation, self.trainer.global_rank, self.trainer.world_size)

    def test_dataloader(self) -> Share:
        assert self.trainer is not None
        images = self._source.load("test", self._preparation)
        test = HeldOut(images, self.validation.settings, Limits(), "the test split")
        return Share(test, self.trainer.global_rank, self.trainer.world_size)

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        if not isinstance(batch, Draw):
            return batch
        if device.type != "cpu":
            # Pinned, so that the copy does not wait for the previous step.
            pin = Tensor.pin_memory if device.type == "cuda" else Tensor.contiguous
            parts = {
                k: pin(v).to(device, non_blocking=True)
                for k, v in vars(batch).items()
                if v is not None
            }
            batch = Draw(**vars(batch) | parts)
        return self.batch(batch)


class _Steps:
    """Draws without end, from the step that the Trainer has reached."""

    def __init__(self, data: CouplesDataModule, trainer: Trainer) -> None:
        self.data, self.trainer = data, trainer

    def __iter__(self) -> Iterator[Draw]:
        trainer = self.trainer
        for step in itertools.count(trainer.global_step * trainer.accumulate_grad_batches):
            yield self.data.draw(step, trainer.global_rank, trainer.world_size)


class _Epoch(_Steps):
    """As many images as the training split has. A Trainer with only `max_steps` has one epoch."""

    def __len__(self) -> int:
        trainer = self.trainer
        if trainer.max_steps > 0 and trainer.max_epochs in (None, -1):
            return trainer.max_steps * trainer.accumulate_grad_batches
        return math.ceil(len(self.data.images) / math.prod(self.data.couples.shape))

    def __iter__(self) -> Iterator[Draw]:
        return itertools.islice(super().__iter__(), len(self))
