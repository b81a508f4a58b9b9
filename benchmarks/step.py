"""What Lightning and the data pipeline add to a training step."""

import torch

from benchmarks.jobs import Job
from benchmarks.measuring import DEVICE, ON_GPU, Comparison, median_seconds, mixed_precision

SETTINGS = ("model=twincaps", f"couples.groups={12 if ON_GPU else 2}")
REPEATS, CALLS = 9, 50 if ON_GPU else 5


def whole() -> float:
    return Job(*SETTINGS).median_step(REPEATS, CALLS)


def bare() -> float:
    job = Job(*SETTINGS)
    module = job.module.to(DEVICE)
    batch = job.data.transfer_batch_to_device(job.data.draw(0), torch.device(DEVICE), 0)
    optimizer = module.make_optimizer(module.parameters())

    def step() -> None:
        with mixed_precision():
            loss = module.batch_loss(batch)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return median_seconds(step, REPEATS, CALLS)


COMPARISON = Comparison(
    "One training step of twincaps",
    {"through Lightning": whole, "bare loop, batch on the device": bare},
)
