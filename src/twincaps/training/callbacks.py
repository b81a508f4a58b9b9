"""The callbacks that every job has, beside its checkpoints."""

import sys
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import (
    BatchSizeFinder,
    GradientAccumulationScheduler,
    LearningRateFinder,
    StochasticWeightAveraging,
)

from twincaps.errors import TwincapsError, UsageError
from twincaps.progress import log, progress_bar
from twincaps.training.scheduled import SCORE

LOG_EVERY_STEPS = 25


REFUSED = {
    LearningRateFinder: "a run trains at the rate that its config gives. To find one, use "
    "search=optuna, or sweep model.optimizer.lr",
    BatchSizeFinder: "`couples` defines a step's batch. Set couples.groups or couples.batch_size",
    GradientAccumulationScheduler: "it counts epochs. Set trainer.accumulate_grad_batches",
    StochasticWeightAveraging: "it counts epochs, and there are none. Use WeightAveraging",
}


def check_callback(callback: object, key: str) -> Callback:
    if not isinstance(callback, Callback):
        raise UsageError(f"{key} is not a lightning.Callback. Subclass that.")
    for kind, reason in REFUSED.items():
        if isinstance(callback, kind):
            raise UsageError(f"{key} cannot be a {kind.__name__}: {reason}.")
    return callback


@dataclass(frozen=True)
class Monitor:
    """The logged value that says how good the weights are."""

    name: str = SCORE
    mode: str = "max"

    def __post_init__(self) -> None:
        if self.mode not in ("max", "min"):
            raise UsageError(f"task.mode is {self.mode}. Use max or min.")

    def value(self, trainer: Trainer) -> float:
        """Rank 0's, since the ranks must agree on when to save."""
        if self.name not in (logged := trainer.callback_metrics):
            raise UsageError(
                f"The module's validation logs no {self.name}. Log that, or set task.monitor to "
                f"another of: {', '.join(logged) or 'nothing so far'}."
            )
        return trainer.strategy.broadcast(float(f"{float(logged[self.name]):.7g}"))

    def score(self, trainer: Trainer) -> float:
        """Higher is better."""
        return self.value(trainer) * (1 if self.mode == "max" else -1)


def may_read_device(trainer: Trainer) -> bool:
    """Reading a value makes the host wait, so it is left to the steps that log or validate."""
    return trainer.global_step % trainer.log_every_n_steps == 0 or validates_now(trainer)  # type: ignore[attr-defined]


def ends_a_step(trainer: Trainer, batch_number: int) -> bool:
    """The batches before it only accumulate their gradients."""
    return (batch_number + 1) % trainer.accumulate_grad_batches == 0


def validates_now(trainer: Trainer) -> bool:
    return trainer.val_check_batch == 1


class Validations(Callback):
    """Validates `count` times, evenly spaced, the last step included."""

    def __init__(self, count: int) -> None:
        self.count = count

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.val_check_batch = sys.maxsize

    def on_train_batch_end(self, trainer: Trainer, *others: Any) -> None:
        # Lightning counts batches since the start, which misses the last step and shifts on resume.
        step, steps = trainer.global_step, trainer.max_steps
        is_due = step * self.count // steps > (step - 1) * self.count // steps
        trainer.val_check_batch = 1 if is_due and ends_a_step(trainer, others[-1]) else sys.maxsize


class Divergence(Callback):
    """A NaN loss on any rank reaches every rank's weights through the gradient."""

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        if may_read_device(trainer):
            _check(module)

    def on_save_checkpoint(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        _check(module)


def _check(module: LightningModule) -> None:
    sums = torch.stack([parameter.detach().sum() for parameter in module.parameters()])
    if not sums.isfinite().all():
        raise TwincapsError(
            f"The loss went to NaN by step {module.global_step}. Train again with a lower "
            "model.optimizer.lr, or with trainer.precision=32-true."
        )


class Progress(Callback):
    """Shows the time left, and times the training steps, validation aside."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor, self.seconds = monitor, 0.0
        self._since: float | None = None

    def state_dict(self) -> dict[str, Any]:
        running = time.perf_counter() - self._since if self._since else 0.0
        return {"seconds": self.seconds + running}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.seconds = state_dict["seconds"]

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._bar = progress_bar("Training", trainer.max_steps, done=trainer.global_step)

    def on_train_batch_start(self, *_: Any) -> None:
        self._since = self._since or time.perf_counter()

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, *_: Any
    ) -> None:
        if may_read_device(trainer) and "loss" in (outputs or {}):
            loss = float(outputs["loss"]) * trainer.accumulate_grad_batches
            self._bar.set_postfix_str(f"loss {loss:.3f}", refresh=False)
        self._bar.update(trainer.global_step - self._bar.n)

    def on_validation_start(self, trainer: Trainer, module: LightningModule) -> None:
        if module.device.type == "cuda":
            torch.cuda.synchronize(module.device)
        self.seconds, self._since = self.state_dict()["seconds"], None
        if not trainer.sanity_checking:
            self._bar.clear()

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        name, value = self._monitor.name, self._monitor.value(trainer)
        shown = f"{value:.1%}" if name == SCORE else f"{value:.4g}"
        log.info("Step %d: %s %s", trainer.global_step, name.replace("/", " "), shown)

    def on_train_end(self, *_: Any) -> None:
        self._bar.close()


class Seeding(Callback):
    """A model with dropout then resumes exactly too, with no random state to save."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_batch_start(self, trainer: Trainer, *others: Any) -> None:
        if not ends_a_step(trainer, others[-1] - 1):
            return
        key = np.random.SeedSequence([self.seed, trainer.global_step, trainer.global_rank])
        seed = int(key.generate_state(1)[0])
        torch.default_generator.manual_seed(seed)
        if trainer.strategy.root_device.type == "cuda":
            torch.cuda.manual_seed(seed)


class Compiling(Callback):
    """On a machine with no compiler, torch says so and runs the module as it is."""

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        torch._dynamo.config.suppress_errors = True
        name = "batch_loss" if hasattr(module, "batch_loss") else "forward"
        setattr(module, name, torch.compile(getattr(module, name), dynamic=False))
