"""An encoder and a data set from outside twincaps. Their YAML files are in conf/."""

from functools import partial

import numpy as np
from PIL import Image, ImageDraw
from torch import nn

from twincaps.data import DataSource, Sample


class Perceptron(nn.Sequential):
    """twincaps passes `channels`, `height` and `width` to a constructor that names them."""

    def __init__(self, channels: int, height: int, width: int, hidden: int) -> None:
        pixels = channels * height * width
        super().__init__(nn.Flatten(), nn.Linear(pixels, hidden), nn.ReLU(), nn.Linear(hidden, 64))


class Polygons(DataSource):
    """Each class is a random polygon, and each image a shaky copy of it."""

    synthetic = True

    def __init__(self, corners: int) -> None:
        self.corners = corners

    def samples(self, split: str) -> list[Sample]:
        shapes = {"train": range(60), "validation": range(60, 80), "test": range(80, 100)}[split]
        return [
            Sample(
                name=f"polygon{shape}/{copy}",
                label=f"polygon{shape}",
                read=partial(self.draw, shape, copy),
                stamp=str(self.corners),  # keys the cache, so it must change when the image does
            )
            for shape in shapes
            for copy in range(6)
        ]

    def draw(self, shape: int, copy: int) -> Image.Image:
        points = np.random.default_rng(shape).uniform(12, 52, 2 * self.corners)
        points += np.random.default_rng([shape, copy + 1]).normal(0, 2, points.shape)
        page = Image.new("L", (64, 64), "white")
        ImageDraw.Draw(page).polygon(points.tolist(), outline="black")
        return page
