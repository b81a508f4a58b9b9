"""Where each pixel is sampled from. A frame runs from −1 to 1, and places are (x, y)."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def centres(pixels: int, device: torch.device) -> Tensor:
    return (2 * torch.arange(pixels, device=device) + 1) / pixels - 1


def affine_grid(poses: Tensor, height: int, width: int) -> Tensor:
    """torch's own, as a sum of a row and a column, which is several times faster on a CPU."""
    y, x = centres(height, poses.device), centres(width, poses.device)
    along_x, along_y, shift = poses[..., None, None].unbind(2)
    return (along_x * x + (along_y * y[:, None] + shift)).permute(0, 2, 3, 1)


def smooth_fields(dice: Tensor, fields: int, height: int, width: int) -> Tensor:
    """Dice on a square grid, spread over the frame: (images, fields, height, width), about ±1."""
    side = math.isqrt(dice.shape[-1] // fields)
    knots = (2 * dice - 1).reshape(-1, fields, side, side)
    places = torch.linspace(-1, 1, side, device=dice.device)
    rows, columns = (
        (-((centres(pixels, dice.device)[:, None] - places) * (side - 1) / 2).square() * 2).softmax(
            1
        )
        for pixels in (height, width)
    )
    return rows @ knots @ columns.T


def sampled(images: Tensor, grid: Tensor, padding: str = "zeros") -> Tensor:
    return functional.grid_sample(images, grid, padding_mode=padding, align_corners=False)
