"""The DataModule: each step's couples, shared out among the ranks and augmented on the device."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import torch
from lightning import LightningDataModule
from torch import Tensor

from twincaps.data.batches.augmentation import Augmentation, draw_noise
from twincaps.data.batches.batch import Batch
from twincaps.data.batches.couples import Couples, Dense, Listed
from twincaps.data.source import DataSource
from twincaps.errors import UsageError
from twincaps.evaluation.held_out import HeldOut
from twincaps.evaluation.settings import EvaluationSettings
from twincaps.images.preparation import Preparation
from twincaps.keys import Limits
from twincaps.models.siamese import EMBEDDING_BATCH, Siamese
from twincaps.progress import log
from twincaps.training.loaders import (
    Draw,
    Loader,
    Share,
    Steps,
    own_rank,
    running,
    training_loader,
    verification_couples,
)

Transform = Callable[[Tensor], Tensor]


class CouplesDataModule(LightningDataModule):
    """A step's batch is a function of (seed, step, rank), so a resumed run repeats nothing.

    `augmentation` may be any transform of a batch: (images, channels, height, width), in [0, 1].
    Outside a running Trainer, the loaders yield each `Batch` finished, on the CPU.
    """

    def __init__(
        self,
        source: DataSource,
        preparation: Preparation,
        couples: Couples | None = None,
        augmentation: Augmentation | Transform | None = None,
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
        self.validation = validation or HeldOut.of(
            source, "validation", preparation, EvaluationSettings(), limits
        )
        if not set(self.images.class_names).isdisjoint(self.validation.images.class_names):
            log.info(
                "Note: validation uses held-out images of the training classes, "
                "so its accuracy says little about new classes."
            )
        self._source, self._preparation = source, preparation
        self._on_device: Tensor | None = None

    @property
    def description(self) -> str:
        return f"{len(self.images):,} images of {len(self.images.members):,} classes"

    @property
    def fingerprint(self) -> str:
        return self.images.fingerprint

    @property
    def images_a_step(self) -> int:
        return math.prod(self.couples.shape)

    @property
    def new_classes(self) -> list[str]:
        """The augmentation's settings that make any."""
        own, are_drawings = self.augmentation, self._preparation.kind != "photo"
        return own.new_classes if isinstance(own, Augmentation) and are_drawings else []

    def calibrate(self, model: Siamese) -> None:
        """After training: fit the model's probabilities and thresholds on the validation split."""
        self.validation.calibrate(model)

    def check_shares(self, ranks: int, accumulated: int) -> None:
        groups, shares = self.couples.shape[0], ranks * accumulated
        if groups % shares:
            key = "couples.batch_size" if isinstance(self.couples, Listed) else "couples.groups"
            who, fewer = f"{ranks} processes", "use fewer devices"
            if accumulated > 1:
                who = f"{shares} batches" + f", on {who}," * (ranks > 1)
                fewer = "lower trainer.accumulate_grad_batches"
            raise UsageError(
                f"{who} cannot share {key}={groups} evenly. "
                f"Set {key}={groups + -groups % shares}, or {fewer}."
            )

    def draw(self, step: int, rank: int = 0, ranks: int = 1, with_pixels: bool = True) -> Draw:
        indices = self.couples.draw(self.images, self.seed, step)
        noise = draw_noise(indices.shape, self.seed, step)[rank::ranks]
        indices = indices[rank::ranks]
        pixels = torch.from_numpy(self.images.pixels(indices)) if with_pixels else None
        labels = torch.tensor(self.images.labels[indices])
        if self.new_classes:  # each group has its own, so that no label means two things
            groups = step * self.couples.shape[0] + torch.arange(self.couples.shape[0])
            labels += len(self.images.members) * (1 + groups[rank::ranks, None, None])
        return Draw(torch.tensor(indices), labels, noise, pixels)

    def batch(self, draw: Draw) -> Batch:
        if (pixels := draw.pixels) is None:
            assert self._on_device is not None
            pixels = self._on_device[draw.indices]
        # Coordinates need more precision than autocast would leave them.
        with torch.autocast(pixels.device.type, enabled=False):
            if isinstance(self.augmentation, Augmentation):
                images = self.augmentation(pixels / 255, draw.noise)
            else:
                images = self.augmentation(pixels.flatten(0, 2) / 255)
        return Batch(
            images,
            draw.labels.flatten(1),
            draw.indices.flatten(1),
            draw.labels.shape[1],
            self.couples.references,
        )

    def train_dataloader(self) -> Iterable[Batch] | Steps[Draw]:
        """An epoch has as many images as the training split."""
        length = math.ceil(len(self.images) / self.images_a_step)
        if not (trainer := running(self.trainer)):
            return Loader(lambda step: self.batch(self.draw(step, *own_rank())), length)
        self.check_shares(trainer.world_size, trainer.accumulate_grad_batches)
        device = trainer.strategy.root_device
        size = len(self.images) * self.images.store[0].size
        fits = device.type == "cuda" and size < torch.cuda.mem_get_info(device)[0] / 8
        self._on_device = torch.from_numpy(self.images.pixels()).to(device) if fits else None
        return training_loader(partial(self.draw, with_pixels=not fits), trainer, length)

    def val_dataloader(self) -> Iterable[Batch] | Share:
        return self._held_out_loader(self.validation)

    def test_dataloader(self) -> Iterable[Batch] | Share:
        settings = self.validation.settings
        test = HeldOut.of(self._source, "test", self._preparation, settings, Limits())
        return self._held_out_loader(test)

    def predict_dataloader(self) -> Iterable[Tensor]:
        """The test split's images, in the source's order."""
        images = self._source.load("test", self._preparation)
        starts = range(0, len(images), EMBEDDING_BATCH)

        def chunk(number: int) -> Tensor:
            start = starts[number % len(starts)]
            return torch.tensor(images.pixels(slice(start, start + EMBEDDING_BATCH))) / 255

        return Loader(chunk, len(starts))

    def _held_out_loader(self, held_out: HeldOut) -> Iterable[Batch] | Share:
        if trainer := running(self.trainer):
            return Share(held_out, trainer.global_rank, trainer.world_size)
        return verification_couples(held_out)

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
