"""Training time to 85% validation `within`, against pytorch-metric-learning.

Each side tries ever longer schedules, and reports the first that gets there. The peer gets our
preparation, augmentation, precision, memory layout and schedule, and meets the same trials.
Its loss, widths and optimiser were tuned for this target on validation.
"""

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import nn

from benchmarks.jobs import Job
from benchmarks.measuring import DEVICE, REHEARSAL, Comparison, mixed_precision, now
from twincaps.data.batches.augmentation import draw_noise
from twincaps.evaluation.scoring import outcomes, score_trials

TARGET, SHORTEST = (0.0, 5) if REHEARSAL else (0.85, 250)
GROWTH, LONGEST = 1.25, 20_000
SHAPE = (2, 14, 4)  # alphabets, characters (all that the smallest has), drawings


def ours(steps: int) -> tuple[float, float]:
    job = Job("model=twincaps_small")
    return job.fit(steps), job.accuracy


def peer(steps: int) -> tuple[float, float]:
    from pytorch_metric_learning import losses, samplers

    from twincaps.training import one_cycle

    data = Job("model.height=28", "model.width=28").data
    images, held_out = data.images, data.validation
    pixels = torch.tensor(images.pixels(), device=DEVICE)
    network = nn.Sequential()
    for inputs, width in itertools.pairwise([1, 32, 64, 128, 128]):
        network.extend([nn.Conv2d(inputs, width, 3, padding=1), nn.MaxPool2d(2, ceil_mode=True)])
        network.extend([nn.BatchNorm2d(width), nn.ReLU()])
    network.extend([nn.Flatten(), nn.Linear(512, 128)])
    network.to(DEVICE, memory_format=torch.channels_last)
    loss = losses.SupConLoss(temperature=0.04)
    optimizer = torch.optim.AdamW(network.parameters(), 4e-3, weight_decay=0.3, fused=True)
    schedule = one_cycle(optimizer, steps)
    np.random.seed(0)
    hierarchy = np.column_stack([images.labels, images.class_groups[images.labels]])
    sampler = samplers.HierarchicalSampler(
        hierarchy,
        batch_size=int(np.prod(SHAPE)),
        samples_per_class=SHAPE[2],
        super_classes_per_batch=SHAPE[0],
    )
    # The sampler shuffles each batch, and the augmentation needs it by alphabet and character.
    batches = itertools.cycle([np.take(b, np.lexsort(hierarchy[b].T)) for b in sampler])
    labels = torch.arange(SHAPE[0] * SHAPE[1], device=DEVICE).repeat_interleave(SHAPE[2])

    start = now()
    for step in range(steps):
        drawn = pixels[next(batches)].unflatten(0, SHAPE) / 255
        batch = data.augmentation(drawn, draw_noise(SHAPE, 0, step).to(DEVICE))
        with mixed_precision():
            embeddings = network(batch)
        optimizer.zero_grad()
        loss(embeddings.float(), labels).backward()
        optimizer.step()
        schedule.step()
    seconds = now() - start

    with torch.no_grad():
        chunks = (torch.tensor(c, device=DEVICE) / 255 for c in held_out.images.chunks(256))
        found = nn.functional.normalize(torch.cat([network.eval()(c) for c in chunks])).cpu()
    scores = score_trials(lambda q, r: (found[q, None] * found[r]).sum(-1), held_out.within)
    return seconds, outcomes(scores).mean()


def shortest(train: Callable[[int], tuple[float, float]]) -> float:
    train(5)  # warm up
    steps = SHORTEST
    while steps < LONGEST:
        seconds, accuracy = train(steps)
        print(f"    {steps} steps, {seconds:.1f} s: {accuracy:.1%}", flush=True)
        if accuracy >= TARGET:
            return seconds
        steps = round(steps * GROWTH)
    return float("inf")


COMPARISON = Comparison(
    "Training time to 85% validation 20-way within",
    {
        "twincaps_small": partial(shortest, ours),
        "pytorch-metric-learning": partial(shortest, peer),
    },
)
