"""Fit a module in a run's folder, going on from its last checkpoint if it has one."""

import logging
import signal
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.loggers import Logger
from torch import Tensor

from twincaps.books.layout.training import LayoutDataModule
from twincaps.errors import Stopped, UsageError
from twincaps.evaluation.scoring import embed_images
from twincaps.formats.checkpoint import read_checkpoint, saved_step
from twincaps.formats.run_folder import BEST, LAST
from twincaps.progress import log
from twincaps.training.callbacks.best import BestCheckpoint
from twincaps.training.callbacks.divergence import Divergence
from twincaps.training.callbacks.last import LastCheckpoint
from twincaps.training.callbacks.pacing import Validations
from twincaps.training.callbacks.progress import Progress
from twincaps.training.callbacks.seeding import Seeding
from twincaps.training.callbacks.stopping import StopSignal
from twincaps.training.checkpoint_io import WholeCheckpointIO
from twincaps.training.datamodule import CouplesDataModule
from twincaps.training.history import History
from twincaps.training.scheduled import ScheduledModule
from twincaps.training.settings import TrainerSettings

PROFILE_LINES = 20
# Lightning's warnings that are about this loop, or about Lightning itself, and never a user's part.
NOISE = (
    r"`isinstance\(treespec, LeafSpec\)` is deprecated",
    r"It is recommended to use `self\.log\('validation/(accuracy|verification|auroc)'",
    r"The number of training batches \(1\) is smaller than the logging interval",
    r"You're resuming from a checkpoint that ended before the epoch ended",
    r"GPU available but not used",  # as the config asked
    r"The `srun` command is available",  # one task on each node starts its ranks
)


@dataclass(frozen=True)
class Fitted:
    """What metrics.json records of the training."""

    train_seconds: float
    steps: int
    best_step: int
    validation_score: float
    images_seen: int
    ranks: int
    precision: str
    train_fingerprint: str


def fit(
    module: ScheduledModule,
    data: CouplesDataModule | LayoutDataModule,
    settings: TrainerSettings,
    folder: Path,
    loggers: Sequence[Logger] = (),
    callbacks: Sequence[Callback] = (),
    keep_last: bool = False,
    validate_first: bool = False,
) -> Fitted:
    """On rank 0, the module ends with its best weights.

    With `validate_first` the starting weights compete too. With `keep_last` nothing competes.
    """
    if not settings.max_steps:
        if not isinstance(data, CouplesDataModule):
            raise UsageError("trainer.max_steps is 0, so there is nothing to do. Give it some.")
        model = module.model.to(settings.device).eval()
        found = module.judge(  # type: ignore[operator]
            embed_images(model, data.validation.images), data.validation
        )
        return Fitted(0.0, 0, 0, found["accuracy"], 0, 1, "32-true", data.fingerprint)
    _quieten_lightning()
    first_step = saved_step(folder)
    progress, stop, best = Progress(), StopSignal(), BestCheckpoint(folder / BEST, keep_last)
    arguments = settings.lightning_arguments()
    arguments["plugins"].append(WholeCheckpointIO())
    trainer = _trainer(
        **arguments,
        default_root_dir=folder,
        # The checkpoints come last, so that they hold the others' state after this step.
        callbacks=[
            *(Seeding(data.seed), Validations(settings.validations), Divergence(), progress, stop),
            *callbacks,
            *(best, LastCheckpoint(folder / LAST, stop)),
        ],
        logger=[History(folder / "metrics.csv", first_step), *loggers],
        num_sanity_val_steps=-1 if validate_first and not first_step else 0,
        val_check_interval=1,
        check_val_every_n_epoch=None,
        use_distributed_sampler=False,
    )
    log.info(
        f"Training {module.model.name} ({module.model.parameter_count:,} parameters) on "
        f"{data.description}, for {settings.max_steps:,} steps on {settings.device}."
    )
    if first_step:
        log.info("Resuming from step %d.", first_step)
    if settings.compile:
        module.batch_loss = compiled(module.batch_loss)  # type: ignore[method-assign]
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        trainer.fit(
            module, data, ckpt_path=folder / LAST if first_step else None, weights_only=True
        )
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if trainer.world_size > 1:
        torch.distributed.destroy_process_group()
    if stop.received:  # it came during the last validation
        raise Stopped(stop.received)
    if trainer.is_global_zero:
        module.load_state_dict(read_checkpoint(folder / BEST)["state_dict"])
    for profile in sorted(folder.glob("fit-profile*.txt")):
        costliest = profile.read_text("utf-8").splitlines()[:PROFILE_LINES]
        log.info("%s\nThe whole profile is in %s.", "\n".join(costliest), profile)
    if not best.step:
        log.info("The starting weights validated best, so they are kept.")
    return Fitted(
        train_seconds=progress.seconds,
        steps=trainer.global_step,
        best_step=best.step,
        validation_score=best.score,
        images_seen=trainer.global_step * data.images_a_step,
        ranks=settings.ranks,
        precision=str(trainer.precision),
        train_fingerprint=data.fingerprint,
    )


def _trainer(**arguments: Any) -> Trainer:
    try:
        return Trainer(**arguments)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise UsageError(f"The `trainer` settings do not work: {error}") from error


def compiled(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """On a machine with no compiler, torch says so and runs the function as it is."""
    torch._dynamo.config.suppress_errors = True
    return torch.compile(function, dynamic=False)


def _quieten_lightning() -> None:
    for name in ("lightning", "lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    logging.getLogger("lightning.pytorch.profilers").setLevel(logging.INFO)  # it was asked for
    for message in NOISE:
        warnings.filterwarnings("ignore", message)
