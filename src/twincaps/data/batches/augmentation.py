"""Batched augmentation on the device. Its random numbers are drawn on the host, by step."""

import math
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from twincaps.errors import UsageError

# The random numbers for one image, each uniform in [0, 1).
NOISE = {"angle": 1, "stretch": 4, "shift": 2, "turn": 1, "cut": 3, "pen": 2, "light": 4}


def draw_noise(shape: tuple[int, ...], seed: int, step: int) -> Tensor:
    """(groups, classes, images) -> (groups, classes, images, numbers)."""
    random = np.random.default_rng([seed, step, 1])
    return torch.from_numpy(random.random((*shape, sum(NOISE.values())), dtype=np.float32))


@dataclass(frozen=True)
class Augmentation:
    """Jitter for each image, and new classes for each group.

    `turns` gives a whole group one of the eight turns and mirrors, which makes a new alphabet.
    `splice` is the share of classes that take one side from another class of their group.
    `thicken` is the share of images drawn with a thicker pen. These three apply to drawings,
    and `lighting` to colour pictures.
    """

    degrees: float = 0.0
    stretch: float = 0.0
    shift: float = 0.0
    turns: bool = False
    splice: float = 0.0
    thicken: float = 0.0
    lighting: float = 0.0

    def __post_init__(self) -> None:
        for field in fields(self):
            value, most = getattr(self, field.name), 180 if field.name == "degrees" else 1
            if not 0 <= value <= most:
                raise UsageError(f"The augmentation's {field.name} is {value}. Use 0 to {most}.")

    def __call__(self, images: Tensor, noise: Tensor) -> Tensor:
        """(groups, classes, images, channels, height, width) -> (all images, channels, ...)."""
        dice = dict(zip(NOISE, noise.split(list(NOISE.values()), -1), strict=True))
        drawing = images.shape[3] == 1
        if drawing and self.splice:
            images = self._spliced(images, dice["cut"][:, :, :1])
        images = images.flatten(0, 2)
        grid = affine_grid(self._poses(dice, drawing), *images.shape[2:])
        padding = "zeros" if drawing else "reflection"
        images = functional.grid_sample(images, grid, padding_mode=padding, align_corners=False)
        if drawing and self.thicken:
            chosen, amount = dice["pen"].reshape(-1, 2, 1, 1).split(1, 1)
            images = images.lerp(_dilated(images), amount * (chosen < self.thicken))
        if not drawing and self.lighting:
            overall, tint = (2 * dice["light"] - 1).reshape(-1, 4, 1, 1).split([1, 3], 1)
            images = (images * (1 + self.lighting * (overall + tint / 3))).clamp(0, 1)
        return images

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


def affine_grid(poses: Tensor, height: int, width: int) -> Tensor:
    """torch's own, as a sum of a row and a column, which is several times faster on a CPU."""
    y, x = ((2 * torch.arange(n, device=poses.device) + 1) / n - 1 for n in (height, width))
    along_x, along_y, shift = poses[..., None, None].unbind(2)
    return (along_x * x + (along_y * y[:, None] + shift)).permute(0, 2, 3, 1)


def _dilated(images: Tensor) -> Tensor:
    """The 3×3 maximum. On one channel this is several times faster than max_pool2d."""
    padded = functional.pad(images, (1, 1, 1, 1))
    rows = padded[..., :-2, :].maximum(padded[..., 1:-1, :]).maximum(padded[..., 2:, :])
    return rows[..., :-2].maximum(rows[..., 1:-1]).maximum(rows[..., 2:])
