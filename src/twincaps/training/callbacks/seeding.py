"""Make torch's random numbers a function of (seed, step, rank), as the batch is."""

from typing import Any

import numpy as np
import torch
from lightning import Callback, Trainer


class Seeding(Callback):
    """A model with dropout then resumes exactly too, with no random state to save."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        key = np.random.SeedSequence([self.seed, trainer.global_step, trainer.global_rank])
        seed = int(key.generate_state(1)[0])
        torch.default_generator.manual_seed(seed)
        if trainer.strategy.root_device.type == "cuda":
            torch.cuda.manual_seed(seed)
