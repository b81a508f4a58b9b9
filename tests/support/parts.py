"""Callbacks and other parts that tests put into a job, as a user would, by `_target_`."""

import json
import multiprocessing
import os
import signal
import time
from pathlib import Path

import torch
from lightning import Callback
from torch import nn

from twincaps.jobs.stopping import noting_signals


def callback(kind, **arguments):
    settings = {"_target_": f"{__name__}.{kind.__name__}", **arguments}
    return [f"++callbacks.{kind.__name__}.{key}={value}" for key, value in settings.items()]


class Interrupt(Callback):
    """Once, at a step, one rank meets a signal. It may come by way of the rank's parent."""

    def __init__(self, step, number=signal.SIGTERM, rank=0, to_parent=False):
        self.when, self.number, self.to_parent = (step, rank), number, to_parent

    def on_train_batch_start(self, trainer, *_):
        done = Path(trainer.default_root_dir, f"interrupted at {self.when}")
        if (trainer.global_step + 1, trainer.global_rank) == self.when and not done.exists():
            done.touch()
            os.kill(
                multiprocessing.parent_process().pid if self.to_parent else os.getpid(), self.number
            )
            time.sleep(1 if self.to_parent else 0)


class Fail(Callback):
    def __init__(self, rank):
        self.rank = rank

    def on_train_batch_end(self, trainer, *_):
        if trainer.global_rank == self.rank:
            raise ArithmeticError("the rank's own trouble")


class Diary(Callback):
    """Notes each step's rate and gradient norm, and keeps its notes through a resume."""

    def __init__(self):
        self.steps = []

    def state_dict(self):
        return {"steps": self.steps}

    def load_state_dict(self, state):
        self.steps = state["steps"]

    def on_train_batch_start(self, trainer, *_):
        self.rate = trainer.optimizers[0].param_groups[0]["lr"]

    def on_train_batch_end(self, trainer, module, *_):
        gradients = [p.grad for p in module.parameters() if p.grad is not None]
        norm = float(nn.utils.get_total_norm(gradients))
        self.steps.append({"step": trainer.global_step, "lr": self.rate, "norm": norm})

    def on_train_end(self, trainer, module):
        Path(f"diary{trainer.global_rank}.json").write_text(json.dumps(self.steps))


class HostReads(Callback):
    """Counts the pretend GPU's reads from the start of each step to the start of the next."""

    def __init__(self):
        self.counts = []

    def on_train_batch_start(self, *_):
        from tests.support.pretend_gpu import state

        self.counts.append(state.host_reads)

    def on_train_end(self, trainer, module):
        found = {"reads": torch.tensor(self.counts).diff().tolist(), "groups": self.groups}
        Path(f"reads{trainer.global_rank}.json").write_text(json.dumps(found))

    def on_train_start(self, *_):
        self.groups = torch.distributed.get_pg_count()


class LearnedMargin(nn.Module):
    def __init__(self, margin):
        super().__init__()
        self.margin = nn.Parameter(torch.tensor(margin))

    def forward(self, logits, similar, different):
        return (self.margin - torch.where(similar, logits, -logits)).square().mean()


class Dropping(nn.Sequential):
    """An encoder that draws random numbers, and may start from a file of weights."""

    def __init__(self, height, width, weights=None):
        super().__init__(nn.Flatten(), nn.Dropout(0.3), nn.Linear(height * width, 8))
        if weights:
            self.load_state_dict(torch.load(weights))


def fail_on_second_node():
    if os.environ["NODE_RANK"] == "1":
        raise ValueError("no such disk")
    return Callback()


def wait_for_a_failure():
    while not Path("run/error.txt").exists():
        time.sleep(0.02)


class MissesASignal(Callback):
    """Asks its parent to stop the job, and is deaf while the parent passes that on."""

    def setup(self, trainer, module, stage):
        with noting_signals(signal.SIGTERM) as received:
            os.kill(os.getppid(), signal.SIGTERM)
            while not received:
                time.sleep(0.02)


class Denormals(Callback):
    """Counts the products below 1e-38 that are not zero, in a tensor that threads share out."""

    def setup(self, trainer, module, stage):
        products = torch.full((2**17,), 1e-30) * 1e-10
        Path("denormals").write_text(str(int(products.view(torch.int32).count_nonzero())))
        torch.set_num_threads(1)  # two crawl beside the other tests


def two_threads():
    torch.set_num_threads(2)


class Waits(Callback):
    """The job of one seed goes no further until it is stopped."""

    def __init__(self, seed):
        self.seed = seed

    def on_train_batch_start(self, trainer, *_):
        (stop,) = (each for each in trainer.callbacks if hasattr(each, "received"))
        while trainer.datamodule.seed == self.seed and not stop.received:
            Path("waiting").touch()
            time.sleep(0.02)
