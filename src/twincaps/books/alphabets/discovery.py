"""Group a manuscript's symbols by kind, with no references."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from PIL import Image
from scipy.cluster import hierarchy
from torch import Tensor

from twincaps.books.components import APART, Component, side_by_side
from twincaps.books.layout.straightening import LinePicture
from twincaps.books.layout.symbols import (
    check_reads_ink,
    correlation_bonus,
    cut_out,
    prepared,
    templates,
)
from twincaps.images.planes import Corners
from twincaps.models.search import Scores
from twincaps.models.siamese import Siamese

BATCH, MAX_KINDS_COMPARED = 1000, 500  # so that time grows no faster than the pages
SLACK = 2.5  # how far a kind's mean score may be below that of the usual nearest neighbour
CORRELATION, SIZE, SIZE_SPREAD = 1.2, 1.0, 0.12
MIN_SIZE = 0.15  # of the line's usual component


@dataclass(frozen=True, eq=False)
class Unnamed:
    page: str
    box: Corners
    picture: Image.Image
    embedding: Tensor
    template: np.ndarray
    size: np.ndarray  # the logarithms of its sides, in heights of the page's usual component


def find_symbols(pictures: list[LinePicture], name: str, model: Siamese) -> list[Unnamed]:
    """Of one page's lines. With nothing to match, touching symbols stay together."""
    check_reads_ink(model)
    if not (lines := [line for line in pictures if line.components]):
        return []
    height, pen = float(np.median([line.height for line in lines])), lines[0].pen
    gaps = [
        Component.joined(after).left - Component.joined(before).right
        for line in lines
        for before, after in pairwise(side_by_side(line.components, 0))
    ]
    spacing = float(np.median(gaps or [0]))
    placed = [
        (line, component)
        for line in lines
        for group in side_by_side(line.components, 0.4 * spacing if spacing > APART * height else 0)
        if max((component := Component.joined(group)).width, component.height)
        > MIN_SIZE * line.height
    ]
    pixels = prepared(placed, model)
    return [
        Unnamed(
            name,
            line.box(component),
            cut_out(component, line.strength, line.axis, height, line.strip.page.is_transposed),
            embedding,
            template,
            np.log((np.array([component.width, component.height]) + pen) / height),
        )
        for (line, component), embedding, template in zip(
            placed, model.embed([pixels]), templates(pixels), strict=True
        )
    ]


def kinds_of(symbols: list[Unnamed], model: Siamese) -> list[list[Unnamed]]:
    """The commonest first, each with its most typical symbol first."""
    kinds: list[list[Unnamed]] = []
    least = None
    for start in range(0, len(symbols), BATCH):
        new = symbols[start : start + BATCH]
        if compared := kinds[:MAX_KINDS_COMPARED]:
            scores = _scores(new, [kind[0] for kind in compared], model)
            for symbol, own in zip(new, scores, strict=True):
                if own.max() > least:
                    compared[own.argmax()].append(symbol)
            new = [symbol for symbol, own in zip(new, scores, strict=True) if own.max() <= least]
        if len(new) < 2:
            kinds += [[symbol] for symbol in new]
            continue
        scores = _scores(new, new, model)
        if least is None:
            # No bolder than `known` would be, on a page with no two symbols alike.
            nearest = np.median(np.where(np.eye(len(new)), -np.inf, scores).max(1))
            least = max(nearest - SLACK, model.calibration.threshold(1))
        kinds += [[new[place] for place in own] for own in _clusters(scores, least)]
        kinds.sort(key=len, reverse=True)
    return kinds


def _scores(left: list[Unnamed], right: list[Unnamed], model: Siamese) -> Scores:
    embeddings = (torch.stack([each.embedding for each in own]) for own in (left, right))
    ours, theirs = (np.array([each.template for each in own]) for own in (left, right))
    sizes = np.array([each.size for each in left])[:, None] - [each.size for each in right]
    misfits = SIZE * np.log1p((sizes / SIZE_SPREAD) ** 2 / 2).sum(2)
    return (
        model.scores(*embeddings).cpu().numpy()
        + CORRELATION * correlation_bonus(ours @ theirs.T)
        - misfits
    )


def _clusters(scores: Scores, least: float) -> list[np.ndarray]:
    """By average linkage."""
    top = scores.max()
    tree = hierarchy.linkage(top - scores[np.triu_indices(len(scores), 1)], "average")
    numbers = hierarchy.fcluster(tree, top - least, "distance")
    members = (np.flatnonzero(numbers == number) for number in np.unique(numbers))
    return [own[np.argsort(-scores[np.ix_(own, own)].mean(1), kind="stable")] for own in members]
