"""What the DataModule's loaders are: draws for a Trainer, and finished batches for anyone else."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import torch
from lightning import Trainer
from lightning.pytorch.trainer.states import TrainerStatus
from torch import Tensor, distributed

from twincaps.data.batches.batch import Batch
from twincaps.evaluation.held_out import HeldOut

Item = TypeVar("Item")

HELD_OUT_QUERIES = 32  # in a batch, each with a similar and a different couple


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


class Steps(Generic[Item]):
    """Draws without end, from the step that the Trainer has reached."""

    def __init__(self, draw: Callable[[int, int, int], Item], trainer: Trainer) -> None:
        self.draw, self.trainer = draw, trainer

    def __iter__(self) -> Iterator[Item]:
        trainer = self.trainer
        first, shares = 0 if trainer.overfit_batches else trainer.global_step, shares_of(trainer)  # type: ignore[attr-defined]
        for step in itertools.count(first):
            for share in range(trainer.global_rank, shares, trainer.world_size):
                yield self.draw(step, share, shares)


class Epoch(Steps[Item]):
    """`length` steps. A Trainer with only `max_steps` has one epoch."""

    def __init__(
        self, draw: Callable[[int, int, int], Item], trainer: Trainer, length: int
    ) -> None:
        super().__init__(draw, trainer)
        self.length = length

    def __len__(self) -> int:
        trainer = self.trainer
        is_one = trainer.max_steps > 0 and trainer.max_epochs in (None, -1)
        return (trainer.max_steps if is_one else self.length) * trainer.accumulate_grad_batches

    def __iter__(self) -> Iterator[Item]:
        return itertools.islice(super().__iter__(), len(self))


class Loader(Generic[Item]):
    """`length` batches in each pass. `batch` gets their number, counted over all the passes."""

    def __init__(self, batch: Callable[[int], Item], length: int) -> None:
        self._batch, self._length, self._made = batch, length, 0

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Item]:
        # Counted only once a batch is asked for, since Lightning starts passes that it never reads.
        first, self._made = self._made, self._made + self._length
        yield from map(self._batch, range(first, first + self._length))


def running(trainer: Trainer | None) -> Trainer | None:
    """A Trainer stays attached to a DataModule after it has ended."""
    return trainer if trainer and trainer.state.status == TrainerStatus.RUNNING else None


def shares_of(trainer: Trainer) -> int:
    """A step's batch is parted among the ranks, and again among the batches that accumulate."""
    return trainer.world_size * trainer.accumulate_grad_batches


def training_loader(
    draw: Callable[[int, int, int], Item], trainer: Trainer, length: int
) -> Steps[Item]:
    """`draw` gets the step, a share and the number of shares. An epoch has `length` steps."""
    counts_epochs = trainer.max_steps < 0 or trainer.check_val_every_n_epoch
    return Epoch(draw, trainer, length) if counts_epochs else Steps(draw, trainer)


def own_rank() -> tuple[int, int]:
    """This process's rank, and the number of ranks."""
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


def verification_couples(held_out: HeldOut) -> Loader[Batch]:
    """The couples of the `verification` protocol, the same in each pass."""
    trials, images = held_out.verification, held_out.images
    right = torch.from_numpy(trials.references[..., 0])
    left = torch.from_numpy(trials.queries)[:, None].expand_as(right)
    chunks = torch.stack([left, right], -1).flatten(0, 1).split(2 * HELD_OUT_QUERIES)

    def batch(number: int) -> Batch:
        indices = chunks[number % len(chunks)]
        pixels = torch.tensor(images.pixels(indices.numpy().ravel()))
        return Batch(pixels / 255, torch.from_numpy(images.labels)[indices], indices)

    return Loader(batch, len(chunks))
