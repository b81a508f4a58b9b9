"""Koch's network, trained here and by the usual pipeline, in the same precision."""

import os
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from benchmarks.jobs import Job
from benchmarks.measuring import (
    DEVICE,
    ON_GPU,
    REHEARSAL,
    Comparison,
    median_seconds,
    mixed_precision,
)
from twincaps.data import Omniglot, Preparation
from twincaps.models import Siamese

COUPLES, REPEATS, CALLS = (128, 9, 20) if ON_GPU else (2 if REHEARSAL else 32, 5, 1)


class FileCouples(Dataset[tuple[Tensor, float]]):
    def __init__(self, folder: Path) -> None:
        self.classes = [list(character.iterdir()) for character in folder.glob("*/*")]

    def __len__(self) -> int:
        return 10**6

    def __getitem__(self, index: int) -> tuple[Tensor, float]:
        one, other = random.sample(self.classes, 2)
        paths = random.sample(one, 2) if index % 2 else [random.choice(one), random.choice(other)]
        return torch.stack([self.jittered(path) for path in paths]), float(index % 2)

    def jittered(self, path: Path) -> Tensor:
        matrix = (np.eye(2, 3) + np.random.uniform(-1, 1, (2, 3)) * [0.11, 0.11, 4]).ravel()
        image = Image.open(path).convert("L")
        image = image.transform(image.size, Image.AFFINE, matrix, Image.BILINEAR, fillcolor=255)
        return 1 - torch.tensor(np.array(image))[None] / 255


def ours() -> float:
    settings = f"couples.batch_size={COUPLES}", "evaluation.images_per_class=2"
    return Job("experiment=table", "model=koch", *settings).median_step(REPEATS, CALLS)


def torch_layers() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 64, 10), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(64, 128, 7), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(128, 128, 4), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(128, 256, 4), nn.ReLU(), nn.Flatten(), nn.Linear(9216, 4096), nn.Sigmoid()),
    )


def our_layers() -> nn.Module:
    parts = ({"_target_": f"twincaps.models.{name}"} for name in ("Koch", "AbsoluteDifference"))
    return Siamese("koch", Preparation("raw", 105, 105), *parts).encoder


def usual(layers: Callable[[], nn.Module]) -> float:
    twin, unit = layers().to(DEVICE), nn.Linear(4096, 1).to(DEVICE)
    optimizer = torch.optim.Adam([*twin.parameters(), *unit.parameters()], 3e-4, fused=True)
    with TemporaryDirectory() as folder:
        for sample in Omniglot().samples("train"):
            path = Path(folder, sample.name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(sample.read())
        workers = min(8, os.cpu_count()) if ON_GPU else 0  # on the CPU they would share its cores
        loader = DataLoader(
            FileCouples(Path(folder)), COUPLES, num_workers=workers, pin_memory=ON_GPU
        )
        batches = iter(loader)

        def step() -> None:
            images, targets = (part.to(DEVICE, non_blocking=True) for part in next(batches))
            with mixed_precision():
                left, right = twin(images.flatten(0, 1)).unflatten(0, (-1, 2)).unbind(1)
                logits = unit((left - right).abs())[:, 0].float()
            optimizer.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(logits, targets.float()).backward()
            optimizer.step()

        return median_seconds(step, REPEATS, CALLS)


COMPARISON = Comparison(
    f"One step of koch on {2 * COUPLES} images",
    {
        "twincaps": ours,
        "DataLoader of files, our layers": partial(usual, our_layers),
        "DataLoader of files, torch's layers": partial(usual, torch_layers),
    },
)
