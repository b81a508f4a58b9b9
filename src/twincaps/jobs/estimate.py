"""How long jobs will take, from a few timed steps of each of their models."""

import json
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

from twincaps.errors import TwincapsError
from twincaps.formats.checkpoint import saved_step
from twincaps.formats.model_file import MALFORMED
from twincaps.formats.run_folder import Config
from twincaps.jobs import assembly
from twincaps.models.allocator import keep_freed_memory
from twincaps.models.devices import has_fast_bfloat16, pick_device

HELD_OUT_CLASSES = 170  # about Omniglot's validation split; its test split has four times as many
EMBEDDING_COST = 1 / 3  # of a training step on as many images


def seconds_left(jobs: Sequence[tuple[Config, Path]]) -> float:
    seconds, timed = 0.0, {}
    for config, folder in jobs:
        key = json.dumps([config["model"] | {"optimizer": None}, config["couples"], config["init"]])
        with suppress(TwincapsError, *MALFORMED):  # the job itself will say what is wrong with it
            if key not in timed:
                timed[key] = _timed_step(config)
            step, images = timed[key]
            steps = config["trainer"]["max_steps"] - saved_step(folder)
            seconds += step * (steps + EMBEDDING_COST * _images_embedded(config) / images)
    return seconds


def _images_embedded(config: Config) -> float:
    evaluation = config["evaluation"]
    passes = config["trainer"]["validations"] + 2 + 4 * ("test" in evaluation["splits"])
    return float(passes * HELD_OUT_CLASSES * evaluation["images_per_class"])


def _timed_step(config: Config) -> tuple[float, int]:
    """The seconds of one step on noise, and the images in it."""
    keep_freed_memory()
    device = pick_device("cpu" if config["trainer"]["accelerator"] == "cpu" else None)
    model, shape = assembly.new_model(config).to(device), assembly.couples(config).shape
    optimizer = assembly.optimizer(config)(model.parameters())
    images = torch.rand(math.prod(shape), *model.preparation.shape, device=device)
    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) < 1:
        start = time.perf_counter()
        with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device)):
            embeddings = model.train()(images).unflatten(0, (shape[0], -1))
            loss = model.head(embeddings[:, 0::2], embeddings[:, 1::2]).sigmoid().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()  # waits for the device
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:])), len(images)
