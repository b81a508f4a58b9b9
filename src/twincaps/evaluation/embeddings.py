"""What the embeddings are like: their map, how they follow a pose, and what each block adds."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from torch import Tensor
from torch.nn import functional

from twincaps.data.batches.warping import affine_grid, sampled
from twincaps.data.image_set import ImageSet
from twincaps.evaluation.gallery import thumbnails
from twincaps.evaluation.scoring import Floats, ModelScorer
from twincaps.formats.metrics import POSES
from twincaps.images.preparation import as_pixels
from twincaps.models.encoders.stacked import Stacked
from twincaps.models.layers.capsules import Routing
from twincaps.models.siamese import EMBEDDING_BATCH, Siamese

MAP_CLASSES, MAP_IMAGES, NEIGHBOURS, CELLS_AN_IMAGE = 10, 8, 8, 2.5
POSED_DRAWINGS = 24
RUN = 16  # a model with no capsules is read in runs of so many features, as a control


def embedding_map(scorer: ModelScorer, images: ImageSet) -> dict[str, np.ndarray]:
    """Some classes of the largest group, each picture in a cell of its own."""
    classes = max(images.group_members, key=len)
    classes = (classes if len(classes) > 1 else np.arange(len(images.members)))[:MAP_CLASSES]
    chosen = np.concatenate([images.members[label][:MAP_IMAGES] for label in classes])
    places = t_sne(scorer.views[0][torch.from_numpy(chosen)].cpu().double().numpy())
    rows = math.ceil(math.sqrt(CELLS_AN_IMAGE * len(chosen) / 3))
    cells = np.argwhere(np.ones((rows, 3 * rows)))
    places = (places - places.min(0)) / (np.ptp(places, axis=0) + 1e-12) * cells.max(0)
    return {
        "map.cells": cells[linear_sum_assignment(cdist(places, cells, "sqeuclidean"))[1]],
        "map.classes": images.classes[chosen].astype(str),
        "map.pictures": thumbnails(images.pixels(chosen)),
    }


def t_sne(points: Floats, steps: int = 250) -> Floats:
    """On a plane. A point's affinities fall off with its neighbours' rank."""
    ranks = cdist(points, points, "sqeuclidean").argsort(1, kind="stable").argsort(1)
    wanted = np.exp(-2 * ranks / NEIGHBOURS) * (1 - np.eye(len(points)))
    wanted = (wanted + wanted.T) / (2 * wanted.sum())
    places, speed = np.random.default_rng(0).normal(0, 1e-2, (len(points), 2)), 0.0
    for step in range(steps):
        kernel = 1 / (1 + cdist(places, places, "sqeuclidean")) - np.eye(len(points))
        forces = (wanted * (4 if step < steps // 4 else 1) - kernel / kernel.sum()) * kernel
        speed = 0.8 * speed - len(points) / 2 * (forces.sum(1)[:, None] * places - forces @ places)
        places = places + speed
    return places


def pose_responses(scorer: ModelScorer, images: ImageSet) -> dict[str, np.ndarray]:
    """How far capsules' lengths and directions move: (poses, amounts, 2).

    The unit is how far they move from one character to another.
    """
    model = scorer.model
    routings = [layer for layer in model.encoder.modules() if isinstance(layer, Routing)]
    count, dim = routings[-1].weight.shape[:2] if routings else (model.embedding_size // RUN, RUN)
    if model.preparation.kind == "photo" or not 0 < count * dim <= model.embedding_size:
        return {}
    labels = np.random.default_rng(0).permutation(len(images.members))[:POSED_DRAWINGS]
    chosen = np.array([images.members[label][0] for label in labels])
    drawings = images.pixels(chosen) / np.float32(255)

    def capsules(embeddings: Tensor) -> Tensor:
        return embeddings.cpu()[:, : count * dim].unflatten(1, (count, dim))

    def change(others: Tensor) -> Tensor:
        lengths = (plain.norm(dim=-1) - others.norm(dim=-1)).abs()
        cosines = functional.cosine_similarity(plain, others, dim=-1)
        return torch.stack([lengths.mean(), cosines.clamp(-1, 1).acos().mean()])

    plain = capsules(scorer.views[0][torch.from_numpy(chosen)])
    posed = [as_pixels(_posed(drawings, pose, x)) for pose, own in POSES.items() for x in own]
    found = torch.stack([*map(change, capsules(model.embed(posed)).split(len(chosen)))])
    responses = found / change(plain.roll(1, 0)).clamp(min=1e-9)
    return {
        "poses.responses": responses.unflatten(0, (len(POSES), -1)).numpy(),
        "poses.of_capsules": np.array(bool(routings)),
    }


def _posed(drawings: np.ndarray, pose: str, amount: float) -> np.ndarray:
    share, (height, width) = amount / 100, drawings.shape[2:]
    if pose.startswith("Thickened"):
        away = np.array([[ndimage.distance_transform_edt(x[0] < x.max() / 2)] for x in drawings])
        return np.maximum(drawings, (share * height / 2 + 1 - away).clip(0, 1) * (away > 0))
    cos, sin = math.cos(math.radians(amount)), math.sin(math.radians(amount))
    sources = {
        "Turned": [[cos, -sin, 0], [sin, cos, 0]],
        "Moved": [[1, 0, -2 * share], [0, 1, 0]],
        "Shrunk": [[1 / (1 - share), 0, 0], [0, 1 / (1 - share), 0]],
    }
    grid = affine_grid(torch.tensor([sources[pose.split()[0]]] * len(drawings)), height, width)
    return sampled(torch.from_numpy(drawings), grid).numpy()


@torch.no_grad()
def block_by_block(model: Siamese, images: ImageSet) -> Iterator[tuple[str, float, Tensor]]:
    """Each block's name, its share of the output, and the embeddings if the stack ended there.

    A share is the block's projection on the sum, so the shares add up to 1.
    """
    encoder = model.encoder
    if not isinstance(encoder, Stacked):
        return
    found = torch.cat(
        [encoder.detections(model.as_input(c)) for c in images.chunks(EMBEDDING_BATCH)]
    )
    total = found.sum(1, keepdim=True)
    shares = (found * total).sum((0, 2)) / total.square().sum()
    for name, share, so_far in zip(
        encoder.block_names, shares, found.cumsum(1).unbind(1), strict=True
    ):
        yield name, float(share), encoder.read_out(so_far)
