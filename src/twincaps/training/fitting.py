"""Fit a module in a run's folder, going on from its last checkpoint if it has one."""

import logging
import signal
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from lightning import Trainer
from lightning.pytorch.loggers import Logger

from twincaps.formats.checkpoint import BEST, LAST, read_checkpoint
from twincaps.progress import log
from twincaps.training.callbacks.saving import Checkpoints, Progress
from twincaps.training.checkpoint_io import WholeCheckpointIO
from twincaps.training.datamodule import CouplesDataModule
from twincaps.training.history import History
from twincaps.training.modules import ClassifierModule, SiameseModule
from twincaps.training.settings import TrainerSettings


@dataclass(frozen=True)
class Fitted:
    """What metrics.json records of the training."""

    train_seconds: float
    steps: int
    best_step: int
    images_seen: int
    ranks: int
    precision: str
    train_fingerprint: str


def fit(
    module: SiameseModule | ClassifierModule,
    data: CouplesDataModule,
    settings: TrainerSettings,
    folder: Path,
    loggers: Sequence[Logger] = (),
    keep_last: bool = False,
    validate_first: bool = False,
) -> Fitted:
    """On rank 0, the module ends with its best weights.

    With `validate_first` the starting weights compete too. With `keep_last` nothing competes.
    """
    _quieten_lightning()
    log.info(
        f"Training {module.model.name} ({module.model.parameter_count:,} parameters) on "
        f"{len(data.images):,} images of {len(data.images.members):,} classes, "
        f"for {settings.max_steps:,} steps on {settings.device}."
    )
    first_step = read_checkpoint(folder / LAST)["global_step"] if (folder / LAST).exists() else 0
    if first_step:
        log.info("Resuming from step %d.", first_step)
    progress, checkpoints = Progress(), Checkpoints(folder, settings.validations, keep_last)
    trainer = Trainer(
        **settings.lightning_arguments(),
        default_root_dir=folder,
        callbacks=[progress, checkpoints],
        logger=[History(folder / "metrics.csv", first_step), *loggers],
        plugins=[WholeCheckpointIO(), settings.cluster()],
        log_every_n_steps=min(25, settings.max_steps),
        num_sanity_val_steps=-1 if validate_first and not first_step else 0,
        val_check_interval=1,
        check_val_every_n_epoch=None,
        use_distributed_sampler=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    if settings.compile:
        module.batch_loss = torch.compile(module.batch_loss, dynamic=False)  # type: ignore[method-assign]
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        trainer.fit(
            module, data, ckpt_path=folder / LAST if first_step else None, weights_only=True
        )
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if trainer.is_global_zero:
        module.load_state_dict(read_checkpoint(folder / BEST)["state_dict"])
    if not checkpoints.best_step:
        log.info("The starting weights validated best, so they are kept.")
    return Fitted(
        train_seconds=progress.seconds,
        steps=settings.max_steps,
        best_step=checkpoints.best_step,
        images_seen=settings.max_steps * data.couples.draw(data.images, 0, 0).size,
        ranks=settings.ranks,
        precision=str(trainer.precision),
        train_fingerprint=data.images.fingerprint,
    )


def _quieten_lightning() -> None:
    """Its advice is about DataLoader workers and epochs, and this loop has neither."""
    for name in ("lightning", "lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module=r"lightning\.")
