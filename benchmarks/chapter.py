"""The chapter's five models, each over a short run, in the process whose memory is measured."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.jobs import Job
from benchmarks.measuring import (
    DEVICE,
    ON_GPU,
    REHEARSAL,
    Comparison,
    median_seconds,
    mixed_precision,
)

MODELS = ("koch", "sabour", "deepcaps1", "deepcaps2", "stacked")
STEPS, COUPLES = (1, 2) if REHEARSAL else (50, 128) if ON_GPU else (30, 32)
ROUNDS = 9
SETTINGS = (
    *("experiment=table", f"couples.batch_size={COUPLES}"),
    # So little evaluation that the peak of memory is training's.
    *("evaluation.images_per_class=2", "evaluation.max_classes=40", "evaluation.trials=100"),
)


def run(model: str, *overrides: str) -> float:
    """The seconds of the steps. On a GPU, the median of many rounds, after one to warm up."""
    from twincaps.models.devices import keep_freed_memory

    keep_freed_memory()  # as a job does
    job = Job(*SETTINGS, f"model={model}", *overrides)
    seconds = job.median_step(ROUNDS, STEPS) * STEPS if ON_GPU else job.fit(STEPS)
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:  # so that its memory does not count
        peak = apart.submit(peak_operations).result()
    rate = 2 * COUPLES * STEPS / seconds
    share = rate * operations_per_image(model) / peak
    print(f"    {rate:.1f} images/s, {share:.0%} of the matrix-product peak", flush=True)
    return seconds


def operations_per_image(name: str) -> float:
    """Of the encoder, forward and backward, by the direct sums. A fast path may need fewer."""
    from tests.support.makers import shipped_model

    model = shipped_model(name).to("meta")
    with FlopCounterMode(display=False) as counter:
        model(torch.empty(2, *model.preparation.shape, device="meta")).sum().backward()
    return counter.get_total_flops() / 2


def peak_operations() -> float:
    """In a second, on large square matrices in the precision that training uses."""
    side = 2048 if DEVICE.type == "cpu" else 8192
    with mixed_precision():
        matrix = torch.rand(side, side, device=DEVICE) @ torch.eye(side, device=DEVICE)
    return 2 * side**3 / median_seconds(lambda: matrix @ matrix)


COMPARISONS = {
    model: Comparison(f"{STEPS} steps of {COUPLES} couples", {model: partial(run, model)})
    for model in MODELS
}
