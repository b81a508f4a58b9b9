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
        from tests.makers import config_of
        from twincaps.jobs import assembly
        from twincaps.training import CouplesDataModule, SiameseModule

        few = ["evaluation.images_per_class=2", "evaluation.trials=100"] * REHEARSAL
        config = config_of("data=omniglot", "evaluation=validation", *few, *overrides)
        model, source = assembly.new_model(config), assembly.data_source(config)
        optimizer = assembly.optimizer(config)
        self.module = SiameseModule(model, config["loss"] or model.default_loss, optimizer)
        self.data = CouplesDataModule(
            source,
            model.preparation,
            assembly.couples(config),
            assembly.augmentation(config),
            validation=assembly.suite(config, source, model).validation,
        )

    def fit(self, steps: int) -> float:
        """The seconds of training, as metrics.json counts them."""
        from twincaps.training.fitting import fit
        from twincaps.training.settings import TrainerSettings

        with TemporaryDirectory() as folder:
            settings = TrainerSettings(steps, validations=1)
            return fit(self.module, self.data, settings, Path(folder)).train_seconds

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
