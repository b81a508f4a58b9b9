"""Hard negatives: new classes, each made from the class before it in its group, its original.

Drawings are (groups, classes, images, 1, height, width). They lie in the middle of a canvas twice
their size, which leaves room for what is added. A class's drawings share their first one's dice.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from twincaps.data.batches.warping import affine_grid, centres, sampled
from twincaps.images.preparation import HALF_WIDTH

INK = 0.3


def on_canvases(drawings: Tensor) -> Tensor:
    height, width = drawings.shape[-2:]
    across, down = width // 2, height // 2
    return functional.pad(drawings, (across, width - across, down, height - down))


def replaced(
    pictures: Tensor, make: Callable[[Tensor, Tensor, Tensor], Tensor], dice: Tensor, share: float
) -> Tensor:
    """A share of the classes, rounded up, become `make(the class before, itself, its dice)`."""
    groups, classes = pictures.shape[:2]
    if not share:
        return pictures
    group = torch.arange(groups, device=pictures.device)[:, None]
    chosen = dice[:, :, 0, 0].topk(math.ceil(share * classes)).indices
    new = make(pictures[group, chosen - 1], pictures[group, chosen], dice[group, chosen][..., 1:])
    return pictures.index_put((group, chosen), new)


def fragment(originals: Tensor, _: Tensor, dice: Tensor) -> Tensor:
    """One side of the original, as a wrong cut of a page would give."""
    direction, offset = _of_classes(dice)
    angle = 2 * math.pi * direction
    y, x = _places(originals)
    kept = (0.3 * offset - angle.sin() * y - angle.cos() * x) * originals.shape[-1] / 2
    return originals * kept.clamp(0, 1)


def with_neighbour(originals: Tensor, canvases: Tensor, dice: Tensor) -> Tensor:
    """The original, and beside it the class's own drawing, or only the near part of that."""
    side, size, kept, _ = _of_classes(dice)
    gap = 0.1 * dice[..., -1, None, None, None] - 0.04
    angle = (4 * side).floor() * math.pi / 2
    y, x = _places(canvases)
    along = angle.sin() * y + angle.cos() * x
    scale, edge = 0.5 + size / 2, _reach(originals, along) + gap
    distance = edge + scale * _reach(canvases, -along)
    zero, one = torch.zeros_like(distance), torch.ones_like(distance)
    poses = [one, zero, -distance * angle.cos(), zero, one, -distance * angle.sin()]
    grid = affine_grid((torch.cat(poses, -1) / scale).reshape(-1, 2, 3), *canvases.shape[-2:])
    neighbours = sampled(canvases.flatten(0, 2), grid).view_as(canvases)
    is_kept = along < edge + (distance - edge) * (0.8 + 4 * kept)
    return originals.maximum(neighbours * is_kept)


def dotted(originals: Tensor, canvases: Tensor, dice: Tensor) -> Tensor:
    """The original, with a row of one to three dots just clear of its ink."""
    direction, count = _of_classes(dice)[:2]
    wander, gap, size, oval = dice[..., 2:, None, None].split(1, 3)
    angle = 2 * math.pi * direction + 0.4 * (wander - 0.5)
    y, x = _places(canvases)
    along, across = angle.sin() * y + angle.cos() * x, angle.cos() * y - angle.sin() * x
    radius, last = 0.026 + 0.022 * size, (3 * count.square()).floor()
    across = across / (3.4 * radius) + last / 2
    across = (across - across.round().clamp(min=0).minimum(last)) * 3.4 * radius
    along = along - _reach(originals, along) - radius - 0.03 - 0.06 * gap
    inside = radius - torch.hypot(along * (0.7 + 0.5 * oval), across)
    return originals.maximum((inside * canvases.shape[-1] / 2 + 0.5).clamp(0, 1))


def frames(canvases: Tensor, elongation: Tensor) -> tuple[Tensor, Tensor]:
    """The centre and half-sides, each (all images, 2), that the `ink` preparation would take.

    That is after each drawing is widened by `elongation`, and made as much lower.
    """
    axes = [_extent(canvases.sum((-3, -2))), _extent(canvases.sum((-3, -1)))]
    middle, variance, first, last = torch.stack(axes, -1)
    stretch = torch.cat([elongation, 1 / elongation], -1)
    spread = (variance * stretch.square()).mean(-1, keepdim=True).sqrt()
    halves = HALF_WIDTH * spread.clamp(min=0.05) / stretch
    halves = halves * ((last - first) / 2 / halves).amax(-1, keepdim=True).clamp(min=1)
    return middle.maximum(last - halves).minimum(first + halves).flatten(0, 2), halves.flatten(0, 2)


def _extent(ink: Tensor) -> Tensor:
    """The mean, variance, first and last of the ink's places along the last axis."""
    weights = ink / ink.sum(-1, keepdim=True).clamp(min=1e-6)
    places = centres(ink.shape[-1], ink.device)
    middle = (weights * places).sum(-1)
    variance = (weights * places.square()).sum(-1) - middle.square()
    inked = torch.where(ink > INK, places, middle[..., None])
    return torch.stack([middle, variance.clamp(min=0), inked.amin(-1), inked.amax(-1)])


def _of_classes(dice: Tensor) -> tuple[Tensor, ...]:
    return dice[:, :, :1, :, None, None].split(1, 3)


def _places(pictures: Tensor) -> tuple[Tensor, Tensor]:
    y, x = (centres(pixels, pictures.device) for pixels in pictures.shape[-2:])
    return y[:, None], x


def _reach(canvases: Tensor, along: Tensor) -> Tensor:
    """How far the ink goes in a direction."""
    return (along * (canvases > INK)).amax((-2, -1), keepdim=True)
