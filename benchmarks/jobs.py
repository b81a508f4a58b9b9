"""Training jobs on Omniglot, built from the shipped configs."""

import statistics
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from benchmarks.measuring import REHEARSAL, now

if TYPE_CHECKING:
    from twincaps.training import CouplesDataModule, SiameseModule


class Job:
    """Lightning is imported only here, so that it does not count in other sides' memory."""

    module: "SiameseModule"
    data: "CouplesDataModule"

    def __init__(self, *overrides: str) -> None:
        from tests.support.makers import config_of
        from twincaps.jobs.task import Task
        from twincaps.training.trainer import TrainerSettings

        few = ["evaluation.images_per_class=2", "evaluation.trials=100"] * REHEARSAL
        config = config_of("data=omniglot", "evaluation=validation", *few, *overrides)
        with TemporaryDirectory() as folder:
            self.module, self.data = Task.of(config, Path(folder), TrainerSettings(1)).build()

    def fit(self, steps: int) -> float:
        """The seconds of training, as metrics.json counts them."""
        from twincaps.training.callbacks import Monitor
        from twincaps.training.checkpoints import Checkpoints
        from twincaps.training.trainer import TrainerSettings, new_trainer, training_record

        with TemporaryDirectory() as folder:
            checkpoints = Checkpoints(Path(folder), Monitor())
            trainer = new_trainer(TrainerSettings(steps, validations=1), 0, checkpoints)
            with checkpoints.resuming(trainer, self.module):
                trainer.fit(self.module, self.data)
            self.accuracy = checkpoints.best.score
            return training_record(trainer, checkpoints)["train_seconds"]

    def median_step(self, repeats: int, calls: int) -> float:
        """A whole step: drawing, augmenting, callbacks and logging included."""
        marks = []
        repeats, calls = (1, 1) if REHEARSAL else (repeats, calls)

        def mark(batch: object, step: int) -> None:
            if step % calls == 0:
                marks.append(now())

        self.module.on_train_batch_start = mark
        self.fit((1 + repeats) * calls + 1)
        return statistics.median(end - start for start, end in pairwise(marks[1:])) / calls
