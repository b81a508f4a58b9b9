"""Why a model finds two pictures alike, or not."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn
from torch.nn import functional

from twincaps.images.preparation import Pixels
from twincaps.models.heads import Head, LocalMatching
from twincaps.models.layers.capsules import Routing
from twincaps.models.siamese import EMBEDDING_BATCH, Siamese

STEPS, REACH = 20, 0.09  # of the patches that are hidden in turn: along a side, and their radius
PHOTO_STEPS, PHOTO_REACH = 10, 0.14


@dataclass(frozen=True)
class CellMatches:
    """For each cell of the first picture: its centre, its partner's, and how well they match.

    Centres are (row, column), in pixels of the pictures.
    """

    ours: np.ndarray
    theirs: np.ndarray
    strengths: np.ndarray


@dataclass(frozen=True)
class Routes:
    """A routing layer at work on both pictures. Capsules come by how much they differ."""

    capsules: list[int]
    differences: np.ndarray  # (capsules,)
    lengths: np.ndarray  # (2, capsules)
    feeds: np.ndarray  # (2, capsules, rows, columns): what each place adds along the capsule
    couplings: np.ndarray  # (2, rounds, inputs): each input's largest


@dataclass(frozen=True)
class Explanation:
    """`parts` add up to `score`. `pictures` is the model's input: (2, channels, height, width).

    `maps` is (2, height, width): how much the score falls when the ink around a place is hidden.
    So a positive place speaks for a match, and a negative one against it.
    """

    score: float
    probability: float
    parts: dict[str, float]
    pictures: Pixels
    maps: np.ndarray
    matches: CellMatches | None
    routes: Routes | None


@torch.no_grad()
def explained(model: Siamese, pictures: Pixels) -> Explanation:
    first, second = model.embed([pictures]).split(1)
    score = float(model.scores(first, second))
    maps = np.array([_map(model, pictures, side, score) for side in (0, 1)])
    is_local = isinstance(head := model.head, LocalMatching)
    matches = _matches(head, first, second, pictures.shape[2:]) if is_local else None
    parts = _parts(model, first, second)
    return Explanation(
        score, float(expit(score)), parts, pictures, maps, matches, _routes(model, pictures)
    )


def _scores_when_hidden(
    model: Siamese, pictures: Pixels, side: int, masks: np.ndarray
) -> np.ndarray:
    """With each mask over one side. Ink gives way to paper, and a photo to its mean colour."""
    picture = pictures[side].astype(np.float32)
    ground = picture.mean((1, 2), keepdims=True) * (model.preparation.kind == "photo")
    blocks = np.split(masks, range(EMBEDDING_BATCH, len(masks), EMBEDDING_BATCH))
    hidden = ((picture + x[:, None] * (ground - picture)).round().astype(np.uint8) for x in blocks)
    sides = [model.embed(hidden), model.embed([pictures[1 - side][None]])]
    return model.scores(*sides[:: -1 if side else 1]).flatten().cpu().numpy()


def _map(model: Siamese, pictures: Pixels, side: int, score: float) -> np.ndarray:
    is_photo, shape = model.preparation.kind == "photo", np.array(pictures.shape[2:])
    steps, reach = (PHOTO_STEPS, PHOTO_REACH) if is_photo else (STEPS, REACH)
    ink = np.ones(shape, np.float32) if is_photo else pictures[side, 0] / np.float32(255)
    rows, columns = ((np.arange(length, dtype=np.float32) + 0.5) / length for length in shape)
    centres = (np.argwhere(np.ones((steps, steps))) + 0.5) / steps
    masks = np.array(
        [
            mask
            for y, x in centres.tolist()
            for away in [np.hypot(rows[:, None] - y, columns - x)]
            if ((mask := ((reach - away) * int(shape.min()) + 0.5).clip(0, 1)) * ink).any()
        ]
    )
    falls = score - _scores_when_hidden(model, pictures, side, masks)
    return np.asarray(np.tensordot(falls, masks, 1) / masks.sum(0).clip(1e-6) * ink)


def _parts(model: Siamese, first: Tensor, second: Tensor) -> dict[str, float]:
    head, calibration = model.head, model.calibration
    parts = head.parts(first, second) if isinstance(head, Head) else [head(first, second)]
    usual = [f"part {n + 1}" for n in range(len(parts))] if len(parts) > 1 else ["the head"]
    named = zip(getattr(head, "part_names", usual), parts, strict=True)
    return {name: calibration.scale * float(x) for name, x in named} | {
        "calibration": calibration.offset
    }


def _matches(head: Any, first: Tensor, second: Tensor, shape: tuple[int, ...]) -> CellMatches:
    strengths, partners = head.matches(first, second)[0, :, :, 0].cpu().max(1)
    centres = (np.argwhere(np.ones(head.grid)) + 0.5) / head.grid * shape - 0.5
    return CellMatches(centres, centres[partners.numpy()], strengths.numpy())


def _routes(model: Siamese, pictures: Pixels) -> Routes | None:
    """Of the layer whose outputs differ most, if there are several."""
    if not any(isinstance(layer, Routing) for layer in model.encoder.modules()):
        return None
    found: list[Routes] = []
    grids = [(1, 1)]

    def note(layer: nn.Module, given: tuple[Tensor, ...], output: Tensor) -> None:
        if not isinstance(layer, Routing):
            grids.append((output.shape[-2], output.shape[-1]))
        elif given[0].shape[1] % np.prod(grids[-1]) == 0:  # its inputs are the last convolution's
            found.append(_routes_through(layer, given[0], grids[-1]))

    watched = deepcopy(model.encoder)  # other threads may be using the model
    for layer in watched.modules():
        if isinstance(layer, nn.Conv2d | Routing):
            layer.register_forward_hook(note)
    watched(model.as_input(pictures))
    return max(found, key=lambda routes: routes.differences.sum(), default=None)


def _routes_through(layer: Routing, inputs: Tensor, grid: tuple[int, int]) -> Routes:
    outputs, later = layer.routed(inputs)
    count = outputs.shape[1]
    couplings = torch.stack([inputs.new_full((count, *inputs.shape[:2]), 1 / count), *later])
    along = torch.einsum(
        "bjo,jodi,bid->jbi", functional.normalize(outputs, dim=-1), layer.weight, inputs
    )
    feeds = (couplings[-1] * along).unflatten(2, (*grid, -1)).sum(-1).transpose(0, 1)
    differences, order = (outputs[0] - outputs[1]).norm(dim=-1).sort(descending=True)
    found = (
        differences,
        outputs.norm(dim=-1)[:, order],
        feeds[:, order],
        couplings.amax(1).transpose(0, 1),
    )
    return Routes(order.tolist(), *(each.cpu().numpy() for each in found))
