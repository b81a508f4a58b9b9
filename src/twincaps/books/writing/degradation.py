"""Make a batch of lines, changed as another pen, press or scanner would change them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from twincaps.books.writing.composing import Random
from twincaps.books.writing.labelled_line import ROWS, SPACE, UNSURE, LabelledLine


class LineBatch(NamedTuple):
    """`lines`, `centres` and `classes` have an entry for each symbol and each word space.

    `is_ignored` is (lines, width): round what is `UNSURE`, or is cut off at an end.
    """

    ink: Tensor
    lines: Tensor
    centres: Tensor
    classes: Tensor
    has_spaces: Tensor
    is_ignored: Tensor


def degraded_batch(
    lines: Sequence[LabelledLine],
    width: int,
    bending: np.ndarray,
    degradation: np.ndarray,
    random: Random,
) -> LineBatch:
    """Each line has its own bending and degradation, from 0 to 1.

    It is cut to `width`, or squeezed into that if its symbols are not placed.
    """
    ink = torch.zeros(len(lines), 1, ROWS, widest := max(line.width for line in lines))
    for own, line in zip(ink, lines, strict=True):
        own[0, :, : line.width] = torch.from_numpy(line.ink)
    squeeze = np.array([(not line.is_placed) * line.width / width for line in lines])
    xs, ys = _bent_grid(_each(bending), _each(squeeze), width, random)
    grid = torch.stack([2 * xs / widest - 1, 2 * ys / ROWS - 1], -1)
    ink = _degraded(
        functional.grid_sample(ink, grid, align_corners=False), _each(degradation), random
    )

    owners, centres, classes = [], [], []
    is_ignored, pixels = np.zeros((len(lines), width), bool), np.arange(width) + 0.5
    for number, (line, sources) in enumerate(zip(lines, xs[:, ROWS // 2].numpy(), strict=True)):
        moved = np.interp(line.centres, sources, pixels)
        is_cut = (np.abs(moved - width / 2) > width / 2 - 4) | (line.centres > line.width - 2)
        is_wanted = line.has_spaces | (line.classes != SPACE)
        own, moved = np.where(is_cut, UNSURE, line.classes)[is_wanted], moved[is_wanted]
        if line.is_placed and len(own):
            is_ignored[number] = (
                own[np.searchsorted((moved[1:] + moved[:-1]) / 2, pixels)] == UNSURE
            )
        is_new = (own != UNSURE) & ((np.diff(own, prepend=0) != 0) | (own != SPACE))
        owners.append(np.full(is_new.sum(), number))
        centres.append(moved[is_new].astype(np.float32))
        classes.append(own[is_new])
    labels = (torch.from_numpy(np.concatenate(own)) for own in (owners, centres, classes))
    has_spaces = torch.tensor([line.has_spaces for line in lines])
    return LineBatch(ink, *labels, has_spaces, torch.from_numpy(is_ignored))  # type: ignore[call-arg]


def _each(values: np.ndarray) -> Tensor:
    return torch.from_numpy(values.astype(np.float32)).view(-1, 1, 1, 1)


def _field(random: Random, shape: tuple[int, ...], size: tuple[int, int], cell: int) -> Tensor:
    """Smooth noise: (*shape, *size), with a knot for each `cell` pixels."""
    knots = random.standard_normal((*shape, *(side // cell + 1 for side in size)), np.float32)
    return functional.interpolate(torch.from_numpy(knots), size, mode="bilinear")


def _bent_grid(
    amount: Tensor, squeeze: Tensor, width: int, random: Random
) -> tuple[Tensor, Tensor]:
    """For each pixel of each new line, where it lies in the old: (lines, 48, width) twice."""
    count, coarse = len(amount), (ROWS // 4, width // 4)
    size, aspect, slant, drop = (_each(own) for own in random.uniform(-1, 1, (4, count)))
    xs, ys = torch.arange(width) + 0.5, torch.arange(ROWS)[:, None] + 0.5 - ROWS / 2
    shakes = amount * sum(_field(random, (count, 2), coarse, cell) for cell in (2, 5, 24))
    shakes = functional.interpolate(shakes, (ROWS, width), mode="bilinear")
    down = torch.exp((0.08 + 0.1 * amount) * size)
    across = torch.maximum(down * torch.exp((0.03 + 0.13 * amount) * aspect), squeeze)
    xs = xs * across + 0.4 * amount * slant * ys + shakes[:, :1]
    ys = ys * down + ROWS / 2 + 2.5 * drop + shakes[:, 1:]
    return xs[:, 0], ys[:, 0]


def _degraded(ink: Tensor, amount: Tensor, random: Random) -> Tensor:
    count, width = len(ink), ink.shape[-1]

    def drawn(low: float, high: float, share: float = 1.0) -> Tensor:
        return _each(random.uniform(low, high, count) * (random.random(count) < share))

    # Its own mirror image stands for the lines above and below.
    others = ink.flip(3)
    for own, other, pitch in zip(ink, others, random.integers(31, 75, count).tolist(), strict=True):
        if pitch < ROWS:
            own[:, :-pitch] = torch.maximum(own[:, :-pitch], other[:, pitch:])
            own[:, pitch:] = torch.maximum(own[:, pitch:], other[:, :-pitch].roll(37, 2))
    nib = ink.roll((-1, 1), (2, 3)) * drawn(0.4, 1, 0.25) * amount
    ink = torch.maximum(ink, nib)
    soft = functional.pad(ink, (1, 1, 1, 1))
    soft = soft[..., :-2] + soft[..., 1:-1] + soft[..., 2:]
    soft = (soft[..., :-2, :] + soft[..., 1:-1, :] + soft[..., 2:, :]) / 9
    ink = torch.lerp(ink, soft, amount * drawn(-0.5, 0.9))
    ink = torch.lerp(ink, (2.5 * soft).clamp(max=1), amount * drawn(0, 1, 0.3))  # a heavier pen
    # Where the threshold between paper and ink moves, strokes swell, thin out and break.
    grain, patches = (_field(random, (count, 1), (ROWS, width), cell) for cell in (2, 12))
    level = 0.45 + amount * (drawn(-0.2, 0.15) + drawn(0, 0.13) * grain + drawn(0, 0.1) * patches)
    hard = torch.sigmoid((ink - level.clamp(min=0.2)) * drawn(7, 16))
    ink = torch.lerp(ink, hard * (4 * ink).clamp(0, 1), drawn(0, 1.3).clamp(max=1) * amount.sqrt())
    ink = ink * (drawn(0.85, 1.2) + amount * drawn(0, 0.2) * patches)
    behind = soft.roll(2, 0).flip(3).roll(int(random.integers(ROWS)), 2) * drawn(0, 0.4, 0.25)
    specks = (grain + 0.5 * patches - drawn(2.1, 3.5)).clamp(min=0) * 2
    ground = amount * (behind + specks + drawn(0, 0.1, 0.6) * (1 + grain))
    return torch.maximum(ink, ground).clamp(0, 1.25)
