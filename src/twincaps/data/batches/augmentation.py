"""Batched augmentation on the device. Its random numbers are drawn on the host, by step."""

import math
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from twincaps.data.batches import degradation
from twincaps.data.batches.hard_negatives import (
    dotted,
    fragment,
    frames,
    on_canvases,
    replaced,
    with_neighbour,
)
from twincaps.data.batches.warping import affine_grid, sampled, smooth_fields
from twincaps.errors import UsageError

# The random numbers for one image, each uniform in [0, 1). Each table has a generator of its own,
# so that a new one leaves the numbers of stored runs as they were.
NOISE = [
    {"angle": 1, "stretch": 4, "shift": 2, "turn": 1, "cut": 3, "pen": 2, "light": 4},
    {"fragment": 3, "neighbour": 5, "dots": 7, "long": 1, "warp": 32, "rough": 40, "coarse": 2},
]
DICE = {name: count for table in NOISE for name, count in table.items()}


def draw_noise(shape: tuple[int, ...], seed: int, step: int) -> Tensor:
    """(groups, classes, images) -> (groups, classes, images, numbers)."""
    each = [
        np.random.default_rng([seed, step, stream]).random((*shape, sum(table.values())), "f4")
        for stream, table in enumerate(NOISE, 1)
    ]
    return torch.from_numpy(np.concatenate(each, -1))


@dataclass(frozen=True)
class Augmentation:
    """Jitter for each image, and new classes for each group.

    `turns` gives a whole group one of the eight turns and mirrors, and `elongate` makes it up to
    that much wider or taller, which makes a new alphabet. These are shares of the classes:
    `splice` takes one side from another class of the group; `fragments` becomes a part of another;
    `neighbours` becomes another with something beside it; and `dots` becomes another with dots.
    These are shares of the images: `thicken` has a thicker pen, `rough` an uneven one, and `coarse`
    a low resolution. All of those apply to drawings, and `lighting` to colour pictures.
    """

    degrees: float = 0.0
    stretch: float = 0.0
    shift: float = 0.0
    turns: bool = False
    splice: float = 0.0
    thicken: float = 0.0
    lighting: float = 0.0
    warp: float = 0.0
    elongate: float = 0.0
    fragments: float = 0.0
    neighbours: float = 0.0
    dots: float = 0.0
    rough: float = 0.0
    coarse: float = 0.0

    def __post_init__(self) -> None:
        for field in fields(self):
            value, most = getattr(self, field.name), 180 if field.name == "degrees" else 1
            if not 0 <= value <= most:
                raise UsageError(f"The augmentation's {field.name} is {value}. Use 0 to {most}.")

    @property
    def new_classes(self) -> list[str]:
        """Those of its settings that turn a drawing into one of another class."""
        makers = ("turns", "elongate", "splice", "fragments", "neighbours", "dots")
        return [name for name in makers if getattr(self, name)]

    def __call__(self, images: Tensor, noise: Tensor) -> Tensor:
        """(groups, classes, images, channels, height, width) -> (all images, channels, ...)."""
        dice = dict(zip(DICE, noise.split(list(DICE.values()), -1), strict=True))
        drawing, size = images.shape[3] == 1, images.shape[-2:]
        if drawing and self.splice:
            images = self._spliced(images, dice["cut"][:, :, :1])
        poses = self._poses(dice, drawing)
        if drawing and (self.fragments or self.neighbours or self.dots or self.elongate):
            images, poses = self._hard_negatives(images, poses, dice)
        grid = affine_grid(poses, *size)
        if self.warp:
            bends = smooth_fields(dice["warp"], 2, *size).permute(0, 2, 3, 1)
            grid = grid + 2 * self.warp * bends * poses[:, None, None, :, :2].norm(dim=-1)
        images = sampled(images.flatten(0, 2), grid, "zeros" if drawing else "reflection")
        return self._inked(images, dice) if drawing else self._lit(images, dice)

    def _hard_negatives(
        self, drawings: Tensor, poses: Tensor, dice: dict[str, Tensor]
    ) -> tuple[Tensor, Tensor]:
        """Canvases with the new classes, and the poses that frame their ink afresh."""
        drawings = replaced(drawings, fragment, dice["fragment"], self.fragments)
        canvases = replaced(
            on_canvases(drawings), with_neighbour, dice["neighbour"], self.neighbours
        )
        canvases = replaced(canvases, dotted, dice["dots"], self.dots)
        elongation = (1 + self.elongate) ** (dice["long"][:, :1, :1] - 0.5)
        centre, halves = frames(canvases, elongation)
        return canvases, poses * halves[..., None] + functional.pad(centre[..., None], (2, 0))

    def _inked(self, images: Tensor, dice: dict[str, Tensor]) -> Tensor:
        if self.thicken:
            chosen, amount = dice["pen"].reshape(-1, 2, 1, 1).split(1, 1)
            images = images.lerp(_dilated(images), amount * (chosen < self.thicken))
        if self.rough:
            images = degradation.roughened(images, dice["rough"].flatten(0, 2), self.rough)
        if self.coarse:
            images = degradation.coarsened(images, dice["coarse"].flatten(0, 2), self.coarse)
        return images

    def _lit(self, images: Tensor, dice: dict[str, Tensor]) -> Tensor:
        if not self.lighting:
            return images
        overall, tint = (2 * dice["light"] - 1).reshape(-1, 4, 1, 1).split([1, 3], 1)
        return (images * (1 + self.lighting * (overall + tint / 3))).clamp(0, 1)

    def _poses(self, dice: dict[str, Tensor], drawing: bool) -> Tensor:
        """One affine map for each image: (all images, 2, 3)."""
        angle = (2 * dice["angle"] - 1) * math.radians(self.degrees)
        linear = (2 * dice["stretch"] - 1).unflatten(-1, (2, 2)) * self.stretch
        linear = linear + torch.eye(2, device=linear.device)
        if drawing and self.turns:
            turn = (dice["turn"][:, :1, :1] * 8).floor()
            angle = angle + turn * math.pi / 2
            mirror = torch.cat([1 - 2 * (turn // 4), torch.ones_like(turn)], -1)
            linear = linear * mirror[..., None]
        rotation = torch.cat([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], -1)
        shift = (2 * dice["shift"] - 1) * 2 * self.shift  # the frame is 2 wide
        poses = torch.cat([rotation.unflatten(-1, (2, 2)) @ linear, shift[..., None]], -1)
        return poses.flatten(0, 2)

    def _spliced(self, images: Tensor, cut: Tensor) -> Tensor:
        """All of a class's drawings take the same cut, so that they still show one character."""
        chosen, direction, offset = cut[..., None, None].split(1, 3)
        height, width = images.shape[-2:]
        rows = torch.linspace(-1, 1, height, device=images.device)[:, None]
        columns = torch.linspace(-1, 1, width, device=images.device)
        angle = 2 * math.pi * direction
        beyond = angle.cos() * rows + angle.sin() * columns - 0.3 * offset
        share = (beyond * height / 2).clamp(0, 1) * (chosen < self.splice)
        return images.lerp(images.roll(1, 1), share)


def _dilated(images: Tensor) -> Tensor:
    """The 3×3 maximum. On one channel this is several times faster than max_pool2d."""
    padded = functional.pad(images, (1, 1, 1, 1))
    rows = padded[..., :-2, :].maximum(padded[..., 1:-1, :]).maximum(padded[..., 2:, :])
    return rows[..., :-2].maximum(rows[..., 1:-1]).maximum(rows[..., 2:])
