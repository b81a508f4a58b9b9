"""Training jobs on Omniglot, built from the shipped configs."""

import statistics
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from benchmarks.measuring import now

if TYPE_CHECKING:
    from twincaps.training import CouplesDataModule, SiameseModule


class Job:
    """Lightning is imported only here, so that it does not count in other sides' memory."""

    module: "SiameseModule"
    data: "CouplesDataModule"

    def __init__(self, *overrides: str) -> None:
        from tests.makers import config_of
        from twincaps.data import Augmentation
        from twincaps.jobs import assembly
        from twincaps.training import CouplesDataModule, SiameseModule

        config = config_of("data=omniglot", "evaluation=validation", *overrides)
        model, source = assembly.new_model(config), assembly.data_source(config)
        optimizer = partial(assembly.instance, config["model"]["optimizer"])
        self.module = SiameseModule(model, config["loss"] or model.default_loss, optimizer)
        self.data = CouplesDataModule(
            source,
            model.preparation,
            assembly.instance(config["couples"]),
            Augmentation(**config["data"]["augmentation"]),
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

        def mark(batch: object, step: int) -> None:
            if step % calls == 0:
                marks.append(now())

        self.module.on_train_batch_start = mark
        self.fit((1 + repeats) * calls + 1)
        return statistics.median(end - start for start, end in pairwise(marks[1:])) / calls
